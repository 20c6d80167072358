"""What of a folder is within reach: the files that a walk through it finds, and what it passes over."""

import os
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from enum import StrEnum
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

from oxcart.core.cancellation import current_cancellation
from oxcart.core.limits import Limits
from oxcart.core.system.storage import state_places
from oxcart.core.text import listed_names, well_formed
from oxcart.files.file import File
from oxcart.files.output import DEFAULT_OUTPUT, RESULTS_MARKS, TASK_STATE
from oxcart.files.private import is_marked_hidden, is_private
from oxcart.files.written import written_under

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

MAX_FILES = 200_000
_IGNORE_FILES = (".gitignore", ".ignore", ".oxcartignore")
_TOOLING_FOLDERS = {"node_modules", "__pycache__", "__MACOSX", "site-packages"}
_JUNCTION = 0xA0000003

_Rules = tuple[tuple[str, "GitIgnoreSpec"], ...]


class Gap(StrEnum):
    """Why something was passed over."""

    UNLISTED = "a home folder or a drive's root, which is searched only if --dir names it"
    TOO_MANY = f"past the first {MAX_FILES:,} files"
    LINKED = "linked, and outside the folder"
    UNREADABLE = "cannot be opened"
    IGNORED = "in an ignore file"
    TOOLING = "a program's own folder"
    OUTPUT = "Oxcart's own output, read only when named"
    PRIVATE = "hidden or key files"


UNEXPECTED = (Gap.UNLISTED, Gap.TOO_MANY, Gap.LINKED, Gap.UNREADABLE, Gap.IGNORED)
"""These may well hold what the user asks about."""


@dataclass
class Listing:
    searched: list[File] = field(default_factory=list)
    ignored: list[File] = field(default_factory=list)
    outputs: list[File] = field(default_factory=list)
    gaps: dict[Gap, list[str]] = field(default_factory=dict)

    @property
    def own(self) -> list[File]:
        """The user's files, shallow ones first."""
        return self.searched + self.ignored

    def passes_over(self, name: str, gap: Gap) -> None:
        self.gaps.setdefault(gap, []).append(well_formed(name))

    def not_looked_in(self, *kinds: Gap) -> str:
        """A sentence, or nothing. Hidden files go unnamed."""
        parts = []
        for gap in kinds:
            if names := self.gaps.get(gap):
                parts.append(gap if gap == Gap.PRIVATE else f"{listed_names(names)} ({gap})")
        return f"Not searched: {'; '.join(parts)}." if parts else ""


class Folder:
    """Knows what in it is private, and what is Oxcart's own."""

    def __init__(self, root: Path, output: Path | None, limits: Limits) -> None:
        self._root, self._output, self._hidden_files = root, output, limits.hidden_files
        self._unsearched = set(map(os.path.realpath, limits.unsearched))
        # Oxcart's own state may lie inside, with old answers and a server's key.
        inside = (place for place in state_places() if not root.is_relative_to(place))
        self._state = tuple(f"{place}{os.sep}" for place in inside)

    def has_private_name(self, path: Path) -> bool:
        return any(map(is_private, self._hideable_parts(path)))

    def is_out_of_reach(self, path: Path) -> bool:
        if self._is_state(str(path)) or self.has_private_name(path):
            return True
        for place in (path, *path.parents)[: len(self._hideable_parts(path))]:
            with suppress(OSError):
                if is_marked_hidden(place.lstat()):
                    return True
        return False

    def is_output(self, folder: Path) -> bool:
        """This run's output folder, or another's."""
        is_marked = any(os.path.exists(folder / mark) for mark in RESULTS_MARKS)  # noqa: PTH110  (no error)
        return folder == self._output or folder.name == DEFAULT_OUTPUT or is_marked

    def listing(self) -> Listing:
        """Shallow files first. Ignored and output folders come last, so that they crowd out no others."""
        listing, written = Listing(), written_under(self._root)
        piles = {None: listing.searched, Gap.IGNORED: listing.ignored, Gap.OUTPUT: listing.outputs}
        folders: deque[tuple[str, _Rules, Gap | None]] = deque([("", (), None)])
        later: deque[tuple[str, _Rules, Gap | None]] = deque()
        room = MAX_FILES
        while folders or later:
            current_cancellation().check()
            prefix, rules, inherited = (folders or later).popleft()
            if room <= 0:
                listing.passes_over(prefix, Gap.TOO_MANY)
                continue
            try:
                entries = entries_in(self._root / prefix)
            except OSError:
                listing.passes_over(prefix or ".", Gap.UNREADABLE)
                continue
            rules += tuple(_ignore_rules(prefix, entries))
            for entry, status in self._reachable(prefix, entries, listing):
                name = prefix + entry.name + "/" * (status is None)
                if status is None:
                    if self._is_a_running_batch(entry.path):
                        continue  # or each task would list the results of all before it
                    is_output = self.is_output(Path(entry.path))
                else:
                    is_output = entry.path in written and written[entry.path].is_unchanged(status)
                gap = inherited or (Gap.OUTPUT if is_output else _gap_by_rules(rules, name))
                if gap and not inherited:
                    listing.passes_over(name, gap)
                if status is None:
                    (later if gap else folders).append((name, rules, gap))
                elif (room := room - 1) >= 0:
                    piles[gap].append(File.of(name, entry.path, status, self._hidden_files))
                else:
                    listing.passes_over(name, Gap.TOO_MANY)
        return listing

    def _reachable(
        self, prefix: str, entries: list[os.DirEntry[str]], listing: Listing
    ) -> Iterator[tuple[os.DirEntry[str], os.stat_result | None]]:
        """Each file with its status, and each folder with none."""
        for entry in entries:
            if entry.name.startswith("~$") or self._is_state(entry.path):
                continue
            try:
                status = entry.stat(follow_symlinks=False)
                # To Python, a Windows junction is a folder like any other.
                is_link = entry.is_symlink() or getattr(status, "st_reparse_tag", 0) == _JUNCTION
                if gap := self._gap_for(entry, status, is_link):
                    listing.passes_over(prefix + entry.name + "/" * entry.is_dir(), gap)
                elif entry.is_file():
                    yield entry, entry.stat()
                elif entry.is_dir() and not is_link:  # a link's target is listed in its own place
                    yield entry, None
            except OSError:
                listing.passes_over(prefix + entry.name, Gap.UNREADABLE)

    def _gap_for(self, entry: os.DirEntry[str], status: os.stat_result, is_link: bool) -> Gap | None:
        if not self._hidden_files and (is_private(entry.name) or is_marked_hidden(status)):
            return Gap.PRIVATE
        if entry.name in _TOOLING_FOLDERS or entry.name == ".git":
            return Gap.TOOLING
        if not is_link:
            return None
        target = Path(os.path.realpath(entry.path))
        if not target.is_relative_to(self._root):
            return Gap.LINKED
        return Gap.PRIVATE if self.has_private_name(target) or self._is_state(str(target)) else None

    def _hideable_parts(self, path: Path) -> tuple[str, ...]:
        """Only those within the folder, which may itself lie in a hidden one."""
        if self._hidden_files or not path.is_relative_to(self._root):
            return ()
        return path.relative_to(self._root).parts

    def _is_state(self, location: str) -> bool:
        return f"{location}{os.sep}".startswith(self._state)

    def _is_a_running_batch(self, location: str) -> bool:
        """Its folder is unsearched, and holds tasks' folders. Their files can still be read by path."""
        if location not in self._unsearched:
            return False
        with suppress(OSError), os.scandir(location) as entries:
            return any(Path(each, TASK_STATE).exists() for each in islice(entries, 50) if each.is_dir())
        return False


def entries_in(folder: Path) -> list[os.DirEntry[str]]:
    with os.scandir(folder) as entries:
        return sorted(entries, key=lambda entry: entry.name)


def _ignore_rules(prefix: str, entries: list[os.DirEntry[str]]) -> Iterator[tuple[str, "GitIgnoreSpec"]]:
    for entry in entries:
        if entry.name in _IGNORE_FILES and entry.is_file(follow_symlinks=False):
            from pathspec import GitIgnoreSpec

            with suppress(OSError, ValueError):
                lines = Path(entry).read_text("utf-8-sig", errors="replace").splitlines()
                yield prefix, GitIgnoreSpec.from_lines(lines)


def _gap_by_rules(rules: _Rules, name: str) -> Gap | None:
    for prefix, spec in reversed(rules):
        is_ignored = spec.check_file(name.removeprefix(prefix)).include
        if is_ignored is not None:
            return Gap.IGNORED if is_ignored else None
    return None
