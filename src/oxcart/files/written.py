"""Which files Oxcart's tools wrote, so that they do not pass for the user's own wherever they lie."""

import os
import sqlite3
from contextlib import closing, suppress
from pathlib import Path
from typing import NamedTuple

from oxcart.core.errors import StorageError
from oxcart.core.system.storage import home_folder, keep_private, private_folder

_FILE_NAME = "written.v1.sqlite"
_SCHEMA = (
    "CREATE TABLE IF NOT EXISTS written (path BLOB PRIMARY KEY, version TEXT, by_model INT) WITHOUT ROWID"
)


class Written(NamedTuple):
    version: str
    by_model: bool
    """False if code only converted a file of the user's."""

    def is_unchanged(self, status: os.stat_result) -> bool:
        return self.version == _version_of(status)


def note_written(path: Path, *, by_model: bool) -> None:
    """If the home cannot be written, a file is still known by lying in the output folder."""
    with suppress(sqlite3.Error, StorageError, OSError):
        file = private_folder(home_folder()) / _FILE_NAME
        with closing(sqlite3.connect(file, timeout=10)) as database, database:
            keep_private(file)
            database.execute(_SCHEMA)
            database.execute(
                "REPLACE INTO written VALUES (?, ?, ?)", (bytes(path), _version_of(path.stat()), by_model)
            )


def written_under(place: Path) -> dict[str, Written]:
    """By path: those that start with this one."""
    file = home_folder() / _FILE_NAME
    with suppress(sqlite3.Error, OSError):
        if file.is_file():
            with closing(sqlite3.connect(file, timeout=10)) as database:
                query = "SELECT * FROM written WHERE path BETWEEN ? AND ?"
                rows = database.execute(query, (bytes(place), bytes(place) + b"\xff"))
                return {
                    os.fsdecode(path): Written(version, bool(by_model)) for path, version, by_model in rows
                }
    return {}


def is_as_written(path: Path) -> bool:
    """A tool wrote it, and nobody has edited it since."""
    written = written_under(path).get(str(path))
    return written is not None and path.is_file() and written.is_unchanged(path.stat())


def backs_nothing(name: str) -> str:
    return f"{name} is Oxcart's own output, so it backs nothing."


def _version_of(status: os.stat_result) -> str:
    return f"{status.st_size}:{status.st_mtime_ns}"
