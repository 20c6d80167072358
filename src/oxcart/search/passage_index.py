"""Passages with their words and vectors, in SQLite. Files and memory each keep one, and can rebuild it."""

import json
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from oxcart.core.system.storage import keep_private
from oxcart.search.terms import index_terms

Integers = NDArray[np.int64]

# FTS5 only lists where each word is. Its own BM25 gives nothing for a word that half of a small index has.
_SCHEMA = """
PRAGMA secure_delete = ON;
CREATE TABLE IF NOT EXISTS passages (
    number INTEGER PRIMARY KEY AUTOINCREMENT, length, wants_vector, path, place, details, context, text, terms
);
CREATE INDEX IF NOT EXISTS passages_by_path ON passages (path, place);
CREATE INDEX IF NOT EXISTS passage_lengths ON passages (number, length, wants_vector);
CREATE VIRTUAL TABLE IF NOT EXISTS words USING fts5(
    terms, content = passages, content_rowid = number, columnsize = 0, tokenize = 'ascii'
);
CREATE VIRTUAL TABLE IF NOT EXISTS postings USING fts5vocab(words, instance);
CREATE TABLE IF NOT EXISTS vectors (id INTEGER PRIMARY KEY AUTOINCREMENT, passage INT UNIQUE, model, vector);
CREATE TABLE IF NOT EXISTS state (name TEXT PRIMARY KEY, value);
"""


class IndexEntry(NamedTuple):
    text: str
    details: Sequence[Any]
    """Whatever its owner needs of it later. It is stored as JSON."""
    context: str = ""
    """Searched with the text: a file's name, or the headings above."""
    wants_vector: bool = True

    @property
    def in_full(self) -> str:
        return f"{self.context}\n{self.text}".strip()


class Stored(NamedTuple):
    path: str
    place: int
    entry: IndexEntry


class PassageIndex:
    """A passage's number is never used again, so a reader can tell what is new."""

    def __init__(self, location: Path | str, schema: str = "") -> None:
        """`schema` makes the owner's own tables, which change in the same transactions."""
        self.db = sqlite3.connect(location, timeout=60, check_same_thread=False, isolation_level=None)
        keep_private(location)
        try:
            self.db.executescript(schema + _SCHEMA)
        except sqlite3.DatabaseError:
            self.db.close()
            raise

    def close(self) -> None:
        self.db.close()

    @contextmanager
    def transaction(self, mode: str = "IMMEDIATE") -> Iterator[None]:
        self.db.execute(f"BEGIN {mode}")
        with self.db:
            yield

    def value(self, query: str, *values: object) -> Any:
        return (self.db.execute(query, values).fetchone() or [None])[0]

    def state(self, name: str) -> object:
        return self.value("SELECT value FROM state WHERE name = ?", name)

    def set_state(self, name: str, value: object) -> None:
        self.db.execute("REPLACE INTO state VALUES (?, ?)", (name, value))

    def set_passages(self, path: str, entries: Iterable[IndexEntry]) -> None:
        """Within a transaction. Text that was there before keeps its vector, wherever it stands now."""
        query = "SELECT number, place, details, context, text FROM passages WHERE path = ?"
        gone = {tuple(rest): number for number, *rest in self.db.execute(query, (path,))}
        by_text = {row[2:]: number for row, number in gone.items()}
        for place, entry in enumerate(entries):
            row = (place, json.dumps(entry.details, ensure_ascii=False), entry.context, entry.text)
            if gone.pop(row, None) is not None:
                continue
            words = index_terms(entry.in_full)
            number = self.db.execute(
                "INSERT INTO passages VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?)",
                (len(words), entry.wants_vector, path, *row, terms := " ".join(words)),
            ).lastrowid
            self.db.execute("INSERT INTO words (rowid, terms) VALUES (?, ?)", (number, terms))
            if before := by_text.get(row[2:]):
                copy = "INSERT INTO vectors SELECT NULL, ?, model, vector FROM vectors WHERE passage = ?"
                self.db.execute(copy, (number, before))
        numbers = [(number,) for number in gone.values()]
        for table, key in (("words", "rowid"), ("vectors", "passage"), ("passages", "number")):
            self.db.executemany(f"DELETE FROM {table} WHERE {key} = ?", numbers)
        for name in ("changes", "removals") if gone else ("changes",):
            count = "INSERT INTO state VALUES (?, 1) ON CONFLICT (name) DO UPDATE SET value = value + 1"
            self.db.execute(count, (name,))

    def scrub(self) -> None:
        """Deleted words would stay in FTS5's tables, and deleted text in the log."""
        if self.state("scrubbed") != (removals := self.state("removals")):
            with self.transaction():
                self.db.execute("INSERT INTO words (words) VALUES ('rebuild')")
                self.set_state("scrubbed", removals)
        self.db.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    def passage(self, number: int) -> Stored | None:
        return self._stored("number = ?", number)

    def passage_at(self, path: str, place: int) -> Stored | None:
        return self._stored("path = ? AND place = ?", path, place)

    def terms_of(self, number: int) -> list[str]:
        return str(self.value("SELECT terms FROM passages WHERE number = ?", number) or "").split()

    def details_of(self, first: int, last: int) -> list[tuple[int, Any]]:
        query = "SELECT number, details FROM passages WHERE number BETWEEN ? AND ? ORDER BY number"
        return [(number, _parsed(details)) for number, details in self.db.execute(query, (first, last))]

    def lengths_after(self, number: int) -> Integers:
        """A row for each passage: its number, its length, and whether it wants a vector."""
        query = "SELECT number, length, wants_vector FROM passages WHERE number > ? ORDER BY number"
        return np.fromiter(self.db.execute(query, (number,)), np.dtype((np.int64, 3)))

    def numbers(self) -> Integers:
        return self._integers("SELECT group_concat(number) FROM passages")

    def numbers_in(self, paths: Sequence[str]) -> Integers:
        query = "SELECT group_concat(number) FROM passages WHERE path IN (SELECT value FROM json_each(?))"
        return self._integers(query, json.dumps(paths))

    def occurrences(self, word: str) -> Integers:
        """A passage's number for each time that it has the word."""
        return self._integers("SELECT group_concat(doc) FROM postings WHERE term = ?", word)

    def starting_with(self, start: str) -> Integers:
        query = "SELECT group_concat(rowid) FROM words WHERE words MATCH ?"
        return self._integers(query, f'"{start}"*')

    def paths_with(self, word: str) -> frozenset[str]:
        query = (
            "SELECT DISTINCT path FROM passages WHERE number IN (SELECT rowid FROM words WHERE words MATCH ?)"
        )
        return frozenset(path for (path,) in self.db.execute(query, (f'"{word}"',)))

    def vectors_after(self, last_id: int, model: str) -> sqlite3.Cursor:
        """Of rows with the vector's id, its passage's number, and itself."""
        query = "SELECT id, passage, vector FROM vectors WHERE id > ? AND model = ? ORDER BY id"
        return self.db.execute(query, (last_id, model))

    def put_vectors(self, vectors: Iterable[tuple[int, bytes]], model: str) -> None:
        """Each takes the place of another model's. One whose passage has gone meanwhile is left out."""
        query = "REPLACE INTO vectors SELECT NULL, number, ?, ? FROM passages WHERE number = ?"
        with self.transaction():
            self.db.executemany(query, ((model, vector, number) for number, vector in vectors))

    def _stored(self, where: str, *values: object) -> Stored | None:
        query = f"SELECT path, place, text, details, context FROM passages WHERE {where}"
        row = self.db.execute(query, values).fetchone()
        return Stored(row[0], row[1], IndexEntry(row[2], _parsed(row[3]), row[4])) if row else None

    def _integers(self, query: str, *values: object) -> Integers:
        """Through one string, since a row for each is slow."""
        return np.fromstring(str(self.value(query, *values) or ""), np.int64, sep=",")


def _parsed(details: str) -> Any:
    try:
        return json.loads(details)
    except (ValueError, TypeError) as error:
        raise sqlite3.DatabaseError("A passage is damaged.") from error
