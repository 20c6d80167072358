"""DuckDB, locked. Its own limits are soft, so this module runs in the worker, which can be killed."""

import datetime
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from decimal import Decimal
from typing import Any

import duckdb

from oxcart.core.limits import Limits
from oxcart.core.text import shorten
from oxcart.files.file import fold
from oxcart.files.tables.context import in_context
from oxcart.files.tables.hints import explain
from oxcart.files.tables.keys import joins_among
from oxcart.files.tables.kinds import NO_SUCH_CELL, ORDERED_AS_TEXT, Column, Join, QueryResult, Shape, Table
from oxcart.files.tables.loading import Loaded, load
from oxcart.files.tables.quoting import plain_names, quoted, sql_string, with_real_names
from oxcart.files.tables.repairs import MACROS, repaired, with_exact_quantiles
from oxcart.files.tables.syntax import CONFIG, LOCK, Name, parsed, sql_name, tables_in
from oxcart.files.tables.values import matched, words_to_find

_COMPARED_TEXT = re.compile(r"""(?:"([^"]+)"|\b(\w+)) ?(?:!?=|<>) ?'((?:[^']|'')*[^\W\d](?:[^']|'')*)'""")
_MOST_CATEGORIES = 12
_MOST_REPAIRS = 8
_LONGEST_LABEL = 50
_MOST_COUNTED_ROWS = 10_000_000


class _Session:
    """A locked database cannot load more, so another set of tables takes another session."""

    def __init__(self, tables: tuple[Table, ...], limits: Limits) -> None:
        self.database = duckdb.connect(config=CONFIG | {"memory_limit": f"{limits.memory_bytes}B"})
        self.database.execute(f"SET enable_progress_bar = false; CREATE SCHEMA loaded; {MACROS}")
        self.tables: dict[Table, Loaded] = {}
        for table in tables:
            self.tables[table] = load(self.database, table, self.stored_name(table), limits)
        self.database.execute(LOCK)
        self._plain = {table: plain_names([*each.kinds, table.name]) for table, each in self.tables.items()}

    def written(self, table: Table, column: str) -> str:
        return self._plain[table].get(column) or sql_name(column)

    def stored_name(self, table: Table) -> str:
        return f"loaded.t{[*self.tables, table].index(table)}"

    @contextmanager
    def viewing(self, names: Mapping[Name, Table], sql: str) -> Iterator[duckdb.DuckDBPyConnection]:
        """With the tables under the names that one query gives them."""
        self.database.begin()
        try:
            for (schema, name), table in names.items():
                # A view has no rowid of its own. It is added only if asked for, or `*` would show it.
                has_own = "rowid" in map(str.lower, self.tables[table].kinds)
                selection = "*, rowid + 1 AS rowid" if "rowid" in sql.lower() and not has_own else "*"
                place = quoted(schema or "main")
                self.database.execute(
                    f"CREATE SCHEMA IF NOT EXISTS {place}; CREATE OR REPLACE VIEW {place}.{quoted(name)}"
                    f" AS SELECT {selection} FROM {self.stored_name(table)}"
                )
            yield self.database
        finally:
            self.database.rollback()

    def label(self, table: Table) -> str | None:
        """The column that names a row: the first of short texts that seldom repeat."""
        for name in [name for name, kind in self.tables[table].kinds.items() if kind == "text"][:4]:
            fits = f"count(DISTINCT cell) > 0.8 * count(*) AND avg(len(cell)) <= {_LONGEST_LABEL}"
            cells = f"SELECT {quoted(name)} AS cell FROM {self.stored_name(table)} LIMIT 1000"
            if self._cells(f"SELECT '' FROM ({cells}) HAVING {fits}"):
                return name
        return None

    def column(self, table: Table, name: str, question: str = "") -> Column:
        kind, column = self.tables[table].kinds[name], quoted(name)
        distinct = f"SELECT {column}::VARCHAR FROM {self.stored_name(table)} WHERE {column} NOT NULL"
        if kind != "text":
            first = self._cells(f"{distinct} LIMIT 1")
            return Column(name, self.written(table, name), kind, samples=tuple(map(_without_zeros, first)))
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
        has_gaps = bool(
            categories
            and self._cells(f"SELECT '' FROM {self.stored_name(table)} WHERE {column} IS NULL LIMIT 1")
        )
        return Column(
            name, self.written(table, name), kind, categories, mentioned, similar, values[:3], has_gaps
        )

    def rows_mentioned(self, table: Table, columns: Sequence[Column]) -> dict[int, tuple[str | None, ...]]:
        """By rowid, the rows that alone have a cell of which the question speaks."""
        cells = [(each, cell) for each in columns for cell in each.mentioned] or [
            (each, each.similar[0]) for each in columns if len(each.similar) == 1
        ]
        found = {}
        for column, cell in cells:
            query = f"SELECT rowid + 1, COLUMNS(*)::VARCHAR FROM {self.stored_name(table)}"
            rows = self.database.execute(
                f"{query} WHERE {quoted(column.name)} = ? LIMIT 2", [cell]
            ).fetchall()
            if len(rows) == 1 and "rowid" not in map(str.lower, self.tables[table].kinds):
                found[rows[0][0]] = rows[0][1:]
        return found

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
            f"SELECT {quoted(each)} AS cell, {sql_string(self.written(table, each))} AS name"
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
    return tables_in(parsed(sql))


def query(sql: str, names: Mapping[Name, Table], max_rows: int) -> QueryResult:
    assert _session is not None
    session, tables = _session, tuple(dict.fromkeys(names.values()))
    real = list(dict.fromkeys(name for table in tables for name in session.tables[table].kinds))
    given = with_real_names(sql, plain_names([*real, *(table.name for table in tables)]))
    sql, columns, rows, num_rows = _run(session, given, names, real, max_rows)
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
    return QueryResult(columns, _cell(rows), num_rows, notes, tables, context)


def _run(
    session: _Session, sql: str, names: Mapping[Name, Table], real: Sequence[str], max_rows: int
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
                raise explain(
                    error, sql, {table.name: shape(table, "") for table in names.values()}
                ) from None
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
    columns = tuple(_session.column(table, name, question) for name in loaded.kinds)
    ((num_rows,),) = _session.database.execute(
        f"SELECT count(*) FROM {_session.stored_name(table)}"
    ).fetchall()
    notes = (*loaded.notes, *(note for notes in loaded.column_notes.values() for note in notes))
    return Shape(
        table, sql_name(table.name), columns, num_rows, notes, _session.rows_mentioned(table, columns)
    )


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
    ordered = rf"(?i){name} *(?:<(?!>)|>|BETWEEN)|(?:ORDER BY |(?:min|max|median)\(){name}(?!::)"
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
