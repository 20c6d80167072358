"""The cells of xlsx, xlsb, xls and ods files, as text that reads back to the same values."""

import datetime
import io
import re
from collections.abc import Iterator
from dataclasses import replace
from decimal import Decimal

from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    PasswordError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from oxcart.core.limits import Limits
from oxcart.core.text import count_of
from oxcart.files.file import OLE, File
from oxcart.files.formats.archive import check_container, open_package
from oxcart.files.formats.notation import merged_down, struck
from oxcart.files.formats.sheets.styles import SheetStyles, styles_of
from oxcart.files.passages import Line, Parsed
from oxcart.files.tables.grid import Grid, grid_of_rows
from oxcart.files.tables.kinds import Sheet
from oxcart.files.tables.layout import SAMPLE_ROWS, find_layout

_DOUBTFUL = re.compile(r"\D{0,4}[1-9][0-9]{0,2}[.,][0-9]{3}\D{0,4}")


class Workbook:
    def __init__(self, file: File, limits: Limits) -> None:
        check_container(file, limits)
        self._file, self._limits = file, limits
        try:
            # By content, since the extension often says xls of an xlsx file.
            self._book = CalamineWorkbook.from_filelike(io.BytesIO(file.read_bytes()))
        except PasswordError as error:
            raise file.encrypted() from error
        except CalamineError as error:
            raise file.damaged("it is damaged, or not a workbook") from error
        own = [each for each in self._book.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet]
        self.sheet_names = [each.name for each in own if each.visible == SheetVisibleEnum.Visible]
        self.hidden_names = [each.name for each in own if each.visible != SheetVisibleEnum.Visible]
        self._is_ods = False
        if file.read_bytes(4) != OLE:
            with open_package(file, limits, "a workbook") as package:
                self._is_ods = "content.xml" in package

    def sheet(self, name: str) -> CalamineSheet:
        try:
            return self._book.get_sheet_by_name(name, load_merged_cells=not self._is_ods)
        except CalamineError as error:
            raise self._file.damaged(f"its sheet {name} is damaged") from error

    def cells(self, name: str) -> "Cells":
        return Cells(self.sheet(name), styles_of(self._file, self._limits, name))

    def columns(self, sheet: CalamineSheet) -> tuple[str, ...]:
        """Of a sheet's looks, only merged cells can change them."""
        looks = styles_of(self._file, self._limits, sheet.name) if self._is_ods else None
        return find_layout(Cells(sheet, looks, SAMPLE_ROWS).rows).columns


class Cells:
    def __init__(self, sheet: CalamineSheet, looks: SheetStyles | None, most_rows: int | None = None) -> None:
        """`looks` is `None` where they cannot be read."""
        self._has_looks, self._looks = looks is not None, looks or SheetStyles()
        typed = sheet.to_python(skip_empty_area=False, nrows=most_rows)
        self.rows = [[_as_text(cell) for cell in row] for row in typed]
        """From the sheet's first row, so that a row's position is its number."""
        for (top, left), number in self._looks.numbers.items():
            if self._has(top, left) and isinstance(typed[top][left], datetime.date | datetime.time):
                typed[top][left] = float(number)
                self.rows[top][left] = _as_text(typed[top][left])
        self.has_doubtful_text = any(_is_doubtful(cell) for row in typed for cell in row)
        """A number saved as text, such as 1.200, that reads two ways."""
        if self.has_doubtful_text:
            # A real 1.234 becomes 1.2340, so that the guess about the text cannot touch it.
            for row, cells in zip(self.rows, typed, strict=True):
                row[:] = (
                    f"{text}0" if isinstance(cell, float) and _is_doubtful(text) else text
                    for text, cell in zip(row, cells, strict=True)
                )
        self._units: dict[int, dict[int, str]] = {}
        """By column and row."""
        for (top, left), meaning in self._looks.formats.items():
            if meaning and self._has(top, left) and type(typed[top][left]) in (int, float):
                if not meaning.isdigit():
                    self._units.setdefault(left, {})[top] = meaning
                elif self.rows[top][left].isdigit():
                    self.rows[top][left] = self.rows[top][left].zfill(len(meaning))
        merged = sheet.merged_cell_ranges if self._looks.merged is None else self._looks.merged
        for (top, left), (bottom, _) in merged:
            for covered in range(top + 1, min(bottom + 1, len(self.rows))):  # it may still hold a number
                self._units.get(left, {}).pop(covered, None)
            for row in self.rows[top + 1 : bottom + 1] if self._has(top, left) else ():
                row[left] = merged_down(self.rows[top][left], left if any(self.rows[top][:left]) else 0)

    def grid(self, name: str) -> Grid:
        """A column's one unit is only named. Several are written out, or they would be added up."""
        units = {}
        for column, by_row in self._units.items():
            if len(own := set(by_row.values()) - {"%"}) > 1:
                for row, unit in by_row.items():
                    self.rows[row][column] = _with_unit(self.rows[row][column], unit)
            elif own:
                units[column] = own.pop()
        has_percents = any("%" in by_row.values() for by_row in self._units.values())
        has_strikes = any(self._has(*place) and self.rows[place[0]][place[1]] for place in self._looks.struck)
        notes = self.notes(name)
        notes += [f"{name} shows some cells in percent. Here they are fractions: 12% is 0.12."] * has_percents
        notes += [f"{name} has struck-out cells, which count like any other."] * has_strikes
        grid = replace(grid_of_rows(name, self.rows[:SAMPLE_ROWS], self.rows, None, notes), units=units)
        return grid if self.has_doubtful_text else replace(grid, likely_mark=None)

    def lines(self, sheet: str) -> Iterator[Line]:
        layout = find_layout(self.rows)
        columns = " | ".join(layout.columns)[:300]
        comments: dict[int, str] = {}
        for (top, left), comment in self._looks.comments.items():
            on = f" on {self.rows[top][left]}" if self._has(top, left) and self.rows[top][left] else ""
            comments[top] = f"{comments.get(top, '')} (Comment{on}: {' '.join(comment.split())})"
        for column, by_row in self._units.items():
            for row, unit in by_row.items():
                self.rows[row][column] = _with_unit(self.rows[row][column], unit)
        for top, left in (place for place in self._looks.struck if self._has(*place)):
            self.rows[top][left] = struck(self.rows[top][left])
        for index in sorted({*range(len(self.rows)), *comments}):
            cells = self.rows[index] if index < len(self.rows) else []
            if text := " | ".join(cells).rstrip(" |") + comments.get(index, ""):
                text += " (hidden row)" * (index in self._looks.hidden_rows)
                yield Line(text, index + 1, columns if index >= layout.first_data_row else "", sheet=sheet)

    def notes(self, name: str) -> list[str]:
        looks = self._looks
        hidden = sum(any(self.rows[row]) for row in looks.hidden_rows if row < len(self.rows))
        is_unsaved, is_zero = b"" in looks.formula_values, looks.formula_values == {b"0"}
        findings = {
            "has formulas with no saved value, which count as empty. Open and save it": is_unsaved,
            "has formulas that all give 0, so they may never have been computed. Open and save it": is_zero,
            "has cells with errors such as #N/A, which count as empty": looks.has_errors,
            f"has {count_of(hidden, 'hidden row')}, counted like any other": hidden,
            "was read without its formats: 12% is 0.12, and no currency shows": not self._has_looks,
        }
        return [f"{name} {finding}." for finding, holds in findings.items() if holds]

    def _has(self, row: int, column: int) -> bool:
        return row < len(self.rows) and column < len(self.rows[row])


def read(file: File, limits: Limits) -> Parsed:
    book, lines, notes = Workbook(file, limits), list[Line](), list[str]()
    for name in book.sheet_names:
        cells = book.cells(name)
        notes += cells.notes(file.name)
        lines += cells.lines(name)
    if book.hidden_names:
        hidden = ", ".join(book.hidden_names[:8])
        notes.append(f"{file.name} has hidden sheets, which only a query can name: {hidden}.")
    return Parsed(lines, tuple(dict.fromkeys(notes)))


def sheets(file: File, limits: Limits) -> list[Sheet]:
    """Those that hold anything. One that looks like a cover comes after those that look like tables."""
    book, tables, covers = Workbook(file, limits), list[Sheet](), list[Sheet]()
    for name in (*book.sheet_names, *book.hidden_names):
        if (sheet := book.sheet(name)).height:
            pile = covers if min(sheet.height, sheet.width) < 2 else tables
            pile.append(Sheet(name, book.columns(sheet), name in book.hidden_names))
    return tables + covers


def grid(file: File, sheet: str, limits: Limits) -> Grid:
    return Workbook(file, limits).cells(sheet).grid(file.name)


def _with_unit(number: str, unit: str) -> str:
    if unit == "%":
        return f"{(Decimal(number) * 100).normalize():f}%"
    return f"{number} {unit}" if unit[-1].isalnum() else f"{unit}{number}"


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
