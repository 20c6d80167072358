"""Getting a table's cells into DuckDB, as text, in a table called `raw` with columns c0, c1 and so on.

DuckDB's own sniffer misreads silently, so it is only ever told the dialect.
"""

import csv
import re
import tempfile
from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import duckdb

from oxcart.core.errors import ErrorCode, ToolError
from oxcart.core.limits import Limits
from oxcart.core.text import count_of
from oxcart.files.formats import separated
from oxcart.files.readers import DELIMITED, format_of
from oxcart.files.tables.columns import Hints
from oxcart.files.tables.grid import Grid, column_names, open_grid
from oxcart.files.tables.kinds import Table
from oxcart.files.tables.layout import could_head, shown, tidy
from oxcart.files.tables.quoting import sql_string
from oxcart.files.tables.syntax import first_column
from oxcart.files.tables.totals import remove_non_data

LARGE_BYTES = 1_000_000
MAX_COLUMNS = 2000
_WIDE = 100
_OVERFLOW_COLUMNS = 8
_BLANKS = "".join(filter(str.isspace, map(chr, range(0x3001)))) + "\u200b"
"""Python finds the table and SQL trims its cells, so they must agree on what is blank."""


class Raw(NamedTuple):
    names: Mapping[int, str]
    """By position, so that the first is the column c0."""
    notes: list[str]
    hints: Hints
    units: Mapping[str, str]
    origin: int | None = None
    """The column that names each row's file or sheet."""


def stage(database: duckdb.DuckDBPyConnection, table: Table, limits: Limits) -> Raw:
    """Only the rows of data are left in `raw`."""
    notes: list[str] = []
    grid = _read_in_place(database, table, limits) or _read_in_full(database, table, limits, notes)
    (counts,) = database.execute("SELECT count(COLUMNS(*)) FROM raw").fetchall()
    names = column_names(grid.layout.columns, [count > 0 for count in counts])
    if not grid.is_only_data:
        notes += remove_non_data(database, names)
    units = {names[at]: unit for at, unit in grid.units.items() if at in names}
    return Raw(names, [*grid.notes, *notes], Hints(grid.likely_mark, grid.is_mark_in_doubt), units)


def _read_in_place(database: duckdb.DuckDBPyConnection, table: Table, limits: Limits) -> Grid | None:
    """DuckDB reads a large, regular UTF-8 file by itself. Anything odd in it makes that fail."""
    file = table.file
    is_pattern = any(char in file.location for char in "*?[")  # DuckDB would expand it
    if file.size <= LARGE_BYTES or format_of(file) is not DELIMITED or is_pattern:
        return None
    grid = separated.grid(file, None, limits, separated.start_of(file, LARGE_BYTES // 4))
    separator = grid.separator or ","
    if grid.layout.first_data_row != 1 or grid.notes or _has_gap(table, separator):
        return None
    with suppress(duckdb.InvalidInputException, duckdb.IOException):
        _read(database, file.location, len(grid.layout.columns), separator, header=True)
        return None if _has_odd_cells(database, grid) else grid
    return None


def _read_in_full(
    database: duckdb.DuckDBPyConnection, table: Table, limits: Limits, notes: list[str]
) -> Grid:
    grid = open_grid(table, limits)
    if len(grid.layout.columns) > MAX_COLUMNS:
        raise ToolError(f"{table.file.name} has more than {MAX_COLUMNS:,} columns.", ErrorCode.TOO_LARGE)
    width = len(grid.layout.columns) + _OVERFLOW_COLUMNS
    with tempfile.TemporaryDirectory(prefix="oxcart-") as folder:
        path = Path(folder, "table.csv")
        with path.open("w", encoding="utf-8", errors="replace", newline="") as stream:
            csv.writer(stream, lineterminator="\n").writerows(_evened(grid, width, notes))
        _read(database, str(path), width, ",", header=False)
    return grid


def _has_gap(table: Table, separator: str) -> bool:
    """An empty row with more below it, which may be a second table. DuckDB would read on without a word."""
    blank = f'\t\r "{separator}'.encode()
    empty_row = re.compile(b"\n[%b]*+\n" % re.escape(blank))
    after_gap = False
    with Path(table.file.location).open("rb") as stream:
        while block := stream.read(LARGE_BYTES) + stream.readline():
            if not after_gap and (gap := empty_row.search(b"\n" + block)):
                after_gap, block = True, block[gap.start() :]
            if after_gap and block.strip(blank + b"\n"):
                return True
    return False


def _has_odd_cells(database: duckdb.DuckDBPyConnection, grid: Grid) -> bool:
    """The full reader removes stray quotes, NULs and carriage returns, and notes cells beyond the header."""
    width = len(grid.layout.columns)
    odd = [
        f"starts_with(c{index}, '\"') OR starts_with(c{index}, '=\"')"
        f" OR contains(c{index}, chr(0)) OR contains(c{index}, chr(13))"
        for index in range(width)
    ]
    odd += [f"c{index} NOT NULL" for index in range(_named_width(grid), width)]
    return bool(first_column(database, f"SELECT 1 FROM raw WHERE {' OR '.join(odd)} LIMIT 1"))


def _named_width(grid: Grid) -> int:
    header = grid.layout.columns
    return max((index + 1 for index, name in enumerate(header) if name), default=len(header))


def _first_table(grid: Grid, notes: list[str]) -> Iterator[list[str]]:
    """The rows up to a second table: an empty row, and then another full header."""
    header = [name for name in grid.layout.columns if name]
    recent: deque[list[str]] = deque(maxlen=50)
    after_gap = False
    for row in grid.rows:
        is_empty = not "".join(row).strip()
        if after_gap and not is_empty and len(recent) > 1:
            cells = [tidy(cell) for cell in row]
            names = [cell for cell in cells if cell]
            is_header = len(names) > 1 and all(cells[: len(names)]) and names != header
            if is_header and could_head(cells, recent, grid.layout.kinds):
                rest = count_of(sum(bool("".join(each).strip()) for each in grid.rows), "row")
                notes.append(
                    f"Left out a second table, {shown(row)}, with {rest}. Save it as a file of its own."
                )
                return
        after_gap = is_empty
        if not is_empty:
            recent.append(row)
        yield row


def _evened(grid: Grid, width: int, notes: list[str]) -> Iterator[list[str]]:
    """Rows of one width. Cells beyond the header are kept, and named in a note: they may have slipped."""
    named = _named_width(grid)
    first_long: list[str] = []
    long_rows = 0
    for row in grid.rows if grid.is_only_data else _first_table(grid, notes):
        if len(row) > named and "".join(row[named:]).strip():
            long_rows += 1
            first_long = first_long or row
        if len(row) > width:
            row = [*row[: width - 1], ", ".join(filter(None, row[width - 1 :]))]
        yield row + [""] * (width - len(row))
    if long_rows:
        notes.append(
            f"{count_of(long_rows, 'row')} with more cells than the header, such as {shown(first_long)}:"
            " the extra cells are in numbered columns. If a separator lacks its quotes, cells have slipped."
        )


def _read(
    database: duckdb.DuckDBPyConnection, path: str, width: int, separator: str, *, header: bool
) -> None:
    names = [f"c{index}" for index in range(width)]
    columns = ", ".join(f"'{name}': 'VARCHAR'" for name in names)
    cells = ", ".join(f"{_tidied(name, is_wide=width > _WIDE)} AS {name}" for name in names)
    database.execute(
        f"""CREATE OR REPLACE TABLE raw AS SELECT {cells} FROM read_csv(
            {sql_string(path)}, columns = {{{columns}}}, delim = {sql_string(separator)}, header = {header},
            quote = '"', escape = '"', auto_detect = false, strict_mode = true, max_line_size = 16000000,
            buffer_size = 16000000, compression = 'none', hive_partitioning = false)"""
    )
    database.execute(f"DELETE FROM raw WHERE {' AND '.join(f'{name} IS NULL' for name in names)}")


def _tidied(column: str, *, is_wide: bool) -> str:
    # Trimming is slow, and few cells need it.
    ends_well = " AND ".join(f"NOT suffix({column}, '{blank}')" for blank in " \t\n")
    plain = f"strlen({column}) = length({column}) AND {column} >= '!' AND {ends_well}"
    spaced = f"replace(replace({column}, chr(160), ' '), chr(8239), ' ')"
    trimmed = f"regexp_replace(nfc_normalize({spaced}), '^[{_BLANKS}]+|[{_BLANKS}]+$', '', 'g')"
    if is_wide:  # the pattern is quicker on each cell, but slow to compile for each column
        return f"nullif(trim(nfc_normalize({spaced}), '{_BLANKS}'), '')"
    return f"CASE WHEN {plain} THEN {column} ELSE nullif({trimmed}, '') END"
