"""Word documents. A line is a paragraph or a table's row.

The XML is walked directly, since python-docx leaves out tracked insertions, content controls, text boxes
and footnotes without saying so.
"""

import re
import zipfile
from collections.abc import Iterator
from typing import Any

from lxml import etree

from oxcart.core.limits import Limits
from oxcart.files.file import File
from oxcart.files.formats.archive import check_container, damaged
from oxcart.files.passages import Line, Outline, header_row

_BODY = re.compile(r"word/document\d*\.xml")
_OTHER_PARTS = re.compile(r"word/(header|footer|footnotes|endnotes|comments)\d*\.xml")
_CHARACTERS = {"tab": "\t", "br": " ", "cr": " ", "noBreakHyphen": "-"}


def read(file: File, limits: Limits) -> tuple[list[Line], list[str]]:
    check_container(file, limits)
    try:
        with zipfile.ZipFile(file.location) as archive:
            names = archive.namelist()
            levels = _heading_levels(_parse(archive, "word/styles.xml")) if "word/styles.xml" in names else {}
            body = next(name for name in names if _BODY.fullmatch(name))
            document = _parse(archive, body)
            if {"word/numbering.xml", "word/styles.xml"} <= set(names):
                _write_numbers(
                    document, _parse(archive, "word/numbering.xml"), _parse(archive, "word/styles.xml")
                )
            lines = list(_lines(document, levels, Outline()))
            for part in filter(None, map(_OTHER_PARTS.fullmatch, names)):
                lines += [
                    line._replace(heading=part[1]) for line in _lines(_parse(archive, part[0]), {}, Outline())
                ]
    except (zipfile.BadZipFile, StopIteration, etree.XMLSyntaxError) as error:
        raise damaged(file, "it is not a Word document") from error
    return [line._replace(number=number) for number, line in enumerate(lines, start=1)], []


def _parse(archive: zipfile.ZipFile, name: str) -> Any:
    root = etree.fromstring(archive.read(name), etree.XMLParser(resolve_entities=False, remove_comments=True))
    # Deleted and moved text, the second copy of each text box, and tab stops, which look like tabs.
    etree.strip_elements(root, "{*}del", "{*}moveFrom", "{*}Fallback", "{*}tabs")
    return root


def _attribute(element: Any, name: str) -> str:
    attributes = {} if element is None else element.attrib
    return next((str(value) for key, value in attributes.items() if key.endswith("}" + name)), "")


def _heading_levels(styles: Any) -> dict[str, int]:
    """By style id, which is translated; the style's name is not."""
    levels = {}
    for style in styles.iter("{*}style"):
        if name := re.fullmatch(r"title|heading (\d)", _attribute(style.find("{*}name"), "val").lower()):
            levels[_attribute(style, "styleId")] = int(name[1] or 0)
    return levels


def _write_numbers(document: Any, numbering: Any, styles: Any) -> None:
    """Word computes a list's numbers, and people cite them. Whatever their style, they become digits."""
    forms = {
        _attribute(each, "abstractNumId"): each.findall("{*}lvl") for each in numbering.iter("{*}abstractNum")
    }
    lists = {
        _attribute(each, "numId"): forms.get(_attribute(each.find("{*}abstractNumId"), "val"), [])
        for each in numbering.iter("{*}num")
    }
    by_style = {
        _attribute(style, "styleId"): style.find("{*}pPr/{*}numPr") for style in styles.iter("{*}style")
    }
    counters: dict[str, list[int]] = {}
    for paragraph in document.iter("{*}p"):
        place, first = paragraph.find("{*}pPr/{*}numPr"), paragraph.find(".//{*}t")
        if place is None:
            place = by_style.get(_attribute(paragraph.find("{*}pPr/{*}pStyle"), "val"))
        if place is None or first is None:
            continue
        list_id, level = _attribute(place.find("{*}numId"), "val"), _number(place.find("{*}ilvl"), 0)
        levels = lists.get(list_id, [])
        if level >= len(levels) or _attribute(levels[level].find("{*}numFmt"), "val") in ("bullet", "none"):
            continue
        counts = counters.setdefault(list_id, [])
        if level < len(counts):  # the next item of an open level, which ends the deeper ones
            del counts[level + 1 :]
            counts[level] += 1
        else:
            counts += [_number(each.find("{*}start"), 1) for each in levels[len(counts) : level + 1]]
        label = _attribute(levels[level].find("{*}lvlText"), "val")
        for depth, count in enumerate(counts, start=1):
            label = label.replace(f"%{depth}", str(count))
        first.text = f"{label} {first.text or ''}"


def _number(element: Any, default: int) -> int:
    value = _attribute(element, "val")[:6]
    return int(value) if value.isdecimal() else default


def _lines(parent: Any, levels: dict[str, int], outline: Outline) -> Iterator[Line]:
    for element in parent.iterchildren("{*}*"):
        tag = etree.QName(element).localname
        if tag == "tbl":
            rows = [
                " | ".join(
                    _cell_text(cell) for cell in row.iter("{*}tc") if next(cell.iterancestors("{*}tr")) is row
                )
                for row in element.iter("{*}tr")
                if next(row.iterancestors("{*}tbl")) is element
            ]
            for position, row in enumerate(rows):
                yield outline.place(Line(row, heading=rows[0][:300]) if position else header_row(row))
        elif tag != "p":
            yield from _lines(element, levels, outline)
        elif text := _text(element):
            yield outline.place(Line(text), levels.get(_attribute(element.find("{*}pPr/{*}pStyle"), "val")))


def _text(element: Any) -> str:
    parts = []
    for node in element.iter("{*}t", "{*}p", *(f"{{*}}{name}" for name in _CHARACTERS)):
        tag = etree.QName(node).localname
        parts.append(_run_text(node) if tag == "t" else _CHARACTERS.get(tag, " "))
    return "".join(parts).replace("~~~~", "").strip()


def _run_text(node: Any) -> str:
    """Struck and raised text is marked, or 100 struck out before 80 would read as 10080."""
    text, style = node.text or "", node.getparent().find("{*}rPr")
    if style is None:
        return text
    strikes = [_attribute(each, "val") for each in style.iterchildren("{*}strike", "{*}dstrike")]
    if any(value not in ("0", "false", "off") for value in strikes):
        return f"~~{text}~~"
    is_raised = _attribute(style.find("{*}vertAlign"), "val") == "superscript"
    return f"^{text}" if is_raised and not text.isalpha() else text


def _cell_text(cell: Any) -> str:
    """With an empty place for each further column that it spans."""
    span = _attribute(cell.find("{*}tcPr/{*}gridSpan"), "val")[:2]
    return _text(cell) + " | " * (int(span) - 1 if span.isdecimal() else 0)
