"""Whether a text gives a value. It is lenient about the words around it, and about their form."""

import re
from typing import Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from oxcart.core.text import is_chinese
from oxcart.search.terms import folded

_NUMBER = re.compile(r"[0-9]{1,3}(?:,[0-9]{3})+(?![0-9])(?:\.[0-9]+)?|[0-9]+(?:\.[0-9]+)?")
_SPELLED = "zero one two three four five six seven eight nine ten eleven twelve".split()
_WITH_A_UNIT = re.compile(r"[\d,.]*\d \D{1,12}")
_ENOUGH = 2 / 3


class Value(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)

    number: float | None = None
    tolerance: float = Field(0.01, ge=0)
    text: list[str] | None = Field(None, min_length=1)
    """Its accepted spellings."""

    @model_validator(mode="after")
    def _is_one_thing(self) -> Self:
        if (self.number is None) == (self.text is None):
            raise ValueError("give either number or text")
        return self

    def is_in(self, answer: str) -> bool:
        if self.number is not None:
            return any(abs(each - abs(self.number)) <= self.tolerance for each in numbers_or_words(answer))
        return any(_share_given(each, answer) >= _ENOUGH for each in self.text or ())


def numbers(text: str) -> set[float]:
    """Without their signs, which an answer may put into words."""
    return {float(each.replace(",", "")) for each in _NUMBER.findall(text.replace("{,}", ","))}


def numbers_or_words(text: str) -> set[float]:
    words = re.findall(r"\w+", text.lower())
    return numbers(text) | {float(number) for number, word in enumerate(_SPELLED) if word in words}


def letters(text: str) -> str:
    return re.sub(r"[\W_]+", "", folded(text))


def _share_given(expected: str, answer: str) -> float:
    """Of its words or, in Chinese, its pairs of characters."""
    if _WITH_A_UNIT.fullmatch(expected):  # which may be left out
        return float(numbers_or_words(expected) <= numbers_or_words(answer))
    whole, given = letters(expected), letters(answer)
    pairs = [whole[at : at + 2] for at in range(len(whole) - 1)]
    parts = (pairs if is_chinese(expected) else list(filter(None, map(letters, expected.split())))) or [whole]
    return sum(part in given for part in parts) / len(parts)
