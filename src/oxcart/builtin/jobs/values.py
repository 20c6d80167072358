"""Finding a value that a model gave in the document, and reading it as that document writes such values."""

import re
import unicodedata
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import date
from decimal import Decimal
from functools import cached_property, lru_cache
from itertools import accumulate
from typing import Literal, NamedTuple

from oxcart.core.text import HAN
from oxcart.files.passages import Line
from oxcart.files.tables.dates import parse_date
from oxcart.files.tables.numbers import DecimalMark, Number, parse_number
from oxcart.search.terms import content_terms

Kind = Literal["text", "number", "date"]
Mark = Literal["", "not_given", "not_in_file", "not_typed", "guessed", "a_part", "in_most", "corrected"]

_LETTER = rf"[^\W\d_{HAN}]"
_TOKEN = re.compile(rf"[{HAN}]|\d+|{_LETTER}+")
_SCALE = r"(?P<scale> ?(?:万亿|[百千]万|[万萬亿億]|thousand|[mb]illion|bn)(?![a-z]))?"
_NUMBERS = [
    re.compile(rf"(?<![\d.,])(?P<digits>\d{{1,3}}(?:[ '’]\d{{3}})+(?:[.,]\d+)?)(?!\d){_SCALE}"),
    re.compile(rf"(?P<digits>\d+(?:[.,]\d+)*){_SCALE}"),
]
_MINUS_BEFORE = re.compile(r"(?<![\w%)-])[-−–](?:[$€£¥] ?)?$|[$€£¥] ?[-−–]$")
_DATE = re.compile(
    rf"""(?<!\d)(?:
        \d{{4}}\ ?年\ ?\d\d?\ ?月\ ?\d\d?\ ?[日号]
        | \d{{1,4}}(?P<gap>[-/.])\ ?\d\d?(?P=gap)\ ?\d{{1,4}}
        | \d\d?(?:st|nd|rd|th|er|[.º])?[ -]?(?:de\ |of\ )?{_LETTER}{{3,12}}\.?,?[ -]?(?:de\ )?(?:\d{{4}}|\d\d)
        | {_LETTER}{{3,12}}\.?\ \d\d?(?:st|nd|rd|th)?\ ?,?\ ?\d{{4}}
    )(?!\d)""",
    re.VERBOSE,
)
_LANGUAGES = "en de fr es it nl pt pl cs sv da nb fi tr ru id vi".split()


class Found(NamedTuple):
    value: str | Decimal | date
    line: Line
    mark: Mark = ""


class Values:
    def __init__(self, lines: Sequence[Line]) -> None:
        self._lines = lines
        texts = [_plain(line.text) for line in lines]
        self._text = "\n".join(texts)
        self._starts = [0, *accumulate(len(text) + 1 for text in texts)]

    def find(self, given: str, kind: Kind, label: str) -> Found | None:
        """Where it stands several times, the place with most of the label's words is taken."""
        given = _plain(given)
        finder = {"number": self._numbers, "date": self._dates, "text": self._texts}[kind]
        found = list(finder(given))
        if not found and (kind == "date" or (kind == "number" and not parse_number(given))):
            # The model may have changed a mark, as in 3.880.77 for 3.880,77.
            texts = list(self._texts(given))
            found = list(finder(str(texts[0].value))) if texts else []
            found = found or [each._replace(mark="not_typed") for each in texts]
        terms = content_terms(label)
        return max(found[:50], key=lambda each: len(terms & content_terms(each.line.text)), default=None)

    def the_sum(self) -> list[tuple[int, float]]:
        """Lines' places and amounts: those that add up to the largest just after them, and then that one."""
        amounts = sorted(
            (match.start(), self._read(number)[0])
            for match, number in self._all_numbers
            if re.search(r"[.,]\d\d$", match["digits"])
        )
        values = [value for _, value in amounts]
        largest = max(values, default=0)
        for at in reversed([at for at, value in enumerate(values) if value == largest]):
            for first in range(at - 2, max(-1, at - 6), -1):
                if sum(values[first:at]) == largest:
                    found = amounts[first : at + 1]
                    return [(bisect_right(self._starts, start) - 1, float(value)) for start, value in found]
        return []

    def _line_at(self, position: int) -> Line:
        return self._lines[bisect_right(self._starts, position) - 1]

    def _texts(self, given: str) -> Iterator[Found]:
        """As it is, or else with other spaces and punctuation. Never a part of a word or a number."""
        if not (tokens := _TOKEN.findall(given)):
            return
        before, after = (
            r"\d" if end.isdigit() else _LETTER if re.match(_LETTER, end) else r"\0"
            for end in (tokens[0], tokens[-1])
        )
        for body in (re.escape(given), r"[\W_]{0,3}".join(map(re.escape, tokens))):
            if matches := list(
                re.finditer(rf"(?i)(?<!{before})(?<!\d[.,](?=\d)){body}(?!{after}|(?<=\d)[.,]\d)", self._text)
            ):
                for each in matches:
                    line = self._line_at(each.start())
                    text = re.sub(rf"(?<=[{HAN}])\n(?=[{HAN}])", "", each[0]).replace("\n", " ")
                    yield Found(_as_written(text, line), line)
                return

    def _numbers(self, given: str) -> Iterator[Found]:
        # A model may add a rate or a count. The amount is the longest.
        written = max(
            (each for form in _NUMBERS for each in form.finditer(given)),
            key=lambda each: len(each[0]),
            default=None,
        )
        if not (written and (wanted := parse_number(written[0]))):
            return
        is_negative = bool(re.search(r"[-−–(]\D{0,5}$", given[: written.start()]) or given.endswith("-"))
        numbers = self._all_numbers
        same = [each for each in numbers if each[0]["digits"] == written["digits"]]
        for match, number in same or [each for each in numbers if self._read(each[1])[0] in wanted[:2]]:
            value, mark = self._read(number)
            before, after = (
                self._text[max(0, match.start() - 6) : match.start()],
                self._text[match.end() :][:1],
            )
            has_a_sign = re.search(r"[-−–(]\D{0,5}$", before) or after == "-"
            sign = -1 if _MINUS_BEFORE.search(before) or (is_negative and has_a_sign) else 1
            yield Found(sign * value, self._line_at(match.start()), mark)

    @cached_property
    def _all_numbers(self) -> list[tuple[re.Match[str], Number]]:
        text = _DATE.sub(lambda each: "x" * len(each[0]) if each["gap"] else each[0], self._text)
        spaced, plain = (list(form.finditer(text)) for form in _NUMBERS)
        # "2 150.00" may be a count and a price. But in 1 200,00 there is no 200,00.
        within = {at for each in spaced if re.search(r"[,'’]", each[0]) for at in range(*each.span())}
        matches = (*spaced, *(each for each in plain if each.start() not in within))
        return [(each, number) for each in matches if (number := parse_number(each[0]))]

    @cached_property
    def _decimal_mark(self) -> DecimalMark | None:
        votes: Counter[DecimalMark] = Counter(
            "." if number.with_comma is None else ","
            for match, number in self._all_numbers
            if None in number[:2] and re.search(r"[.,]\d\d$|[.,].*[.,]", match["digits"])
        )
        return votes.most_common(1)[0][0] if votes["."] != votes[","] else None

    def _read(self, number: Number) -> tuple[Decimal, Mark]:
        readings = [each for each in (number.with_point, number.with_comma) if each is not None]
        if len(set(readings)) == 1:
            return readings[0], ""
        if self._decimal_mark:
            return readings[self._decimal_mark == ","], ""
        # Three digits after the only mark are mostly thousands, and after a comma nearly always.
        return max(readings), "" if readings[0] > readings[1] else "guessed"

    def _dates(self, given: str) -> Iterator[Found]:
        written = _DATE.search(given)
        wanted = set(_readings(written[0])) if written else set()
        days = {each.day for each in wanted}
        for match in self._all_dates:
            is_likely = days.intersection(map(int, re.findall(r"\d+", match[0])))  # parsing is slow
            if is_likely and wanted.intersection(readings := _readings(match[0])):
                month_first = self._is_month_first
                is_sure = len(set(readings)) == 1 or match["gap"] == "." or month_first is not None
                if month_first is None:
                    month_first = "$" in self._text and match["gap"] != "."
                value = readings[-1] if month_first else readings[0]
                yield Found(value, self._line_at(match.start()), "" if is_sure else "guessed")

    @cached_property
    def _all_dates(self) -> list[re.Match[str]]:
        # From every start, since "Invoice 12 March 3, 2025" would hide its date.
        starts = (
            each.start() for each in re.finditer(rf"(?<![\d./-])\d|(?<!{_LETTER}){_LETTER}", self._text)
        )
        return list(filter(None, (_DATE.match(self._text, start) for start in starts)))

    @cached_property
    def _is_month_first(self) -> bool | None:
        numeric = (parse_date(match[0]) for match in self._all_dates if match["gap"])
        votes = {
            each.day_first is None
            for each in numeric
            if each and (each.day_first is None) != (each.month_first is None)
        }
        return votes.pop() if len(votes) == 1 else None


@lru_cache(maxsize=4096)
def _readings(text: str) -> tuple[date, ...]:
    """With the day first, and with the month first."""
    has_words = re.search(_LETTER, text)
    if parsed := parse_date(text if has_words else text.replace(" ", "")):
        return tuple(each.date() for each in (parsed.day_first, parsed.month_first) if each)
    if not has_words:
        return ()
    import dateparser  # for the months of other languages

    moment = dateparser.parse(
        text,
        languages=_LANGUAGES,
        settings={"STRICT_PARSING": True, "PARSERS": ["absolute-time"], "DATE_ORDER": "DMY"},
    )
    return (moment.date(),) if moment else ()


def _plain(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).split())


def _as_written(text: str, line: Line) -> str:
    """With the full-width brackets that a Chinese name has."""
    is_as_long = len(original := " ".join(line.text.split())) == len(plain := _plain(line.text))
    at = plain.find(text)
    return original[at : at + len(text)] if is_as_long and at >= 0 and re.search(f"[{HAN}]", text) else text
