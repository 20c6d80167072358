"""How an xlsx sheet looks. Its XML is searched and not parsed, which is many times faster."""

import re
from typing import Any

from xlsxwriter.utility import xl_cell_to_rowcol

from oxcart.files.formats.archive import Package, attribute, is_on
from oxcart.files.formats.sheets.looks import Looks, meaning_of

_PREFIX = rb"(?:\w+:)?"
_FORMULA_VALUE = re.compile(
    rb"(?:</@f>|<@f [^<>]*/>)(?:<@v ?/>|<@v>([^<]*)</@v>)?</@c>".replace(b"@", _PREFIX)
)
_HIDDEN_ROW = re.compile(rb'<%brow (?=[^<>]*?\bhidden="(?:1|true)")[^<>]*?\br="(\d+)"' % _PREFIX)
_BUILT_IN_FORMATS = {"9": "0%", "10": "0.00%"}
_REFERENCE = r"[A-Z]{1,3}[1-9]\d*"


def looks_of(package: Package, sheet_name: str) -> Looks:
    book = package.linked("", "officeDocument", "xl/workbook.xml")
    ids = [
        attribute(each, "id") for each in package.xml(book).iter("{*}sheet") if each.get("name") == sheet_name
    ]
    part = package.links(book).get(ids[0], "") if ids else ""
    if part not in package:
        return Looks()
    xml = package.read(part)
    looks = Looks(
        hidden_rows={int(row) - 1 for row in _HIDDEN_ROW.findall(xml)} if b" hidden=" in xml else set(),
        has_errors=b' t="e"' in xml,
        formula_values=set(_FORMULA_VALUE.findall(xml)) if b"f>" in xml else set(),
    )
    if styles := _telling_styles(package.xml(package.linked(book, "styles", "xl/styles.xml"))):
        cell = rb'<(?:\w+:)?c (?=[^<>]*?\bs="(%b)")[^<>]*?\br="(%b)"[^<>]*(?<!/)>' % (
            b"|".join(styles),
            _REFERENCE.encode(),
        )
        for style, reference in re.findall(cell, xml):
            place, (meaning, is_struck) = xl_cell_to_rowcol(reference.decode()), styles[style]
            looks.formats[place] = meaning
            if is_struck:
                looks.struck.add(place)
    # A threaded comment has a stand-in among the old kind, which it then replaces.
    for kind in ("comments", "threadedComment"):
        said: dict[str, list[str]] = {}
        for comment in package.xml(package.linked(part, kind)).iter("{*}comment", "{*}threadedComment"):
            if re.fullmatch(_REFERENCE, comment.get("ref", "")):
                said.setdefault(comment.get("ref"), []).append("".join(comment.itertext("{*}t", "{*}text")))
        looks.comments |= {xl_cell_to_rowcol(reference): " ".join(texts) for reference, texts in said.items()}
    return looks


def _telling_styles(root: Any) -> dict[bytes, tuple[str, bool]]:
    """By number, each with its format's meaning and whether it is struck out."""
    formats = _BUILT_IN_FORMATS | {
        each.get("numFmtId"): each.get("formatCode", "") for each in root.findall("{*}numFmts/{*}numFmt")
    }
    struck = {
        str(at) for at, font in enumerate(root.findall("{*}fonts/{*}font")) if is_on(font.find("{*}strike"))
    }
    styles = (
        (meaning_of(formats.get(each.get("numFmtId"), "")), each.get("fontId") in struck)
        for each in root.findall("{*}cellXfs/{*}xf")
    )
    return {b"%d" % at: style for at, style in enumerate(styles) if any(style)}
