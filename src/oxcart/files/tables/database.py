"""Running a query. DuckDB's own limits are soft, so this module runs in the worker, which can be killed."""

import datetime
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from decimal import Decimal
from typing import Any

import duckdb

from oxcart.core.errors import ErrorCode, ToolError
from oxcart.core.limits import Limits
from oxcart.core.text import shorten
from oxcart.files.file import fold
from oxcart.files.tables.context import in_context
from oxcart.files.tables.hints import explain
from oxcart.files.tables.keys import joins_among
from oxcart.files.tables.kinds import (
    KEPT_AS_TEXT,
    ORDERED_AS_TEXT,
    Column,
    Join,
    OtherReading,
    QueryResult,
    Shape,
    Table,
)
from oxcart.files.tables.numbers import parse_number
from oxcart.files.tables.quoting import plain_names, with_real_names
from oxcart.files.tables.repairs import (
    repaired,
    with_any_pivot_values,
    with_exact_quantiles,
    with_pivot_values,
)
from oxcart.files.tables.session import Session
from oxcart.files.tables.syntax import Name, parsed, sql_name, tables_in

_COMPARED_TEXT = re.compile(r"""(?:"([^"]+)"|\b(\w+)) ?(?:!?=|<>) ?'((?:[^']|'')*[^\W\d](?:[^']|'')*)'""")
_MOST_SAMPLED = 100
"""Of a table's columns. A model is shown fewer still."""
_MOST_REPAIRS = 8
_MOST_COUNTED_ROWS = 10_000_000


_session: Session | None = None


def open_tables(tables: tuple[Table, ...], limits: Limits) -> None:
    global _session
    if _session is None or not all(table in _session.tables for table in tables):
        _session = None  # frees the old tables before the new ones are loaded
        try:
            _session = Session(tables, limits)
        except duckdb.OutOfMemoryException:
            raise MemoryError from None


def tables_named(sql: str) -> list[Name]:
    return tables_in(parsed(with_any_pivot_values(sql)))


def query(sql: str, names: Mapping[Name, Table], max_rows: int) -> QueryResult:
    assert _session is not None
    session, tables = _session, tuple(dict.fromkeys(names.values()))
    real = list(dict.fromkeys(name for table in tables for name in session.tables[table].kinds))
    given = with_real_names(sql, plain_names([*real, *(table.name for table in tables)]))
    if (marked := with_any_pivot_values(given)) != given:
        with session.viewing(names, given) as database:
            given = with_pivot_values(marked, database, lambda error: _explained(error, given, names))
    sql, columns, rows, num_rows = _run(session, given, names, real, max_rows)
    for table in tables:
        _check_order(session, table, sql)
    mended = [f"A slip in the query was mended. It ran as: {shorten(sql, 400)}"] * (sql != given)
    with session.viewing(names, sql) as database:
        wider = in_context(
            database,
            with_exact_quantiles(sql),
            rows,
            lambda name: session.label(names[name]) if name in names else None,
        )
    nothing = not rows or (len(rows) == 1 and not any(rows[0]))
    notes = [note for table in tables for note in _notes(session, table, sql, nothing, len(tables) > 1)]
    for in_quotes, bare, text in dict.fromkeys(_COMPARED_TEXT.findall(sql) if tables else ()):
        notes += filter(None, [session.missing_cell(tables, in_quotes or bare, text.replace("''", "'"))])
    notes += mended
    if num_rows > len(rows):
        many = f"{num_rows:,}" if num_rows < _MOST_COUNTED_ROWS else f"at least {num_rows:,}"
        notes.insert(0, f"Only the first {len(rows):,} of {many} rows are returned.")
    context = (wider[0], _cell(wider[1])) if wider and num_rows == len(rows) else None
    return QueryResult(
        columns,
        _cell(rows),
        num_rows,
        notes,
        tables,
        context,
        _otherwise(session, sql, names, rows, max_rows),
    )


def _otherwise(
    session: Session, sql: str, names: Mapping[Name, Table], rows: list[Any], max_rows: int
) -> OtherReading | None:
    doubts = [
        (name, doubt)
        for table in names.values()
        for name, doubt in session.tables[table].doubts.items()
        if _uses(sql, name)
    ]
    if not doubts:
        return None
    try:
        with session.viewing(names, sql, otherwise=True) as database:
            other = database.execute(with_exact_quantiles(sql)).fetchmany(max_rows)
    except duckdb.Error:
        return None
    # Without ORDER BY, the same rows may come in any order.
    arranged = list if "order by" in sql.lower() else sorted
    is_same = arranged(map(repr, _cell(other))) == arranged(map(repr, _cell(rows)))
    return None if is_same else OtherReading(doubts[0][0], *doubts[0][1], _cell(other))


def _check_order(session: Session, table: Table, sql: str) -> None:
    """Amounts or dates that had to stay text would be ordered letter by letter, with 90 after 100."""
    for name, notes in session.tables[table].column_notes.items():
        reason = next((note for note in notes if KEPT_AS_TEXT in note), None)
        if reason and _orders(sql, name):
            cells = session.sorted_cells(table, name)
            numbers = [
                number.with_point or number.with_comma or 0
                for cell in cells
                if (number := parse_number(cell))
            ]
            if not numbers or numbers != sorted(numbers) or "mixes" in reason:
                figure = f"regexp_extract(replace({sql_name(name)}, ',', ''), '[0-9.]+')"
                advice = f" For its bare figures, write TRY_CAST({figure} AS DOUBLE)." * bool(
                    numbers and "mixes" not in reason
                )
                raise ToolError(
                    f"{reason} So it cannot be ordered or compared.{advice}", ErrorCode.INVALID_SQL
                )


def _uses(sql: str, column: str) -> bool:
    takes_all = re.search(r"(?i)(?:select|,|\.)\s*\*|columns\s*\(|^\s*from\b", sql)
    return bool(takes_all) or column.casefold().replace('"', '""') in sql.casefold()


def _orders(sql: str, column: str) -> bool:
    name = rf'(?:\w+\.)?"?(?<!\w){re.escape(column)}(?!\w)"?'
    return bool(
        re.search(rf"(?i){name} *(?:<(?!>)|>|BETWEEN)|(?:ORDER BY |(?:min|max|median)\(){name}(?!\"?::)", sql)
    )


def _explained(error: duckdb.Error, sql: str, names: Mapping[Name, Table]) -> ToolError:
    return explain(error, sql, {table.name: shape(table, "") for table in names.values()})


def _run(
    session: Session, sql: str, names: Mapping[Name, Table], real: Sequence[str], max_rows: int
) -> tuple[str, list[str], list[Any], int]:
    """The query as it ran, its columns, its first rows and their full count."""
    tried = {sql}
    while True:
        try:
            with session.viewing(names, sql) as database:
                cursor = database.execute(with_exact_quantiles(sql))
                columns = [description[0] for description in cursor.description]
                num_rows = len(rows := cursor.fetchmany(max_rows))
                while num_rows < _MOST_COUNTED_ROWS and (more := len(cursor.fetchmany(10_000))):
                    num_rows += more
                return sql, columns, rows, num_rows
        except duckdb.OutOfMemoryException:
            raise MemoryError from None
        except duckdb.Error as error:
            mended = repaired(sql, str(error), real) if len(tried) <= _MOST_REPAIRS else None
            if mended is None or mended in tried:
                raise _explained(error, sql, names) from None
            tried.add(sql := mended)


def joins(tables: tuple[Table, ...]) -> list[Join]:
    assert _session is not None
    stored = {table: (_session.stored_name(table), _session.tables[table].kinds) for table in tables}
    found = joins_among(_session.database, stored)
    return [
        Join(
            frozenset(table for table, _ in pair),
            " = ".join(f"{sql_name(table.name)}.{_session.written(table, name)}" for table, name in pair),
        )
        for pair in found
    ]


def shape(table: Table, question: str) -> Shape:
    assert _session is not None
    loaded = _session.tables[table]
    columns = tuple(
        _session.column(table, name, question)
        if at < _MOST_SAMPLED
        else Column(name, _session.written(table, name), kind)
        for at, (name, kind) in enumerate(loaded.kinds.items())
    )
    ((num_rows,),) = _session.database.execute(
        f"SELECT count(*) FROM {_session.stored_name(table)}"
    ).fetchall()
    notes = (*loaded.notes, *(note for notes in loaded.column_notes.values() for note in notes))
    return Shape(
        table, sql_name(table.name), columns, num_rows, notes, _session.rows_mentioned(table, columns)
    )


def _notes(session: Session, table: Table, sql: str, nothing_found: bool, with_name: bool) -> Iterator[str]:
    """The notes on the table, and on those of its columns that the query can have used."""
    loaded = session.tables[table]
    notes = list(loaded.notes)
    for name, column_notes in loaded.column_notes.items():
        if _uses(sql, name):
            notes += column_notes
            if loaded.kinds[name] == "text" and name.casefold() in sql.casefold():
                notes += _on_text(session.column(table, name), sql, nothing_found)
    return (f"{table.name}: {note}" if with_name else note for note in notes)


def _on_text(column: Column, sql: str, nothing_found: bool) -> Iterator[str]:
    if _orders(sql, column.name) and all(re.search(r"\d", each) for each in column.samples):
        yield column.name + ORDERED_AS_TEXT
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
