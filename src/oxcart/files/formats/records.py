"""Tables whose columns are declared: SQLite, Parquet, and the lists of records in JSON."""

import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from functools import lru_cache
from itertools import chain, islice
from pathlib import Path
from typing import Any

from oxcart.core.errors import ErrorCode, ToolError
from oxcart.core.limits import Limits
from oxcart.files.conversion.data import Rows, Tree, cell_text
from oxcart.files.conversion.importing import read_structured
from oxcart.files.file import File
from oxcart.files.passages import Line, Parsed
from oxcart.files.readers import SQLITE
from oxcart.files.tables.grid import Grid
from oxcart.files.tables.kinds import Sheet
from oxcart.files.tables.layout import Layout, unique_names
from oxcart.files.tables.quoting import quoted

_MOST_LINES = 50_000

_Records = tuple[Sequence[str], Iterable[Sequence[Any]]]


def sheets(file: File, limits: Limits) -> list[Sheet]:
    if file.suffix == ".parquet":
        return [Sheet(None, tuple(_of_parquet(file, limits)[0]))]
    if not file.read_bytes(16).startswith(SQLITE):
        lists = _lists_in(file, limits)
        return [Sheet(name if len(lists) > 1 else None, tuple(rows.columns)) for name, rows in lists.items()]
    query = """SELECT name FROM sqlite_master WHERE type IN ('table', 'view')
               AND name NOT LIKE 'sqlite%' AND sql NOT LIKE 'CREATE VIRTUAL%'"""
    names = [name for (name,) in _of_sqlite(file, query)[1]]
    return [
        Sheet(name, tuple(_of_sqlite(file, f"SELECT * FROM {quoted(name)} LIMIT 0")[0])) for name in names
    ]


def grid(file: File, sheet: str | None, limits: Limits) -> Grid:
    notes: list[str] = []
    if file.suffix == ".parquet":
        columns, rows = _of_parquet(file, limits)
    elif file.read_bytes(16).startswith(SQLITE):
        columns, rows = _of_sqlite(file, f"SELECT * FROM {quoted(sheet or '')}")
    else:
        lists = _lists_in(file, limits)
        records = next(iter(lists.values())) if sheet is None else lists[sheet]
        columns, rows, notes = records.columns, records.rows, list(records.notes)
    if not columns:
        raise ToolError(f"{file.name} is empty.", ErrorCode.UNREADABLE_FILE)
    layout = Layout(unique_names(columns, notes), 0)
    cells = (["" if isinstance(cell, bytes) else cell_text(cell) for cell in row] for row in rows)
    return Grid(layout, cells, None, None, tuple(notes), is_only_data=True)


def read(file: File, limits: Limits) -> Parsed:
    lines, gaps = [], []
    for sheet in sheets(file, limits):
        columns, rows = " | ".join(sheet.columns), grid(file, sheet.name, limits).rows
        lines.append(Line(columns, 1, sheet=sheet.name))
        lines += [
            Line(" | ".join(row), number, columns[:300], sheet=sheet.name)
            for number, row in enumerate(islice(rows, _MOST_LINES), start=2)
        ]
        if next(rows, None):
            gaps.append(f"Only {_MOST_LINES:,} rows a table were read of {file.name}. A query takes all.")
    return Parsed(lines, gaps=tuple(dict.fromkeys(gaps)))


@lru_cache(maxsize=1)
def _lists_in(file: File, limits: Limits) -> dict[str, Rows]:
    tree = read_structured(file, limits)
    return tree.record_lists() if isinstance(tree, Tree) else {}


def _of_parquet(file: File, limits: Limits) -> _Records:
    import duckdb

    from oxcart.files.tables.syntax import CONFIG

    file.check_size(limits.table_bytes)
    path = "".join(f"[{char}]" if char in "*?[" else char for char in file.location)  # or it is a pattern
    try:
        cursor = duckdb.connect(config=CONFIG).execute(
            "SELECT COLUMNS(*)::VARCHAR FROM read_parquet(?, hive_partitioning = false)", [path]
        )
    except duckdb.Error as error:
        raise file.damaged("it is damaged, or not Parquet") from error
    batches = iter(lambda: cursor.fetchmany(5000), [])
    return [each[0] for each in cursor.description], chain.from_iterable(batches)


def _of_sqlite(file: File, query: str) -> _Records:
    def results() -> Iterator[Sequence[Any]]:
        # Opened as immutable, it gets no files beside it. But then the changes in a log would be missed.
        has_log = any(Path(file.location + end).exists() for end in ("-wal", "-journal"))
        address = f"{Path(file.location).as_uri()}?{'mode=ro' if has_log else 'immutable=1'}"
        try:
            with closing(sqlite3.connect(address, uri=True)) as database:
                database.text_factory = lambda text: text.decode(errors="replace")
                cursor = database.execute(query)
                yield [each[0] for each in cursor.description]
                yield from cursor
        except sqlite3.Error as error:
            raise file.damaged(str(error)) from error

    rows = results()
    return next(rows), rows
