"""A Word document as it is seen, without what is hidden. A line is a paragraph or a table's row.

The XML is walked directly: libraries drop symbols and form fields, or show hidden text, and do not say so.
"""

import re
from collections.abc import Callable, Iterator
from itertools import groupby
from typing import Any

from lxml import etree

from oxcart.core.limits import Limits
from oxcart.files.documents import read_embedded
from oxcart.files.file import File
from oxcart.files.formats.archive import Package, attribute, is_on, open_package, tag_of, whole_number
from oxcart.files.formats.drawing import equation, graphics_in
from oxcart.files.formats.notation import box, in_font, joined, merged_down, raised, struck
from oxcart.files.formats.word.numbering import Numbering, Styles, style_of
from oxcart.files.passages import Line, Outline, Parsed, numbered, table_lines

_OTHER_PARTS = re.compile(r"word/(header|footer|footnotes|endnotes|comments)\d*\.xml")
_MOST_COLUMNS = 100
_CHARACTERS = {"tab": "\t", "ptab": "\t", "br": " ", "cr": " ", "noBreakHyphen": "-"}
_SKIPPED = ("pPr", "rPr", "sdtPr", "rt", "drawing", "pict", "object")
"""Settings, the reading aid over a character, and what holds text boxes, which are read on their own."""
_NOTES = {"footnoteReference": "footnote", "endnoteReference": "endnote"}

_Piece = tuple[str, Callable[[str], str]]
"""Text and its look: `raised`, `struck`, or `str` for neither."""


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
            gap = f"{file.name} has only pictures, which were not read. Save it as a PDF, for OCR."
            walk.gaps.append(gap)
    return Parsed(numbered(lines), gaps=tuple(walk.gaps))


class _Walk:
    def __init__(self, file: File, limits: Limits, package: Package) -> None:
        self._file, self._limits, self._package = file, limits, package
        self._styles = Styles(package.xml("word/styles.xml"))
        self._numbering = Numbering(package.xml("word/numbering.xml"), self._styles)
        self._marks: dict[tuple[str, str], int] = {}
        """By kind and id, the number of each note that has been referred to."""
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
                part = self._links.get(attribute(element, "id"), "")
                parsed = read_embedded(f"{self._file.name}/{part}", self._package.read(part), self._limits)
                self.gaps += parsed.gaps
                yield from map(outline.place, parsed.lines)
            elif mark := self._marks.get((tag, attribute(element, "id"))):
                note = " ".join(line.text for line in self._lines(element, Outline()))
                yield Line(f"^{mark} {note}", starts_passage=True)
            elif tag not in ("del", "moveFrom"):
                yield from self._lines(element, outline)

    def _paragraph(self, paragraph: Any, outline: Outline) -> Iterator[Line]:
        """To be called once for each, and in order, since it counts list items and notes."""
        style = style_of(paragraph)
        runs = groupby(self._pieces(paragraph, style), lambda piece: piece[1])
        text = "".join(look("".join(text for text, _ in run)) for look, run in runs).strip()
        mark = paragraph.find("{*}pPr/{*}rPr")
        if text:
            line = Line(f"{self._numbering.next_label(paragraph)} {text}".strip())
            yield outline.place(line, self._styles.heading_level(style))
        elif mark is None or not any(map(is_on, mark.iterchildren("{*}vanish", "{*}del", "{*}moveFrom"))):
            self._numbering.next_label(paragraph)  # an empty paragraph takes a number, unless it is gone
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
                is_merged = merge is not None and attribute(merge) != "restart"
                if is_merged and rows and len(cells) < len(rows[-1]):
                    text = merged_down(rows[-1][len(cells)], len(cells))
                span = min(whole_number(cell.find("{*}tcPr/{*}gridSpan"), 1), _MOST_COLUMNS)
                cells += [text] + [""] * (span - 1)
            rows.append(cells)
            if inner:  # a table within a cell follows its row
                yield from map(outline.place, [*table_lines(rows), *inner])
                rows, inner = [], []
        yield from map(outline.place, table_lines(rows))

    def _pieces(self, parent: Any, style: str) -> Iterator[_Piece]:
        for node in parent:
            tag = tag_of(node)
            if tag == "r":
                yield from self._of_run(node, style)
            elif tag == "oMath":
                text = equation(node)
                yield " " * (text[:1].isdigit() and _follows_a_digit(node)) + text, str
            elif tag not in (*_SKIPPED, "del", "moveFrom"):
                pieces = list(self._pieces(node, style))
                yield from pieces
                address = self._links.get(attribute(node, "id"), "") if tag == "hyperlink" else ""
                if pieces and address.removeprefix("mailto:") not in "".join(text for text, _ in pieces):
                    yield f" ({address})", str

    def _of_run(self, run: Any, paragraph_style: str) -> Iterator[_Piece]:
        own = {tag_of(each): each for each in run.iterfind("{*}rPr/*")}

        def setting(name: str) -> Any:
            styles = attribute(own.get("rStyle")), paragraph_style
            by_style = (self._styles.find(each, "{*}rPr/{*}" + name) for each in styles)
            return next((each for each in (own.get(name), *by_style) if each is not None), None)

        if is_on(setting("vanish")):
            return
        is_raised = attribute(setting("vertAlign")) == "superscript"
        is_struck = is_on(setting("strike")) or is_on(setting("dstrike"))
        look = struck if is_struck else raised if is_raised else str
        for node in run:
            tag = tag_of(node)
            if tag == "t" and node.text:
                yield in_font(node.text, attribute(setting("rFonts"), "ascii")), look
            elif tag == "sym" and re.fullmatch("[0-9a-cA-CeEfF][0-9a-fA-F]{1,3}", attribute(node, "char")):
                yield in_font(chr(int(attribute(node, "char"), 16)), attribute(node, "font")), look
            elif tag in _NOTES:
                key = _NOTES[tag], attribute(node, "id")
                yield f"^{self._marks.setdefault(key, len(self._marks) + 1)}", str
            elif tag == "fldChar":
                yield _value_of_field(node), str
            elif tag in _CHARACTERS:
                yield _CHARACTERS[tag], str
            elif tag == "ruby":
                yield from self._pieces(node, paragraph_style)


def _own(parent: Any, tag: str) -> Iterator[Any]:
    """Its rows or cells, also those inside a content control, but none of an inner table."""
    for child in parent:
        yield from [child] if tag_of(child) == tag else _own(child, tag)


def _follows_a_digit(node: Any) -> bool:
    before = node.getprevious()
    return before is not None and "".join(before.itertext())[-1:].isdigit()


def _value_of_field(start: Any) -> str:
    """Of an old kind of check box or drop-down list. What is typed in a field is ordinary text."""
    if (tick := start.find("{*}ffData/{*}checkBox")) is not None:
        chosen = tick.find("{*}checked")
        return box(is_on(tick.find("{*}default") if chosen is None else chosen))
    entries = start.findall("{*}ffData/{*}ddList/{*}listEntry")
    default = whole_number(start.find(".//{*}ddList/{*}default"), 0)
    at = whole_number(start.find(".//{*}ddList/{*}result"), default)
    return attribute(entries[at]) if at < len(entries) else ""
