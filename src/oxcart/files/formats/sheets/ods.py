"""How an ods sheet looks. Each cell has its text as shown beside its value."""

from itertools import product

from oxcart.files.formats.archive import Package, attribute, whole_number
from oxcart.files.formats.sheets.looks import Looks

_VALUE_TYPE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}value-type"


def looks_of(package: Package, sheet_name: str) -> Looks:
    root, looks, top = package.xml("content.xml"), Looks(), 0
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
