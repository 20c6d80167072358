"""Completing the file name that is being typed at the end of a question."""

import re
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from oxcart.core.errors import InputError
from oxcart.core.limits import Limits
from oxcart.files.file import fold
from oxcart.files.workspace import Workspace

_LONGEST_FRAGMENT = 200
_MOST_MATCHES = 200
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f]")
_PATIENCE_SECONDS = 1.0
_REST_FACTOR = 5
"""A listing is kept for so many times as long as it took."""

# A name may hold spaces and Chinese has none, so one can start anywhere but within a Latin word or a path.
_NAME_START = re.compile(r"(?<![A-Za-z0-9_./-])|(?<=\./)|(?<!/)(?=[^\x00-\x7f])")


@dataclass(frozen=True)
class _Listing:
    names: list[str]
    keys: list[str]
    """Each name folded, after a slash."""
    all_keys: str
    """One search of this rules a fragment out, however many names there are."""
    stale_at: float


class FileNames:
    """The folder is listed on a thread, so that a large one holds up neither the prompt nor the keys."""

    def __init__(self, folder: Path, limits: Limits | None = None) -> None:
        self._limits = limits
        self._folder = folder
        self._listing = _Listing([], [], "", 0)
        self._lister = self._started_lister()

    def completing(self, text: str) -> tuple[int, list[str]]:
        """The length of the part of a name that the text ends with, and the paths to put in its place."""
        listing = self._current()
        for start in _NAME_START.finditer(text, max(0, len(text) - _LONGEST_FRAGMENT)):
            fragment = text[start.start() :]
            if (wanted := f"/{fold(fragment)}") in listing.all_keys:
                return len(fragment), _matches(listing, wanted)
        return 0, []

    def _current(self) -> _Listing:
        if time.monotonic() >= self._listing.stale_at and not self._lister.is_alive():
            self._lister = self._started_lister()
        self._lister.join(_PATIENCE_SECONDS)
        return self._listing

    def _started_lister(self) -> threading.Thread:
        lister = threading.Thread(target=self._list, daemon=True)
        lister.start()
        return lister

    def _list(self) -> None:
        began = time.monotonic()
        with suppress(InputError):  # the folder is gone
            names = [
                file.name
                for file in Workspace(self._folder, limits=self._limits).files()
                if not _CONTROL.search(file.name)
            ]
            keys = [f"/{fold(name)}" for name in names]
            now = time.monotonic()
            self._listing = _Listing(names, keys, "\0".join(keys), now + (now - began) * _REST_FACTOR)


def _matches(listing: _Listing, wanted: str) -> list[str]:
    """As in a shell, up to the next slash. Deeper names count only if none matches from the top."""
    is_at_top = any(key.startswith(wanted) for key in listing.keys)
    matches: dict[str, None] = {}
    for name, key in zip(listing.names, listing.keys, strict=True):
        is_match = key.startswith(wanted) if is_at_top else wanted in key
        if is_match:
            depth = key.count("/", 0, key.index(wanted) + len(wanted))
            matches["".join(re.split("(?<=/)", name)[:depth])] = None
            if len(matches) == _MOST_MATCHES:
                break
    return list(matches)
