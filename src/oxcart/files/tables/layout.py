"""Where in a grid the table is: its header, and what stands above and just below that."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from oxcart.core.text import count_of, shorten
from oxcart.files.formats.notation import AS_ABOVE
from oxcart.files.tables.columns import MISSING_MARKS, kind_of
from oxcart.files.tables.numbers import UNIT

SAMPLE_ROWS = 80
_MOST_HEADER_ROWS = 4
_PLACEHOLDER = re.compile(r"(?i)(?:column|unnamed:|列|F|spalte) ?\d+")
"""As Power Query or pandas heads a sheet whose real header is further down."""
_UNIT_CELL = re.compile(rf"[(\[（].{{1,15}}[)\]）]|{UNIT}|[万亿千]元")
_NOT_YET = re.compile(r"(?i)pending|tb[acd]|absent|cancell?ed|void|free|待\w{1,2}|未\w{1,2}|缺\w?|免费")

Row = Sequence[str]


@dataclass(frozen=True)
class Layout:
    columns: tuple[str, ...]
    """Unique, whatever the case. A column without a header has an empty name."""
    first_data_row: int
    notes: tuple[str, ...] = ()
    kinds: tuple[str | None, ...] = ()
    """Of each column, by the first rows."""


def tidy(cell: str) -> str:
    return " ".join(unicodedata.normalize("NFC", cell).replace("\u200b", "").split())


def shown(row: Sequence[str | None]) -> str:
    return repr(shorten(", ".join(filter(None, row)), 50))


def find_layout(grid: Sequence[Row]) -> Layout:
    rows = [[tidy(cell) for cell in row] for row in grid[:SAMPLE_ROWS]]
    used = [index for index, row in enumerate(rows) if any(row)]
    if not used:
        return Layout((), len(rows))
    width = max(len(rows[index]) for index in used)
    rows = [row + [""] * (width - len(row)) for row in rows]
    if all(map(_PLACEHOLDER.fullmatch, rows[used[0]])) and any(
        _filled(rows[index]) * 2 > width and could_head(rows[index], [], _column_kinds(rows[index + 1 :]))
        for index in used[1:12]
    ):
        used.pop(0)
    start = _first_row_of_table(rows, used)
    above = [rows[index] for index in used if index < start]
    below = [index for index in used if index > start]
    body = [rows[index] for index in below]
    notes = []

    if _is_data(rows[start], body):
        names, first_data_row = [""] * width, start
        notes.append("There is no header row, so the columns are numbered.")
    else:
        names, first_data_row = rows[start], start + 1
        header = [names]
        while (
            above
            and rows[start - len(header)] is above[-1]
            and _filled(above[-1]) > 1
            and _needs_groups(names, above[-1])
        ):
            header.insert(0, above.pop())
            names = _joined(header)
        while body and len(header) < _MOST_HEADER_ROWS and _is_second_header(header[-1], body[0], body[1:]):
            header.append(body.pop(0))
            names, first_data_row = _joined(header), below.pop(0) + 1
        if len(header) > 1:
            notes.append(
                f"{'Two' if len(header) == 2 else len(header)} header rows were joined into the column names."
            )
        if body and _is_units(body[0], body[1:]):
            first_data_row = below[0] + 1
            notes.append(f"The row of units under the header was left out: {shown(body[0])}.")
    if above:
        notes.insert(0, f"Left out {count_of(len(above), 'title row')} above the table: {shown(above[0])}.")
    return Layout(unique_names(names, notes), first_data_row, tuple(notes), tuple(_column_kinds(body)))


def _filled(row: Row) -> int:
    return sum(map(bool, row))


def _kinds(row: Row) -> list[str | None]:
    return [kind_of(cell) if cell and cell.casefold() not in MISSING_MARKS else None for cell in row]


def _column_kinds(body: Sequence[Row]) -> list[str | None]:
    columns = zip(*map(_kinds, body[:20]), strict=True)
    return [next(iter(Counter(filter(None, column)).most_common(1)), (None,))[0] for column in columns]


def _has_values(row: Row) -> bool:
    return any(kind in ("number", "date") for kind in _kinds(row))


def _counts_up(row: Row) -> bool:
    """Whether the row's numbers are years or periods, which can head columns."""
    numbers = [cell for cell, kind in zip(row, _kinds(row), strict=True) if kind == "number"]
    if not numbers or not all(cell.isascii() and cell.isdigit() for cell in numbers):
        return False
    steps = {int(after) - int(before) for before, after in pairwise(numbers)}
    return all(1900 <= int(cell) <= 2100 for cell in numbers) or (len(numbers) > 2 and steps == {1})


def _is_data(row: Row, body: Sequence[Row]) -> bool:
    if not body or (_counts_up(row) and not _counts_up(body[0])):
        return False
    pairs = [
        (own, usual) for own, usual in zip(_kinds(row), _column_kinds(body), strict=True) if own and usual
    ]
    return _has_values(row) and all(own == usual for own, usual in pairs)


def _first_row_of_table(rows: list[list[str]], used: list[int]) -> int:
    fills = sorted(_filled(rows[index]) for index in used)
    usual = fills[len(fills) * 3 // 4]
    wide = [index for index in used if _filled(rows[index]) * 2 > usual]
    start = wide[0]
    for index in wide[1:12]:
        earlier = [rows[before] for before in wide if before < index]
        later = [rows[after] for after in used if after > index]
        if later and _is_better_header(rows[index], rows[start], earlier, later, not any(rows[index - 1])):
            start = index
    return start


def _is_better_header(
    row: Row, current: Row, earlier: list[list[str]], later: Sequence[Row], gap: bool
) -> bool:
    """Whether the rows before this one, though wide, are an export's details or group names."""
    if _has_values(row) and not (_counts_up(row) and not _counts_up(later[0])):
        return False
    usual = _column_kinds(later)
    heads_values = any(kind in ("number", "date") and cell for kind, cell in zip(usual, row, strict=True))
    labelled = all(
        next(filter(None, before)).endswith((":", "：")) or before[0][:1] == "#" for before in earlier
    )
    if labelled:
        return True
    if _filled(row) > max(map(_filled, earlier)):
        return gap or heads_values or _filled(current) <= 2 < _filled(row) - 1
    is_another_table = len(earlier) > 2 and not _has_values(current) and _column_kinds(earlier[1:]) == usual
    is_as_wide = _filled(row) >= _filled(current) and list(row) != list(current)
    return gap and is_as_wide and not is_another_table and could_head(row, [*earlier[1:], *later], usual)


def could_head(row: Row, others: Sequence[Row], kinds: Sequence[str | None]) -> bool:
    """Whether a row of words is a header, and not a row of data whose numbers are still to come."""
    over_values = [cell for kind, cell in zip(kinds, row, strict=False) if kind in ("number", "date")]
    recurs = any(cell and cell == same for other in others for cell, same in zip(row, other, strict=False))
    is_missing = any(cell.casefold() in MISSING_MARKS or _NOT_YET.fullmatch(cell) for cell in over_values)
    return any(over_values) and not (recurs or is_missing or _has_values(row))


def _needs_groups(names: Row, groups: Row) -> bool:
    named = [name for name in names if name]
    return len(set(named)) < len(named) or any(
        group and not name for name, group in zip(names, groups, strict=True)
    )


def _is_second_header(names: Row, row: Row, body: Sequence[Row]) -> bool:
    """A merged header leaves gaps or repeats, which the row below fills with words over columns of values."""
    body = [each for each in body if _has_values(each)]
    if not body or _has_values(row):
        return False
    over_values = [
        name
        for name, cell, kind in zip(names, row, _column_kinds(body), strict=True)
        if cell and kind == "number"
    ]
    return len(over_values) > 1 and (not all(over_values) or len(set(over_values)) < len(over_values))


def _is_units(row: Row, body: Sequence[Row]) -> bool:
    cells = [cell for cell in row if cell and cell.casefold() not in MISSING_MARKS]
    if not body or not cells or _has_values(row):
        return False
    over_numbers = [cell for cell, kind in zip(row, _column_kinds(body), strict=True) if kind == "number"]
    return any(map(_UNIT_CELL.fullmatch, over_numbers)) and all(len(cell) <= 17 for cell in cells)


def _joined(header: Sequence[Row]) -> list[str]:
    """A group's name holds for the columns to its right, up to the next name in its row or above it."""
    names, current = [], [""] * len(header)
    for column in zip(*header, strict=True):
        cells = ["" if cell == AS_ABOVE else cell for cell in column]
        first = next((at for at, cell in enumerate(cells) if cell), 0)
        current[first:] = cells[first:]
        names.append(" ".join(dict.fromkeys(filter(None, current))))
    return names


def unique_names(names: Row, notes: list[str]) -> tuple[str, ...]:
    taken = {name.casefold() for name in names}
    seen = set()
    unique = []
    for name in names:
        if name and name.casefold() in seen:
            number = 2
            while f"{name}_{number}".casefold() in taken:
                number += 1
            notes.append(f"A second column called {name} was renamed {name}_{number}.")
            name = f"{name}_{number}"
            taken.add(name.casefold())
        seen.add(name.casefold())
        unique.append(name)
    return tuple(unique)
