"""The one reader of users' files: any supported format in, lines that know their place out."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from oxcart.core.errors import ErrorCode, ToolError
from oxcart.core.limits import Limits
from oxcart.files.encoding import decode
from oxcart.files.file import File
from oxcart.files.formats import plain
from oxcart.files.passages import Line, Passage, pack
from oxcart.files.tables import delimited
from oxcart.files.tables.suffixes import DELIMITED, is_workbook
from oxcart.system.worker import Worker

_TEXT_FORMATS: dict[str, Callable[[str], Iterable[Line]]] = {
    suffix: reader
    for reader, suffixes in (
        (plain.prose, ".txt .text .md .markdown .rst"),
        (plain.log, ".log .out"),
        (plain.json, ".json .jsonl .ndjson .geojson .ipynb"),
        (plain.yaml, ".yaml .yml"),
        (plain.sections, ".toml .ini .cfg .conf"),
        (delimited.lines, " ".join(DELIMITED)),
    )
    for suffix in suffixes.split()
}
_HTML = (".html", ".htm", ".xhtml")
_PARSED_IN_WORKER = {".pdf": "pdf", ".docx": "docx"}
_SAVE_AS = {".doc": "docx", ".rtf": "docx", ".odt": "docx", ".wps": "docx", ".ppt": "PDF", ".pptx": "PDF"}

DOCUMENT_SUFFIXES = {*_TEXT_FORMATS, *_HTML, *_PARSED_IN_WORKER, *_SAVE_AS}


@dataclass(frozen=True)
class Document:
    name: str
    structure: Callable[[], Iterable[Line]]
    notes: tuple[str, ...] = ()
    source_text: str | None = None
    """For a format that is best read as it is written."""

    def lines(self) -> Iterable[Line]:
        if self.source_text is None:
            return self.structure()
        return (Line(text, number) for number, text in enumerate(self.source_text.split("\n"), start=1))

    def text(self) -> str:
        return "\n".join(line.text for line in self.lines()) if self.source_text is None else self.source_text

    def passages(self) -> Iterator[Passage]:
        return pack(self.name, self.structure())


class Reader:
    def __init__(self, limits: Limits, worker: Worker) -> None:
        self._limits = limits
        self._worker = worker

    def read(self, file: File, *, at_most: int | None = None) -> Document:
        """`at_most` takes only so many bytes of a text file, up to a line's end."""
        if file.suffix in _SAVE_AS:
            message = (
                f"{file.name} is in a format that Oxcart cannot read. Save it as {_SAVE_AS[file.suffix]}."
            )
            raise ToolError(message, ErrorCode.UNSUPPORTED_FORMAT)
        if is_workbook(file):
            return self._parse_in_worker(file, "workbook")
        if file.suffix in _PARSED_IN_WORKER:
            return self._parse_in_worker(file, _PARSED_IN_WORKER[file.suffix])
        if at_most is None:
            file.check_size(self._limits.text_bytes)
        elif file.size > at_most:
            decode(file.read_bytes(4096), file.name)  # most large files are binary: find out cheaply
        decoded = decode(file.read_bytes(at_most or -1), file.name)
        text, notes = decoded.text, decoded.notes
        if at_most and file.size > at_most:
            text, notes = text.rpartition("\n")[0] or text, ()
        if file.suffix in _HTML:
            from oxcart.files.formats import html

            return Document(file.name, lambda: html.read(text), notes)
        structure = _text_format_of(file)
        return Document(file.name, lambda: structure(text), notes, text)

    def _parse_in_worker(self, file: File, parser: str) -> Document:
        # In the worker, where a file that makes its parser crash or swell harms nothing.
        parsed: tuple[list[Line], list[str]] = self._worker.call(
            f"oxcart.files.formats.{parser}:read",
            file,
            self._limits,
            what=f"Reading {file.name}",
            seconds=self._limits.reading_seconds,
        )
        lines, notes = parsed
        return Document(file.name, lambda: lines, tuple(notes))


def _text_format_of(file: File) -> Callable[[str], Iterable[Line]]:
    if file.suffix in _TEXT_FORMATS:
        return _TEXT_FORMATS[file.suffix]
    if ".log." in file.name:  # rotated, as in app.log.1
        return plain.log
    return plain.source_code if file.suffix else plain.prose
