"""A grammar for the JSON values that a schema allows. It may allow more: arguments are validated anyway."""

from collections.abc import Mapping, Sequence
from typing import Any

from oxcart.core.grammar import Grammar, literal, one_of, optional, separated
from oxcart.core.guidance import Offer
from oxcart.core.messages import ToolSpec
from oxcart.core.model import Constraint, Request
from oxcart.models.dialects.base import offered, to_json

_RULES = {
    "json-string": r'"\"" ([^"\\\x00-\x1f] | "\\" (["\\/bfnrt] | "u" [0-9a-fA-F]{4}))* "\""',
    "json-integer": '"-"? ("0" | [1-9] [0-9]{0,30})',
    "json-number": 'json-integer ("." [0-9]{1,20})? ([eE] [+-]? [0-9]{1,3})?',
    "json-boolean": '"true" | "false"',
    "json-null": '"null"',
    "json-array": '"[" (json-value (", " json-value)*)? "]"',
    "json-object": '"{" (json-string ": " json-value (", " json-string ": " json-value)*)? "}"',
    "json-value": "json-string | json-number | json-boolean | json-null | json-array | json-object",
}


def listed_values(schema: Mapping[str, Any]) -> Sequence[Any] | None:
    """The only values that the schema allows, if it lists them."""
    return [schema["const"]] if "const" in schema else schema.get("enum")


def json_value(schema: Mapping[str, Any]) -> Grammar:
    if values := listed_values(schema):
        return one_of(map(to_json, values))
    if alternatives := schema.get("anyOf") or schema.get("oneOf"):
        return one_of(json_value(alternative) for alternative in alternatives)
    kind = schema.get("type", "value")
    if isinstance(kind, list):
        return one_of(json_value({**schema, "type": each}) for each in kind)
    if kind == "array" and isinstance(schema.get("items"), Mapping):
        items = separated(json_value(schema["items"]), ", ")
        return "[" + (items if schema.get("minItems") else optional(items)) + "]"
    if kind == "object" and schema.get("properties"):
        members = {
            name: f"{to_json(name)}: " + json_value(member) for name, member in schema["properties"].items()
        }
        return "{" + comma_list(members, schema.get("required", ())) + "}"
    return Grammar(f"json-{kind}", _RULES)


def comma_list(members: Mapping[str, Grammar], required: Any) -> Grammar:
    """The required members in order, then any of the others."""
    musts = [member for name, member in members.items() if name in required]
    mays = [member for name, member in members.items() if name not in required]
    if not musts:
        return optional(separated(one_of(mays), ", ", len(mays) + 1)) if mays else Grammar('""')
    grammar = musts[0]
    for member in musts[1:]:
        grammar += ", " + member
    for member in mays:
        grammar += optional(", " + member)
    return grammar


def json_arguments(tool: ToolSpec, offer: Offer) -> Grammar:
    """The tool's arguments as one object, narrowed to the offer."""
    if offer.arguments:
        return json_value(
            {"type": "object", "properties": offer.arguments, "required": list(offer.arguments)}
        )
    return json_value(tool.parameters) if tool.properties else literal("{}")


def json_call(tool: ToolSpec) -> Grammar:
    """The shape and the name are bound, and the arguments stay free: the model knows its dialect."""
    return f'{{"name": "{tool.name}", "arguments": ' + json_value({"type": "object"}) + "}"


def call_list(request: Request, before: str, after: str = "") -> Constraint | None:
    """The reply is free until `before`. A JSON list of calls follows, or of one if the request says so."""
    if not request.offers:
        return None
    call = one_of(map(json_call, offered(request)))
    calls = separated(call, ", ") if request.parallel else call
    return Constraint((f"{before}[" + calls + f"]{after}").to_gbnf(), trigger=before)
