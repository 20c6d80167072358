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
from oxcart.files.tables.keys import joins_among
from oxcart.files.tables.kinds import NO_SUCH_CELL, ORDERED_AS_TEXT, Column, Join, QueryResult, Shape, Table
from oxcart.files.tables.loading import Loaded, load
from oxcart.files.tables.quoting import quoted, sql_string
from oxcart.files.tables.values import matched, words_to_find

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
_COMPARED_TEXT = re.compile(r"""(?:"([^"]+)"|\b(\w+)) ?(?:!?=|<>) ?'((?:[^']|'')*[^\W\d](?:[^']|'')*)'""")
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
        kind, column = self.tables[table].kinds[name], quoted(name)
        distinct = f"SELECT {column}::VARCHAR FROM {self.stored_name(table)} WHERE {column} NOT NULL"
        if kind != "text":
            first = self._cells(f"{distinct} LIMIT 1")
            return Column(name, sql_name(name), kind, samples=tuple(map(_without_zeros, first)))
        ordered = "GROUP BY 1 ORDER BY min(rowid)"
        values = self._cells(f"{distinct} {ordered} LIMIT {_MOST_CATEGORIES + 1}")
        categories = values if len(values) <= _MOST_CATEGORIES else ()
        near: tuple[str, ...] = ()
        if question and not categories:
            near = self._cells(
                f"{distinct} AND contains(?, lower({column})) {ordered} LIMIT 200", question.lower()
            )
            if words := words_to_find(question):
                pattern = "|".join(map(re.escape, words))
                near += self._cells(
                    f"{distinct} AND regexp_matches(lower({column}), ?) {ordered} LIMIT 500", pattern
                )
        names = " ".join([table.name, *self.tables[table].kinds])
        mentioned, similar = matched(question, dict.fromkeys(categories or near), names)
        return Column(name, sql_name(name), kind, categories, mentioned, similar, values[:3])

    def missing_cell(self, tables: tuple[Table, ...], name: str, text: str) -> str | None:
        """A note, with the nearest cell, if the text is not in the column: in any, if that is unknown."""
        places = [(table, each) for table in tables for each in self.tables[table].kinds]
        named = [(table, each) for table, each in places if each.casefold() == name.casefold()]
        for table, each in named or places:
            if self._cells(
                f"SELECT '' FROM {self.stored_name(table)} WHERE {quoted(each)}::VARCHAR = ? LIMIT 1", text
            ):
                return None
        cells = " UNION ".join(
            f"SELECT {quoted(each)} AS cell, {sql_string(sql_name(each))} AS name"
            f" FROM {self.stored_name(table)}"
            for table, each in places
            if self.tables[table].kinds[each] == "text"
        )
        likeness = "jaro_winkler_similarity(lower(cell), lower($1))"
        near = f"{likeness} > 0.9 OR contains(lower(cell), lower($1))"
        query = f"FROM ({cells}) WHERE {near} ORDER BY {likeness} DESC, cell, name LIMIT 1"
        nearest = self.database.execute(query, [text]).fetchall() if cells else []
        advice = "".join(f" The nearest is {sql_string(shorten(cell, 80))}, in {at}." for cell, at in nearest)
        return f"{NO_SUCH_CELL}{sql_string(text)}{f' in {name}' * bool(named)}.{advice}"

    def _cells(self, query: str, *values: str) -> tuple[str, ...]:
        return tuple(cell for (cell,) in self.database.execute(query, values).fetchall())


def _without_zeros(number: str) -> str:
    return re.sub(r"(\.\d*?)0+$", r"\1", number).removesuffix(".")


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
            # A view has no rowid of its own. It is added only if asked for, or `*` would show it.
            is_numbered = "rowid" in sql.lower() and "rowid" not in map(
                str.lower, _session.tables[table].kinds
            )
            selection = "*, rowid + 1 AS rowid" if is_numbered else "*"
            database.execute(
                f"CREATE OR REPLACE VIEW {view} AS SELECT {selection} FROM {_session.stored_name(table)}"
            )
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
    for in_quotes, bare, text in dict.fromkeys(_COMPARED_TEXT.findall(sql) if tables else ()):
        notes += filter(None, [_session.missing_cell(tables, in_quotes or bare, text.replace("''", "'"))])
    if num_rows > len(rows):
        many = f"{num_rows:,}" if num_rows < _MOST_COUNTED_ROWS else f"at least {num_rows:,}"
        notes.insert(0, f"Only the first {len(rows):,} of {many} rows are returned.")
    return QueryResult(columns, [[_cell(cell) for cell in row] for row in rows], num_rows, notes, tables)


def joins(tables: tuple[Table, ...]) -> list[Join]:
    assert _session is not None
    stored = {table: (_session.stored_name(table), _session.tables[table].kinds) for table in tables}
    found = joins_among(_session.database, stored)
    return [
        Join(
            frozenset(table for table, _ in pair),
            " = ".join(f"{sql_name(table.name)}.{sql_name(name)}" for table, name in pair),
        )
        for pair in found
    ]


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
                notes += _on_text(session.column(table, name), sql, nothing_found)
    return (f"{table.name}: {note}" if with_name else note for note in notes)


def _on_text(column: Column, sql: str, nothing_found: bool) -> Iterator[str]:
    name = rf'(?:\w+\.)?"?(?<!\w){re.escape(column.name)}(?!\w)"?'
    ordered = rf"(?i){name} *(?:<(?!>)|>|BETWEEN)|ORDER BY {name}(?!::)"
    if re.search(ordered, sql) and all(re.search(r"\d", each) for each in column.samples):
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
