"""A table's cells as text, from whichever kind of file."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice

from oxcart.core.errors import ErrorCode, ToolError
from oxcart.core.limits import Limits
from oxcart.files.encoding import decode
from oxcart.files.file import File
from oxcart.files.tables.columns import proven_decimal_mark
from oxcart.files.tables.delimited import Delimited
from oxcart.files.tables.kinds import Table
from oxcart.files.tables.layout import SAMPLE_ROWS, Layout, find_layout
from oxcart.files.tables.numbers import DecimalMark


@dataclass(frozen=True)
class Grid:
    layout: Layout
    rows: Iterator[list[str]]
    """The rows under the header, of any width."""
    likely_mark: DecimalMark | None
    """How to read 1.234. `None` for a workbook whose numbers leave no doubt."""
    separator: str | None
    notes: tuple[str, ...]


def open_grid(table: Table, limits: Limits, *, at_most: int = -1) -> Grid:
    file = table.file
    if table.sheet is None:
        file.check_size(limits.table_bytes)
        decoded = decode(file.read_bytes(at_most), file.name)
        return grid_of_text(decoded.text, file.name, decoded.notes)

    from oxcart.files.formats.workbook import Workbook

    workbook = Workbook(file, limits)
    rows = workbook.rows(table.sheet)
    grid = _grid(file.name, rows[:SAMPLE_ROWS], rows, None, workbook.notes())
    return grid if workbook.has_doubtful_text else replace(grid, likely_mark=None)


def grid_of_text(text: str, name: str, notes: Sequence[str] = ()) -> Grid:
    delimited = Delimited(text, name)
    return _grid(name, delimited.head(), delimited.rows(), delimited.separator, notes)


def _grid(
    name: str, head: list[list[str]], rows: Iterable[list[str]], separator: str | None, notes: Sequence[str]
) -> Grid:
    layout = find_layout(head)
    if not layout.columns:
        raise ToolError(f"{name} is empty.", ErrorCode.UNREADABLE_FILE)
    proven = proven_decimal_mark(cell.strip() for row in head[layout.first_data_row :] for cell in row)
    usual: DecimalMark = "," if separator == ";" else "."
    return Grid(
        layout, islice(rows, layout.first_data_row, None), proven or usual, separator, (*notes, *layout.notes)
    )


def column_names(header: Sequence[str], filled: Sequence[bool]) -> dict[int, str]:
    """By position. A column without a header is numbered if it holds anything, and left out if not."""
    taken = {name.casefold() for name in header}
    names = {}
    for position, has_cells in enumerate(filled):
        name = header[position] if position < len(header) else ""
        if not name and has_cells:
            name = f"column{position + 1}"
            while name in taken:
                name += "_"
        if name:
            names[position] = name
    return names


def list_sheets(file: File, limits: Limits) -> list[tuple[str, bool]]:
    """The sheets that hold anything, each with whether it looks like a table and not like a cover."""
    from oxcart.files.formats.workbook import Workbook

    workbook = Workbook(file, limits)
    sizes = {name: workbook.size(name) for name in workbook.sheet_names}
    return [(name, rows > 1 and columns > 1) for name, (rows, columns) in sizes.items() if rows]
