"""The records of a memory's folder, beside their passages. It can be thrown away at any time."""

import json
import sqlite3
from collections.abc import Iterator
from pathlib import Path

from oxcart.memory.passages import entries_of
from oxcart.memory.records import Record, seconds_of
from oxcart.search.passage_index import PassageIndex

FILE_NAME = "search.v3.sqlite"
"""Raise the version when passages or words change."""

_SCHEMA = """
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
CREATE TABLE IF NOT EXISTS documents (path TEXT PRIMARY KEY, version TEXT, id TEXT UNIQUE, record, problem);
"""


class Index(PassageIndex):
    def __init__(self, location: Path | str) -> None:
        super().__init__(location, _SCHEMA)

    def versions(self) -> dict[str, str]:
        return dict(self.db.execute("SELECT path, version FROM documents"))

    def version_of(self, path: str) -> object:
        return self.value("SELECT version FROM documents WHERE path = ?", path)

    def problems(self) -> dict[str, str]:
        return dict(self.db.execute("SELECT path, problem FROM documents WHERE id IS NULL"))

    def record(self, memory_id: str) -> Record | None:
        return next(self._records("WHERE id = ?", memory_id), None)

    def record_at(self, path: str) -> Record | None:
        return next(self._records("WHERE path = ? AND id IS NOT NULL", path), None)

    def records(self) -> list[Record]:
        return sorted(self._records("WHERE id IS NOT NULL"), key=lambda each: seconds_of(each.created_at))

    def put(self, record: Record, version: str) -> None:
        stored = json.dumps(vars(record), ensure_ascii=False)
        self.db.execute(
            "REPLACE INTO documents VALUES (?, ?, ?, ?, NULL)", (record.path, version, record.id, stored)
        )
        self.set_passages(record.path, entries_of(record))

    def put_damaged(self, path: str, version: str, problem: str) -> None:
        self.db.execute("REPLACE INTO documents VALUES (?, ?, NULL, NULL, ?)", (path, version, problem))
        self.set_passages(path, [])

    def drop(self, path: str) -> None:
        self.db.execute("DELETE FROM documents WHERE path = ?", (path,))
        self.set_passages(path, [])

    def _records(self, where: str, *values: str) -> Iterator[Record]:
        for (stored,) in self.db.execute(f"SELECT record FROM documents {where}", values).fetchall():
            try:
                yield Record(**json.loads(stored))
            except (ValueError, TypeError) as error:
                raise sqlite3.DatabaseError("A record is damaged.") from error
