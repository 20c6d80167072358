"""A folder and its index, kept in step across processes, hand edits, crashes and damage."""

import logging
import sqlite3
import threading
import time
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from filelock import FileLock

from oxcart.core.cancellation import current_cancellation
from oxcart.core.errors import StorageError
from oxcart.core.system.storage import PRIVATE, private_folder, storing
from oxcart.core.text import well_formed
from oxcart.memory.folder import SETTING, MemoryFolder
from oxcart.memory.index import FILE_NAME, Index
from oxcart.memory.listing import backup_of, fields_by_path, write_listing
from oxcart.memory.ranking import Timeline
from oxcart.memory.records import Record

T = TypeVar("T")

_SCANS_APART = 50
"""The least pause after a scan, as a multiple of its duration: a large folder is scanned less often."""
_INDEXED_AT_ONCE = 500
_LASTING = ("id", "title", "conversation_id", "created_at")
"""What an edit leaves as it was, in a file that has no front matter to say it."""


class Store:
    def __init__(self, folder: MemoryFolder, listing: Path, rescan_seconds: float) -> None:
        self.folder = folder
        self.notes: list[str] = []
        self._listing = listing
        self._rescan_seconds = rescan_seconds
        self._index_file = folder.root / ".index" / FILE_NAME
        self._threads = threading.RLock()
        self._processes = FileLock(folder.root / ".lock", mode=PRIVATE, thread_local=False)
        self._timeline: Timeline | None = None
        self._next_scan = 0.0

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)
            logging.getLogger("oxcart").warning("%s", text)

    @contextmanager
    def writing(self) -> Iterator[None]:
        with self._threads, ExitStack() as held:
            with storing(private_folder(self.folder.root, SETTING), SETTING):
                held.enter_context(self._processes.acquire(poll_interval=0.005))
            yield

    def using(self, work: Callable[[Timeline], T]) -> T:
        """If the index turns out damaged it is rebuilt, and if it cannot be saved it is held in memory."""
        with self._threads:
            try:
                return work(self._current())
            except sqlite3.OperationalError as error:
                if not error.sqlite_errorname.startswith(("SQLITE_ERROR", "SQLITE_CORRUPT")):
                    return work(self._in_memory(error))
            except sqlite3.DatabaseError:
                pass
            self.note(f"The search index in {self.folder.root} was damaged, and has been rebuilt.")
            try:
                self.discard_index()
                return work(self._current())
            except (sqlite3.DatabaseError, StorageError) as error:
                return work(self._in_memory(error))

    def get(self, memory_id: str) -> Record | None:
        """From its file, as that is now."""

        def fresh(timeline: Timeline) -> Record | None:
            index = timeline.index
            if known := index.record(memory_id):
                with index.transaction():
                    if index.version_of(known.path) != self.folder.version_of(known.path):
                        self._read(index, known.path, {})
            return index.record(memory_id)

        return self.using(fresh)

    def records(self) -> list[Record]:
        """The oldest first."""
        return self.using(lambda timeline: timeline.index.records())

    def put(self, record: Record) -> Record:
        """Within `writing`. The file comes first: after a crash, the next scan finds it."""
        record = replace(record, path=record.path or self.folder.free_path(record), has_front_matter=True)
        self.folder.write(record)

        def indexed(timeline: Timeline) -> None:
            with timeline.index.transaction():
                timeline.index.put(record, self.folder.version_of(record.path))

        self.using(indexed)
        return record

    def scrub(self, memory_ids: Collection[str]) -> None:
        """Within `writing`, once these have lost text: clear it from all that is derived from the files."""
        self.folder.delete_leftovers()
        self.flush()
        with suppress(FileNotFoundError):
            damaged = backup_of(self._listing).read_bytes()
            if any(each.encode() in damaged for each in memory_ids):
                backup_of(self._listing).unlink()
        self.using(lambda timeline: timeline.index.scrub())

    def flush(self) -> None:
        """Bring the index and `memory_index.json` up to date."""

        def write(timeline: Timeline) -> None:
            index = timeline.index
            self._scan(index)
            if index.state("listed") != self._listing_version(index):
                with self.writing():
                    write_listing(self._listing, self.folder.root, index.records(), self.note)
                    index.set_state("listed", self._listing_version(index))

        self.using(write)

    def close(self) -> None:
        with self._threads:
            if self._timeline and self.folder.root.is_dir():
                with suppress(StorageError):  # the list is derived, and a read-only folder is no fault
                    self.flush()
            self._close_index()

    def discard_index(self) -> None:
        with self.writing(), storing(self._index_file.parent, SETTING):
            self._close_index()
            for file in self._index_file.parent.glob("search.*"):
                file.unlink()

    def _close_index(self) -> None:
        if self._timeline:
            self._timeline.index.close()
        self._timeline, self._next_scan = None, 0.0

    def _current(self) -> Timeline:
        if self._timeline is None:
            try:
                # SQLite does not wait for another process that is making the file.
                with self.writing(), storing(self._index_file.parent, SETTING):
                    private_folder(self._index_file.parent, SETTING)
                    for outdated in self._index_file.parent.glob("search.*"):
                        if not outdated.name.startswith(FILE_NAME):  # it would keep what is forgotten
                            outdated.unlink()
                    self._timeline = Timeline(Index(self._index_file))
            except StorageError as error:
                return self._in_memory(error)
        if time.monotonic() >= self._next_scan:
            self._scan(self._timeline.index)
        return self._timeline

    def _in_memory(self, cause: Exception) -> Timeline:
        self.note(f"The search index cannot be saved, so it is made afresh each time: {cause}")
        self._close_index()
        self._timeline = Timeline(Index(":memory:"))
        return self._current()

    def _listing_version(self, index: Index) -> str:
        return f"{index.state('changes')} {self.folder.version_of(str(self._listing))}"

    def _scan(self, index: Index) -> None:
        started = time.monotonic()
        known = index.versions()
        with storing(self.folder.root, SETTING):
            found = self.folder.versions()
        pause = max(self._rescan_seconds, (time.monotonic() - started) * _SCANS_APART)
        changed = [path for path, version in found.items() if known.get(well_formed(path)) != version]
        changed.sort(key=lambda path: (len(path), path))  # of a file and its copy, the shorter keeps the id
        paths = [*(known.keys() - map(well_formed, found)), *changed]
        listed = fields_by_path(self._listing) if changed else {}
        for start in range(0, len(paths), _INDEXED_AT_ONCE):
            current_cancellation().check()
            with index.transaction():
                for path in paths[start : start + _INDEXED_AT_ONCE]:
                    self._read(index, path, listed)
        if not known.keys().isdisjoint(paths):  # edited or deleted by hand
            index.scrub()
        for path, problem in index.problems().items():
            self.note(f"{self.folder.root / path} is skipped: {problem}.")
        self._next_scan = time.monotonic() + (pause if self._rescan_seconds else 0)

    def _read(self, index: Index, path: str, listed: Mapping[str, Mapping[str, str]]) -> None:
        version = self.folder.version_of(path)
        if not version:
            index.drop(path)
            return
        try:
            if path != well_formed(path):
                raise StorageError("its name is not UTF-8")
            before = index.record_at(path)
            known = {name: getattr(before, name) for name in _LASTING} if before else listed.get(path, {})
            record = self.folder.read(path, known)
            if before and before.text != record.text and before.updated_at == record.updated_at:  # by hand
                record = replace(record, updated_at=self.folder.by_its_place(path).updated_at)
            index.put(self._under_a_free_id(index, record), version)
        except StorageError as error:
            index.put_damaged(well_formed(path), version, str(error))

    def _under_a_free_id(self, index: Index, record: Record) -> Record:
        for memory_id in (record.id, f"mem_{record.type}_{record.path}"):
            holder = index.record(memory_id)
            if holder is None or holder.path == record.path:
                return replace(record, id=memory_id)
        raise StorageError(f"another file has its id, {record.id}")
