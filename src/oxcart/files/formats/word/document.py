"""A Word document's parts and blocks. A line is a paragraph or a table's row.

The XML is walked directly: libraries drop symbols and form fields, or show hidden text, and do not say so.
"""

import re
from collections.abc import Iterator
from typing import Any

from lxml import etree

from oxcart.core.limits import Limits
from oxcart.files.file import File
from oxcart.files.formats.archive import Package, attribute, open_package, tag_of, whole_number
from oxcart.files.formats.drawing import graphics_in
from oxcart.files.formats.embedded import read_embedded
from oxcart.files.formats.notation import joined, merged_down
from oxcart.files.formats.word.numbering import Numbering, Styles, style_of
from oxcart.files.formats.word.text import Text
from oxcart.files.passages import Line, Outline, Parsed, numbered, table_lines

_OTHER_PARTS = re.compile(r"word/(header|footer|footnotes|endnotes|comments)\d*\.xml")
_MOST_COLUMNS = 100


def read(file: File, limits: Limits) -> Parsed:
    with open_package(file, limits, "a Word document") as package:
        body = package.linked("", "officeDocument", "word/document.xml")
        if package.xml(body).find("{*}body") is None:
            raise file.damaged("it is not a Word document")
        walk = _Walk(file, limits, package)
        lines = list(walk.part(body))
        for part in filter(None, map(_OTHER_PARTS.fullmatch, package)):
            lines += [line._replace(heading=part[1]) for line in walk.part(part[0])]
        if not lines and any(name.startswith("word/media/") for name in package):
            walk.gaps.append(
                f"{file.name} has only pictures, which were not read. Save it as a PDF, for OCR."
            )
    return Parsed(numbered(lines), gaps=tuple(walk.gaps))


class _Walk:
    def __init__(self, file: File, limits: Limits, package: Package) -> None:
        self._file, self._limits, self._package = file, limits, package
        self._styles = Styles(package.xml("word/styles.xml"))
        self._text = Text(self._styles, Numbering(package.xml("word/numbering.xml"), self._styles))
        self._links: dict[str, str] = {}
        self.gaps: list[str] = []

    def part(self, name: str) -> Iterator[Line]:
        root, self._links = self._package.xml(name), self._package.links(name)
        etree.strip_elements(root, "{*}Fallback")  # the second copy of each text box
        return self._lines(root, Outline())

    def _lines(self, parent: Any, outline: Outline) -> Iterator[Line]:
        for element in parent:
            tag = tag_of(element)
            if tag == "p":
                yield from self._paragraph(element, outline)
            elif tag == "tbl":
                yield from self._table(element, outline)
            elif tag == "altChunk":
                yield from map(outline.place, self._embedded(self._links.get(attribute(element, "id"), "")))
            elif mark := self._text.marks.get((tag, attribute(element, "id"))):
                yield Line(f"^{mark} {self._flat(element)}", starts_passage=True)
            elif tag not in ("del", "moveFrom"):
                yield from self._lines(element, outline)

    def _paragraph(self, paragraph: Any, outline: Outline) -> Iterator[Line]:
        if text := self._text.of(paragraph, self._links):
            yield outline.place(Line(text), self._styles.heading_level(style_of(paragraph)))
        for text_box in paragraph.iter("{*}txbxContent"):
            if next(text_box.iterancestors("{*}p")) is paragraph:
                yield from self._lines(text_box, outline)
        yield from map(outline.place, graphics_in(paragraph, self._package, self._links))

    def _table(self, table: Any, outline: Outline) -> Iterator[Line]:
        rows: list[list[str]] = []
        inner: list[Line] = []
        for row in _own(table, "tr"):
            if row.find("{*}trPr/{*}del") is not None:
                continue
            cells = [""] * min(whole_number(row.find("{*}trPr/{*}gridBefore"), 0), _MOST_COLUMNS)
            for cell in _own(row, "tc"):
                lines = list(self._lines(cell, Outline()))
                inner += [line for line in lines if line.cells]
                text = joined(line.text for line in lines if not line.cells)
                merge = cell.find("{*}tcPr/{*}vMerge")
                if (
                    merge is not None
                    and attribute(merge) != "restart"
                    and rows
                    and len(cells) < len(rows[-1])
                ):
                    text = merged_down(rows[-1][len(cells)], len(cells))
                cells += [text] + [""] * (
                    min(whole_number(cell.find("{*}tcPr/{*}gridSpan"), 1), _MOST_COLUMNS) - 1
                )
            rows.append(cells)
            if inner:  # a table within a cell follows its row
                yield from map(outline.place, [*table_lines(rows), *inner])
                rows, inner = [], []
        yield from map(outline.place, table_lines(rows))

    def _flat(self, element: Any) -> str:
        return " ".join(line.text for line in self._lines(element, Outline()))

    def _embedded(self, part: str) -> list[Line]:
        parsed = read_embedded(f"{self._file.name}/{part}", self._package.read(part), self._limits)
        self.gaps += parsed.gaps
        return parsed.lines


def _own(parent: Any, tag: str) -> Iterator[Any]:
    """Its rows or cells, also those inside a content control, but none of an inner table."""
    for child in parent:
        yield from [child] if tag_of(child) == tag else _own(child, tag)
