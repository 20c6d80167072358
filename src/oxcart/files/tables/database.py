"""Running a query. DuckDB's own limits are soft, so this module runs in the worker, which can be killed."""

import datetime
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from decimal import Decimal
from typing import Any

import duckdb

from oxcart.core.errors import ErrorCode, ToolError
from oxcart.core.limits import Limits
from oxcart.core.text import shorten
from oxcart.files.file import fold
from oxcart.files.tables import kinds, repairs
from oxcart.files.tables.context import in_context
from oxcart.files.tables.hints import explain
from oxcart.files.tables.keys import joins_among
from oxcart.files.tables.kinds import Column, Join, OtherReading, QueryResult, Shape, Table
from oxcart.files.tables.loading import OTHERWISE
from oxcart.files.tables.numbers import parse_number
from oxcart.files.tables.quoting import plain_names, quoted, with_real_names
from oxcart.files.tables.stored import StoredTable, missing_cell
from oxcart.files.tables.syntax import CONFIG, LOCK, Name, parsed, sql_name, tables_in

_COMPARED_TEXT = re.compile(r"""(?:"([^"]+)"|\b(\w+)) ?(?:!?=|<>) ?'((?:[^']|'')*[^\W\d](?:[^']|'')*)'""")
_MOST_REPAIRS = 8
_MOST_COUNTED_ROWS = 10_000_000

Views = Mapping[Name, StoredTable]
"""The tables under the names that one query gives them."""

_database: duckdb.DuckDBPyConnection | None = None
_stored: dict[Table, StoredTable] = {}


def open_tables(tables: tuple[Table, ...], limits: Limits) -> None:
    """A locked database cannot load more, so another set of tables takes another database."""
    global _database, _stored
    if _database is not None and all(table in _stored for table in tables):
        return
    _database, _stored = None, {}  # frees the old tables before the new ones are loaded
    try:
        database = duckdb.connect(config=CONFIG | {"memory_limit": f"{limits.memory_bytes}B"})
        database.execute(f"SET enable_progress_bar = false; CREATE SCHEMA loaded; {repairs.MACROS}")
        stored = {
            each: StoredTable(database, each, f"loaded.t{at}", limits) for at, each in enumerate(tables)
        }
    except duckdb.OutOfMemoryException:
        raise MemoryError from None
    _database, _stored = database.execute(LOCK), stored


def tables_named(sql: str) -> list[Name]:
    return tables_in(parsed(repairs.with_any_pivot_values(sql)))


def shape(table: Table, question: str) -> Shape:
    return _stored[table].shape(question)


def joins(tables: tuple[Table, ...]) -> list[Join]:
    return joins_among([_stored[table] for table in dict.fromkeys(tables)])


def query(sql: str, names: Mapping[Name, Table], max_rows: int) -> QueryResult:
    views = {name: _stored[table] for name, table in names.items()}
    tables = list(dict.fromkeys(views.values()))
    real = list(dict.fromkeys(name for stored in tables for name in stored.kinds))
    given = with_real_names(sql, plain_names([*real, *(stored.table.name for stored in tables)]))
    if (marked := repairs.with_any_pivot_values(given)) != given:
        try:
            with _viewing(views, given) as database:
                given = repairs.with_pivot_values(marked, database)
        except duckdb.Error as error:
            raise _explained(error, given, views) from None
    sql, columns, rows, num_rows = _run(given, views, real, max_rows)
    for stored in tables:
        _check_order(stored, sql)
    with _viewing(views, sql) as database:
        wider = in_context(database, repairs.with_exact_quantiles(sql), rows, views)
    notes = list(_notes(tables, sql, nothing_found=not rows or (len(rows) == 1 and not any(rows[0]))))
    if sql != given:
        notes.append(f"A slip in the query was mended. It ran as: {shorten(sql, 400)}")
    if num_rows > len(rows):
        many = f"{num_rows:,}" if num_rows < _MOST_COUNTED_ROWS else f"at least {num_rows:,}"
        notes.insert(0, f"Only the first {len(rows):,} of {many} rows are returned.")
    context = (wider[0], _cell(wider[1])) if wider and num_rows == len(rows) else None
    used, otherwise = tuple(stored.table for stored in tables), _otherwise(sql, views, rows, max_rows)
    return QueryResult(columns, _cell(rows), num_rows, notes, used, context, otherwise)


@contextmanager
def _viewing(views: Views, sql: str, otherwise: bool = False) -> Iterator[duckdb.DuckDBPyConnection]:
    """`otherwise` shows the tables in their other reading."""
    assert _database is not None
    _database.begin()
    try:
        for (schema, name), stored in views.items():
            # A view has no rowid of its own. It is added only if asked for, or `*` would show it.
            cells = "*, rowid + 1 AS rowid" if "rowid" in sql.lower() and not stored.has_own_rowid else "*"
            source = stored.place + OTHERWISE if otherwise and stored.doubts else stored.place
            schema = quoted(schema or "main")
            _database.execute(
                f"CREATE SCHEMA IF NOT EXISTS {schema};"
                f" CREATE OR REPLACE VIEW {schema}.{quoted(name)} AS SELECT {cells} FROM {source}"
            )
        yield _database
    finally:
        _database.rollback()


def _run(sql: str, views: Views, real: Sequence[str], max_rows: int) -> tuple[str, list[str], list[Any], int]:
    """The query as it ran, its columns, its first rows and their full count."""
    tried = {sql}
    while True:
        try:
            with _viewing(views, sql) as database:
                cursor = database.execute(repairs.with_exact_quantiles(sql))
                columns = [description[0] for description in cursor.description]
                num_rows = len(rows := cursor.fetchmany(max_rows))
                while num_rows < _MOST_COUNTED_ROWS and (more := len(cursor.fetchmany(10_000))):
                    num_rows += more
                return sql, columns, rows, num_rows
        except duckdb.OutOfMemoryException:
            raise MemoryError from None
        except duckdb.Error as error:
            mended = repairs.repaired(sql, str(error), real) if len(tried) <= _MOST_REPAIRS else None
            if mended is None or mended in tried:
                raise _explained(error, sql, views) from None
            tried.add(sql := mended)


def _explained(error: duckdb.Error, sql: str, views: Views) -> ToolError:
    return explain(error, sql, {stored.table.name: stored.shape() for stored in views.values()})


def _otherwise(sql: str, views: Views, rows: list[Any], max_rows: int) -> OtherReading | None:
    doubts = [
        (name, *doubt) for each in views.values() for name, doubt in each.doubts.items() if _uses(sql, name)
    ]
    if not doubts:
        return None
    try:
        with _viewing(views, sql, otherwise=True) as database:
            other = _cell(database.execute(repairs.with_exact_quantiles(sql)).fetchmany(max_rows))
    except duckdb.Error:
        return None
    # Without ORDER BY, the same rows may come in any order.
    arranged = list if "order by" in sql.lower() else sorted
    is_same = arranged(map(repr, other)) == arranged(map(repr, _cell(rows)))
    return None if is_same else OtherReading(*doubts[0], other)


def _check_order(stored: StoredTable, sql: str) -> None:
    """Amounts or dates that had to stay text would be ordered letter by letter, with 90 after 100."""
    for name, notes in stored.column_notes.items():
        reason = next((note for note in notes if kinds.KEPT_AS_TEXT in note), None)
        if not (reason and _orders(sql, name)):
            continue
        message = f"{reason} So it cannot be ordered or compared."
        numbers = filter(None, map(parse_number, stored.sorted_cells(name)))
        figures = [number.with_point or number.with_comma or 0 for number in numbers]
        if not figures or "mixes" in reason:
            raise ToolError(message, ErrorCode.INVALID_SQL)
        if figures != sorted(figures):
            bare = f"TRY_CAST(regexp_extract(replace({sql_name(name)}, ',', ''), '[0-9.]+') AS DOUBLE)"
            raise ToolError(f"{message} For its bare figures, write {bare}.", ErrorCode.INVALID_SQL)


def _uses(sql: str, column: str) -> bool:
    takes_all = re.search(r"(?i)(?:select|,|\.)\s*\*|columns\s*\(|^\s*from\b", sql)
    return bool(takes_all) or column.casefold().replace('"', '""') in sql.casefold()


def _orders(sql: str, column: str) -> bool:
    name = rf'(?:\w+\.)?"?(?<!\w){re.escape(column)}(?!\w)"?'
    return bool(
        re.search(rf"(?i){name} *(?:<(?!>)|>|BETWEEN)|(?:ORDER BY |(?:min|max|median)\(){name}(?!\"?::)", sql)
    )


def _notes(tables: Sequence[StoredTable], sql: str, nothing_found: bool) -> Iterator[str]:
    """On the tables, on the columns that the query can have used, and on texts that no cell has."""
    for stored in tables:
        notes = list(stored.notes)
        for name, column_notes in stored.column_notes.items():
            if _uses(sql, name):
                notes += column_notes
                if stored.kinds[name] == "text" and name.casefold() in sql.casefold():
                    notes += _on_text(stored.column(name), sql, nothing_found)
        yield from (f"{stored.table.name}: {note}" if len(tables) > 1 else note for note in notes)
    for in_quotes, bare, text in dict.fromkeys(_COMPARED_TEXT.findall(sql) if tables else ()):
        if note := missing_cell(tables, in_quotes or bare, text.replace("''", "'")):
            yield note


def _on_text(column: Column, sql: str, nothing_found: bool) -> Iterator[str]:
    if _orders(sql, column.name) and all(re.search(r"\d", each) for each in column.samples):
        yield column.name + kinds.ORDERED_AS_TEXT
    spellings: dict[str, list[str]] = {}
    for value in column.categories:
        spellings.setdefault(fold(value).rstrip(".。"), []).append(value)
    for alike in spellings.values():
        if len(alike) > 1:
            yield f"{column.name} has values that differ only in spelling: {', '.join(map(repr, alike))}."
    if nothing_found and column.categories and "'" in sql:
        values = ", ".join(repr(shorten(value, 30)) for value in column.categories)
        yield f"The values of {column.name} are {values}."


def _cell(value: Any) -> Any:
    """As JSON can carry it."""
    if isinstance(value, Decimal):
        return int(value) if value == value.to_integral_value() else float(value)
    if isinstance(value, float):
        return float(f"{value:.15g}") if math.isfinite(value) else None
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return str(value.date())
    if isinstance(value, list | tuple):
        return [_cell(item) for item in value]
    if isinstance(value, dict):
        return {str(key): _cell(item) for key, item in value.items()}
    return value if value is None or isinstance(value, int | str) else str(value)
