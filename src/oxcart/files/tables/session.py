"""The tables that are loaded in a locked DuckDB, and what their columns hold."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

import duckdb

from oxcart.core.limits import Limits
from oxcart.core.text import shorten
from oxcart.files.tables.kinds import (
    NO_SUCH_CELL,
    Column,
    Table,
)
from oxcart.files.tables.loading import OTHERWISE, Loaded, load
from oxcart.files.tables.quoting import plain_names, quoted, sql_string
from oxcart.files.tables.repairs import MACROS
from oxcart.files.tables.syntax import CONFIG, LOCK, Name, sql_name
from oxcart.files.tables.values import matched, words_to_find

_MOST_CATEGORIES = 12
_LONGEST_LABEL = 50


class Session:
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
    def viewing(
        self, names: Mapping[Name, Table], sql: str, otherwise: bool = False
    ) -> Iterator[duckdb.DuckDBPyConnection]:
        """With the tables under the names that one query gives them. `otherwise`: in their other reading."""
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
                    + OTHERWISE
                    * bool(otherwise and self.tables[table].doubts)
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

    def sorted_cells(self, table: Table, name: str) -> tuple[str, ...]:
        cells = f"SELECT DISTINCT {quoted(name)} AS cell FROM {self.stored_name(table)} WHERE cell NOT NULL"
        return self._cells(f"FROM ({cells} LIMIT 10000) ORDER BY cell")

    def _cells(self, query: str, *values: str) -> tuple[str, ...]:
        return tuple(cell for (cell,) in self.database.execute(query, values).fetchall())


def _without_zeros(number: str) -> str:
    return re.sub(r"(\.\d*?)0+$", r"\1", number).removesuffix(".")
