"""The one folder that tools may write to. Nothing in it is overwritten unasked."""

import os
import re
from collections.abc import Collection
from contextlib import suppress
from itertools import count
from pathlib import Path, PurePosixPath

from oxcart.core.errors import ErrorCode, StorageError, ToolError
from oxcart.core.system.storage import SETTINGS_FILE, is_state, make_folder, replacing, storing
from oxcart.core.text import shorten
from oxcart.files.private import is_private, out_of_reach

DEFAULT_OUTPUT = "oxcart-output"
TASK_STATE, BATCH_SUMMARY = RESULTS_MARKS = ("run_state.json", "batch_summary.json")
"""A folder with one of these holds the results of `oxcart run`."""
_NOT_PORTABLE = re.compile(r'[\x00-\x1f<>:"|?*\ud800-\udfff]')


class OutputFolder:
    def __init__(
        self, root: str | os.PathLike[str], reserved_names: Collection[str] = (), *, hidden_files: bool = True
    ) -> None:
        self._hidden_files = hidden_files
        self.root = Path(root).expanduser().resolve()
        self._reserved = {name.lower() for name in reserved_names}

    def locate(self, name: str) -> Path:
        name = name.strip().replace("\\", "/")
        outside = ToolError(
            f"{shorten(name, 120)} is outside the output folder. Give a plain file name.",
            ErrorCode.OUTSIDE_WORKSPACE,
        )
        if re.match(r"~/|//|[A-Za-z]:/", name):  # to resolve //host/share, Windows would log in there
            raise outside
        parts = PurePosixPath(name).parts
        if not parts or _NOT_PORTABLE.search(name) or any(len(part.encode()) > 240 for part in parts):
            raise ToolError(f"{shorten(name)!r} cannot be a file name.", ErrorCode.INVALID_ARGUMENTS)
        path = Path(os.path.realpath(self.root / name))
        # A link that is still there after resolving is a loop, and what follows it was not resolved.
        if self.root not in path.parents or any(part.is_symlink() for part in (path, *path.parents)):
            raise outside
        if not self._hidden_files and any(map(is_private, path.relative_to(self.root).parts)):
            raise out_of_reach(name)
        # Later runs would take it for a memory, a run to resume, or their instructions and server.
        if (is_state(path) or path.name.lower() == SETTINGS_FILE) and not is_state(self.root.parent):
            raise ToolError(
                f"{shorten(name, 120)} would be one of Oxcart's own files. Give another name.",
                ErrorCode.OUTSIDE_WORKSPACE,
            )
        return path

    def saved_as(self, path: Path) -> str:
        return f"Saved as {path.relative_to(self.root).as_posix()}."

    def write(self, name: str, data: bytes, *, overwrite: bool = False) -> Path:
        """Write the whole file or nothing. A name that is taken gets `(1)`, `(2)` and so on."""
        path = self.locate(name)
        try:
            with storing(path.parent, "--out"):
                make_folder(path.parent)
                is_reserved = path.parent == self.root and path.name.lower() in self._reserved
                if overwrite and not is_reserved:
                    return _fill(path, data)
                claimed = _claim(path, is_taken=is_reserved)
                try:
                    return _fill(claimed, data)
                except BaseException:
                    claimed.unlink()
                    raise
        except StorageError as error:
            raise ToolError(str(error), ErrorCode.WRITE_FAILED) from error


def _fill(path: Path, data: bytes) -> Path:
    with replacing(path) as temporary:
        temporary.write_bytes(data)
    return path


def _claim(path: Path, *, is_taken: bool) -> Path:
    """Create the first free name, in one step, so that two processes cannot both take it."""
    for number in count(1 if is_taken else 0):
        candidate = path.with_stem(f"{path.stem}({number})") if number else path
        with suppress(FileExistsError):
            candidate.touch(exist_ok=False)
            break
    return candidate
