"""Which files and sheets have the same columns, as twelve monthly exports do."""

import hashlib
import json
import re
import time
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path, PurePosixPath

from oxcart.core.errors import StorageError, ToolError
from oxcart.core.system.storage import private_folder, replacing
from oxcart.core.text import common_prefix_length
from oxcart.files.file import File, fold
from oxcart.files.readers import is_data
from oxcart.files.tables.kinds import Sheet
from oxcart.files.tables.quoting import key_of

_VERSION = 1
"""Part of the cache's name. Raise it when headers are found in another way."""


def signature_of(sheet: Sheet) -> str:
    """Empty for one that is like no other: hidden, or without a header to go by."""
    names = sorted(filter(None, map(fold, sheet.columns)))
    return _hashed("\n".join(names)) if len(names) > 1 and not sheet.is_hidden else ""


class LikeFiles:
    def __init__(self, sheets: Callable[[File], list[Sheet]], root: Path, home: Path, seconds: float) -> None:
        self._sheets, self._seconds = sheets, seconds
        self.waiting = 0
        """The files for which there was no time, when last asked."""
        # It holds only hashes, so nothing of a deleted file stays in it.
        self._cache = home / "indexes" / f"{_hashed(str(root))}.columns.v{_VERSION}.json"

    def groups(self, files: Sequence[File], near: File | None = None) -> dict[str, tuple[str, list[File]]]:
        """By signature, each with its name and files. Those beside `near` are looked at first."""
        members: dict[str, list[File]] = {}
        signatures = self._signatures(files, near)
        for file in sorted(signatures, key=lambda file: _in_order(file.name)):
            for signature in filter(None, signatures[file]):
                members.setdefault(signature, []).append(file)
        groups, uses = {}, Counter[str]()
        for signature, own in members.items():
            if len(own) > 1:
                uses[name := f"{_common_name(own)}_all"] += 1
                groups[signature] = name + f"_{uses[name]}" * (uses[name] > 1), list(dict.fromkeys(own))
        return groups

    def _signatures(self, files: Sequence[File], near: File | None) -> dict[File, list[str]]:
        saved: dict[str, list[str]] = {}
        with suppress(OSError, ValueError, TypeError):
            saved = dict(json.loads(self._cache.read_bytes()))
        keys = {file: _hashed(file.location + file.version) for file in files if is_data(file.name)}
        known = {key: saved[key] for key in keys.values() if key in saved}
        deadline = time.monotonic() + self._seconds
        beside = near.name if near else ""
        for file in sorted(keys, key=lambda file: -common_prefix_length(file.name, beside)):
            if keys[file] not in known and time.monotonic() <= deadline:
                known[keys[file]] = []
                with suppress(ToolError):
                    known[keys[file]] = [signature_of(sheet) for sheet in self._sheets(file)]
        self.waiting = len(set(keys.values()) - known.keys())
        if known != saved:
            with suppress(OSError, StorageError):
                private_folder(self._cache.parent)
                with replacing(self._cache, private=True) as temporary:
                    temporary.write_text(json.dumps(known))
        return {file: known[key] for file, key in keys.items() if key in known}


def _common_name(files: Sequence[File]) -> str:
    paths = [PurePosixPath(file.name) for file in files]
    words = _shared([re.findall(r"[^\W\d_]{2,}", key_of(path.stem)) for path in paths])
    folders = [each for each in _shared([path.parent.parts for path in paths]) if not each[0].isdigit()]
    return "_".join(words) or key_of(folders[-1] if folders else "files")


def _shared(lists: Sequence[Sequence[str]]) -> list[str]:
    return [item for item in lists[0] if all(item in each for each in lists)]


def _in_order(name: str) -> list[str]:
    """With 2 before 10."""
    return [part.zfill(12) if part.isdigit() else part for part in re.split(r"(\d+)", name)]


def _hashed(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:24]
