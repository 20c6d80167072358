"""Dates as people write them."""

import re
import unicodedata
from datetime import datetime
from typing import NamedTuple

_MONTH_NAMES = "january february march april may june july august september october november december"
_MONTHS = {
    spelling: number
    for number, name in enumerate(_MONTH_NAMES.split(), start=1)
    for spelling in (name, name[:3], name[:4])
}
_TIME = (
    r"(?:(?:[ T]|, |(?<=日))(?P<before>[上下]午 ?)?(?P<hour>\d{1,2}):(?P<minute>\d\d)"
    r"(?::(?P<second>\d\d)(?:[.,](?P<fraction>\d+))?)?"
    r" ?(?P<half>[AP]M)?(?P<zone> ?(?:Z|UTC|[+-]\d\d:?\d\d))?)?"
)
_FORMS = [
    re.compile(form + _TIME, re.IGNORECASE | re.ASCII)
    for form in (
        r"(?P<year>\d{4})(?P<gap>[-/.])(?P<month>\d\d?)(?P=gap)(?P<day>\d\d?)\.?",
        r"(?P<year>\d{4}) ?年 ?(?P<month>\d\d?) ?月 ?(?P<day>\d\d?) ?[日号]",
        r"(?P<first>\d\d?)(?P<gap>[-/.])(?P<second_part>\d\d?)(?P=gap)(?P<year>\d{4})",
        r"(?P<first>\d\d?)/(?P<second_part>\d\d?)/(?P<year>\d\d)",
        # Padded only: 1.2.10 is a version.
        r"(?P<first>\d\d)(?P<gap>[-.])(?P<second_part>\d\d)(?P=gap)(?P<year>\d\d)",
        r"(?P<day>\d\d?)(?:st|nd|rd|th|\.)?[ -](?P<month>[a-z]{3,9})\.?,?[ -](?P<year>\d{4}|\d\d)",
        r"(?P<month>[a-z]{3,9})\.? (?P<day>\d\d?)(?:st|nd|rd|th)?,? (?P<year>\d{4})",
    )
]


class Date(NamedTuple):
    day_first: datetime | None
    month_first: datetime | None
    has_zone: bool
    year_first: datetime | None = None
    """A third reading, for a date such as 25/01/15."""
    lacks_century: bool = False


def parse_date(text: str) -> Date | None:
    """Both readings of a date; they are equal where the form leaves no doubt."""
    text = " ".join(unicodedata.normalize("NFKC", text).split())
    found = next(filter(None, (form.fullmatch(text) for form in _FORMS)), None)
    if found is None:
        return None
    parts = found.groupdict()
    year_first = None
    if "first" in parts:
        if len(parts["year"]) == len(parts["first"]) == 2:
            year_first = _moment(parts | {"year": parts["first"]}, parts["second_part"], parts["year"])
        day_first = _moment(parts, parts["second_part"], parts["first"])
        month_first = _moment(parts, parts["first"], parts["second_part"])
    else:
        day_first = month_first = _moment(parts, parts["month"], parts["day"])
    if not (day_first or month_first or year_first):
        return None
    return Date(day_first, month_first, bool(parts["zone"]), year_first, len(parts["year"]) == 2)


def _moment(parts: dict[str, str], month: str, day: str) -> datetime | None:
    year = int(parts["year"])
    if len(parts["year"]) == 2:
        year += 2000 if year < 69 else 1900
    hour = int(parts["hour"] or 0)
    if half := parts["half"] or parts["before"]:
        hour = hour % 12 + 12 * (half[0] in "Pp下")
    microseconds = int((parts["fraction"] or "0").ljust(6, "0")[:6])
    try:
        number = _MONTHS.get(month.lower()) or int(month)
        return datetime(
            year, number, int(day), hour, int(parts["minute"] or 0), int(parts["second"] or 0), microseconds
        )
    except ValueError:
        return None
