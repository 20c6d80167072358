"""A table that is loaded in DuckDB, and what its columns hold."""

import re
from collections.abc import Iterable, Sequence

import duckdb

from oxcart.core.limits import Limits
from oxcart.core.text import HAN, mentions, shorten
from oxcart.files.tables.kinds import NO_SUCH_CELL, Column, Shape, Table
from oxcart.files.tables.loading import load
from oxcart.files.tables.quoting import plain_names, quoted, sql_string
from oxcart.files.tables.syntax import first_column, sql_name

_WORD = re.compile(rf"[^\W_{HAN}]{{3,}}|[{HAN}]{{2,}}")
_MOST_WORDS = 40
_SHOWN = 3
_COMMON = frozenset(
    "the and for was were what which who how many much that with from has have had are not".split()
)
_MOST_CATEGORIES = 12
_LONGEST_LABEL = 50
_MOST_SAMPLED = 100
"""Of a table's columns. A model is shown fewer still."""


class StoredTable:
    def __init__(self, database: duckdb.DuckDBPyConnection, table: Table, place: str, limits: Limits) -> None:
        """`place` is its name in the database. A query sees it through a view."""
        self.database, self.table, self.place = database, table, place
        self.kinds, self.notes, self.column_notes, self.doubts = load(database, table, place, limits)
        self.has_own_rowid = "rowid" in map(str.lower, self.kinds)
        self._plain = plain_names([*self.kinds, table.name])

    def written(self, column: str) -> str:
        return self._plain.get(column) or sql_name(column)

    def shape(self, question: str = "") -> Shape:
        columns = tuple(
            self.column(name, question) if at < _MOST_SAMPLED else Column(name, self.written(name), kind)
            for at, (name, kind) in enumerate(self.kinds.items())
        )
        (num_rows,) = first_column(self.database, f"SELECT count(*) FROM {self.place}")
        notes = (*self.notes, *(note for notes in self.column_notes.values() for note in notes))
        rows = {} if self.has_own_rowid else self._rows_mentioned(columns)
        return Shape(self.table, sql_name(self.table.name), columns, num_rows, notes, rows)

    def label(self) -> str | None:
        """The column that names a row: the first of short texts that seldom repeat."""
        fits = f"count(DISTINCT cell) > 0.8 * count(*) AND avg(len(cell)) <= {_LONGEST_LABEL}"
        for name in [name for name, kind in self.kinds.items() if kind == "text"][:4]:
            cells = f"SELECT {quoted(name)} AS cell FROM {self.place} LIMIT 1000"
            if first_column(self.database, f"SELECT 1 FROM ({cells}) HAVING {fits}"):
                return name
        return None

    def column(self, name: str, question: str = "") -> Column:
        kind, column = self.kinds[name], quoted(name)
        filled = f"SELECT {column}::VARCHAR FROM {self.place} WHERE {column} NOT NULL"
        if kind != "text":
            first = first_column(self.database, f"{filled} LIMIT 1")
            return Column(name, self.written(name), kind, samples=tuple(map(_without_zeros, first)))

        def distinct(condition: str, most: int, *values: str) -> tuple[str, ...]:
            query = f"{filled} AND {condition} GROUP BY 1 ORDER BY min(rowid) LIMIT {most}"
            return first_column(self.database, query, *values)

        values = distinct("true", _MOST_CATEGORIES + 1)
        candidates = categories = values if len(values) <= _MOST_CATEGORIES else ()
        if question and not categories:
            candidates = distinct(f"contains(?, lower({column}))", 200, question.lower())
            if pattern := "|".join(map(re.escape, _words_to_find(question))):
                candidates += distinct(f"regexp_matches(lower({column}), ?)", 500, pattern)
        names = " ".join([self.table.name, *self.kinds])
        mentioned, similar = _matched(question, dict.fromkeys(candidates), names)
        has_gaps = bool(categories) and self.has_row(f"{column} IS NULL")
        return Column(name, self.written(name), kind, categories, mentioned, similar, values[:3], has_gaps)

    def has_row(self, condition: str, *values: str) -> bool:
        query = f"SELECT 1 FROM {self.place} WHERE {condition} LIMIT 1"
        return bool(first_column(self.database, query, *values))

    def sorted_cells(self, name: str) -> tuple[str, ...]:
        cells = f"SELECT DISTINCT {quoted(name)} AS cell FROM {self.place} WHERE cell NOT NULL"
        return first_column(self.database, f"FROM ({cells} LIMIT 10000) ORDER BY cell")

    def _rows_mentioned(self, columns: Sequence[Column]) -> dict[int, tuple[str | None, ...]]:
        """By rowid, the rows that alone have a cell of which the question speaks."""
        cells = [(each.name, cell) for each in columns for cell in each.mentioned] or [
            (each.name, each.similar[0]) for each in columns if len(each.similar) == 1
        ]
        found, query = {}, f"SELECT rowid + 1, COLUMNS(*)::VARCHAR FROM {self.place}"
        for name, cell in cells:
            rows = self.database.execute(f"{query} WHERE {quoted(name)} = ? LIMIT 2", [cell]).fetchall()
            if len(rows) == 1:
                found[rows[0][0]] = rows[0][1:]
        return found


def missing_cell(tables: Sequence[StoredTable], name: str, text: str) -> str | None:
    """A note, with the nearest cell, if the text is not in the column: in any, if that is unknown."""
    columns = [(stored, each) for stored in tables for each in stored.kinds]
    named = [(stored, each) for stored, each in columns if each.casefold() == name.casefold()]
    if any(stored.has_row(f"{quoted(each)}::VARCHAR = ?", text) for stored, each in named or columns):
        return None
    cells = " UNION ".join(
        f"SELECT {quoted(each)} AS cell, {sql_string(stored.written(each))} AS name FROM {stored.place}"
        for stored, each in columns
        if stored.kinds[each] == "text"
    )
    likeness = "jaro_winkler_similarity(lower(cell), lower($1))"
    near = f"{likeness} > 0.9 OR contains(lower(cell), lower($1))"
    query = f"FROM ({cells}) WHERE {near} ORDER BY {likeness} DESC, cell, name LIMIT 1"
    nearest = tables[0].database.execute(query, [text]).fetchall() if cells else []
    advice = "".join(f" The nearest is {sql_string(shorten(cell, 80))}, in {at}." for cell, at in nearest)
    return f"{NO_SUCH_CELL}{sql_string(text)}{f' in {name}' * bool(named)}.{advice}"


def _without_zeros(number: str) -> str:
    return re.sub(r"(\.\d*?)0+$", r"\1", number).removesuffix(".")


def _words_to_find(question: str) -> list[str]:
    """In lower case. Chinese gives its pairs of characters, and a plural its singular."""
    words = []
    for word in _WORD.findall(question.lower()):
        if re.match(f"[{HAN}]", word):
            words += [word[at : at + 2] for at in range(len(word) - 1)]
        elif word not in _COMMON:
            words.append(word if len(word) <= 3 or word.endswith("ss") else word.removesuffix("s"))
    return list(dict.fromkeys(words))[:_MOST_WORDS]


def _matched(question: str, cells: Iterable[str], names: str) -> tuple[tuple[str, ...], tuple[str, ...]]:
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
    asked = set(_words_to_find(question)).difference(_words_to_find(names))
    shared = {cell: len(asked.intersection(_words_to_find(cell))) for cell in cells}
    most = max(shared.values(), default=0)
    return (), tuple(cell for cell in cells if shared[cell] == most > 0)[:_SHOWN]
