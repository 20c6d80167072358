"""The folder that tools may read. Every path from a model or a question is resolved here."""

import difflib
import os
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import TYPE_CHECKING

from oxcart.core.cancellation import current_cancellation
from oxcart.core.errors import ErrorCode, InputError, ToolError
from oxcart.core.text import shorten, size_of, well_formed

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

MAX_FILES = 200_000
UPLOADED = "uploaded"
_IGNORE_FILES = (".gitignore", ".ignore", ".oxcartignore")
_TOOLING_FOLDERS = {"node_modules", "__pycache__", "__MACOSX", "site-packages"}

_Rules = tuple[tuple[str, "GitIgnoreSpec"], ...]


@dataclass(frozen=True, slots=True)
class File:
    name: str
    """The path within the workspace, with forward slashes."""
    location: str
    size: int
    version: str
    """Changes whenever the file does."""
    ignored: bool = False

    @property
    def suffix(self) -> str:
        return PurePosixPath(self.name).suffix.lower()

    def check_size(self, limit: int) -> None:
        if self.size > limit:
            message = f"{self.name} is {size_of(self.size)}, over the limit of {size_of(limit)}. Split it."
            raise ToolError(message, ErrorCode.TOO_LARGE)

    def read_bytes(self, at_most: int = -1) -> bytes:
        try:
            with Path(self.location).open("rb") as stream:
                return stream.read(at_most)
        except OSError as error:
            raise ToolError(
                f"Cannot read {self.name}: {error.strerror}.", ErrorCode.UNREADABLE_FILE
            ) from error


def fold(name: str) -> str:
    """What two spellings of a name share: macOS decomposes accents, and people do not mind case."""
    return unicodedata.normalize("NFKC", name).casefold()


class Workspace:
    def __init__(self, root: str | os.PathLike[str], uploads: str | os.PathLike[str] | None = None) -> None:
        """The files of `uploads` appear under `uploaded/`, so that the folder itself is never written to."""
        self.root = Path(root).expanduser().resolve()
        self._uploads = None if uploads is None else Path(uploads).expanduser().resolve()
        try:
            os.scandir(self.root).close()
        except FileNotFoundError:
            raise InputError(f"The folder {root} does not exist. Check the path.") from None
        except NotADirectoryError:
            raise InputError(
                f"{root} is a file. Give its folder, and name the file in the question."
            ) from None
        except OSError as error:
            raise InputError(f"Cannot open the folder {root}: {error.strerror}. Choose another.") from None

    def files(self) -> list[File]:
        """Up to `MAX_FILES`, shallow ones first, without hidden files and tooling's folders."""
        found = self.uploaded()
        folders: list[tuple[str, _Rules, bool]] = [("", (), False)]
        for prefix, inherited, folder_ignored in folders:
            current_cancellation().check()
            entries = _entries(self.root / prefix)
            rules = inherited + tuple(_ignore_rules(prefix, entries))
            for entry in entries:
                if entry.name.startswith((".", "~$")) or entry.name in _TOOLING_FOLDERS:
                    continue
                name = prefix + entry.name
                with suppress(OSError):
                    if entry.is_dir(follow_symlinks=False):
                        folders.append((f"{name}/", rules, folder_ignored or _ignores(rules, f"{name}/")))
                    elif entry.is_file() and (not entry.is_symlink() or self._holds(Path(entry.path))):
                        found.append(
                            _file(name, entry.path, entry.stat(), folder_ignored or _ignores(rules, name))
                        )
            if len(found) >= MAX_FILES:
                break
        return found[:MAX_FILES]

    def uploaded(self) -> list[File]:
        found = []
        for entry in _entries(self._uploads) if self._uploads else ():
            with suppress(OSError):
                if entry.is_file(follow_symlinks=False) and not entry.name.startswith("."):
                    found.append(_file(f"{UPLOADED}/{entry.name}", entry.path, entry.stat()))
        return found

    def locate(self, name: str) -> Path:
        """Where the name leads, whether or not something is there, unless that is outside."""
        try:
            path = self.root / name.replace("\\", "/")
            if upload := self._upload_at(path):
                return upload
            foreign = os.name != "nt" and PureWindowsPath(name).is_absolute()
            # To resolve a path such as //host/share, Windows would log in there.
            foreign = foreign or (path.drive.startswith("\\\\") and path.drive != self.root.drive)
            inside = not foreign and not name.startswith("~/") and self._holds(path)
        except (OSError, ValueError, RuntimeError):
            raise ToolError(f"{shorten(name)!r} is not a usable path.", ErrorCode.NOT_FOUND) from None
        if not inside:
            message = f"{shorten(name, 120)} is outside the workspace. Use a path within it."
            raise ToolError(message, ErrorCode.OUTSIDE_WORKSPACE)
        return path.resolve()

    def version_of(self, name: str) -> str:
        """Empty if there is no such file."""
        try:
            path = self.locate(name)
            return _file(name, str(path), path.stat(), False).version
        except (ToolError, OSError):
            return ""

    def name_of(self, path: Path) -> str:
        if self._uploads and path.is_relative_to(self._uploads):
            path = self.root / UPLOADED / path.relative_to(self._uploads)
        return path.relative_to(self.root).as_posix()

    def resolve(self, name: str) -> File:
        """The file at that path or, failing that, the only one whose path ends so."""
        name = name.strip()
        path = self.locate(name)
        with suppress(OSError):
            if path.is_file():
                return _file(self.name_of(path), str(path), path.stat())
            if path.is_dir():
                inside = ", ".join(entry.name for entry in _entries(path)[:30] if entry.name[0] != ".")
                raise ToolError(
                    f"{name or '.'} is a folder. It holds: {inside or 'nothing'}.", ErrorCode.NOT_FOUND
                )
        files = self.files()
        ending = "/" + fold(str(PurePosixPath(name.replace("\\", "/"))))
        matches = [file for file in files if f"/{fold(file.name)}".endswith(ending)] or [
            file for file in files if f"/{fold(file.name)}".endswith(ending + file.suffix)
        ]
        if len(matches) == 1:
            return matches[0]
        if matches:
            names = ", ".join(file.name for file in matches[:8])
            raise ToolError(f"{name} could be any of: {names}. Give the full path.", ErrorCode.AMBIGUOUS_NAME)
        near = near_names(name, files)
        advice = f" Similar names: {', '.join(near)}." if near else ""
        raise ToolError(f"{shorten(name, 120)} does not exist.{advice}", ErrorCode.NOT_FOUND)

    def _upload_at(self, path: Path) -> Path | None:
        if self._uploads is None or not path.is_relative_to(self.root / UPLOADED):
            return None
        if path == self.root / UPLOADED:
            return self._uploads if self.uploaded() else None
        name = path.relative_to(self.root).as_posix()
        return next((Path(file.location) for file in self.uploaded() if file.name == name), None)

    def _holds(self, path: Path) -> bool:
        return path.resolve().is_relative_to(self.root)


def _file(name: str, location: str, stat: os.stat_result, ignored: bool = False) -> File:
    # The change time tells of an edit that kept the size and put the modification time back.
    version = f"{stat.st_size}:{stat.st_mtime_ns}:{stat.st_ctime_ns}"
    return File(name if name.isascii() else well_formed(name), location, stat.st_size, version, ignored)


def changed_at(version: str) -> int:
    """In nanoseconds. Windows has no change time, and gives that of the file's making in its place."""
    _, modified, changed = version.split(":")
    return int(modified if os.name == "nt" else changed)


def _entries(folder: Path) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as entries:
            return sorted(entries, key=lambda entry: entry.name)
    except OSError:
        return []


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


def near_names(name: str, files: list[File]) -> list[str]:
    by_stem: dict[str, list[str]] = {}
    for file in files:
        by_stem.setdefault(fold(file.name.rpartition("/")[2].rsplit(".", 1)[0]), []).append(file.name)
    stems = difflib.get_close_matches(fold(PurePosixPath(name[:200]).stem), by_stem, n=3, cutoff=0.7)
    return [near for stem in stems for near in by_stem[stem]][:3]
