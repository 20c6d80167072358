"""The one way to read users' files: any supported format in, lines that know their place out."""

import re
import tempfile
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from importlib import import_module
from pathlib import Path, PurePosixPath

from oxcart.core.errors import ErrorCode, ToolError
from oxcart.core.limits import Limits
from oxcart.core.system.worker import Worker
from oxcart.core.text import shorten, well_formed
from oxcart.files.encoding import decode
from oxcart.files.file import File
from oxcart.files.passages import Line, Parsed, Passage, pack
from oxcart.files.readers import format_of

_DEEPEST = 5
_depth = 0
"""Of the files within files that are being read."""


@dataclass(frozen=True)
class Document:
    name: str
    structure: Callable[[], Iterable[Line]]
    notes: tuple[str, ...] = ()
    source_text: str | None = None
    """For a format that is best read as it is written."""
    gaps: tuple[str, ...] = ()
    """Those of the notes that tell what was not read."""

    def lines(self) -> Iterable[Line]:
        if self.source_text is None:
            return self.structure()
        return (Line(text, number) for number, text in enumerate(self.source_text.split("\n"), start=1))

    def text(self) -> str:
        return "\n".join(line.text for line in self.lines()) if self.source_text is None else self.source_text

    def passages(self) -> Iterator[Passage]:
        return pack(self.name, self.structure())

    def tables(self) -> list[list[Line]]:
        """The rows of each one that has two or more, and as many columns."""
        tables: list[list[Line]] = []
        for line in self.structure():
            if line.starts_table:
                tables.append([line])
            elif line.cells and tables:
                tables[-1].append(line)
        return [rows for rows in tables if len(rows) > 1 and any(len(row.cells) > 1 for row in rows)]


class Reader:
    def __init__(self, limits: Limits, worker: Worker | None) -> None:
        """Without a worker only within one."""
        self._limits = limits
        self._worker = worker
        # A `File` includes its version. A question may read one for its passages, and then its tables.
        self._parsed = lru_cache(maxsize=2)(self._parse)

    def read(self, file: File, *, at_most: int | None = None) -> Document:
        """`at_most` takes only so many bytes of a text file, up to a line's end."""
        kind = format_of(file)
        if kind.remedy:
            message = f"{file.name} is in a format that Oxcart cannot read. {kind.remedy}"
            raise ToolError(message, ErrorCode.UNSUPPORTED_FORMAT)
        if kind.parser:
            lines, notes, gaps = self._parsed(file, kind.parser)
            return Document(file.name, lambda: lines, (*notes, *gaps), gaps=gaps)
        if kind.convert:
            text, notes = self._converted(file, kind.convert), ()
        else:
            text, notes = self._decoded(file, at_most)
        return Document(file.name, lambda: kind.structure(text), notes, None if kind.is_markup else text)

    def _decoded(self, file: File, at_most: int | None) -> tuple[str, tuple[str, ...]]:
        if at_most is None:
            file.check_size(self._limits.text_bytes)
        elif file.size > at_most:
            decode(file.read_bytes(4096), file.name)  # most large files are binary: find out cheaply
        decoded = decode(file.read_bytes(at_most or -1), file.name)
        if at_most and file.size > at_most:
            return decoded.text.rpartition("\n")[0] or decoded.text, ()
        return decoded.text, decoded.notes

    def _converted(self, file: File, convert: Callable[[bytes], str]) -> str:
        file.check_size(self._limits.document_bytes)
        try:
            return well_formed(convert(file.read_bytes()).replace("\r\n", "\n"))
        except ToolError:
            raise
        except Exception as error:
            message = f"The reader for {file.suffix} failed on {file.name}: {shorten(repr(error), 200)}"
            raise ToolError(message, ErrorCode.UNREADABLE_FILE) from error

    def _parse(self, file: File, parser: str) -> Parsed:
        module, limits = f"oxcart.files.formats.{parser}", self._limits
        parsed: Parsed = (
            import_module(module).read(file, limits)
            if self._worker is None
            # There, a file that makes its parser crash or swell harms nothing.
            else self._worker.call(
                f"{module}:read", file, limits, what=f"Reading {file.name}", seconds=limits.reading_seconds
            )
        )
        return parsed


def read_embedded(name: str, content: bytes, limits: Limits) -> Parsed:
    """A file within a file, in the worker. What cannot be read is a gap, and spoils nothing around it."""
    global _depth
    if _depth >= _DEEPEST:
        return Parsed([], gaps=(f"{name} lies over {_DEEPEST} files deep. Save it as a file of its own.",))
    with tempfile.TemporaryDirectory(prefix="oxcart-") as folder:
        path = Path(folder, "part" + re.sub(r"[^.\w]", "", PurePosixPath(name).suffix)[:12])
        path.write_bytes(content)
        _depth += 1
        try:
            document = Reader(limits, None).read(File.of(name, str(path), path.stat(), limits.hidden_files))
            return Parsed(list(document.structure()), gaps=document.gaps)
        except ToolError as error:
            return Parsed([], gaps=(str(error),))
        finally:
            _depth -= 1
