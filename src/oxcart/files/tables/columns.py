"""What a column holds, judged from all of its values and never from a sample."""

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from decimal import Decimal

from oxcart.core.text import count_of, shorten
from oxcart.files.formats.notation import AS_ABOVE
from oxcart.files.tables.date_order import Order, read_dates
from oxcart.files.tables.dates import parse_date
from oxcart.files.tables.kinds import ColumnKind, Reading, left_as_text
from oxcart.files.tables.numbers import UNIT, DecimalMark, Number, parse_number

MISSING_MARKS = frozenset(
    r"""na n/a n.a. nan null none nil missing unknown tbd - -- --- — —— – . .. ... ? / \n 无 無 暂无 缺失 未知
    空 #n/a #div/0! #value! #ref! #name? #num! #null!""".split()
) | {AS_ABOVE}
DATE_HEADER = re.compile(
    r"(?i)(?<![a-z])(?<!to[ _-])(?:date|datum)(?![a-z])|日期|(?-i:(?<!To)(?<=[a-z])Date\b)"
)
LABEL_HEADER = re.compile(
    r"(?i)(?:.*[ _])?(?:version|ver|release|build|firmware|chapter|section|clause|period|month)"
    r"|.*(?:版本号?|章节|期间|月份|年月)"
)
"""In such a column, 1.10 is not 1.1."""
_MOST_WORDS = 0.25
"""The share of a column's cells that may be words, such as "pending", among its numbers or dates."""


@dataclass(frozen=True)
class Hints:
    """What the rest of a table suggests, where a column leaves it open."""

    mark: DecimalMark | None = None
    is_mark_in_doubt: bool = False
    date_order: Order | None = None


def kind_of(cell: str) -> ColumnKind:
    if parse_number(cell):
        return "number"
    return "date" if parse_date(cell) else "text"


def could_be_typed(sample: Iterable[str]) -> bool:
    """False where a sample already shows a column of text, which spares looking at all its values."""
    cells = [cell for cell in sample if cell.casefold() not in MISSING_MARKS]
    return len(cells) < 20 or sum(kind_of(cell) != "text" for cell in cells) * 3 >= len(cells)


def proven_decimal_mark(cells: Iterable[str]) -> DecimalMark | None:
    numbers = [number for cell in cells if (number := parse_number(cell))]
    point = any(number.with_comma is None for number in numbers)
    comma = any(number.with_point is None for number in numbers)
    if point == comma:
        return None
    return "." if point else ","


def interpret(name: str, counts: Mapping[str, int], hints: Hints) -> Reading:
    """`counts` says how often each text occurs."""
    cells = {cell: count for cell, count in counts.items() if cell.casefold() not in MISSING_MARKS}
    numbers = {cell: number for cell in cells if (number := parse_number(cell))}
    dates = {cell: date for cell in cells if cell not in numbers and (date := parse_date(cell))}
    parsed: Mapping[str, object] = numbers if len(numbers) >= len(dates) else dates
    others = [cell for cell in cells if cell not in parsed]
    other_share = sum(cells[cell] for cell in others) / (sum(cells.values()) or 1)
    codes = [cell for cell in others if re.search(r"\d", cell)]
    if not parsed or other_share > 0.5 or any(cell.lstrip("+").isdigit() for cell in codes):
        return Reading("text")
    if codes or other_share > _MOST_WORDS:
        noun = "number" if parsed is numbers else "date"
        return left_as_text(name, f"{shorten((codes or others)[0], 30)!r} is not a {noun}")

    reading = (
        _read_numbers(name, numbers, hints)
        if parsed is numbers
        else read_dates(name, dates, hints.date_order)
    )
    empty = [cell for cell in counts if cell not in parsed]
    if reading.kind == "text" or not empty:
        return reading
    how_many = count_of(sum(counts[cell] for cell in empty), "cell")
    note = f"{name}: {how_many} with {_listed(empty)} taken as empty."
    if empty == [AS_ABOVE]:
        note = f"{name}: {how_many} merged with the one above, taken as empty so that the amount counts once."
    return replace(reading, notes=(*reading.notes, note))


def _read_numbers(name: str, numbers: Mapping[str, Number], hints: Hints) -> Reading:
    units = sorted({number.unit for number in numbers.values()} - {""})
    if LABEL_HEADER.fullmatch(name) and _are_dotted_labels(numbers):
        return Reading("text")
    if tenth := _tenth_after_first(numbers):
        return left_as_text(name, f"it has both {tenth[:-1]} and {tenth}, as versions do")
    if units and not re.fullmatch(UNIT, units[0]) and not all(number.unit for number in numbers.values()):
        return left_as_text(name, f"only some of its numbers are followed by {units[0]!r}")
    if len(units) > 1:
        return left_as_text(name, f"it mixes {_listed(units)}")
    if units == ["%"] and any(not number.unit and number.with_point for number in numbers.values()):
        return left_as_text(name, "only some of its numbers have a percent sign")
    needs_point = next((cell for cell, number in numbers.items() if number.with_comma is None), None)
    needs_comma = next((cell for cell, number in numbers.items() if number.with_point is None), None)
    if needs_point and needs_comma:
        return left_as_text(name, f"it mixes decimal marks, as in {needs_point!r} and {needs_comma!r}")
    mark: DecimalMark = hints.mark or "."
    if needs_point or needs_comma:
        mark = "." if needs_point else ","
    values = {cell: value for cell, number in numbers.items() if (value := number.value(mark)) is not None}
    if as_dates := DATE_HEADER.search(name) and _numbers_as_dates(name, values):
        return as_dates

    notes, other = [], {}
    doubtful = next(
        (cell for cell, number in numbers.items() if number.with_point != number.with_comma), None
    )
    if doubtful and hints.mark and not (needs_point or needs_comma):
        for cell, number in numbers.items() if hints.is_mark_in_doubt else ():
            other[cell] = number.value("," if mark == "." else ".") or Decimal(0)
        notes.append(f"{name}: {doubtful} is ambiguous and was read as {values[doubtful]}.")
    if scaled := next((cell for cell, number in numbers.items() if number.scaled), None):
        notes.append(f"{name}: {scaled} was read as {values[scaled].normalize():f}, and so on.")
    if units:
        notes.append(f"{name} is in percent (12% is 12)." if units == ["%"] else f"{name} is in {units[0]}.")
    return Reading("number", values, tuple(notes), other)


def _tenth_after_first(cells: Collection[str]) -> str | None:
    """1.10 beside 1.1, among no cells that only an amount would be, such as 1.05 or 1.75."""
    if not all(re.fullmatch(r"\d+(?:\.(?:[1-3]?\d))?", cell) for cell in cells):
        return None
    return next((cell for cell in cells if re.search(r"\.\d0$", cell) and cell[:-1] in cells), None)


def _are_dotted_labels(cells: Iterable[str]) -> bool:
    """As in 2025.1 and 2025.10. Amounts a month are written with one number of decimals, or without zeros."""
    endings = [cell.partition(".")[2] for cell in cells]
    has_needless_zero = any(ending.endswith("0") and ending.strip("0") for ending in endings)
    return has_needless_zero and len(set(map(len, endings))) > 1


def _numbers_as_dates(name: str, values: Mapping[str, Decimal]) -> Reading | None:
    dates: dict[str, datetime] = {}
    for cell, value in values.items():
        if 20_000 < value < 70_000:
            dates[cell] = datetime(1899, 12, 30) + timedelta(seconds=round(value * 86400))
        elif len(cell) == 8 and (date := parse_date(f"{cell[:4]}-{cell[4:6]}-{cell[6:]}")) and date.day_first:
            dates[cell] = date.day_first
        else:
            return None
    cell, moment = next(iter(dates.items()))
    return Reading("date", dates, (f"{name}: numbers were read as dates ({cell} is {moment.date()}).",))


def _listed(cells: list[str]) -> str:
    return ", ".join(repr(shorten(cell, 20)) for cell in cells[:4]) + " and others" * (len(cells) > 4)
