"""The figure check: a number or a code in an answer must come from the question, the evidence or a tool."""

import re
import unicodedata
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from decimal import Decimal
from functools import cached_property, reduce

from oxcart.core.messages import Message, Question, ToolResult

_NUMBER = re.compile(r"[0-9]{1,3}(?:,[0-9]{3})+(?![0-9])(?:\.[0-9]+)?|[0-9]+(?:\.[0-9]+)?")
_CODE = (
    r"(?<![A-Za-z0-9])(?!(?:EUR|USD|GBP|CNY|RMB|JPY|CHF)[0-9])"
    r"[A-Z]{1,8}[-_]?[0-9][A-Z0-9]*(?:[-_][A-Z0-9]+)*(?![a-z0-9]|[.,][0-9])"
)
_FIGURE = re.compile(rf"{_CODE}|{_NUMBER.pattern}")
_SCALED = re.compile(rf"({_NUMBER.pattern}) ?(%|percent|per cent|[万亿]|thousand|million|billion)")
_SCALES = {
    "%": -2,
    "percent": -2,
    "per cent": -2,
    "万": 4,
    "亿": 8,
    "thousand": 3,
    "million": 6,
    "billion": 9,
}
"""The power of ten for which each unit stands."""
_GROUPED = re.compile(r"[0-9]{1,3}(?:[. '][0-9]{3})+(?:,[0-9]+)?(?![0-9])|[0-9]+,[0-9]+")
_LIST_NUMBER = re.compile(r"^\s*[0-9]{1,2}[.)、]\s", re.MULTILINE)
_MOST_DIGITS = 400
_WORDS = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen"
    " seventeen eighteen nineteen twenty"
).split()
_SPELLED = {word: number for number, word in enumerate(_WORDS)} | {"两": 2}
_TENS = "thirty forty fifty sixty seventy eighty ninety".split()
_SPELLED |= {word: 10 * number for number, word in enumerate(_TENS, start=3)}
_SPELLED |= {char: number for number, char in enumerate("零一二三四五六七八九十")}
_SPELLING = re.compile(rf"(?i)\b(?:{'|'.join(_WORDS + _TENS)})\b|[零一二两三四五六七八九十]")


def _normal(text: str) -> str:
    return re.sub("[\u2010-\u2013]", "-", unicodedata.normalize("NFKC", text))


def figures_in(text: str) -> list[str]:
    """Its numbers, and its codes such as AB-1234."""
    return _FIGURE.findall(_LIST_NUMBER.sub("", _normal(text)))


def numbers_in(text: str) -> list[str]:
    return [figure for figure in figures_in(text) if figure[0].isdigit()]


class Backing:
    """The figures that a text holds, allowing for rounding, thousands marks, decimal commas and words."""

    def __init__(self, text: str) -> None:
        self._text = text  # it may be huge, and is read only if there is a figure to look for

    @cached_property
    def _letters_and_digits(self) -> str:
        return re.sub(r"(?<=[A-Z0-9])[-_](?=[A-Z0-9])", "", _normal(self._text).upper())

    @cached_property
    def _values(self) -> list[Decimal]:
        return sorted(set(_values_in(_normal(self._text))))

    def holds(self, figure: str, scale: int = 0) -> bool:
        """With a scale, the figure stands for itself times that power of ten."""
        if not figure[0].isdigit():
            bare = re.sub("[-_]", "", figure)
            return re.search(rf"(?<![A-Z0-9]){bare}(?![A-Z0-9])", self._letters_and_digits) is not None
        plain = figure.replace(",", "")[:_MOST_DIGITS]
        value = Decimal(f"{plain}e{scale}")
        half_a_step = Decimal(5).scaleb(scale - len(plain.partition(".")[2]) - 1)
        at = bisect_left(self._values, value)
        return any(abs(value - other) <= half_a_step for other in self._values[max(0, at - 1) : at + 1])

    def lacks(self, answer: str) -> list[str]:
        """The answer's figures that are not here. 12% may be 0.12 here, and 1.5万 may be 15,020."""
        scales = {found[1]: _SCALES[found[2]] for found in _SCALED.finditer(_normal(answer))}
        figures = dict.fromkeys(figures_in(answer))
        return [each for each in figures if not (self.holds(each) or self.holds(each, scales.get(each, 0)))]


def _values_in(text: str) -> Iterator[Decimal]:
    written = [
        *(number.replace(",", "") for number in _NUMBER.findall(text)),
        *(re.sub("[. ']", "", number).replace(",", ".") for number in _GROUPED.findall(text)),
        *_NUMBER.findall(text.replace(",", " ")),  # the cells of a CSV row
    ]
    yield from (Decimal(number[:_MOST_DIGITS]) for number in written)
    yield from (Decimal(_SPELLED.get(word.lower(), 0)) for word in _SPELLING.findall(text))
    for number, unit in _SCALED.findall(text):
        yield Decimal(f"{number.replace(',', '')[:_MOST_DIGITS]}e{_SCALES[unit]}")


def trusted_text(message: Message) -> str:
    """The part of a message that can back a figure.

    The model's own words, its calls included, back nothing. Nor do their figures in an error message.
    """
    if isinstance(message, Question):
        return reduce(lambda text, part: text.replace(part, " "), message.unbacked, message.in_full)
    if not isinstance(message, ToolResult):
        return ""
    doubted = {*message.unverified, *(figures_in(str(message.call.args)) if message.error else ())}
    return _FIGURE.sub(lambda figure: " " if figure[0] in doubted else figure[0], message.text)


def unverified(answer: str, messages: Iterable[Message]) -> list[str]:
    """The answer's figures that none of the messages backs."""
    return Backing("\n".join(map(trusted_text, messages))).lacks(answer)
