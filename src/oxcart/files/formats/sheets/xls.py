"""How an xls sheet looks."""

import io

import xlrd

from oxcart.files.formats.sheets.styles import SheetStyles, meaning_of


def looks_of(data: bytes, sheet_name: str) -> SheetStyles:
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
            if meaning := meaning_of(book.format_map[style.format_key].format_str or ""):
                looks.formats[row, column] = meaning
            if book.font_list[style.font_index].struck_out:
                looks.struck.add((row, column))
    return looks
