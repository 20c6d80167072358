"""A server's input schema, in whatever draft or dialect, as the plain kind that prompts and grammars take.

Whatever has no such form is dropped. That only ever allows more, and the server checks a call itself.
"""

from collections.abc import Mapping
from typing import Any
from urllib.parse import unquote

from jsonschema import Draft202012Validator

from oxcart.tools.mcp.masking import Mask

Schema = dict[str, Any]

_TYPES = ("string", "number", "integer", "boolean", "array", "object", "null")
_KEPT_AS_THEY_ARE = (
    "description const enum format pattern minimum maximum exclusiveMinimum exclusiveMaximum"
    " minLength maxLength minItems maxItems"
).split()
_MOST_REFERENCES = 100
"""For one tool. References to references can multiply without end."""
_META_SCHEMA = Draft202012Validator(
    Draft202012Validator.META_SCHEMA, format_checker=Draft202012Validator.FORMAT_CHECKER
)


def plain_parameters(schema: Mapping[str, Any], mask: Mask) -> Schema:
    whole = _Flattener(schema, mask).plain(schema, inside=())
    properties = dict(whole.get("properties", {}))
    # Servers of chat APIs refuse a choice at the top, so its branches' parameters become optional ones.
    for branch in whole.get("anyOf", ()):
        for name, member in branch.get("properties", {}).items():
            if not properties.get(name):
                properties[name] = member
            elif member not in ({}, properties[name]) and not whole.get("properties", {}).get(name):
                properties[name] = _either(properties[name], member)
    kept: Schema = {key: whole[key] for key in ("required", "additionalProperties") if key in whole}
    return {"type": "object", "properties": properties, **kept}


def _either(one: Schema, other: Schema) -> Schema:
    return {"anyOf": [*(one["anyOf"] if one.keys() == {"anyOf"} else [one]), other]}


class _Flattener:
    def __init__(self, root: Mapping[str, Any], mask: Mask) -> None:
        self._root = root
        self._mask = mask
        self._references_left = _MOST_REFERENCES

    def plain(self, schema: Any, inside: tuple[str, ...]) -> Schema:
        """`inside` has the references that are being written out, one of which may refer to itself."""
        if not isinstance(schema, Mapping):
            return {}
        result = _own_constraints(schema)
        if "description" in result:
            result["description"] = self._mask(result["description"])
        if isinstance(properties := schema.get("properties"), Mapping):
            result["properties"] = {name: self.plain(each, inside) for name, each in properties.items()}
        if isinstance(schema.get("items"), Mapping) and "prefixItems" not in schema:
            result["items"] = self.plain(schema["items"], inside)
        if "patternProperties" in schema:
            result["additionalProperties"] = True
        elif schema.get("additionalProperties", False) is not False:
            result["additionalProperties"] = self.plain(schema["additionalProperties"], inside) or True
        if branches := _list_or_empty(schema.get("anyOf")) or _list_or_empty(schema.get("oneOf")):
            result["anyOf"] = [self.plain(branch, inside) for branch in branches]
        parts = [self.plain(part, inside) for part in _list_or_empty(schema.get("allOf"))]
        for part in (self._referred_to(schema.get("$ref"), inside), *parts):
            result = _merged(part, result)
        for name in result.get("required", ()):
            result.setdefault("properties", {}).setdefault(name, {})
        if "default" in schema and self._can_be_sent(schema["default"], result):
            result["default"] = schema["default"]
        return result

    def _can_be_sent(self, default: Any, schema: Schema) -> bool:
        """A default is shown to the model and sent with each call. Left out, it is still the server's."""
        return self._mask.throughout(default) == default and Draft202012Validator(schema).is_valid(default)

    def _referred_to(self, reference: Any, inside: tuple[str, ...]) -> Schema:
        is_local = isinstance(reference, str) and reference.startswith("#/")
        if not is_local or reference in inside or not self._references_left:
            return {}
        self._references_left -= 1
        target: Any = self._root
        for step in unquote(reference).split("/")[1:]:
            if isinstance(target, list):
                target = {str(place): each for place, each in enumerate(target)}
            key = step.replace("~1", "/").replace("~0", "~")
            target = target.get(key) if isinstance(target, Mapping) else None
        return self.plain(target, (*inside, reference))


def _own_constraints(schema: Mapping[str, Any]) -> Schema:
    result: Schema = {}
    kinds = _list_or_empty(schema.get("type")) or [schema.get("type")]
    if all(kind in _TYPES for kind in kinds):
        kinds = list(dict.fromkeys([*kinds, "null"] if schema.get("nullable") is True else kinds))
        result["type"] = kinds if len(kinds) > 1 else kinds[0]
    for key in _KEPT_AS_THEY_ARE:
        if schema.get(key, []) != [] and _META_SCHEMA.is_valid({key: schema[key]}):
            result[key] = schema[key]
    if required := [name for name in _list_or_empty(schema.get("required")) if isinstance(name, str)]:
        result["required"] = list(dict.fromkeys(required))
    return result


def _merged(base: Schema, own: Schema) -> Schema:
    result = base | own
    if "properties" in base:
        mine = {name: member for name, member in own.get("properties", {}).items() if member}
        result["properties"] = own.get("properties", {}) | base["properties"] | mine
    if "required" in base:
        result["required"] = list(dict.fromkeys([*base["required"], *own.get("required", ())]))
    return result


def _list_or_empty(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []
