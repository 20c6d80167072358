"""PowerPoint presentations. A slide is a page."""

from collections.abc import Iterator
from typing import Any

from lxml import etree

from oxcart.core.limits import Limits
from oxcart.core.text import listed_numbers
from oxcart.files.file import File
from oxcart.files.formats.archive import Package, attribute, open_package, tag_of
from oxcart.files.formats.drawing import equation, graphics_in
from oxcart.files.formats.notation import SYMBOL_CODES, in_font, joined, merged_down, raised, struck
from oxcart.files.passages import Line, Outline, Parsed, table_lines


def read(file: File, limits: Limits) -> Parsed:
    lines: list[Line] = []
    pictures = []
    with open_package(file, limits, "a presentation") as package:
        main = package.linked("", "officeDocument", "ppt/presentation.xml")
        if tag_of(root := package.xml(main)) != "presentation":
            raise file.damaged("it is not a presentation")
        links = package.links(main)
        for number, entry in enumerate(root.findall("{*}sldIdLst/{*}sldId"), start=1):
            part = links[attribute(entry, "id")]
            own = list(_slide(package, part))
            lines += [line._replace(page=number) for line in own]
            if not own and package.links(part, "image"):
                pictures.append(number)
    gap = f"{file.name} has slides that are only pictures, which were not read: {listed_numbers(pictures)}."
    return Parsed(lines, gaps=(f"{gap} Save it as a PDF, for OCR.",) if pictures else ())


def _slide(package: Package, part: str) -> Iterator[Line]:
    root, outline, links = package.xml(part), Outline(), package.links(part)
    etree.strip_elements(root, "{*}Fallback")
    if root.get("show") in ("0", "false"):
        outline.open(0, "Hidden slide")
    for shape in sorted(_shapes(root), key=lambda shape: not _role(shape).lower().endswith("title")):
        if (table := shape.find(".//{*}tbl")) is not None:
            yield from map(outline.place, table_lines(_rows(table)))
        elif _role(shape).lower() in ("title", "ctrtitle"):
            if title := " ".join(_paragraphs(shape)):
                yield outline.place(Line(title), 1)
        else:
            yield from (outline.place(Line(text)) for text in _paragraphs(shape))
            yield from map(outline.place, graphics_in(shape, package, links))
    for shape in _shapes(package.xml(package.linked(part, "notesSlide"))):
        yield from (outline.place(Line(f"Speaker's note: {text}")) for text in _paragraphs(shape))
    for comment in package.xml(package.linked(part, "comments")).iter("{*}cm"):
        yield outline.place(Line(f"Comment: {comment.findtext('{*}text') or ' '.join(_paragraphs(comment))}"))


def _shapes(root: Any) -> Iterator[Any]:
    for shape in root.iter("{*}sp", "{*}graphicFrame"):
        is_hidden = attribute(shape.find("*/{*}cNvPr"), "hidden") in ("1", "true")
        if not is_hidden and _role(shape) != "sldNum":
            yield shape


def _role(shape: Any) -> str:
    return attribute(shape.find("*/{*}nvPr/{*}ph"), "type")


def _rows(table: Any) -> list[list[str]]:
    rows: list[list[str]] = []
    for row in table.iterchildren("{*}tr"):
        above, cells = dict(enumerate(rows[-1])) if rows else {}, []
        for at, cell in enumerate(row.iterchildren("{*}tc")):
            is_merged = cell.get("vMerge") in ("1", "true")
            cells.append(merged_down(above.get(at, ""), at) if is_merged else joined(_paragraphs(cell)))
        rows.append(cells)
    return rows


def _paragraphs(shape: Any) -> Iterator[str]:
    return filter(None, ("".join(map(_run, paragraph)).strip() for paragraph in shape.iter("{*}p")))


def _run(run: Any) -> str:
    if tag_of(run) in ("br", "m"):
        return f" {equation(run[0])} " if tag_of(run) == "m" and len(run) else " "
    style, text = run.find("{*}rPr"), run.findtext("{*}t") or ""
    text = in_font(text, attribute(run.find("{*}rPr/{*}latin"), "typeface"))
    text = in_font(text, attribute(run.find("{*}rPr/{*}sym"), "typeface"), SYMBOL_CODES)
    if attribute(style, "strike") in ("sngStrike", "dblStrike"):
        return struck(text)
    return raised(text) if attribute(style, "baseline")[:1] not in ("", "0", "-") else text
