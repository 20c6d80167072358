"""Which printed lines of a table make one row, since a cell may wrap."""

import re
from collections.abc import Collection, Iterator, Sequence
from itertools import pairwise
from math import inf
from typing import NamedTuple

from oxcart.files.formats.notation import joined
from oxcart.files.formats.pdf.geometry import is_figure
from oxcart.files.tables.numbers import parse_number

_MOST_LINES = 10
_LINE_SPACING = 1.5
"""In ems. Lines that are further apart are not of one paragraph."""


class PrintedRow(NamedTuple):
    base: float
    size: float
    cells: Sequence[str]


def one_row(lines: Sequence[PrintedRow]) -> list[str]:
    return [joined(column) for column in zip(*(line.cells for line in lines), strict=True)]


def rows_of(lines: Sequence[PrintedRow], ruled_above: Collection[int] = ()) -> list[list[str]]:
    columns = list(zip(*(line.cells for line in lines), strict=True))
    of_figures = [
        at for at, cells in enumerate(columns) if 2 * sum(map(is_figure, cells)) >= sum(map(bool, cells)) > 0
    ]
    leads = [_leads(line.cells, of_figures) for line in lines]
    starts = {0, *ruled_above}
    bands = [leads[start:end] for start, end in pairwise([*sorted(starts), len(lines)])]
    if len(bands) < 3 or any(sum(band) > 1 for band in bands):
        starts |= set(_starts_by_spacing(lines, leads, of_figures))
    return [one_row(lines[start:end]) for start, end in pairwise([*sorted(starts), len(lines)])]


def _leads(cells: Sequence[str], of_figures: Sequence[int]) -> bool:
    """Whether the line is surely a row's own, and not what runs over from one."""
    if of_figures:
        return any(is_figure(cells[at]) for at in of_figures) or sum(map(is_figure, cells)) > 1
    return bool(cells[0] and any(cells[1:]) and not cells[0][0].islower())


def _starts_by_spacing(
    lines: Sequence[PrintedRow], leads: Sequence[bool], of_figures: Sequence[int]
) -> Iterator[int]:
    gaps = [(below.base - above.base) / below.size for above, below in pairwise(lines)]
    usual = sorted(gaps)[len(gaps) * 3 // 4] if gaps else 0
    small = sum(line.cells[0][:1].islower() for line, lead in zip(lines, leads, strict=True) if lead)
    has_capitals = 2 * small <= sum(leads)
    start = 0
    for at, (up, down) in enumerate(pairwise([*gaps, inf]), start=1):
        cells, so_far = lines[at].cells, one_row(lines[max(start, at - _MOST_LINES) : at])
        is_lower = has_capitals and re.match(r"[a-z(]", next(filter(None, cells), "")) is not None
        is_in_a_cell = not cells[0] and sum(map(bool, cells)) == 1
        is_close = up <= _LINE_SPACING and (up < 0.85 * usual or is_lower or is_in_a_cell)
        if leads[at] and any(cells[each] and so_far[each] for each in of_figures):
            goes_on = False
        elif leads[at] and any(leads[start:at]):
            # The date may be on a row's first line, and its amount on the last.
            has_amount = any(parse_number(so_far[each]) for each in of_figures if each)
            goes_on = up <= _LINE_SPACING and not (cells[0] or has_amount)
        elif leads[at]:
            goes_on = is_close and start > 0
        else:
            is_header = at < _MOST_LINES / 2 and not any(leads[:at]) and up <= _LINE_SPACING
            goes_on = (is_close or is_header or (is_in_a_cell and up <= usual * 1.05)) and down >= 0.85 * up
        if not goes_on:
            yield (start := at)
