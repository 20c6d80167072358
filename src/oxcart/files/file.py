"""One file of the workspace."""

import os
import unicodedata
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from oxcart.core.errors import ErrorCode, ToolError
from oxcart.core.text import size_of, well_formed
from oxcart.files.private import holds_a_key, out_of_reach

ZIP, OLE = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
"""How Office files start, new and old."""


@dataclass(frozen=True, slots=True)
class File:
    name: str
    """The path within the workspace, with forward slashes."""
    location: str
    size: int
    version: str
    """Changes whenever the file does."""
    may_hold_a_key: bool = field(default=False, compare=False)

    @classmethod
    def of(cls, name: str, location: str, stat: os.stat_result, may_hold_a_key: bool = False) -> "File":
        # The change time tells of an edit that kept the size and put the modification time back.
        version = f"{stat.st_size}:{stat.st_mtime_ns}:{stat.st_ctime_ns}"
        return cls(
            name if name.isascii() else well_formed(name), location, stat.st_size, version, may_hold_a_key
        )

    @property
    def suffix(self) -> str:
        return PurePosixPath(self.name).suffix.lower()

    def check_size(self, limit: int) -> None:
        if self.size > limit:
            message = f"{self.name} is {size_of(self.size)}, over the limit of {size_of(limit)}. Split it."
            raise ToolError(message, ErrorCode.TOO_LARGE)

    def damaged(self, cause: str) -> ToolError:
        cause = cause if self.size else "the file is empty"
        message = f"{self.name} cannot be read as {self.suffix} ({cause}). Save it again from its program."
        return ToolError(message, ErrorCode.UNREADABLE_FILE)

    def encrypted(self) -> ToolError:
        return ToolError(
            f"{self.name} is encrypted. Save a copy without a password.", ErrorCode.ENCRYPTED_FILE
        )

    def read_bytes(self, at_most: int = -1) -> bytes:
        try:
            with Path(self.location).open("rb") as stream:
                content = stream.read(at_most)
        except OSError as error:
            raise ToolError(
                f"Cannot read {self.name}: {error.strerror}.", ErrorCode.UNREADABLE_FILE
            ) from error
        if not self.may_hold_a_key and holds_a_key(content):
            raise out_of_reach(self.name)
        return content


def fold(name: str) -> str:
    """What two spellings of a name share: macOS decomposes accents, and people do not mind case."""
    return unicodedata.normalize("NFKC", name).casefold()


def changed_at(version: str) -> int:
    """In nanoseconds. Windows has no change time, and gives that of the file's making in its place."""
    _, modified, changed = version.split(":")
    return int(modified if os.name == "nt" else changed)


def modified_at(version: str) -> float:
    """In seconds. Unlike the change time, it outlasts a copy that keeps dates."""
    return int(version.split(":")[1]) / 1e9
