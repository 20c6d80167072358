"""What a sheet shows that the values of its cells do not tell."""

import io
import re
import unicodedata
from dataclasses import dataclass, field
from functools import cache
from itertools import product
from typing import Any

from xlsxwriter.utility import xl_cell_to_rowcol

from oxcart.core.limits import Limits
from oxcart.files.file import OLE, File
from oxcart.files.formats.archive import Package, attribute, is_on, open_package, text_in, whole_number
from oxcart.files.tables.numbers import UNIT

_VALUE_TYPE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}value-type"
_PREFIX = rb"(?:\w+:)?"
_FORMULA_VALUE = re.compile(
    rb"(?:</@f>|<@f [^<>]*/>)(?:<@v ?/>|<@v>([^<]*)</@v>)?</@c>".replace(b"@", _PREFIX)
)
_HIDDEN_ROW = re.compile(rb'<%brow (?=[^<>]*?\bhidden="(?:1|true)")[^<>]*?\br="(\d+)"' % _PREFIX)
_CELL_WITH_STYLE = rb'<(?:\w+:)?c (?=[^<>]*?\bs="(%b)")[^<>]*?\br="(%b)"[^<>]*(?<!/)>'
_VALUE = re.compile(rb"<%bv>(-?[\d.]+(?:[Ee][-+]?\d+)?)<" % _PREFIX)
_LOCAL_GENERAL = re.compile(r"(?:\[[^\]]*\])*(?:G/|Standa+rd|Estándar)")
"""The format General by a local name, such as G/通用格式."""
_BUILT_IN_FORMATS = {"9": "0%", "10": "0.00%"}
_REFERENCE = r"[A-Z]{1,3}[1-9]\d*"

Place = tuple[int, int]
"""A row and a column, from 0."""


@dataclass
class SheetStyles:
    formats: dict[Place, str] = field(default_factory=dict)
    """Each is a `_meaning_of` a number format."""
    numbers: dict[Place, str] = field(default_factory=dict)
    """The values of cells that calamine may wrongly take for dates, going by their formats."""
    struck: set[Place] = field(default_factory=set)
    comments: dict[Place, str] = field(default_factory=dict)
    hidden_rows: set[int] = field(default_factory=set)
    merged: list[tuple[Place, Place]] | None = None
    """The corners of each range, for ods. calamine reads those of the other formats."""
    has_errors: bool = False
    formula_values: set[bytes] = field(default_factory=set)


def styles_of(file: File, limits: Limits, sheet_name: str) -> SheetStyles | None:
    """`None` where they cannot be read."""
    if file.read_bytes(4) == OLE:
        try:
            return _styles_of_xls(file.read_bytes(), sheet_name)
        except Exception:  # xlrd is stricter than calamine, and fails in many ways
            return None
    with open_package(file, limits, "a workbook") as package:
        if "xl/workbook.bin" in package:
            return None
        return (_styles_of_ods if "content.xml" in package else _styles_of_xlsx)(package, sheet_name)


@cache
def _meaning_of(number_format: str) -> str:
    """Its zeros if it pads with them, as for a postcode; a percent sign; a unit or currency; or nothing."""
    form = unicodedata.normalize("NFKC", number_format.partition(";")[0])
    literal = r'\[\$([^\]-]*)[^\]]*\]|"([^"]*)"|((?:\\.)+)|\[[^\]]*\]|[_*].'
    if re.fullmatch("00+", form):
        return form
    if "%" in (bare := re.sub(literal, "", form)):
        return "%"
    texts = ("".join(each).replace("\\", "").strip() for each in re.findall(literal, form))
    signs = (char for char in bare if unicodedata.category(char) == "Sc")
    return next((each for each in (*texts, *signs) if each != "%" and re.fullmatch(UNIT, each)), "")


def _styles_of_xlsx(package: Package, sheet_name: str) -> SheetStyles:
    """The sheet is searched and not parsed, which is faster."""
    book = package.linked("", "officeDocument", "xl/workbook.xml")
    sheets = (each for each in package.xml(book).iter("{*}sheet") if each.get("name") == sheet_name)
    part = package.links(book).get(attribute(next(sheets, None), "id"), "")
    if part not in package:
        return SheetStyles()
    xml = package.read(part)
    looks = SheetStyles(
        hidden_rows={int(row) - 1 for row in _HIDDEN_ROW.findall(xml)} if b" hidden=" in xml else set(),
        has_errors=b' t="e"' in xml,
        formula_values=set(_FORMULA_VALUE.findall(xml)) if b"f>" in xml else set(),
    )
    if styles := _telling_styles(package.xml(package.linked(book, "styles", "xl/styles.xml"))):
        cell = _CELL_WITH_STYLE % (b"|".join(styles), _REFERENCE.encode())
        for found in re.finditer(cell, xml):
            place, (meaning, is_struck, is_general) = xl_cell_to_rowcol(found[2].decode()), styles[found[1]]
            looks.formats[place] = meaning
            if is_general and (value := _VALUE.search(xml, found.end(), xml.find(b"c>", found.end()))):
                looks.numbers[place] = value[1].decode()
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


def _telling_styles(root: Any) -> dict[bytes, tuple[str, bool, bool]]:
    """By number: its format's meaning, whether it is struck out, and whether it is a local General."""
    formats = _BUILT_IN_FORMATS | {
        each.get("numFmtId"): each.get("formatCode", "") for each in root.findall("{*}numFmts/{*}numFmt")
    }
    fonts = root.findall("{*}fonts/{*}font")
    struck = {str(at) for at, font in enumerate(fonts) if is_on(font.find("{*}strike"))}
    styles = (
        (_meaning_of(form), each.get("fontId") in struck, bool(_LOCAL_GENERAL.match(form)))
        for each in root.findall("{*}cellXfs/{*}xf")
        for form in [formats.get(each.get("numFmtId"), "")]
    )
    return {b"%d" % at: style for at, style in enumerate(styles) if any(style)}


def _styles_of_ods(package: Package, sheet_name: str) -> SheetStyles:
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
            shown, kind = "".join(map(text_in, cell.iterchildren("{*}p"))), cell.get(_VALUE_TYPE)
            is_padded = kind == "float" and shown.isdigit() and shown[0] == "0" != shown
            meaning = attribute(cell, "currency") or ("0" * len(shown) if is_padded else "")
            comment = " ".join(map(text_in, cell.findall("{*}annotation/{*}p")))
            looks.has_errors |= attribute(cell, "formula") != "" and shown.startswith(("#", "Err:"))
            for place in product(rows, columns):
                looks.formats[place] = "%" if kind == "percentage" else meaning
                looks.struck.update([place] * (attribute(cell, "style-name") in struck))
                looks.comments.update({place: comment} if comment else {})
            if attribute(row, "visibility") in ("collapse", "filter"):
                looks.hidden_rows.update(rows)
    return looks


def _styles_of_xls(data: bytes, sheet_name: str) -> SheetStyles:
    import xlrd

    book = xlrd.open_workbook(
        file_contents=data,
        formatting_info=True,
        on_demand=True,
        ragged_rows=True,
        logfile=io.StringIO(),
        ignore_workbook_corruption=True,
    )
    sheet = book.sheet_by_name(sheet_name)
    looks = SheetStyles(
        comments={place: note.text for place, note in sheet.cell_note_map.items()},
        hidden_rows={row for row, info in sheet.rowinfo_map.items() if info.hidden},
    )
    for row in range(sheet.nrows):
        for column, cell in enumerate(sheet.row(row)):
            style = book.xf_list[cell.xf_index]
            looks.has_errors |= cell.ctype == xlrd.XL_CELL_ERROR
            if meaning := _meaning_of(form := book.format_map[style.format_key].format_str or ""):
                looks.formats[row, column] = meaning
            # calamine misreads the formats of Excel 95.
            if _LOCAL_GENERAL.match(form) or (book.biff_version < 80 and cell.ctype == xlrd.XL_CELL_NUMBER):
                looks.numbers[row, column] = str(cell.value)
            if book.font_list[style.font_index].struck_out:
                looks.struck.add((row, column))
    return looks
