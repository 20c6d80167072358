"""Fuzz the loader of delimited tables. Needs `pip install atheris`, on Linux or macOS."""

import csv
import io
import math
import random
import re
import tempfile
import unicodedata
from collections import Counter
from datetime import date
from decimal import Decimal
from itertools import zip_longest
from pathlib import Path

import atheris
import duckdb
from campaign import DATA, expect, one_in, run

with atheris.instrument_imports(include=["oxcart.files"]):
    from oxcart.core.errors import ToolError
    from oxcart.core.limits import Limits
    from oxcart.files.encoding import decode
    from oxcart.files.tables.columns import Hints, interpret
    from oxcart.files.tables.grid import open_grid
    from oxcart.files.tables.kinds import Table
    from oxcart.files.tables.loading import OTHERWISE, load
    from oxcart.files.tables.staging import LARGE_BYTES
    from oxcart.files.workspace import File

WORDS = [
    *"""Total Subtotal Average Max 合计 小计 Source: 制表人： # * date Date 日期 month version rowid
    column1 a A ß SS İ n/a - null pending 0 -0 007 1.5 1,5 1.234 "1,234" 1.234,5 1'234 (12) 12- 12% $5 5€
    5kg 3万 1.5亿 １２ ² ٣ .5 1e5 1.5e999 1.5e-999 1E+30 999999999999999 0.12345678901234567890 45000
    20250131 2024 2025 2025-01-31 2025-02-30 0000-01-01 9999-12-31 2025-01-31T24:00 31/01/2025 01/31/2025
    2025-01-31T10:00:00.1234567 25/01/15 31/02/31 2025年1月31日 (kg) sep=; sep=" ``` " "" ' ; | ， \\ ? {}
    $1""".split(),
    *["", " ", "\t", "\n", "\n\n", "\r", "\r\n", "\0", "\x0b", "\x1a", "\x1f", "\x85", "\xa0", "\u200b"],
    *["\u2003", "\u3000", "\ufeff", '"a\nb"', '" "', "1 234", "5 Jan 2025", "2025-01-31 13:00 PM", "2 bn"],
]
LEFT_OUT = re.compile(r"Left out (?:([\d,]+) (?:title|repeated header|footnote|total) row|the total row)")
SECOND_TABLE = re.compile(r"(?s)Left out a second table.*, with ([\d,]+) rows?\. Save")
PLAIN_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]*)(?:\.(?:[0-9]{1,2}|[0-9]{4,}))?")
PLAIN_DATE = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}")

database = duckdb.connect(config={"threads": 1})


def check(data):
    path.write_bytes(data)
    table = table_of(len(data))
    try:
        grid = open_grid(table, Limits())
        check_typing(grid)
        if not one_in(4, data):  # DuckDB takes a tenth of a second to plan its queries
            return
        loaded, rows = load_rows(table)
    except ToolError:
        return
    separator = grid.separator
    text = io.StringIO(decode(data, "").text.strip(" "), newline="")
    records = [
        row for row in csv.reader(text, delimiter=separator, skipinitialspace=True) if any(map(bare, row))
    ]
    if not re.search(r"(?i)sep=|```", text.getvalue()):  # lines that are rightly dropped without a word
        count = len(rows) + accounted_for(loaded.notes)
        expect(count >= len(records), "a row was lost", len(records), rows, loaded.notes)
        expect(count <= len(records), "a row was invented", len(records), rows, loaded.notes)
        if not any(note.startswith("Left out") and "title" not in note for note in loaded.notes):
            check_cells(records[len(records) - len(rows) :], rows, loaded)
    if data.endswith(b"\n") and one_in(3, data):
        # A file that claims to be large is read in place, by DuckDB's parser instead of Python's.
        large = load_rows(table_of(LARGE_BYTES + 1))
        expect(large == (loaded, rows), "a large file is read differently", large, loaded, rows)


def check_typing(grid):
    columns = zip_longest(*grid.rows, fillvalue="")
    for name, column in zip(grid.layout.columns, columns, strict=False):
        counts = Counter(filter(None, map(str.strip, column)))
        reading = interpret(name, counts, Hints(grid.likely_mark))
        is_told = any("taken as empty" in note for note in reading.notes)
        is_whole = reading.kind == "text" or reading.values.keys() == counts.keys()
        expect(is_whole or is_told, "a value was lost in typing", counts, reading)


def table_of(size):
    return Table("t", File("t.csv", str(path), size, ""))


def load_rows(table):
    database.execute("; ".join(f"DROP TABLE IF EXISTS {name}" for name in ("t", f"t{OTHERWISE}", "raw")))
    loaded = load(database, table, "t", Limits())
    cursor = database.execute("FROM t")
    names = [column[0] for column in cursor.description]
    expect(names == list(loaded.kinds), "columns are not called what is said", names, loaded.kinds)
    return loaded, cursor.fetchall()


def bare(cell):
    return "".join(unicodedata.normalize("NFC", cell).replace("\u200b", "").split())


def accounted_for(notes):
    """The header, and the rows that the notes own up to."""
    count = 1
    for note in notes:
        if found := SECOND_TABLE.match(note):
            count += 1 + int(found[1].replace(",", ""))
        elif found := LEFT_OUT.match(note):
            count += int((found[1] or "1").replace(",", ""))
        count += note.startswith(("Two header rows", "The row of units")) - note.startswith(
            "There is no header"
        )
    return count


def check_cells(records, rows, loaded):
    """Every cell is there, in order, and those that leave no doubt have their value."""
    notes = " ".join(note for notes in loaded.column_notes.values() for note in notes)
    for record, row in zip(records, rows, strict=True):
        cells = [cell for cell in map(bare, record) if cell]
        values = [value for value in row if value is not None and bare(str(value))]
        expect(
            not any(isinstance(each, float) and not math.isfinite(each) for each in row), "infinity", record
        )
        if len(cells) != len(values):
            is_told = "taken as empty" in notes or "more cells than" in " ".join(loaded.notes)
            expect(is_told, "a cell was lost", record, row)
            continue
        for cell, value in zip(filter(bare, record), values, strict=True):
            if isinstance(value, str):
                expect(bare(value) == bare(cell), "a text was changed", cell, value)
            elif isinstance(value, date):
                is_same = not PLAIN_DATE.fullmatch(cell) or value.isoformat().startswith(cell)
                expect(is_same, "a date was changed", cell, value)
            elif PLAIN_NUMBER.fullmatch(cell):
                is_same = value == (float(cell) if isinstance(value, float) else Decimal(cell))
                expect(is_same, "a number was changed", cell, value)


def mutate(data, longest, seed):
    """Loading is slow, so half of the changes are to whole cells and rows, where bytes would be wasted."""
    chance = random.Random(seed)
    if chance.random() < 0.5:
        return atheris.Mutate(data, longest)
    lines = data.split(b"\n")
    for _ in range(chance.randint(1, 4)):
        at = chance.randrange(len(lines))
        pieces = re.split(rb"([,;\t])", lines[at])
        pieces[chance.randrange(0, len(pieces), 2)] = chance.choice(WORDS).encode()
        changed = b"".join(pieces)
        lines[at : at + 1] = chance.choice([[changed], [changed], [lines[at], changed], [b"", changed]])
    if chance.random() < 0.2:
        lines = [*lines[: chance.randint(1, 4)], b""]
    return b"\n".join(lines)[:longest]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "t.csv")
        seeds = [file.read_bytes()[:500] for file in sorted(DATA.glob("tables/*/t.*"))]
        run(check, seeds, [word for word in WORDS if word], longest=500, mutator=mutate)
