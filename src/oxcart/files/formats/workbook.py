"""The cells of xlsx, xls and ods files, as text that reads back to the same values."""

import datetime
import io
import re
from collections.abc import Iterator

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, PasswordError, SheetTypeEnum

from oxcart.core.limits import Limits
from oxcart.files.file import File
from oxcart.files.formats import xlsx
from oxcart.files.formats.archive import check_container, damaged, encrypted
from oxcart.files.passages import Line
from oxcart.files.tables.layout import find_layout
from oxcart.files.tables.numbers import parse_number

_DOUBTFUL = re.compile(r"\D{0,4}[1-9][0-9]{0,2}[.,][0-9]{3}\D{0,4}")


class Workbook:
    def __init__(self, file: File, limits: Limits) -> None:
        check_container(file, limits)
        self._file = file
        self.has_doubtful_text = False
        """Whether the sheet last read has a number saved as text, such as 1.200, that reads two ways."""
        try:
            # By content, since the extension often says xls of an xlsx file.
            self._book = CalamineWorkbook.from_filelike(io.BytesIO(file.read_bytes()))
        except PasswordError as error:
            raise encrypted(file) from error
        except CalamineError as error:
            raise damaged(file, "it is damaged, or not a workbook") from error
        self.sheet_names = [
            sheet.name for sheet in self._book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet
        ]

    def rows(self, sheet_name: str) -> list[list[str]]:
        """From the sheet's first row, so that a row's position is its number."""
        sheet = self._sheet(sheet_name)
        cells = sheet.to_python(skip_empty_area=False)
        rows = [[_as_text(cell) for cell in row] for row in cells]
        self.has_doubtful_text = any(_is_doubtful(cell) for row in cells for cell in row)
        if self.has_doubtful_text:
            # A real 1.234 becomes 1.2340, so that the guess about the text cannot touch it.
            for row, typed in zip(rows, cells, strict=True):
                row[:] = (
                    f"{text}0" if isinstance(cell, float) and _is_doubtful(text) else text
                    for text, cell in zip(row, typed, strict=True)
                )
        for row_index, column, width in xlsx.padded_cells(self._file, sheet_name):
            if row_index < len(rows) and column < len(rows[row_index]) and rows[row_index][column].isdigit():
                rows[row_index][column] = rows[row_index][column].zfill(width)
        _fill_merged(rows, sheet)
        return rows

    def size(self, sheet_name: str) -> tuple[int, int]:
        sheet = self._sheet(sheet_name)
        return sheet.height, sheet.width

    def _sheet(self, name: str) -> CalamineSheet:
        try:
            return self._book.get_sheet_by_name(name)
        except CalamineError as error:
            raise damaged(self._file, f"its sheet {name} is damaged") from error

    def notes(self) -> list[str]:
        return xlsx.notes(self._file)


def read(file: File, limits: Limits) -> tuple[list[Line], list[str]]:
    workbook = Workbook(file, limits)
    lines = [line for name in workbook.sheet_names for line in _lines(name, workbook.rows(name))]
    return lines, workbook.notes()


def _lines(sheet: str, rows: list[list[str]]) -> Iterator[Line]:
    layout = find_layout(rows)
    columns = " | ".join(layout.columns)[:300]
    for index, row in enumerate(rows):
        if any(row):
            heading = columns if index >= layout.first_data_row else ""
            yield Line(" | ".join(row).rstrip(" |"), index + 1, heading, sheet=sheet)


def _fill_merged(rows: list[list[str]], sheet: CalamineSheet) -> None:
    """A label merged down several rows belongs to each. An amount does not: it would be counted again."""
    for (top, left), (bottom, _) in sheet.merged_cell_ranges or ():
        if top < len(rows) and left < len(rows[top]) and _is_label(rows[top], left):
            for row in rows[top + 1 : bottom + 1]:
                row[left] = rows[top][left]


def _is_label(row: list[str], column: int) -> bool:
    """A whole number that opens its row is an id."""
    return not parse_number(row[column]) or (row[column].isdigit() and not any(row[:column]))


def _is_doubtful(cell: object) -> bool:
    return isinstance(cell, str) and _DOUBTFUL.fullmatch(cell) is not None


def _as_text(cell: object) -> str:
    if isinstance(cell, str):
        return cell
    if isinstance(cell, float):
        # A spreadsheet shows 15 digits; what lies beyond is the noise of binary fractions.
        return str(int(cell)) if cell.is_integer() and abs(cell) < 1e18 else f"{cell:.15g}"
    if isinstance(cell, datetime.timedelta):
        minutes, seconds = divmod(round(abs(cell.total_seconds())), 60)
        sign = "-" if cell.days < 0 else ""
        return f"{sign}{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    if isinstance(cell, datetime.datetime) and cell.time() == datetime.time():
        return str(cell.date())
    return str(cell).upper() if isinstance(cell, bool) else str(cell)
