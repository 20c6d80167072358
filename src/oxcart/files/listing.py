"""A walk through the workspace: the files that it finds, and what it passes over."""

import os
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING

from oxcart.core.cancellation import current_cancellation
from oxcart.core.text import listed_names, well_formed
from oxcart.files.file import File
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

    def passes_over(self, name: str, gap: Gap) -> None:
        self.gaps.setdefault(gap, []).append(well_formed(name))

    def not_looked_in(self, *kinds: Gap) -> str:
        """A sentence, or nothing. Hidden files go unnamed."""
        parts = []
        for gap in kinds:
            if names := self.gaps.get(gap):
                parts.append(gap if gap == Gap.PRIVATE else f"{listed_names(names)} ({gap})")
        return f"Not searched: {'; '.join(parts)}." if parts else ""


@dataclass(frozen=True)
class Walk:
    root: Path
    hidden_files: bool
    is_state: Callable[[str], bool]
    is_output: Callable[[Path], bool]
    """Of a folder."""
    is_a_running_batch: Callable[[str], bool]

    def listing(self) -> Listing:
        """Shallow files first. Ignored and output folders come last, so that they crowd out no others."""
        listing, written = Listing(), written_under(self.root)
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
            entries = self._entries(prefix, listing)
            rules += tuple(_ignore_rules(prefix, entries))
            for entry, status in self._reachable(prefix, entries, listing):
                name = prefix + entry.name + "/" * (status is None)
                if status is None:
                    if self.is_a_running_batch(entry.path):
                        continue  # or each task would list the results of all before it
                    is_output = self.is_output(Path(entry.path))
                else:
                    is_output = entry.path in written and written[entry.path].is_unchanged(status)
                gap = inherited or (
                    Gap.OUTPUT if is_output else Gap.IGNORED if _ignores(rules, name) else None
                )
                if gap and not inherited:
                    listing.passes_over(name, gap)
                if status is None:
                    (later if gap else folders).append((name, rules, gap))
                elif (room := room - 1) >= 0:
                    piles[gap].append(File.of(name, entry.path, status, self.hidden_files))
                else:
                    listing.passes_over(name, Gap.TOO_MANY)
        return listing

    def _entries(self, prefix: str, listing: Listing) -> list[os.DirEntry[str]]:
        try:
            return entries_in(self.root / prefix)
        except OSError:
            listing.passes_over(prefix or ".", Gap.UNREADABLE)
            return []

    def _reachable(
        self, prefix: str, entries: list[os.DirEntry[str]], listing: Listing
    ) -> Iterator[tuple[os.DirEntry[str], os.stat_result | None]]:
        """Each file with its status, and each folder with none."""
        for entry in entries:
            if entry.name.startswith("~$") or self.is_state(entry.path):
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
        if not self.hidden_files and (is_private(entry.name) or is_marked_hidden(status)):
            return Gap.PRIVATE
        if entry.name in _TOOLING_FOLDERS or entry.name == ".git":
            return Gap.TOOLING
        if not is_link:
            return None
        target = Path(os.path.realpath(entry.path))
        if not target.is_relative_to(self.root):
            return Gap.LINKED
        is_hidden = not self.hidden_files and any(map(is_private, target.relative_to(self.root).parts))
        return Gap.PRIVATE if is_hidden or self.is_state(str(target)) else None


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


def _ignores(rules: _Rules, name: str) -> bool:
    for prefix, spec in reversed(rules):
        verdict = spec.check_file(name.removeprefix(prefix)).include
        if verdict is not None:
            return verdict
    return False
