"""The tables that are loaded in a locked DuckDB, and what their columns hold."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager

import duckdb

from oxcart.core.limits import Limits
from oxcart.core.text import HAN, mentions, shorten
from oxcart.files.tables.kinds import (
    NO_SUCH_CELL,
    Column,
    Table,
)
from oxcart.files.tables.loading import OTHERWISE, Loaded, load
from oxcart.files.tables.quoting import plain_names, quoted, sql_string
from oxcart.files.tables.repairs import MACROS
from oxcart.files.tables.syntax import CONFIG, LOCK, Name, sql_name

_WORD = re.compile(rf"[^\W_{HAN}]{{3,}}|[{HAN}]{{2,}}")
_MOST_WORDS = 40
_SHOWN = 3
_COMMON = frozenset(
    "the and for was were what which who how many much that with from has have had are not".split()
)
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


def words_to_find(question: str) -> list[str]:
    """In lower case. Chinese gives its pairs of characters, and a plural its singular."""
    words = []
    for word in _WORD.findall(question.lower()):
        is_han = re.match(f"[{HAN}]", word)
        words += (
            [word[at : at + 2] for at in range(len(word) - 1)]
            if is_han
            else [_singular(word)] * (word not in _COMMON)
        )
    return list(dict.fromkeys(words))[:_MOST_WORDS]


def matched(question: str, cells: Iterable[str], names: str) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """Those that the question spells out, and failing that, those that share the most words with it.

    A word that is among the `names` of the table and its columns is likelier to mean those.
    """
    cells = [cell for cell in cells if len(cell.strip()) > 1]
    whole = [cell for cell in cells if any(mentions(question, cell.strip() + end) for end in ("", "s", "es"))]
    # A code such as IN is no word, unless it is written so.
    whole = [cell for cell in whole if cell in question or (len(cell) > 2 and cell.lower() not in _COMMON)]
    whole = [cell for cell in whole if cell not in _COMMON]
    if whole:
        return tuple(sorted(whole, key=len, reverse=True)[: 2 * _SHOWN]), ()
    asked = set(words_to_find(question)).difference(words_to_find(names))
    shared = {cell: len(asked.intersection(words_to_find(cell))) for cell in cells}
    most = max(shared.values(), default=0)
    return (), tuple(cell for cell in cells if shared[cell] == most > 0)[:_SHOWN]


def _singular(word: str) -> str:
    return word[:-1] if len(word) > 3 and word.endswith("s") and not word.endswith("ss") else word
