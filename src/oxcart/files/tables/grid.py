"""A table's cells as text, from whichever kind of file."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from importlib import import_module
from itertools import islice

from oxcart.core.errors import ErrorCode, ToolError
from oxcart.core.limits import Limits
from oxcart.files.readers import format_of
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
    """How to read 1.234. `None` where numbers leave no doubt, as in a workbook."""
    separator: str | None
    notes: tuple[str, ...]
    units: Mapping[int, str] = field(default_factory=dict)
    """By column, those that only the cells' format tells."""
    is_mark_in_doubt: bool = False
    is_only_data: bool = False
    """A database has no totals or footnotes among its rows."""


def open_grid(table: Table, limits: Limits) -> Grid:
    if table.cells:
        rows = [list(row) for row in table.cells]
        return grid_of_rows(table.file.name, rows[:SAMPLE_ROWS], rows, None, ())
    opened: Grid = import_module(f"oxcart.files.{format_of(table.file).tables}").grid(
        table.file, table.sheet, limits
    )
    return opened


def grid_of_text(text: str, name: str, notes: Sequence[str] = ()) -> Grid:
    delimited = Delimited(text, name)
    return grid_of_rows(name, delimited.head(), delimited.rows(), delimited.separator, notes)


def grid_of_rows(
    name: str, head: list[list[str]], rows: Iterable[list[str]], separator: str | None, notes: Sequence[str]
) -> Grid:
    layout = find_layout(head)
    if not layout.columns:
        raise ToolError(f"{name} is empty.", ErrorCode.UNREADABLE_FILE)
    proven = proven_decimal_mark(cell.strip() for row in head[layout.first_data_row :] for cell in row)
    usual: DecimalMark = "," if separator == ";" else "."
    body, notes = islice(rows, layout.first_data_row, None), (*notes, *layout.notes)
    # Semicolons hint at decimal commas, but are used with points too.
    return Grid(
        layout, body, proven or usual, separator, notes, is_mark_in_doubt=separator == ";" and not proven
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
