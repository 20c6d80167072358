"""What an xlsx file shows that its cells' values do not tell: number formats, errors and stale formulas."""

import re
import zipfile
from collections.abc import Iterator
from html import unescape

from oxcart.files.file import File
from oxcart.files.formats.archive import ZIP

_FORMULA_VALUE = re.compile(rb"(?:</f>|<f [^<>]*/>)(?:<v ?/>|<v>([^<]*)</v>)?</c>")
_BUILT_IN_FORMATS = {"9": "0%", "10": "0.00%"}


def notes(file: File) -> list[str]:
    if file.read_bytes(4) != ZIP:
        return []
    values: set[bytes] = set()
    has_errors = has_percents = False
    with zipfile.ZipFile(file.location) as archive:
        percents = [b' s="%d"' % style for style, form in enumerate(_formats(archive)) if "%" in form]
        for name in archive.namelist():
            if name.startswith("xl/worksheets/"):
                xml = archive.read(name)
                values.update(_FORMULA_VALUE.findall(xml))
                has_errors |= b' t="e"' in xml
                has_percents |= any(style in xml for style in percents)
    are_all_zero = values == {b"0"}
    findings = {
        "has formulas with no saved value, which count as empty. Open and save it": b"" in values,
        "has formulas that all give 0, so they may never have been computed. Open and save it": are_all_zero,
        "has cells with errors such as #N/A, which count as empty": has_errors,
        "shows some cells in percent. Here they are fractions: 12% is 0.12": has_percents,
    }
    return [f"{file.name} {finding}." for finding, holds in findings.items() if holds]


def padded_cells(file: File, sheet_name: str) -> Iterator[tuple[int, int, int]]:
    """The row, column and width of each number that is shown with leading zeros, as postcodes are."""
    if file.read_bytes(4) != ZIP:
        return
    with zipfile.ZipFile(file.location) as archive:
        widths = {
            str(style): len(form) for style, form in enumerate(_formats(archive)) if re.fullmatch("00+", form)
        }
        if not widths:
            return
        from xlsxwriter.utility import xl_cell_to_rowcol

        sheet = next(
            (each for each in _tags(archive, "xl/workbook.xml", "sheet") if each.get("name") == sheet_name),
            {},
        )
        for link in _tags(archive, "xl/_rels/workbook.xml.rels", "Relationship"):
            if link.get("Id") == sheet.get("id"):
                for cell in _tags(archive, f"xl/{link['Target'].removeprefix('/xl/')}", "c"):
                    if cell.get("s") in widths and re.fullmatch(r"[A-Z]{1,3}\d+", cell.get("r", "")):
                        row, column = xl_cell_to_rowcol(cell["r"])
                        yield row, column, widths[cell["s"]]


def _formats(archive: zipfile.ZipFile) -> list[str]:
    """The number format of each cell style."""
    own = {
        each.get("numFmtId"): each.get("formatCode", "") for each in _tags(archive, "xl/styles.xml", "numFmt")
    }
    styles = _tags(archive, "xl/styles.xml", "xf", after="<cellXfs")
    return [
        own.get(each.get("numFmtId")) or _BUILT_IN_FORMATS.get(each.get("numFmtId", ""), "")
        for each in styles
    ]


def _tags(archive: zipfile.ZipFile, part: str, tag: str, after: str = "") -> Iterator[dict[str, str]]:
    xml = archive.read(part).decode(errors="replace") if part in archive.namelist() else ""
    for found in re.compile(rf"<{tag} ([^<>]*)>").finditer(xml, max(0, xml.find(after))):
        yield {name: unescape(value) for name, value in re.findall(r'(\w+)="([^"]*)"', found[1])}
