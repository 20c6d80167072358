"""DuckDB, locked. Its own limits are soft, so this module runs in the worker, which can be killed."""

import datetime
import json
import math
import re
from collections.abc import Iterator, Mapping
from decimal import Decimal
from functools import cache
from typing import Any

import duckdb

from oxcart.core.errors import ErrorCode, ToolError
from oxcart.core.limits import Limits
from oxcart.core.text import shorten
from oxcart.files.file import fold
from oxcart.files.tables.hints import explain
from oxcart.files.tables.kinds import Column, QueryResult, Shape, Table
from oxcart.files.tables.loading import Loaded, load
from oxcart.files.tables.quoting import quoted
from oxcart.files.tables.values import bits_meant, flags_meant, is_yes_or_no, values_meant

Name = tuple[str, str]
"""A schema, usually empty, and a table, as a query writes them."""

_CONFIG: dict[str, Any] = {
    "autoload_known_extensions": False,
    "autoinstall_known_extensions": False,
    "allow_community_extensions": False,
    "python_enable_replacements": False,
    "temp_directory": "",
}
_LOCK = "SET enable_external_access = false; SET lock_configuration = true"
_MOST_CATEGORIES = 12
_MOST_COUNTED_ROWS = 10_000_000


class _Session:
    """A locked database cannot load more, so another set of tables takes another session."""

    def __init__(self, tables: tuple[Table, ...], limits: Limits) -> None:
        self.database = duckdb.connect(config=_CONFIG | {"memory_limit": f"{limits.memory_bytes}B"})
        self.database.execute("SET enable_progress_bar = false; CREATE SCHEMA loaded")
        self.tables: dict[Table, Loaded] = {}
        for table in tables:
            self.tables[table] = load(self.database, table, self.stored_name(table), limits)
        self.database.execute(_LOCK)

    def stored_name(self, table: Table) -> str:
        return f"loaded.t{[*self.tables, table].index(table)}"

    def column(self, table: Table, name: str, question: str = "") -> Column:
        kind, headers = self.tables[table].kinds[name], list(self.tables[table].kinds)
        if kind == "number" and (bits := bits_meant(question, name, headers)) and self._has_bits(table, name):
            return Column(name, sql_name(name), "text", ("0", "1"), bits)  # to filter by, and not to add up
        if kind != "text":
            return Column(name, sql_name(name), kind)
        distinct = f"SELECT {quoted(name)} FROM {self.stored_name(table)} WHERE {quoted(name)} NOT NULL"
        ordered = "GROUP BY 1 ORDER BY min(rowid)"
        values = self.database.execute(f"{distinct} {ordered} LIMIT {_MOST_CATEGORIES + 1}").fetchall()
        categories = tuple(value for (value,) in values) if len(values) <= _MOST_CATEGORIES else ()
        if is_yes_or_no(categories):
            mentioned = flags_meant(question, name, categories, headers)
        else:
            within = f"{distinct} AND contains(lower(?), lower({quoted(name)})) {ordered} LIMIT 200"
            found = (value for (value,) in self.database.execute(within, [question]).fetchall())
            mentioned = values_meant(question, name, found, headers)
        return Column(name, sql_name(name), kind, categories, mentioned[:8])

    def _has_bits(self, table: Table, name: str) -> bool:
        only_bits = f"SELECT bool_and({quoted(name)} IN (0, 1)) FROM {self.stored_name(table)}"
        return self.database.execute(only_bits).fetchall() == [(True,)]


_session: _Session | None = None


def open_tables(tables: tuple[Table, ...], limits: Limits) -> None:
    global _session
    if _session is None or not all(table in _session.tables for table in tables):
        _session = None  # frees the old tables before the new ones are loaded
        try:
            _session = _Session(tables, limits)
        except duckdb.OutOfMemoryException:
            raise MemoryError from None


def tables_named(sql: str) -> list[Name]:
    """Refuses anything but one SELECT."""
    try:
        statements = _parser().extract_statements(sql)
    except duckdb.Error as error:
        raise explain(error, sql, {}) from None
    tree = json.loads(_parser().execute("SELECT json_serialize_sql(?)", [sql]).fetchall()[0][0])
    if len(statements) != 1 or statements[0].type != duckdb.StatementType.SELECT or tree["error"]:
        raise ToolError("Only a single SELECT can be run; the tables are read-only.", ErrorCode.INVALID_SQL)
    tables = (node for node in _nodes(tree) if node.get("type") == "BASE_TABLE")
    return list(dict.fromkeys((table["schema_name"], table["table_name"]) for table in tables))


def query(sql: str, names: Mapping[Name, Table], max_rows: int) -> QueryResult:
    assert _session is not None
    database = _session.database
    tables = tuple(dict.fromkeys(names.values()))
    database.begin()  # the views last for this query only
    try:
        for (schema, name), table in names.items():
            database.execute(f"CREATE SCHEMA IF NOT EXISTS {quoted(schema or 'main')}")
            view = f"{quoted(schema or 'main')}.{quoted(name)}"
            database.execute(f"CREATE OR REPLACE VIEW {view} AS FROM {_session.stored_name(table)}")
        cursor = database.execute(sql)
        columns = [description[0] for description in cursor.description]
        rows = cursor.fetchmany(max_rows)
        num_rows = len(rows)
        while num_rows < _MOST_COUNTED_ROWS and (more := len(cursor.fetchmany(10_000))):
            num_rows += more
    except duckdb.OutOfMemoryException:
        raise MemoryError from None
    except duckdb.Error as error:
        database.rollback()
        database.begin()
        raise explain(error, sql, {table.name: shape(table, "") for table in tables}) from None
    finally:
        database.rollback()
    nothing = not rows or (len(rows) == 1 and not any(rows[0]))
    notes = [note for table in tables for note in _notes(_session, table, sql, nothing, len(tables) > 1)]
    if num_rows > len(rows):
        many = f"{num_rows:,}" if num_rows < _MOST_COUNTED_ROWS else f"at least {num_rows:,}"
        notes.insert(0, f"Only the first {len(rows):,} of {many} rows are returned.")
    return QueryResult(columns, [[_cell(cell) for cell in row] for row in rows], num_rows, notes, tables)


def shape(table: Table, question: str) -> Shape:
    assert _session is not None
    loaded = _session.tables[table]
    columns = tuple(_session.column(table, name, question) for name in loaded.kinds)
    ((num_rows,),) = _session.database.execute(
        f"SELECT count(*) FROM {_session.stored_name(table)}"
    ).fetchall()
    notes = (*loaded.notes, *(note for notes in loaded.column_notes.values() for note in notes))
    return Shape(table, sql_name(table.name), columns, num_rows, notes)


def sql_name(name: str) -> str:
    return name if name.isidentifier() and name.lower() not in _keywords() else quoted(name)


def _notes(session: _Session, table: Table, sql: str, nothing_found: bool, with_name: bool) -> Iterator[str]:
    """The notes on the table, and on those of its columns that the query can have used."""
    loaded = session.tables[table]
    notes = list(loaded.notes)
    takes_all = re.search(r"(?i)(?:select|,|\.)\s*\*|columns\s*\(|^\s*from\b", sql)
    for name, column_notes in loaded.column_notes.items():
        if takes_all or name.casefold().replace('"', '""') in sql.casefold():
            notes += column_notes
            if loaded.kinds[name] == "text" and name.casefold() in sql.casefold():
                notes += _spelling_notes(session.column(table, name), sql, nothing_found)
    return (f"{table.name}: {note}" if with_name else note for note in notes)


def _spelling_notes(column: Column, sql: str, nothing_found: bool) -> Iterator[str]:
    spellings: dict[str, list[str]] = {}
    for value in column.categories:
        spellings.setdefault(fold(value).rstrip(".。"), []).append(value)
    for alike in spellings.values():
        if len(alike) > 1:
            yield f"{column.name} has values that differ only in spelling: {', '.join(map(repr, alike))}."
    if nothing_found and column.categories and "'" in sql:
        values = ", ".join(repr(shorten(value, 30)) for value in column.categories)
        yield f"The values of {column.name} are {values}."


@cache
def _parser() -> duckdb.DuckDBPyConnection:
    return duckdb.connect(config=_CONFIG).execute(_LOCK)


@cache
def _keywords() -> frozenset[str]:
    found = _parser().execute(
        "SELECT keyword_name FROM duckdb_keywords() WHERE keyword_category != 'unreserved'"
    )
    return frozenset(word for (word,) in found.fetchall())


def _nodes(tree: Any) -> Iterator[dict[str, Any]]:
    if isinstance(tree, dict):
        yield tree
        yield from _nodes(list(tree.values()))
    elif isinstance(tree, list):
        for child in tree:
            yield from _nodes(child)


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
