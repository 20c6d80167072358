"""The folder that tools may read. Every path from a model or a question is resolved here."""

import difflib
import os
import re
from contextlib import suppress
from pathlib import Path, PurePosixPath, PureWindowsPath

from oxcart.core.errors import ErrorCode, InputError, ToolError
from oxcart.core.limits import Limits
from oxcart.core.text import shorten
from oxcart.files.file import File, fold
from oxcart.files.listing import Folder, Gap, Listing, entries_in
from oxcart.files.output import DEFAULT_OUTPUT
from oxcart.files.private import is_private, out_of_reach
from oxcart.files.written import written_under

UPLOADED = "uploaded"
_WILDCARDS = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}
_UNNAMED = (Gap.UNLISTED, Gap.TOO_MANY, Gap.LINKED, Gap.UNREADABLE, Gap.TOOLING, Gap.PRIVATE)
"""Where a file is not found by its bare name."""


class Workspace:
    def __init__(
        self,
        root: str | os.PathLike[str],
        uploads: str | os.PathLike[str] | None = None,
        output: Path | None = None,
        limits: Limits | None = None,
    ) -> None:
        """The files of `uploads` appear under `uploaded/`, so that the folder itself is never written to."""
        self.root = Path(root).expanduser().resolve()
        self._uploads = None if uploads is None else Path(uploads).expanduser().resolve()
        self._output = output
        self._results: dict[str, Path] = {}
        self._limits = limits or Limits()
        self._folder = Folder(self.root, output, self._limits)
        try:
            os.scandir(self.root).close()
        except FileNotFoundError:
            raise InputError(f"The folder {root} does not exist. Check the path.") from None
        except NotADirectoryError:
            message = f"{root} is a file. Give its folder, and name the file in the question."
            raise InputError(message) from None
        except OSError as error:
            raise InputError(f"Cannot open the folder {root}: {error.strerror}. Choose another.") from None

    def listing(self) -> Listing:
        if self._limits.search:
            listing = self._folder.listing()
        else:
            listing = Listing(gaps={Gap.UNLISTED: [str(self.root)]})
        listing.searched[:0] = self.uploaded()
        for name, path in list(self._results.items()):
            with suppress(OSError):
                listing.outputs.append(self._file(name, path))
        return listing

    def files(self) -> list[File]:
        return self.listing().own

    def add_result(self, path: Path) -> None:
        """A file that code made from this folder's can be read and queried, wherever it was saved."""
        if self._output and path.is_relative_to(self._output) and not path.is_relative_to(self.root):
            self._results[f"{DEFAULT_OUTPUT}/{path.relative_to(self._output).as_posix()}"] = path

    def matching(self, pattern: str) -> list[File]:
        """A file, those in a folder and its subfolders, or those that fit a pattern. At least one."""
        written = pattern.strip().replace("\\", "/")
        place = self.locate(written)
        if place.is_file() or not (place.is_dir() or re.search(r"[*?]", written)):
            try:
                return [self.resolve(written)]
            except ToolError:
                folder = f"/{fold(written).strip('/')}/"
                found = [file for file in self.files() if folder in f"/{fold(file.name)}"]
                if not found:
                    raise
                return sorted(found, key=lambda file: file.name)
        name, listing = fold(self.name_of(place)), self.listing()
        wanted = ("**" if name == "." else f"{name}/**") if place.is_dir() else name
        parts = (_WILDCARDS.get(part) or re.escape(part) for part in re.split(r"(\*\*/?|[*?])", wanted))
        fits = re.compile("".join(parts))
        among = listing.searched if place.is_dir() else listing.own
        if not (found := [file for file in among if fits.fullmatch(fold(file.name))]):
            message = f"No file in {self.root.name} matches {shorten(pattern, 120)}. {not_looked_in(listing)}"
            raise ToolError(message.strip(), ErrorCode.NOT_FOUND)
        return sorted(found, key=lambda file: file.name)

    def uploaded(self) -> list[File]:
        found = []
        with suppress(OSError):
            for entry in entries_in(self._uploads) if self._uploads else ():
                is_hidden = is_private(entry.name) and not self._limits.hidden_files
                with suppress(OSError):
                    if entry.is_file(follow_symlinks=False) and not is_hidden:
                        found.append(self._file(f"{UPLOADED}/{entry.name}", Path(entry)))
        return found

    def locate(self, name: str) -> Path:
        """Where the name leads, whether or not something is there, unless that is out of reach."""
        try:
            path = self.root / name.replace("\\", "/")
            if mounted := self._upload_at(path) or self._result_at(path):
                return mounted
            foreign = os.name != "nt" and PureWindowsPath(name).is_absolute()
            # To resolve a path such as //host/share, Windows would log in there.
            foreign = foreign or (path.drive.startswith("\\\\") and path.drive != self.root.drive)
            inside = not foreign and not name.startswith("~/") and path.resolve().is_relative_to(self.root)
        except (OSError, ValueError, RuntimeError):
            raise ToolError(f"{shorten(name)!r} is not a usable path.", ErrorCode.NOT_FOUND) from None
        if not inside:
            message = f"{shorten(name, 120)} is outside the workspace. Use a path within it."
            raise ToolError(message, ErrorCode.OUTSIDE_WORKSPACE)
        if self._folder.is_out_of_reach(target := path.resolve()) or self._folder.has_private_name(path):
            raise out_of_reach(name)
        return target

    def version_of(self, name: str) -> str:
        """Empty if there is no such file."""
        try:
            return self._file(name, self.locate(name)).version
        except (ToolError, OSError):
            return ""

    def is_by_model(self, name: str) -> bool:
        """All of Oxcart's output is taken to be, but for a file that is just as code converted it."""
        with suppress(ToolError, OSError):
            path = self.locate(name)
            written = written_under(path).get(str(path))
            if written and written.is_unchanged(path.stat()):
                return written.by_model
            return any(self._folder.is_output(each) for each in path.parents if self.root in each.parents)
        return False

    def name_of(self, path: Path) -> str:
        if names := [name for name, result in self._results.items() if result == path]:
            return names[0]
        if self._uploads and path.is_relative_to(self._uploads):
            path = self.root / UPLOADED / path.relative_to(self._uploads)
        return path.relative_to(self.root).as_posix()

    def resolve(self, name: str) -> File:
        """The file at that path or, failing that, the only one whose path ends so."""
        name = name.strip()
        path = self.locate(name)
        try:
            if path.is_file():
                return self._file(self.name_of(path), path)
            if path.is_dir():
                inside = [
                    each.name for each in entries_in(path) if not self._folder.is_out_of_reach(Path(each))
                ]
                holds = f" It holds: {', '.join(inside[:30]) or 'nothing'}." if self._limits.search else ""
                raise ToolError(f"{name or '.'} is a folder.{holds}", ErrorCode.NOT_FOUND)
        except PermissionError as error:
            raise ToolError(f"Cannot open {name}: {error.strerror}.", ErrorCode.UNREADABLE_FILE) from None
        except OSError:
            pass
        listing = self.listing()
        matches = _called(name, listing.own) or _called(name, listing.outputs)
        if len(matches) == 1:
            return matches[0]
        if matches:
            names = ", ".join(file.name for file in matches[:8])
            raise ToolError(f"{name} could be any of: {names}. Give the full path.", ErrorCode.AMBIGUOUS_NAME)
        near, gaps = near_names(name, listing.own), not_looked_in(listing)
        advice = f" Similar names: {', '.join(near)}." if near else ""
        verdict = f"was not found. {gaps}" if gaps else "does not exist."
        raise ToolError(f"{shorten(name, 120)} {verdict}{advice}", ErrorCode.NOT_FOUND)

    def _upload_at(self, path: Path) -> Path | None:
        if self._uploads is None or not path.is_relative_to(self.root / UPLOADED):
            return None
        if path == self.root / UPLOADED:
            return self._uploads if self.uploaded() else None
        name = path.relative_to(self.root).as_posix()
        return next((Path(file.location) for file in self.uploaded() if file.name == name), None)

    def _result_at(self, path: Path) -> Path | None:
        found = (each for name, each in self._results.items() if path in (each, self.root / name))
        return next((each for each in found if not each.is_symlink()), None)

    def _file(self, name: str, path: Path) -> File:
        return File.of(name, str(path), path.stat(), self._limits.hidden_files)


def not_looked_in(listing: Listing) -> str:
    """For a file's name."""
    return listing.not_looked_in(*_UNNAMED)


def _called(name: str, files: list[File]) -> list[File]:
    ending = "/" + fold(str(PurePosixPath(name.replace("\\", "/"))))
    return [file for file in files if f"/{fold(file.name)}".endswith(ending)] or [
        file for file in files if f"/{fold(file.name)}".endswith(ending + file.suffix)
    ]


def near_names(name: str, files: list[File]) -> list[str]:
    by_stem: dict[str, list[str]] = {}
    for file in files:
        by_stem.setdefault(fold(file.name.rpartition("/")[2].rsplit(".", 1)[0]), []).append(file.name)
    stems = difflib.get_close_matches(fold(PurePosixPath(name[:200]).stem), by_stem, n=3, cutoff=0.7)
    return [near for stem in stems for near in by_stem[stem]][:3]
