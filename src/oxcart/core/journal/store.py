"""One file a run, appended to as it goes."""

import json
import os
import re
import secrets
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from datetime import datetime
from io import FileIO
from itertools import chain, repeat
from pathlib import Path
from typing import cast

from oxcart.core.errors import InputError, StorageError
from oxcart.core.events import Record, RunStarted, ToolStarted
from oxcart.core.journal import codec
from oxcart.core.journal.transcript import Transcript
from oxcart.core.system.storage import PRIVATE, locked, refuse_if_newer, replacing, storing


def checked_name(name: str, what: str) -> str:
    """A name that is safe as a file name."""
    if not re.fullmatch(r"\w[\w.-]*", name) or len(name.encode()) > 200:
        raise InputError(f"{name!r} cannot be a {what}. Use up to 200 letters, digits, '_', '.' and '-'.")
    return name


def new_run_id() -> str:
    return f"{datetime.now():%Y%m%d-%H%M%S}-{secrets.token_hex(3)}"


def still_going_on(run_id: str) -> InputError:
    return InputError(f"Run {run_id!r} is still going on. Wait for it to end.")


class Journal:
    """A run's file, open for appending."""

    def __init__(self, file: FileIO, path: Path) -> None:
        self._file = file
        self._path = path
        self._is_fresh = True

    def append(self, record: Record) -> None:
        """Write the whole record or, if the disk refuses, none of it."""
        end = self._file.seek(0, os.SEEK_END)
        unwritten = (b"" if end else codec.HEADER) + codec.encode(record, resumed=self._is_fresh and end > 0)
        self._is_fresh = False
        with storing(self._path.parent):
            try:
                while unwritten:
                    unwritten = unwritten[self._file.write(unwritten) :]
                if isinstance(record, ToolStarted):  # an effect must not outlast its record in a power cut
                    os.fsync(self._file.fileno())
            except BaseException:
                self._file.truncate(end)
                raise


class Runs:
    """The folder of journals."""

    def __init__(self, home: Path) -> None:
        self._folder = home / "runs"

    def path(self, run_id: str) -> Path:
        return self._folder / f"{checked_name(run_id, 'run id')}.jsonl"

    def exists(self, run_id: str) -> bool:
        """A run begins with its first whole record."""
        try:
            with self.path(run_id).open("rb") as file:
                return file.readline().endswith(b"\n") and file.readline().endswith(b"\n")
        except (FileNotFoundError, NotADirectoryError, IsADirectoryError):
            return False

    def ids(self) -> list[str]:
        """The ids of all runs, the one that was last written to first."""
        written = {}
        for path in self._folder.glob("*.jsonl"):
            with suppress(FileNotFoundError, InputError):
                if self.exists(path.stem):
                    written[path.stem] = path.stat().st_mtime_ns
        return sorted(written, key=written.__getitem__, reverse=True)

    def check_exists(self, run_id: str) -> None:
        if not self.exists(run_id):
            raise InputError(f"There is no run {run_id!r} in {self._folder}. `oxcart runs` lists them.")

    def lines(self, run_id: str) -> list[bytes]:
        """The header and the records, without what a crash tore."""
        self.check_exists(run_id)
        return _whole_part(self.path(run_id).read_bytes()).split(b"\n")[:-1]

    def read(self, run_id: str) -> list[Record]:
        return list(self.transcript(run_id).records)

    def transcript(self, run_id: str) -> Transcript:
        header, *lines = self.lines(run_id)
        path = self.path(run_id)
        try:
            refuse_if_newer(path, json.loads(header)["version"], codec.VERSION)
            records = [codec.decode(line) for line in lines]
            if not isinstance(records[0], RunStarted):
                raise ValueError("it has no start")
        except (ValueError, LookupError, TypeError) as error:
            raise StorageError(
                f"The journal {path} is damaged. Go on without it after `oxcart runs delete {run_id}`."
            ) from error
        return Transcript(records, lines)

    def start_of(self, run_id: str) -> RunStarted:
        """The first record, without reading the rest of the file."""
        with suppress(OSError, ValueError, LookupError, TypeError), self.path(run_id).open("rb") as file:
            header, line = file.readline(), file.readline()
            if header == codec.HEADER and isinstance(first := codec.decode(line), RunStarted):
                return first
        return cast(RunStarted, self.read(run_id)[0])  # which says what is wrong

    def is_going_on(self, run_id: str) -> bool:
        try:
            with self._held(run_id, wait_seconds=0):
                return False
        except InputError:
            return True
        except StorageError:  # no run can write where no lock can be made
            return False

    def delete(self, run_id: str) -> None:
        self.check_exists(run_id)
        with self._held(run_id), storing(self._folder):
            self.path(run_id).unlink()

    def rewrite(self, run_id: str, changed: Callable[[Sequence[Record]], list[Record | None]]) -> None:
        """Only to take out text that the user has deleted. Each record keeps its time."""
        with self._held(run_id), storing(self._folder):
            transcript = self.transcript(run_id)
            stamps = [(each["at"], "resumed" in each) for each in map(json.loads, transcript.lines)]
            records = zip(changed(transcript.records), chain(stamps, repeat(stamps[-1])), strict=False)
            lines = [codec.encode(record, at, resumed=resumed) for record, (at, resumed) in records if record]
            before = (path := self.path(run_id)).stat()
            with replacing(path, private=True) as temporary:
                temporary.write_bytes(b"".join([codec.HEADER, *lines]))
                os.utime(temporary, ns=(before.st_atime_ns, before.st_mtime_ns))  # runs are listed by that

    def remove_idle_locks(self) -> None:
        """Those that a killed process left."""
        for lock in self._folder.glob(".*.lock"):
            self.is_going_on(lock.name[1 : -len(".lock")])

    @contextmanager
    def writing(self, run_id: str) -> Iterator[Journal]:
        """Open a journal, new or not, for this process alone."""
        path = self.path(run_id)
        with self._held(run_id):
            try:
                with storing(self._folder):
                    file = FileIO(path, "a+", opener=lambda name, flags: os.open(name, flags, PRIVATE))
                with file:
                    file.seek(0)
                    file.truncate(len(_whole_part(file.readall())) if self.exists(run_id) else 0)
                    yield Journal(file, path)
            finally:
                if not self.exists(run_id):
                    path.unlink(missing_ok=True)

    def _held(self, run_id: str, wait_seconds: float = 0.2) -> AbstractContextManager[None]:
        """The run's lock. The short wait outlasts `is_going_on`, which holds it for an instant."""
        return locked(self._folder / f".{self.path(run_id).stem}.lock", wait_seconds, still_going_on(run_id))


def _whole_part(data: bytes) -> bytes:
    """A crash tears the last record short. After a power cut it may have its line end, and still be torn."""
    whole = data[: data.rfind(b"\n") + 1]
    last_start = whole.rfind(b"\n", 0, -1) + 1
    try:
        json.loads(whole[last_start:])
    except ValueError:
        return whole[:last_start]
    return whole
