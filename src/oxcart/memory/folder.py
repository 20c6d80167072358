"""The files of a memory's folder. They are the truth: all else is derived from them."""

import hashlib
import os
import re
import shutil
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from oxcart.core.errors import StorageError, ToolError
from oxcart.core.system.storage import private_folder, replacing, storing
from oxcart.core.text import size_of
from oxcart.files.encoding import decode
from oxcart.memory.records import MOST_BYTES, MemoryType, Record, as_markdown, from_markdown, seconds_of

SETTING = "the memory's folder"
_PLAIN_NAME = re.compile(r"(?!(?i:con|prn|aux|nul|com\d|lpt\d)(?:\.|$))\w[\w.-]{0,59}")


@dataclass(frozen=True)
class MemoryFolder:
    root: Path
    places: Mapping[MemoryType, str]
    """The subfolder for each type."""

    def versions(self) -> dict[str, str]:
        """Of each document, by its path. Hidden files and links are passed over."""
        return {path: version for place in self.places.values() for path, version in self._listed(place)}

    def _listed(self, place: str) -> Iterator[tuple[str, str]]:
        try:
            entries = [entry for entry in os.scandir(self.root / place) if not entry.name.startswith(".")]
        except (FileNotFoundError, NotADirectoryError):
            return
        for entry in entries:
            path = f"{place}/{entry.name}"
            if entry.is_dir(follow_symlinks=False):
                yield from self._listed(path)
            elif path.lower().endswith(".md") and entry.is_file(follow_symlinks=False):
                yield path, _version_of(entry.path)

    def version_of(self, path: str) -> str:
        return _version_of(self.root / path)

    def by_its_place(self, path: str) -> Record:
        """The record, without text, that a file's path and date imply. Its front matter overrides this."""
        depths = {
            kind: len(place) if path.startswith(f"{place}/") else 0 for kind, place in self.places.items()
        }
        kind = max(depths, key=depths.__getitem__)  # one subfolder may lie inside the other
        stem = path[len(self.places[kind]) + 1 : -len(".md")]
        modified = datetime.fromtimestamp((self.root / path).stat().st_mtime, UTC).isoformat()
        return Record(f"mem_{kind}_{stem}", "", kind, path, created_at=modified, updated_at=modified)

    def read(self, path: str, known: Mapping[str, Any]) -> Record:
        """Raises `StorageError` with the reason alone. `known`: fields that the file itself may lack."""
        try:
            by_place = self.by_its_place(path)
            record = from_markdown(text_of(self.root / path), replace(by_place, **known))
        except OSError as error:
            raise StorageError(error.strerror or "it cannot be read") from error
        if not seconds_of(record.created_at) or not seconds_of(record.updated_at):
            return replace(record, created_at=by_place.created_at, updated_at=by_place.updated_at)
        return record

    def free_path(self, record: Record) -> str:
        """Named for the id, which can be any text and so never is the name unchecked."""
        stem = record.id.removeprefix(f"mem_{record.type}_")
        names = (f"{_name_for(f'{record.id} {number}')}.md" for number in range(1000))
        paths = (f"{self.places[record.type]}/{name}" for name in (f"{_name_for(stem)}.md", *names))
        return next(path for path in paths if not os.path.lexists(self.root / path))

    def write(self, record: Record) -> None:
        write_whole(self.root / record.path, as_markdown(record))

    def keep_as_history(self, record: Record) -> None:
        number = max((int(each.stem) for each in self._history_files(record.id)), default=0) + 1
        write_whole(self._history_of(record.id) / f"{number}.md", as_markdown(record))

    def history(self, record: Record) -> list[Record]:
        """The oldest first."""
        versions = []
        for file in self._history_files(record.id):
            blank = Record(record.id, "", record.type, file.relative_to(self.root).as_posix())
            try:
                versions.append(from_markdown(text_of(file), blank))
            except StorageError as error:
                raise StorageError(f"{file} cannot be read: {error}. Mend it or delete it.") from None
        return versions

    def readable_history(self, record: Record) -> list[Record]:
        """A damaged version is no reason to keep what should be forgotten."""
        with suppress(StorageError):
            return self.history(record)
        return []

    def delete(self, memory_id: str, path: str | None) -> None:
        """With its history."""
        with storing(self.root, SETTING):
            if self.has_history(memory_id):
                shutil.rmtree(self._history_of(memory_id))
            if path:
                (self.root / path).unlink(missing_ok=True)

    def delete_version(self, version: Record) -> None:
        with storing(self.root, SETTING):
            (self.root / version.path).unlink()

    def delete_leftovers(self) -> None:
        """What killed writers left, which may be a copy of any memory."""
        with storing(self.root, SETTING):
            inner = (self.root / place for place in (*self.places.values(), "history"))
            found = (file for place in inner for file in place.rglob(".*.partial"))
            for leftover in (*self.root.glob(".*.partial"), *found):
                leftover.unlink(missing_ok=True)

    def has_history(self, memory_id: str) -> bool:
        return self._history_of(memory_id).is_dir()

    def _history_of(self, memory_id: str) -> Path:
        return self.root / "history" / _name_for(f"{memory_id} ")  # the space: always with a hash

    def _history_files(self, memory_id: str) -> list[Path]:
        numbered = (each for each in self._history_of(memory_id).glob("*.md") if each.stem.isdecimal())
        return sorted(numbered, key=lambda each: int(each.stem))


def text_of(file: Path) -> str:
    if file.stat().st_size > MOST_BYTES + 100_000:  # room for the front matter
        raise StorageError(f"it is over {size_of(MOST_BYTES)}")
    data = file.read_bytes()
    if data.startswith(b"---\noxcart_memory"):
        with suppress(UnicodeDecodeError):
            return data.decode()  # exactly as it was given
    try:
        return decode(data, file.name).text
    except ToolError:
        raise StorageError("it is not text") from None


def write_whole(file: Path, text: str) -> None:
    private_folder(file.parent, SETTING)
    with (
        storing(file.parent, SETTING),
        replacing(file, private=True) as temporary,
        temporary.open("wb") as opened,
    ):
        opened.write(text.encode(errors="replace"))
        if file.exists():  # or a power cut could leave neither the old text nor the new
            opened.flush()
            os.fsync(opened.fileno())


def _name_for(text: str) -> str:
    if _PLAIN_NAME.fullmatch(text):
        return text
    words = "-".join(re.findall(r"\w+", text))[:40]
    return f"{words or 'memory'}-{hashlib.sha256(text.encode()).hexdigest()[:10]}"


def _version_of(file: str | Path) -> str:
    try:
        status = os.stat(file)  # noqa: PTH116  # a Path for each of 100,000 files is slow
    except OSError:
        return ""
    return f"{status.st_mtime_ns}:{status.st_ctime_ns}:{status.st_size}"
