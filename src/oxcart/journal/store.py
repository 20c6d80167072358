"""One file a run, only ever appended to."""

import json
import os
import re
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from io import FileIO
from pathlib import Path

from oxcart.core.errors import InputError, StorageError
from oxcart.core.events import Record
from oxcart.journal import codec
from oxcart.system.storage import private_folder, storing


def checked_name(name: str, what: str) -> str:
    """A name that is safe as a file name."""
    if not re.fullmatch(r"\w[\w.-]*", name) or len(name.encode()) > 200:
        raise InputError(f"{name!r} cannot be a {what}. Use up to 200 letters, digits, '_', '.' and '-'.")
    return name


def new_run_id() -> str:
    return f"{datetime.now():%Y%m%d-%H%M%S}-{secrets.token_hex(3)}"


class Journal:
    """A run's file, open for appending."""

    def __init__(self, file: FileIO, path: Path) -> None:
        self._file = file
        self._path = path

    def append(self, record: Record) -> None:
        """Write the whole record or, if the disk refuses, none of it."""
        end = self._file.seek(0, os.SEEK_END)
        unwritten = (b"" if end else codec.HEADER) + codec.encode(record)
        with storing(self._path.parent):
            try:
                while unwritten:
                    unwritten = unwritten[self._file.write(unwritten) :]
            except BaseException:
                self._file.truncate(end)
                raise


class Runs:
    def __init__(self, home: Path) -> None:
        self._folder = home / "runs"

    def path(self, run_id: str) -> Path:
        return self._folder / f"{checked_name(run_id, 'run id')}.jsonl"

    def exists(self, run_id: str) -> bool:
        path = self.path(run_id)
        return path.is_file() and path.stat().st_size > 0

    def latest(self) -> str | None:
        path = max(self._folder.glob("*.jsonl"), key=lambda path: path.stat().st_mtime_ns, default=None)
        return path.stem if path else None

    def read(self, run_id: str) -> list[Record]:
        path = self.path(run_id)
        try:
            # What follows the last line end was torn by a crash.
            *lines, _torn = path.read_bytes().split(b"\n")
        except FileNotFoundError:
            raise InputError(f"There is no run {run_id!r} in {self._folder}. Check the id.") from None
        try:
            if json.loads(lines[0])["version"] > codec.VERSION:
                raise StorageError(f"{path} was written by a newer Oxcart. Upgrade to open it.")
            return [codec.decode(line) for line in lines[1:]]
        except (ValueError, LookupError, TypeError) as error:
            raise StorageError(f"The journal {path} is damaged. Start a new run or conversation.") from error

    @contextmanager
    def writing(self, run_id: str) -> Iterator[Journal]:
        """Open a journal, new or not, for this process alone."""
        from filelock import FileLock, Timeout

        path = self.path(run_id)
        lock = FileLock(private_folder(self._folder) / f".{path.stem}.lock", timeout=0, thread_local=False)
        with storing(self._folder):
            try:
                lock.acquire()
            except Timeout:
                raise InputError(f"Run {run_id!r} is still going on. Wait for it to end.") from None
        try:
            with storing(self._folder):
                file = FileIO(path, "a+", opener=lambda name, flags: os.open(name, flags, 0o600))
            with file:
                file.seek(0)
                file.truncate(file.readall().rfind(b"\n") + 1)
                yield Journal(file, path)
        finally:
            if not self.exists(run_id):
                path.unlink(missing_ok=True)
            lock.release()
