"""Reading input files so that all their problems are told at once, each with its file and field."""

import copy
import difflib
import json
import os
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, BaseModel, ConfigDict, ValidationError, ValidationInfo, model_validator
from pydantic_core import ErrorDetails

from oxcart.core.errors import InputError, ToolError
from oxcart.core.text import count_of, shorten, size_of
from oxcart.files.conversion.structured import parse
from oxcart.files.encoding import decode

MOST_BYTES = 200_000_000
_MOST_LISTED = 100


class InputModel(BaseModel):
    """A mapping in an input file. As tables are exported, a null stands for no key, and 3.0 for 3."""

    model_config = ConfigDict(extra="forbid", protected_namespaces=(), populate_by_name=True)

    @model_validator(mode="before")
    @classmethod
    def _as_meant(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        return {
            key: int(value) if isinstance(value, float) and value.is_integer() else value
            for key, value in given.items()
            if value is not None
        }


S = TypeVar("S", bound=InputModel)


def path_from(folder: Path, written: str) -> Path:
    """A file that was written on Windows may have backslashes."""
    return Path(os.path.normpath(folder.absolute() / os.path.expanduser(written.replace("\\", "/"))))  # noqa: PTH111


def _beside_its_file(written: str, info: ValidationInfo) -> str:
    if not written.strip() or not written.isprintable():
        raise ValueError("should be a path")
    return str(path_from(info.context, written)) if info.context else written


Place = Annotated[str, AfterValidator(_beside_its_file)]
"""A path in a file, made absolute."""


class BadInput(InputError):
    def __init__(self, problems: list[str], count: int) -> None:
        super().__init__(problems[0] if count == 1 else f"The input has {count_of(count, 'problem')}.")
        self.problems = problems


class Problems:
    def __init__(self) -> None:
        self.warnings: list[str] = []
        self._listed: dict[str, None] = {}
        self._count = 0
        self._warned_of: set[object] = set()

    def add(self, place: object, text: str) -> None:
        problem = f"{place}: {text}" if place else text
        if problem not in self._listed:
            self._count += 1
        if len(self._listed) < _MOST_LISTED:
            self._listed[problem] = None

    def warn(self, place: object, text: str) -> None:
        """Once, however many tasks give cause."""
        if text not in self._warned_of and len(self.warnings) < _MOST_LISTED:
            self._warned_of.add(text)
            self.warnings.append(f"{place}: {text}")

    def include(self, other: "Problems") -> None:
        for problem in other._listed:
            self.add("", problem)
        self.warnings += [each for each in other.warnings if each not in self.warnings]

    def refuse_if_any(self) -> None:
        if self._count:
            raise BadInput(list(self._listed), self._count)

    def text_of(self, file: Path, place: str = "") -> str | None:
        """`place` is the field that names the file."""
        try:
            if file.stat().st_size > MOST_BYTES:
                raise ToolError(f"{file} is over the limit of {size_of(MOST_BYTES)}. Split it.")
            decoded = decode(file.read_bytes(), str(file))
            self.warnings += [note for note in decoded.notes if note not in self.warnings]
            return decoded.text
        except OSError as error:
            self.add(place, f"{file} cannot be read: {error.strerror}.")
        except ToolError as error:
            self.add(place, str(error))
        return None

    def value_of(self, file: Path, place: str = "") -> Any:
        """From YAML or JSON. `None` if it cannot be had."""
        text = self.text_of(file, place)
        if text is None:
            return None
        if file.suffix.lower() not in (".yaml", ".yml"):
            return self.parsed(text, "json", str(file))
        return self.parsed(text.replace("\u00a0", " "), "yaml", str(file))

    def parsed(self, text: str, format_name: str, name: str) -> Any:
        notes: list[str] = []
        try:
            value = parse(text, format_name, name, notes) if text.strip() else None
        except ToolError as error:
            self.add("", str(error))
            return None
        for note in notes:
            self.warn(name, note)
        if value is None:
            self.add(name, "it is empty.")
        return value

    def section_of(self, file: Path, kind: type[S]) -> S | None:
        value = self.value_of(file)
        return None if value is None else self.checked(value, kind, str(file), file.parent)

    def checked(
        self, value: Any, kind: type[S], place: str, folder: Path, *, strict: bool = False
    ) -> S | None:
        """Without the fields that are at fault, so that the rest can be checked further."""
        is_first_pass = True
        while True:
            try:
                return kind.model_validate(value, strict=strict, context=folder)
            except ValidationError as error:
                faults = error.errors()
            if is_first_pass:
                for fault in faults:
                    self._tell(fault, kind, place)
            value, is_first_pass = copy.deepcopy(value), False
            removed = [_remove(value, fault["loc"]) for fault in reversed(faults)]
            if not any(removed):
                return None

    def _tell(self, fault: ErrorDetails, kind: type[InputModel], place: str) -> None:
        field = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in fault["loc"])[1:]
        if fault["type"] in ("extra_forbidden", "invalid_key"):
            near = difflib.get_close_matches(field, kind.model_fields, n=1)
            advice = f" Did you mean {near[0]}?" if near else ""
            self.warn(place, f"{shorten(field)} is not a known key, and is ignored.{advice}")
        elif fault["type"] == "missing":
            self.add(place, f"{field} is missing.")
        else:
            wanted = fault["msg"].removeprefix("Value error, ").partition(" or instance of")[0]
            wanted = wanted[max(0, wanted.find("should")) :].partition(", unable")[0].partition(" after")[0]
            wanted = (
                wanted.replace("valid ", "")
                .replace("dictionary", "mapping")
                .replace("a integer", "an integer")
            )
            given = shorten(json.dumps(fault["input"], ensure_ascii=False, default=str))
            self.add(place, f"{field or 'it'} {wanted}, but is {given}.")


def _remove(value: Any, location: tuple[int | str, ...]) -> bool:
    """Delete the deepest part of the location that exists, and say whether there was one."""
    if not location:
        return False
    key = location[0]
    is_there = (
        key in value if isinstance(value, dict) else isinstance(value, list) and key in range(len(value))
    )
    if is_there and not _remove(value[key], location[1:]):
        del value[key]
    return is_there
