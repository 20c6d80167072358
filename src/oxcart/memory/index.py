"""The search index, in SQLite. It can be thrown away at any time.

Words are in a plain table and not in FTS5, whose BM25 gives nothing for a word that half of a small store
has, and which keeps deleted words on disk.
"""

import json
import sqlite3
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from oxcart.memory.passages import is_short, label_of, passages_of, words_of
from oxcart.memory.records import Record, seconds_of
from oxcart.system.storage import keep_private

FILE_NAME = "search.v2.sqlite"
"""Raise the version when passages or words change."""

_SCHEMA = """
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
PRAGMA secure_delete = ON;
CREATE TABLE IF NOT EXISTS documents (path TEXT PRIMARY KEY, version TEXT, id TEXT UNIQUE, record, problem);
CREATE TABLE IF NOT EXISTS passages (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    path, place, text, length, label, asks, short, told, created, workspace
);
CREATE INDEX IF NOT EXISTS passages_by_path ON passages (path);
CREATE TABLE IF NOT EXISTS words (word TEXT, passage INT, count, PRIMARY KEY (word, passage)) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS vectors (passage INTEGER PRIMARY KEY, model, vector);
CREATE TABLE IF NOT EXISTS state (name TEXT PRIMARY KEY, value);
"""


class Row(NamedTuple):
    """What ranking needs of a passage."""

    number: int
    length: int
    label: str
    asks: bool
    short: bool
    told: bool
    created: float
    workspace: str


class Index:
    def __init__(self, location: Path | str) -> None:
        self._db = sqlite3.connect(location, timeout=60, check_same_thread=False, isolation_level=None)
        keep_private(location)
        try:
            self._db.executescript(_SCHEMA)
        except sqlite3.DatabaseError:
            self._db.close()
            raise

    def close(self) -> None:
        self._db.close()

    @contextmanager
    def transaction(self, mode: str = "IMMEDIATE") -> Iterator[None]:
        self._db.execute(f"BEGIN {mode}")
        with self._db:
            yield

    def state(self, name: str) -> object:
        return self._value("SELECT value FROM state WHERE name = ?", name)

    def set_state(self, name: str, value: object) -> None:
        self._db.execute("REPLACE INTO state VALUES (?, ?)", (name, value))

    def versions(self) -> dict[str, str]:
        return dict(self._db.execute("SELECT path, version FROM documents"))

    def version_of(self, path: str) -> object:
        return self._value("SELECT version FROM documents WHERE path = ?", path)

    def problems(self) -> dict[str, str]:
        return dict(self._db.execute("SELECT path, problem FROM documents WHERE id IS NULL"))

    def record(self, memory_id: str) -> Record | None:
        return next(self._records("WHERE id = ?", memory_id), None)

    def record_at(self, path: str) -> Record | None:
        return next(self._records("WHERE path = ? AND id IS NOT NULL", path), None)

    def records(self) -> list[Record]:
        return sorted(self._records("WHERE id IS NOT NULL"), key=lambda each: seconds_of(each.created_at))

    def put(self, record: Record, version: str) -> None:
        """A passage that has not changed keeps its vector."""
        stored = json.dumps(vars(record), ensure_ascii=False)
        self._db.execute(
            "REPLACE INTO documents VALUES (?, ?, ?, ?, NULL)", (record.path, version, record.id, stored)
        )
        passages = enumerate(passages_of(record))
        self._set_passages(record.path, [(place, *each, record.workspace) for place, each in passages])

    def put_damaged(self, path: str, version: str, problem: str) -> None:
        self._db.execute("REPLACE INTO documents VALUES (?, ?, NULL, NULL, ?)", (path, version, problem))
        self._set_passages(path, [])

    def drop(self, path: str) -> None:
        self._db.execute("DELETE FROM documents WHERE path = ?", (path,))
        self._set_passages(path, [])

    def scrub(self) -> None:
        """What was deleted is overwritten in the file, but stays in the log until this."""
        self._db.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    def rows_after(self, number: int) -> list[Row]:
        query = f"SELECT {', '.join(Row._fields)} FROM passages WHERE number > ? ORDER BY number"
        return list(map(Row._make, self._db.execute(query, (number,))))

    def numbers(self) -> NDArray[np.int64]:
        return _integers(self._value("SELECT group_concat(number) FROM passages"))

    def postings(self, word: str) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """The passages that have it, and how often. As two strings, since a row for each is slow."""
        query = "SELECT group_concat(passage), group_concat(count) FROM words WHERE word = ?"
        numbers, counts = self._db.execute(query, (word,)).fetchone()
        return _integers(numbers), _integers(counts)

    def postings_from(self, start: str) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """The same, for the longer words that start so."""
        query = "SELECT group_concat(passage) FROM words WHERE word > ? AND word < ?"
        numbers = np.unique(_integers(self._value(query, start, f"{start}\U0010ffff")))
        return numbers, np.ones_like(numbers)

    def passage(self, number: int) -> tuple[str, str] | None:
        """Its document's path, and its text."""
        query = "SELECT path, text FROM passages WHERE number = ?"
        found: tuple[str, str] | None = self._db.execute(query, (number,)).fetchone()
        return found

    def vectors_from(self, number: int, model: str) -> Iterable[tuple[int, bytes]]:
        query = "SELECT passage, vector FROM vectors WHERE passage >= ? AND model = ?"
        return self._db.execute(query, (number, model))

    def put_vectors(self, vectors: Iterable[tuple[int, bytes]], model: str) -> None:
        """Each takes the place of another model's. One whose passage has gone meanwhile is left out."""
        query = "REPLACE INTO vectors SELECT number, ?, ? FROM passages WHERE number = ?"
        with self.transaction():
            self._db.executemany(query, ((model, vector, number) for number, vector in vectors))

    def _set_passages(self, path: str, wanted: list[tuple[int, str, float, bool, str]]) -> None:
        query = "SELECT number, place, text, created, told, workspace FROM passages WHERE path = ?"
        before = {tuple(rest): number for number, *rest in self._db.execute(query, (path,))}
        for gone in before.keys() - set(wanted):
            self._drop_passage(before[gone], gone[1])
        for place, text, created, told, workspace in (each for each in wanted if each not in before):
            words = Counter(words_of(text))
            asks = "?" in text or "？" in text
            row = (
                path,
                place,
                text,
                words.total(),
                label_of(text),
                asks,
                is_short(text),
                told,
                created,
                workspace,
            )
            number = self._db.execute(
                "INSERT INTO passages VALUES (NULL, ?,?,?,?,?,?,?,?,?,?)", row
            ).lastrowid
            self._db.executemany(
                "INSERT INTO words VALUES (?, ?, ?)", ((word, number, words[word]) for word in words)
            )
        self._count("changes")

    def _drop_passage(self, number: int, text: str) -> None:
        words = ((word, number) for word in set(words_of(text)))
        self._db.executemany("DELETE FROM words WHERE word = ? AND passage = ?", words)
        self._db.execute("DELETE FROM vectors WHERE passage = ?", (number,))
        self._db.execute("DELETE FROM passages WHERE number = ?", (number,))
        self._count("removals")

    def _count(self, name: str) -> None:
        self._db.execute(
            "INSERT INTO state VALUES (?, 1) ON CONFLICT (name) DO UPDATE SET value = value + 1", (name,)
        )

    def _records(self, where: str, *values: str) -> Iterator[Record]:
        for (stored,) in self._db.execute(f"SELECT record FROM documents {where}", values).fetchall():
            try:
                yield Record(**json.loads(stored))
            except (ValueError, TypeError) as error:
                raise sqlite3.DatabaseError("A record is damaged.") from error

    def _value(self, query: str, *values: str) -> object:
        return (self._db.execute(query, values).fetchone() or [None])[0]


def _integers(joined: object) -> NDArray[np.int64]:
    return np.fromstring(str(joined or ""), np.int64, sep=",")
