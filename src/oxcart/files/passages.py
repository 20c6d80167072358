"""Lines that know their place, and the passages that are packed from them."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

from oxcart.core.messages import Source

PASSAGE_BYTES = 330
"""In UTF-8, which makes a passage about as many tokens in Chinese as in English."""

_SENTENCE = re.compile(r".+?(?:(?<!\b[A-Z])[.!?;]\s+|[。！？；]+|$)", re.DOTALL)


class Line(NamedTuple):
    text: str
    number: int | None = None
    heading: str = ""
    """The headings, parent keys or column names above the line."""
    page: int | None = None
    sheet: str | None = None
    starts_passage: bool = False
    is_heading: bool = False
    cells: tuple[str, ...] = ()
    """If it is a table's row."""
    starts_table: bool = False

    @property
    def place(self) -> tuple[str, int | None, str | None]:
        return self.heading, self.page, self.sheet


@dataclass(frozen=True, slots=True)
class Passage:
    path: str
    text: str
    heading: str = ""
    line: int | None = None
    end_line: int | None = None
    page: int | None = None
    sheet: str | None = None

    @property
    def with_heading(self) -> str:
        return f"{self.heading}\n{self.text}" if self.heading else self.text

    @property
    def source(self) -> Source:
        return Source(self.path, self.line, self.end_line, self.page, self.sheet, self.with_heading)


class Parsed(NamedTuple):
    lines: list[Line]
    notes: tuple[str, ...] = ()
    gaps: tuple[str, ...] = ()
    """What was not read, each with its cause and remedy."""


def numbered(lines: Iterable[Line]) -> list[Line]:
    return [line._replace(number=number) for number, line in enumerate(lines, start=1)]


def row_line(cells: Sequence[str], first_row: Line | None) -> Line:
    """A table's row, under its first row unless it is that."""
    line = Line(" | ".join(cells), cells=tuple(cells))
    if first_row is None:
        return line._replace(starts_passage=True, is_heading=True, starts_table=True)
    return line._replace(heading=first_row.text[:300])


def table_lines(rows: Iterable[Sequence[str]]) -> Iterator[Line]:
    first_row = None
    for row in filter(any, rows):
        yield (line := row_line(row, first_row))
        first_row = first_row or line


class Outline:
    """The headings above the current line."""

    def __init__(self) -> None:
        self._open: list[tuple[int, str]] = []
        self.heading = ""

    def close(self, level: int) -> None:
        if self._open and self._open[-1][0] >= level:
            self._show([entry for entry in self._open if entry[0] < level])

    def open(self, level: int, title: str) -> None:
        self.close(level)
        self._show([*self._open, (level, title.strip()[:100])])

    def place(self, line: Line, level: int | None = None) -> Line:
        """The line under the current headings. With a level, it is a heading itself."""
        if level is None:
            return line._replace(heading="\n".join(filter(None, (self.heading, line.heading))))
        self.close(level)
        placed = line._replace(heading=self.heading, starts_passage=True, is_heading=True)
        self.open(level, line.text.strip("# "))
        return placed

    def _show(self, entries: list[tuple[int, str]]) -> None:
        self._open = entries
        self.heading = " > ".join(title for _, title in entries[-4:])


def pack(path: str, lines: Iterable[Line]) -> Iterator[Passage]:
    """Neighbouring lines under one heading, joined up to `PASSAGE_BYTES`."""
    group: list[Line] = []
    size = 0
    for line in chain.from_iterable(map(_split_long, lines)):
        if not line.text.strip():
            continue
        length = len(line.text.encode())
        if group and (line.starts_passage or size + length > PASSAGE_BYTES or line.place != group[0].place):
            if not _is_only_the_heading_of(line, group):
                yield _joined(path, group)
            group, size = [], 0
        group.append(line)
        size += length
    if group:
        yield _joined(path, group)


def _is_only_the_heading_of(line: Line, group: list[Line]) -> bool:
    """A heading lives on in the passages under it. Only one with nothing there needs a passage of its own."""
    return len(group) == 1 and group[0].is_heading and group[0].text.strip("# ") in line.heading


def _joined(path: str, group: list[Line]) -> Passage:
    first = group[0]
    text = "\n".join(line.text.rstrip() for line in group)
    return Passage(path, text, first.heading, first.number, group[-1].number, first.page, first.sheet)


def _split_long(line: Line) -> Iterator[Line]:
    if len(line.text) * 3 <= PASSAGE_BYTES or len(line.text.encode()) <= PASSAGE_BYTES * 1.3:
        yield line
        return
    part = ""
    for sentence in _SENTENCE.finditer(line.text):
        # A sentence without end is cut at a space or a comma, so that no figure is cut in two.
        for piece in re.findall(r".{1,300}$|.{1,300}[\s，、]|.{1,300}", sentence[0], re.DOTALL):
            if part and len((part + piece).encode()) > PASSAGE_BYTES:
                yield line._replace(text=part, starts_passage=True)
                part = ""
            part += piece
    yield line._replace(text=part, starts_passage=True)
