"""Whether an answer, or a file that was written, is what a task expects."""

import csv
import json
import re
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from oxcart.files.file import fold

# Pasting the sources, or listing candidates, is not answering.
_LONGEST_ANSWER = 800
_MOST_NUMBERS = 12
_NUMBER = re.compile(r"[0-9]{1,3}(?:,[0-9]{3})+(?![0-9])(?:\.[0-9]+)?|[0-9]+(?:\.[0-9]+)?")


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

    @model_validator(mode="after")
    def _expects_one_thing(self) -> Self:
        on_answer = sum(each is not None for each in (self.number, self.contains, self.contains_any))
        on_file = sum(each is not None for each in (self.json_equals, self.csv_rows, self.file_contains))
        if (on_answer, on_file) != ((0, 1) if self.file else (1, 0)):
            raise ValueError(
                "give one of number, contains and contains_any, or file with one of json_equals,"
                " csv_rows and file_contains"
            )
        return self

    def passes(self, answer: str, output_folder: Path) -> bool:
        if self.file:
            return any(self._accepts(path) for path in output_folder.rglob("*") if path.match(self.file))
        numbers = {float(each.replace(",", "")) for each in _NUMBER.findall(answer.replace("{,}", ","))}
        if len(answer) > _LONGEST_ANSWER or len(numbers) > _MOST_NUMBERS:
            return False
        if self.number is not None:
            # Without the sign, which an answer may put into words.
            return any(abs(each - abs(self.number)) <= self.tolerance * 1.001 for each in numbers)
        found = [_folded(part) in _folded(answer) for part in self.contains or self.contains_any or ()]
        return all(found) if self.contains else any(found)

    def _accepts(self, path: Path) -> bool:
        try:
            text = path.read_text("utf-8-sig")
            if self.json_equals is not None:
                return bool(json.loads(text) == self.json_equals)
        except (OSError, ValueError):
            return False
        if self.csv_rows is not None:
            return list(filter(None, csv.reader(text.splitlines(keepends=True)))) == self.csv_rows
        return all(_folded(part) in _folded(text) for part in self.file_contains or ())


def _folded(text: str) -> str:
    return re.sub("[\u2010-\u2013]", "-", fold(text))
