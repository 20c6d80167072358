"""JSON, JSON Lines, YAML and TOML as plain values, with nothing changed or lost on the way."""

import json
import math
import re
import tomllib
from collections import Counter
from collections.abc import Iterable
from itertools import chain
from typing import Any

import yaml

from oxcart.core.errors import ErrorCode, ToolError
from oxcart.core.text import shorten

MAX_YAML_CHARS = 10_000_000
_MOST_EXPANDED_VALUES = 1_000_000


class _CoreLoader(yaml.SafeLoader):
    """Types as in YAML 1.2. By 1.1, PyYAML would read `no` as false, `0123` as 83 and `12:30` as 750."""

    yaml_implicit_resolvers: dict[Any, Any] = {}  # noqa: RUF012


for _tag, _pattern in {
    "null": r"~|null|Null|NULL|",
    "bool": r"true|True|TRUE|false|False|FALSE",
    "int": r"-?(?:0|[1-9][0-9]{0,100})|0x[0-9a-fA-F]{1,16}",
    "float": r"-?(?:(?:0|[1-9][0-9]*)?\.[0-9]+(?:[eE][-+]?[0-9]{1,2})?|[0-9][eE][-+][0-9]{1,2})",
    "merge": r"<<",
}.items():
    _CoreLoader.add_implicit_resolver(f"tag:yaml.org,2002:{_tag}", re.compile(f"(?:{_pattern})$"), None)


def parse(text: str, format_name: str, name: str, notes: list[str]) -> Any:
    try:
        if format_name == "yaml":
            return _parse_yaml(text, name, notes)
        if format_name == "toml":
            return tomllib.loads(text)
        try:
            return _parse_json(text, notes, one_a_line=format_name == "jsonl")
        except json.JSONDecodeError:
            notes.append("Comments and trailing commas were left out.")
            return _parse_json(_strict_json(text), notes, one_a_line=format_name == "jsonl")
    except (ValueError, yaml.YAMLError) as error:
        cause = str(error)
        if isinstance(error, yaml.MarkedYAMLError) and error.problem_mark:
            cause = f"{error.problem}, on line {error.problem_mark.line + 1}"
        fault = f"is not valid {format_name.upper()}"
        if "constructor for" in cause:
            fault = "has a tag that cannot be converted"
        raise ToolError(f"{name} {fault}: {shorten(cause, 160)}.", ErrorCode.UNREADABLE_FILE) from None
    except RecursionError:
        raise ToolError(f"{name} is nested too deeply, or refers to itself.", ErrorCode.TOO_LARGE) from None


def _strict_json(text: str) -> str:
    """Comments and trailing commas become spaces, so that an error's position holds."""
    for extra in (r"//[^\n]*|(?<![^\n])#[^\n]*|/\*(?s:.*?)(?:\*/|\Z)", r",(?=\s*[\]}])"):
        text = re.sub(
            rf'"(?:[^"\\\n]|\\.)*+"?|({extra})',
            lambda found: re.sub(".", " ", found[1]) if found[1] else found[0],
            text,
        )
    return text


def _note_repeats(keys: Iterable[str], notes: list[str]) -> None:
    for key, count in Counter(keys).items():
        note = f"The key {key} occurs twice in one object; the last value was kept."
        if count > 1 and note not in notes[:20] and len(notes) < 20:
            notes.append(note)


def _parse_json(text: str, notes: list[str], *, one_a_line: bool) -> Any:
    def as_object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        found = dict(pairs)
        if len(found) < len(pairs):
            _note_repeats((key for key, _ in pairs), notes)
        return found

    def as_null(word: str) -> None:
        if (note := f"{word} is not a JSON value and was taken as null.") not in notes:
            notes.append(note)

    def as_float(written: str) -> float | str:
        return float(written) if math.isfinite(float(written)) else written

    decoder = json.JSONDecoder(
        object_pairs_hook=as_object, parse_constant=as_null, parse_float=as_float, strict=False
    )
    values = []
    position = 0
    while start := re.compile(r"\S").search(text, position):
        try:
            value, position = decoder.raw_decode(text, start.start())
        except json.JSONDecodeError as error:
            # In JSON Lines the fault is on the record's own line, wherever the decoder gave up.
            line_end = text.find("\n", start.start()) if one_a_line else -1
            fault_at = line_end if 0 <= line_end < error.pos else error.pos
            raise json.JSONDecodeError(error.msg, text, fault_at) from None
        values.append(value)
    if not values:
        raise ValueError("it is empty, or all comments")
    if len(values) > 1 and not one_a_line and not all(isinstance(value, dict | list) for value in values):
        raise ValueError("it holds more than one value")
    is_one_record = one_a_line and not isinstance(values[0], list)
    return values if is_one_record or len(values) > 1 else values[0]


def _parse_yaml(text: str, name: str, notes: list[str]) -> Any:
    if len(text) > MAX_YAML_CHARS:
        message = f"{name} is over the limit of {MAX_YAML_CHARS:,} characters for YAML."
        raise ToolError(message, ErrorCode.TOO_LARGE)
    # A space from a web page or a Chinese keyboard would quietly make a key and its value one string.
    loader = _CoreLoader(re.sub("(?m)^([ \\w-]+:|\\s*-)[\u00a0\u3000]", r"\1 ", text))
    documents = []
    while loader.check_node():
        node = loader.get_node()
        if _expanded_size(node, {}, notes) > max(_MOST_EXPANDED_VALUES, len(text)):
            raise ToolError(f"The aliases in {name} expand to too many values.", ErrorCode.TOO_LARGE)
        documents.append(loader.construct_document(node))
    if not documents:
        raise ValueError("it is empty")
    return documents if len(documents) > 1 else documents[0]


def _expanded_size(node: Any, sizes: dict[int, int], notes: list[str]) -> int:
    """How much there would be with every alias written out; long strings count for more."""
    if isinstance(node, yaml.ScalarNode):
        return 1 + len(node.value) // 50
    if id(node) not in sizes:
        parts = node.value
        if isinstance(node, yaml.MappingNode):
            _note_repeats((str(key.value) for key, _ in node.value if key.value != "<<"), notes)
            parts = chain.from_iterable(node.value)
        sizes[id(node)] = 1 + sum(_expanded_size(part, sizes, notes) for part in parts)
    return sizes[id(node)]
