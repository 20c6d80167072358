"""Saved KV caches on disk, so that a new process need not read the prompt's prefix again."""

import secrets
import time
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from oxcart.core.system.storage import private_folder

DEFAULT_LIMIT = 2_000_000_000
FOLDER = "prefixes"
FROM_FILES = "files-"
"""Starts the key of an entry that holds text from the user's files."""
_ABANDONED_SECONDS = 3600


class PrefixCache:
    """Entries are named `KEY.CHECKSUM.kv`: llama.cpp would restore a damaged one without a word."""

    def __init__(self, folder: Path, limit: int = DEFAULT_LIMIT) -> None:
        self.folder = private_folder(folder)
        self._limit = limit

    def find(self, key: str) -> Path | None:
        for entry in self.folder.glob(f"{key}.*.kv"):
            with suppress(OSError):
                if entry.name == _entry_name(key, entry):
                    entry.touch()
                    return entry
                entry.unlink()
        return None

    def add(self, key: str, write: Callable[[Path], object]) -> None:
        """Keep what `write` puts in the file that it is given, and drop the entries least lately used."""
        if not self._limit:
            return
        with self.scratch() as partial:
            write(partial)
            if partial.stat().st_size <= self._limit:
                partial.replace(self.folder / _entry_name(key, partial))
        # Another process is evicting too or, which matters on Windows, is reading an entry.
        with suppress(FileNotFoundError, PermissionError):
            self._evict()

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        """A private file in the one folder that the engine may write to."""
        partial = self.folder / f"{secrets.token_hex(8)}.partial"
        try:
            partial.touch(mode=0o600)
            yield partial
        finally:
            partial.unlink(missing_ok=True)

    def _evict(self) -> None:
        for partial in self.folder.glob("*.partial"):
            if time.time() - partial.stat().st_mtime > _ABANDONED_SECONDS:
                partial.unlink()
        total = 0
        for entry in sorted(self.folder.glob("*.kv"), key=_last_use, reverse=True):
            total += entry.stat().st_size
            if total > self._limit:
                entry.unlink()


def _last_use(entry: Path) -> float:
    """Columns take seconds to read again and instructions minutes, so columns count as a day older."""
    return entry.stat().st_mtime - 86400 * entry.name.startswith(FROM_FILES)


def drop_text_from_files(home: Path) -> None:
    for entry in (home / FOLDER).glob(f"{FROM_FILES}*.kv"):
        entry.unlink(missing_ok=True)


def _entry_name(key: str, file: Path) -> str:
    checksum = 0
    with file.open("rb") as stream:
        while block := stream.read(1 << 20):
            checksum = zlib.crc32(block, checksum)
    return f"{key}.{checksum:08x}.kv"
