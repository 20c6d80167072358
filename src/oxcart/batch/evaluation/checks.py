"""Whether an answer, or a file that was written, is what a task expects."""

import csv
import json
import re
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from oxcart.core.errors import ToolError
from oxcart.core.limits import Limits
from oxcart.core.system.worker import Worker
from oxcart.core.text import is_chinese
from oxcart.files.documents import Reader
from oxcart.files.file import File, fold
from oxcart.search.terms import folded

_NUMBER = re.compile(r"[0-9]{1,3}(?:,[0-9]{3})+(?![0-9])(?:\.[0-9]+)?|[0-9]+(?:\.[0-9]+)?")
_SPELLED = "zero one two three four five six seven eight nine ten eleven twelve".split()
_WITH_A_UNIT = re.compile(r"[\d,.]*\d \D{1,12}")
_ENOUGH = 2 / 3
# Pasting the sources, or listing candidates, is not answering.
_LONGEST_ANSWER = 800
_MOST_NUMBERS = 12
_LONGEST_WITH_VALUES, _LONGEST_IF_LONG = 500, 2000
_SPARE_NUMBERS, _SPARE_ITEMS = 6, 4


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


class Check(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)

    number: float | None = None
    tolerance: float = Field(0.01, ge=0)
    contains: list[str] | None = Field(None, min_length=1)
    contains_any: list[str] | None = Field(None, min_length=1)
    file: str | None = None
    json_equals: Any = None
    csv_rows: list[list[str]] | None = None
    file_contains: list[str] | None = None
    values: list[Value] | None = Field(None, min_length=1, exclude_if=lambda each: each is None)
    """This and the rest are left out when unused, so that a stored task's digest holds."""
    without: list[str] = Field([], exclude_if=lambda each: not each)
    long: bool = Field(False, exclude_if=lambda each: not each)
    absent: bool = Field(False, exclude_if=lambda each: not each)
    rows: list[list[Value]] | None = Field(None, exclude_if=lambda each: each is None)

    @model_validator(mode="after")
    def _expects_one_thing(self) -> Self:
        on_answer = (self.number, self.contains, self.contains_any, self.values, self.absent or None)
        on_file = (self.json_equals, self.csv_rows, self.file_contains, self.rows)
        counts = tuple(sum(each is not None for each in group) for group in (on_answer, on_file))
        if counts != ((0, 1) if self.file else (1, 0)):
            raise ValueError(
                "give one of values, absent, number, contains and contains_any, or file with one of rows,"
                " json_equals, csv_rows and file_contains"
            )
        return self

    def passes(self, answer: str, output_folder: Path, prompt: str = "", *, not_found: bool = False) -> bool:
        """`not_found`: the answer says that the files do not tell."""
        if self.absent:
            return not_found
        if self.file:
            return any(self._accepts(path) for path in output_folder.rglob("*") if path.match(self.file))
        if any(letters(each) in letters(answer) for each in self.without):
            return False
        if self.values:
            is_short = (
                len(answer) <= _LONGEST_IF_LONG if self.long else _is_short(answer, prompt, self.values)
            )
            return is_short and all(value.is_in(answer) for value in self.values)
        if not self.long and (len(answer) > _LONGEST_ANSWER or len(numbers(answer)) > _MOST_NUMBERS):
            return False
        if self.number is not None:
            return any(abs(each - abs(self.number)) <= self.tolerance * 1.001 for each in numbers(answer))
        found = [_folded(part) in _folded(answer) for part in self.contains or self.contains_any or ()]
        return all(found) if self.contains else any(found)

    def _accepts(self, path: Path) -> bool:
        if self.rows is not None:
            lines = _lines_of(path) if self.rows else []
            return all(any(all(each.is_in(line) for each in row) for line in lines) for row in self.rows)
        try:
            text = path.read_text("utf-8-sig")
            if self.json_equals is not None:
                return bool(json.loads(text) == self.json_equals)
        except (OSError, ValueError):
            return False
        if self.csv_rows is not None:
            return list(filter(None, csv.reader(text.splitlines(keepends=True)))) == self.csv_rows
        return all(_folded(part) in _folded(text) for part in self.file_contains or ())


def _is_short(answer: str, prompt: str, values: Sequence[Value]) -> bool:
    expected = " ; ".join([prompt, *(text for value in values for text in value.text or ())])
    return (
        len(answer) <= _LONGEST_WITH_VALUES
        and len(numbers_or_words(answer) - numbers_or_words(expected)) <= len(values) + _SPARE_NUMBERS
        and len(re.split(r"[,;] |[、\n]", answer.strip())) <= 2 * len(values) + _SPARE_ITEMS
    )


def _lines_of(path: Path) -> list[str]:
    limits = Limits()
    with closing(Worker(limits.memory_bytes)) as worker:
        try:
            document = Reader(limits, worker).read(File.of(path.name, str(path), path.stat()))
            return [line.text for line in document.structure()]
        except ToolError:
            return []


def _folded(text: str) -> str:
    return re.sub("[\u2010-\u2013]", "-", fold(text))
