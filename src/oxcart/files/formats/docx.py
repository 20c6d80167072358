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
from oxcart.files.formats.archive import check_container, damaged
from oxcart.files.passages import Line, Outline, header_row
from oxcart.files.workspace import File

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
            lines = list(_lines(_parse(archive, body), levels, Outline()))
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


def _lines(parent: Any, levels: dict[str, int], outline: Outline) -> Iterator[Line]:
    for element in parent.iterchildren("{*}*"):
        tag = etree.QName(element).localname
        if tag == "tbl":
            rows = [
                " | ".join(
                    _text(cell) for cell in row.iter("{*}tc") if next(cell.iterancestors("{*}tr")) is row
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
        parts.append((node.text or "") if tag == "t" else _CHARACTERS.get(tag, " "))
    return "".join(parts).strip()
