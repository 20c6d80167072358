"""Arguments in the types that their schema asks for, where no meaning is lost on the way."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from oxcart.core.literals import Malformed, read_literal

_KINDS = {
    str: {"string"},
    bool: {"boolean"},
    int: {"integer", "number"},
    float: {"number"},
    list: {"array"},
    dict: {"object"},
    type(None): {"null"},
}


def coerced(value: Any, schema: Any) -> Any:
    """What cannot be coerced is left as it is, for validation to refuse."""
    options = _options(schema)
    kinds = {option.get("type") for option in options}
    if None not in kinds and not _fits(value, kinds):
        value = next((each for each in _other_readings(value) if _fits(each, kinds)), value)
    fitting = [option for option in options if _fits(value, {option.get("type")})]
    if len(fitting) != 1:
        return value
    if isinstance(value, list):
        return [coerced(item, fitting[0].get("items")) for item in value]
    if isinstance(value, dict):
        members = fitting[0].get("properties", {})
        return {key: coerced(member, members.get(key)) for key, member in value.items()}
    alike = [each for each in fitting[0].get("enum", ()) if str(each).casefold() == str(value).casefold()]
    return alike[0] if len(alike) == 1 else value


def from_bare_text(text: str, schema: Any) -> Any:
    """Where a dialect has no quotes, only the schema can tell the string "007" from a number."""
    kinds = {option.get("type") for option in _options(schema)}
    if "null" in kinds and text.strip() in ("None", "null"):
        return None
    if None in kinds and "string" not in kinds:
        with suppress(Malformed):
            return read_literal(text)
    return coerced(text, schema)


def _options(schema: Any) -> list[Mapping[str, Any]]:
    if not isinstance(schema, Mapping):
        return [{}]
    if alternatives := schema.get("anyOf") or schema.get("oneOf"):
        return [option for alternative in alternatives for option in _options(alternative)]
    kind = schema.get("type")
    return [{**schema, "type": each} for each in kind] if isinstance(kind, list) else [schema]


def _fits(value: Any, kinds: set[Any]) -> bool:
    return bool(_KINDS.get(type(value), set()) & kinds)


def _other_readings(value: Any) -> list[Any]:
    if isinstance(value, str):
        with suppress(Malformed):
            read = read_literal(value)
            return [read, *_other_readings(read)] if isinstance(read, float) else [read]
    elif isinstance(value, float):
        return [int(value), str(value)] if value.is_integer() else [str(value)]
    elif isinstance(value, int) and not isinstance(value, bool):
        return [str(value)]
    return []
