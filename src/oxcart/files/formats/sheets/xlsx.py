"""How a sheet of a zipped workbook, xlsx or ods, looks. xlsx is searched and not parsed, which is faster."""

import re
from itertools import product
from typing import Any

from xlsxwriter.utility import xl_cell_to_rowcol

from oxcart.files.formats.archive import Package, attribute, is_on, whole_number
from oxcart.files.formats.sheets.styles import SheetStyles, meaning_of

_VALUE_TYPE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}value-type"
_PREFIX = rb"(?:\w+:)?"
_FORMULA_VALUE = re.compile(
    rb"(?:</@f>|<@f [^<>]*/>)(?:<@v ?/>|<@v>([^<]*)</@v>)?</@c>".replace(b"@", _PREFIX)
)
_HIDDEN_ROW = re.compile(rb'<%brow (?=[^<>]*?\bhidden="(?:1|true)")[^<>]*?\br="(\d+)"' % _PREFIX)
_BUILT_IN_FORMATS = {"9": "0%", "10": "0.00%"}
_REFERENCE = r"[A-Z]{1,3}[1-9]\d*"


def looks_of_xlsx(package: Package, sheet_name: str) -> SheetStyles:
    book = package.linked("", "officeDocument", "xl/workbook.xml")
    ids = [
        attribute(each, "id") for each in package.xml(book).iter("{*}sheet") if each.get("name") == sheet_name
    ]
    part = package.links(book).get(ids[0], "") if ids else ""
    if part not in package:
        return SheetStyles()
    xml = package.read(part)
    looks = SheetStyles(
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


def looks_of_ods(package: Package, sheet_name: str) -> SheetStyles:
    root, looks, top = package.xml("content.xml"), SheetStyles(), 0
    looks.merged = []
    struck = {
        attribute(each.getparent(), "name")
        for each in root.iter("{*}text-properties")
        if attribute(each, "text-line-through-style") not in ("", "none")
    }
    tables = (each for each in root.iter("{*}table") if attribute(each, "name") == sheet_name)
    for row in (row for table in tables for row in table.iter("{*}table-row")):
        rows, left = range(top, top := top + whole_number(row, 1, "number-rows-repeated")), 0
        for cell in row:
            columns = range(left, left := left + whole_number(cell, 1, "number-columns-repeated"))
            if not len(cell):
                continue
            if (height := whole_number(cell, 1, "number-rows-spanned")) > 1:
                looks.merged += [((rows.start, at), (rows.start + height - 1, at)) for at in columns]
            shown, kind = (
                "".join(text for each in cell.iterchildren("{*}p") for text in each.itertext()),
                cell.get(_VALUE_TYPE),
            )
            padding = (
                "0" * len(shown) if kind == "float" and shown.isdigit() and shown[0] == "0" != shown else ""
            )
            comment = " ".join("".join(each.itertext()) for each in cell.findall("{*}annotation/{*}p"))
            looks.has_errors |= attribute(cell, "formula") != "" and shown.startswith(("#", "Err:"))
            for place in product(rows, columns):
                looks.formats[place] = "%" if kind == "percentage" else attribute(cell, "currency") or padding
                looks.struck.update([place] * (attribute(cell, "style-name") in struck))
                looks.comments.update({place: comment} if comment else {})
            if attribute(row, "visibility") in ("collapse", "filter"):
                looks.hidden_rows.update(rows)
    return looks
