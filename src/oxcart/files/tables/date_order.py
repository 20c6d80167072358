"""Which part of 03/04/25 is the day, and which the century: what a file settles, and what it does not."""

import re
from collections.abc import Collection, Iterable, Mapping
from datetime import datetime
from itertools import pairwise
from typing import Literal

from oxcart.core.text import HAN
from oxcart.files.tables.dates import Date, parse_date
from oxcart.files.tables.kinds import Reading, left_as_text

Order = Literal["day", "month"]
"""Which comes first."""
_Values = dict[str, datetime]

_YEARS_AHEAD = 15
"""A two-digit year that would lie further ahead is taken to be past."""
_ENOUGH_STEPS = 6


def likely_order(cells: Iterable[str]) -> Order | None:
    """From all the cells of a table: other dates first, and then the habits of its country."""
    telling = [
        cell
        for cell in cells
        if re.search(r"(?i)\d[-/.]\d\d?[-/.]\d\d|[$€£]|\d ?[AP]M\b", cell) and len(cell) < 40
    ]
    dates = [date for cell in telling if (date := parse_date(cell))]
    text = "\n".join(telling)
    is_day = any(date.day_first and not date.month_first for date in dates)
    is_month = any(date.month_first and not date.day_first for date in dates)
    if not (is_day or is_month):
        is_day = bool(re.search(r"[€£]|\b\d\d?\.\d\d?\.\d\d", text))
        is_month = bool(re.search(r"(?im)(?<![A-RT-Z])\$|\d ?[AP]M$", text))
    if is_day == is_month:
        return None
    return "day" if is_day else "month"


def read_dates(name: str, dates: Mapping[str, Date], hint: Order | None) -> Reading:
    by_year = {cell: date.year_first for cell, date in dates.items() if date.year_first}
    by_day = {cell: date.day_first for cell, date in dates.items() if date.day_first}
    by_month = {cell: date.month_first for cell, date in dates.items() if date.month_first}
    needs_month = next((cell for cell in dates if cell not in by_day), None)
    needs_day = next((cell for cell in dates if cell not in by_month), None)
    has_year_first = len(by_year) == len(dates) and _has_year_first(name, dates)
    first, other, notes = next(iter(dates)), _Values(), []
    if has_year_first:
        values = by_year
        notes.append(f"{first} is ambiguous and was read year first, as {values[first].date()}.")
    elif needs_day and needs_month:
        return left_as_text(name, f"it mixes date orders, as in {needs_day!r} and {needs_month!r}")
    elif needs_day or needs_month or by_day == by_month:
        values = by_month if needs_month else by_day
        if len(by_year) == len(dates):
            notes.append(f"{first} is ambiguous and was read year last, as {values[first].date()}.")
            other = by_year if has_year_first is None and not hint else {}
    else:
        order, is_settled = _order_of({"day": by_day, "month": by_month}, hint)
        values, rival = (by_day, by_month) if order == "day" else (by_month, by_day)
        other = {} if is_settled else rival
        cell = next(cell for cell in dates if values[cell] != rival[cell])
        notes.append(f"day and month are ambiguous; {cell} was read {order} first, as {values[cell].date()}.")
    if past := _of_last_century({cell: values[cell] for cell, date in dates.items() if date.lacks_century}):
        values, other = _a_century_back(values, set(past)), _a_century_back(other, set(past)) or values
        notes.append(f"the century is ambiguous; {past[0]} was read as {values[past[0]].date()}.")
    if any(date.has_zone for date in dates.values()):
        notes.append("times are as written, without their time zones.")
    return Reading("date", values, tuple(f"{name}: {note}" for note in notes), other)


def _order_of(readings: Mapping[Order, _Values], hint: Order | None) -> tuple[Order, bool]:
    """For dates that all read both ways: the likelier order, and whether that is settled."""
    monthly = [order for order, values in readings.items() if _steps_by_month(values.values())]
    by_steps = monthly[0] if len(monthly) == 1 else None
    if hint:
        return hint, by_steps in (None, hint)
    return by_steps or "day", bool(by_steps) and len(readings["day"]) >= _ENOUGH_STEPS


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


def _of_last_century(values: _Values) -> list[str]:
    """If one year is far ahead, the column is likely of births, and none of it lies ahead."""
    now = datetime.now().year
    ahead = [cell for cell, value in values.items() if value.year > now]
    return ahead if any(values[cell].year > now + _YEARS_AHEAD for cell in ahead) else []


def _a_century_back(values: _Values, cells: set[str]) -> _Values:
    earlier = {cell: each.replace(year=each.year - 100) for cell, each in values.items() if cell in cells}
    return values | earlier
