"""Which part of 03/04/25 is the day, and which the century: what a file settles, and what it does not."""

import re
from collections.abc import Collection, Iterable, Mapping
from datetime import datetime
from itertools import pairwise
from typing import Literal, NamedTuple

from oxcart.core.text import HAN
from oxcart.files.tables.dates import Date, parse_date

Order = Literal["day", "month"]
"""Which comes first."""
_Values = dict[str, datetime]

_YEARS_AHEAD = 15
"""A two-digit year that would lie further ahead is taken to be past."""
_ENOUGH_STEPS = 6


class MixedOrders(Exception):
    pass


class Dates(NamedTuple):
    values: _Values
    otherwise: _Values
    notes: list[str]


def likely_order(cells: Iterable[str]) -> Order | None:
    """From all the cells of a table: other dates first, and then the habits of its country."""
    telling = [
        cell
        for cell in cells
        if re.search(r"(?i)\d[-/.]\d\d?[-/.]\d\d|[$€£]|\d ?[AP]M\b", cell) and len(cell) < 40
    ]
    dates = [date for cell in telling if (date := parse_date(cell))]
    text = "\n".join(telling)
    for is_day, is_month in (
        (
            any(date.day_first and not date.month_first for date in dates),
            any(date.month_first and not date.day_first for date in dates),
        ),
        (re.search(r"[€£]|\b\d\d?\.\d\d?\.\d\d", text), re.search(r"(?im)(?<![A-RT-Z])\$|\d ?[AP]M$", text)),
    ):
        if is_day or is_month:
            return None if is_day and is_month else "day" if is_day else "month"
    return None


def read_dates(name: str, dates: Mapping[str, Date], hint: Order | None) -> Dates:
    by_year = {cell: date.year_first for cell, date in dates.items() if date.year_first}
    has_year_first = len(by_year) == len(dates) and _has_year_first(name, dates)
    if has_year_first:
        cell, first = next(iter(by_year.items()))
        read = Dates(by_year, {}, [f"{cell} is ambiguous and was read year first, as {first.date()}."])
    else:
        read = _with_year_last(dates, hint)
        if len(by_year) == len(dates) and not read.notes:
            cell, last = next(iter(read.values.items()))
            is_open = has_year_first is None and not hint
            read = Dates(
                read.values,
                by_year if is_open else {},
                [f"{cell} is ambiguous and was read year last, as {last.date()}."],
            )
    return _in_its_century(read, [cell for cell, date in dates.items() if date.lacks_century])


def _with_year_last(dates: Mapping[str, Date], hint: Order | None) -> Dates:
    readings: dict[Order, _Values] = {
        "day": {cell: date.day_first for cell, date in dates.items() if date.day_first},
        "month": {cell: date.month_first for cell, date in dates.items() if date.month_first},
    }
    needs_month, needs_day = (
        next((cell for cell in dates if cell not in each), None) for each in readings.values()
    )
    if needs_day and needs_month:
        raise MixedOrders(f"it mixes date orders, as in {needs_day!r} and {needs_month!r}")
    doubtful = next((cell for cell, date in dates.items() if date.day_first != date.month_first), None)
    if needs_day or needs_month or not doubtful:
        return Dates(readings["month" if needs_month else "day"], {}, [])
    monthly = [order for order, values in readings.items() if _steps_by_month(values.values())]
    by_steps = monthly[0] if len(monthly) == 1 else None
    order = hint or by_steps or "day"
    is_settled = by_steps in (None, hint) if hint else bool(by_steps) and len(dates) >= _ENOUGH_STEPS
    day = readings[order][doubtful].date()
    note = f"day and month are ambiguous; {doubtful} was read {order} first, as {day}."
    return Dates(
        readings[order], {} if is_settled else readings["day" if order == "month" else "month"], [note]
    )


def _steps_by_month(moments: Collection[datetime]) -> bool:
    """The first of each month or quarter. Another day takes a whole year, or they may be days in a row."""
    months = sorted({each.year * 12 + each.month for each in moments})
    days, steps = {each.day for each in moments}, {after - before for before, after in pairwise(months)}
    return len(months) >= (3 if days == {1} else 12) and len(days) == 1 and steps in ({1}, {3}, {6})


def _has_year_first(name: str, dates: Mapping[str, Date]) -> bool | None:
    """So it is in Chinese. Elsewhere, the year is the part that changes least, if one does."""
    if re.search(f"[{HAN}]", name) or any(
        not (date.day_first or date.month_first) for date in dates.values()
    ):
        return True
    firsts, lasts = ({re.findall(r"\d+", cell)[at] for cell in dates} for at in (0, 2))
    return None if len(firsts) == len(lasts) > 1 else len(firsts) < len(lasts) and min(firsts) > "12"


def _in_its_century(read: Dates, short: Collection[str]) -> Dates:
    """If one year is far ahead, the column is likely of births, and none of it lies ahead."""
    now = datetime.now().year
    ahead = [cell for cell in short if read.values[cell].year > now]
    if not any(read.values[cell].year > now + _YEARS_AHEAD for cell in ahead):
        return read

    def past(values: _Values) -> _Values:
        return values | {
            cell: values[cell].replace(year=values[cell].year - 100) for cell in ahead if cell in values
        }

    note = f"the century is ambiguous; {ahead[0]} was read as {past(read.values)[ahead[0]].date()}."
    return Dates(past(read.values), past(read.otherwise) or read.values, [*read.notes, note])
