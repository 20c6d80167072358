"""What a model said of a file, kept so that a job can go on, and skips files that are unchanged."""

import hashlib
import json
import sqlite3
import time
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from oxcart.core.errors import StorageError
from oxcart.core.system.storage import keep_private, private_folder

_FILE_NAME = "jobs.v1.sqlite"
_SCHEMA = """
    PRAGMA secure_delete = ON;
    CREATE TABLE IF NOT EXISTS kept (key TEXT PRIMARY KEY, file BLOB, value TEXT, made REAL);
    CREATE INDEX IF NOT EXISTS by_age ON kept (made);
"""
_KEPT_SECONDS = 180 * 86400


class JobCache:
    """Where the home cannot be written, nothing is kept and the job still runs."""

    def __init__(self, home: Path) -> None:
        self._path = home / _FILE_NAME

    def get(self, key: object) -> Any:
        with suppress(sqlite3.Error, StorageError, OSError), self._opened() as database:
            for (value,) in database.execute("SELECT value FROM kept WHERE key = ?", (_digest(key),)):
                return json.loads(value)
        return None

    def put(self, key: object, location: str, value: object) -> None:
        """`location` is the file whose text it holds."""
        with suppress(sqlite3.Error, StorageError, OSError), self._opened() as database:
            database.execute("DELETE FROM kept WHERE made < ?", (time.time() - _KEPT_SECONDS,))
            row = (_digest(key), bytes(Path(location)), json.dumps(value), time.time())
            database.execute("REPLACE INTO kept VALUES (?, ?, ?, ?)", row)

    def forget(self, files: Iterable[Path]) -> None:
        if self._path.is_file():
            with suppress(sqlite3.Error), self._opened() as database:
                gone = set(map(bytes, files))
                keys = [
                    (key,) for key, file in database.execute("SELECT key, file FROM kept") if file in gone
                ]
                database.executemany("DELETE FROM kept WHERE key = ?", keys)

    @contextmanager
    def _opened(self) -> Iterator[sqlite3.Connection]:
        private_folder(self._path.parent)
        with closing(sqlite3.connect(self._path, timeout=10)) as database, database:
            keep_private(self._path)
            database.executescript(_SCHEMA)
            yield database


def _digest(key: object) -> str:
    return hashlib.sha256(ascii(key).encode()).hexdigest()
