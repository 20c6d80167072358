"""A tool whose parameters are declared in a JSON schema, and not by its signature."""

import inspect
import re
from collections.abc import Callable, Mapping
from typing import Any

from oxcart.core.coercion import coerced
from oxcart.core.errors import InputError
from oxcart.core.text import shorten
from oxcart.tools.schema import Arguments, refusal, simplified

_TYPE_NAMES = {
    "str": "string",
    "int": "integer",
    "float": "number",
    "bool": "boolean",
    "list": "array",
    "tuple": "array",
    "dict": "object",
}


class DeclaredSchema:
    def __init__(self, function: Callable[..., Any], name: str, declaration: Mapping[str, Any]) -> None:
        from jsonschema import Draft202012Validator, SchemaError

        self._name = name
        self.description = " ".join(
            str(declaration.get("description") or inspect.getdoc(function) or "").split()
        )
        try:
            self.schema = _parameters_in(declaration)
            Draft202012Validator.check_schema(self.schema)
        except (SchemaError, AttributeError, TypeError, KeyError) as error:
            cause = "its parameters are not a mapping of names"
            if isinstance(error, SchemaError):
                cause = shorten(error.message, 140)
            raise InputError(f"The schema of {name} is not valid: {cause}.") from None
        self._validator = Draft202012Validator(self.schema)
        self._lone_name = _lone_parameter(function) if len(self.schema["properties"]) == 1 else None
        self._takes_others = self.schema.get("additionalProperties") or not self.schema["properties"]

    def bind(self, args: Mapping[str, Any]) -> Arguments:
        properties, required = self.schema["properties"], self.schema.get("required", ())
        if len(properties) == len(args) == 1:
            args = dict(zip(properties, args.values(), strict=True))  # whatever the model called it
        # A model says null for what it means to leave out.
        given = {key: value for key, value in args.items() if value is not None or key in required}
        given = coerced(given, self.schema)
        problems = [
            f"{key} is not a parameter" for key in given if key not in properties and not self._takes_others
        ]
        for error in self._validator.iter_errors(given):
            problems.append(
                f"{'.'.join(map(str, error.path))}: {shorten(error.message, 120)}".removeprefix(": ")
            )
        if problems:
            raise refusal("; ".join(problems[:4]), self._name, properties)
        given = {key: each["default"] for key, each in properties.items() if "default" in each} | given
        if self._lone_name and given:
            given = {self._lone_name: next(iter(given.values()))}
        return [], given


def unwrapped(declaration: Mapping[str, Any]) -> Mapping[str, Any]:
    """OpenAI's `{"type": "function", "function": …}` as its inner part."""
    inner = declaration.get("function")
    return inner if isinstance(inner, Mapping) else declaration


def _parameters_in(declaration: Mapping[str, Any]) -> dict[str, Any]:
    """A standard schema, from a bare one or a declaration whose parameters are a schema, a map or a list."""
    if "properties" in declaration:
        given = declaration
    else:
        given = declaration.get("parameters") or declaration.get("input_schema") or {}
    if isinstance(given, list):
        given = {each["name"]: {key: each[key] for key in each if key != "name"} for each in given}
    if given.get("type") not in ("object", "dict") and "properties" not in given:
        given = {"properties": given, "required": declaration.get("required") or []}
    schema = _standard(simplified({"properties": {}, **given, "type": "object"}))
    return {key: value for key, value in schema.items() if key != "description"}


def _standard(schema: Any) -> Any:
    """Turn Python's names for types, and `required: true` on a parameter, into standard JSON Schema."""
    if isinstance(schema, str):
        schema = {"type": schema}
    if not isinstance(schema, dict):
        return schema
    result = {key: value for key, value in schema.items() if key != "required" or isinstance(value, list)}
    if isinstance(kind := result.pop("type", "any"), list):
        result["type"] = [_TYPE_NAMES.get(each, each) for each in kind]
    elif kind.lower() != "any":
        result["type"] = _TYPE_NAMES.get(kind.lower(), kind.lower())
    if "items" in result:
        result["items"] = _standard(result["items"])
    if "properties" in result:
        members = result["properties"]
        flagged = [
            name for name, each in members.items() if isinstance(each, dict) and each.get("required") is True
        ]
        result["properties"] = {name: _standard(each or {}) for name, each in members.items()}
        if flagged:
            result["required"] = list(dict.fromkeys([*result.get("required", ()), *flagged]))
    return result


def _lone_parameter(function: Callable[..., Any]) -> str | None:
    """The name of the one argument that the function needs, which may differ from the declared one."""
    try:
        parameters = inspect.signature(function).parameters.values()
    except ValueError:
        return None
    named = [each for each in parameters if each.kind in (each.POSITIONAL_OR_KEYWORD, each.KEYWORD_ONLY)]
    needed = [each for each in named if each.default is each.empty] or named
    return needed[0].name if len(needed) == 1 else None


def unpacked(thing: Any, *, is_declared: bool) -> tuple[Any, dict[str, Any]]:
    """The function behind a LangChain tool or an object with `_run`, and the options that it implies."""
    if isinstance(thing, type) and hasattr(thing, "_run"):
        thing = thing()
    if not (hasattr(thing, "_run") or (hasattr(thing, "invoke") and hasattr(thing, "description"))):
        return thing, {}
    # LangChain allows a name such as "Intermediate Answer"; servers do not.
    name = re.sub(r"[^\w.-]+", "_", getattr(thing, "name", type(thing).__name__).strip())
    own = {"name": name, "description": getattr(thing, "description", "")}
    has_own_run = hasattr(thing, "_run") and not hasattr(thing, "func")
    if not hasattr(thing, "invoke") or (is_declared and has_own_run):
        return thing._run, own
    return _invoker(thing), {**own, "schema": {"parameters": _schema_of(thing)}}


def _schema_of(tool: Any) -> Mapping[str, Any]:
    arguments = getattr(tool, "args", None) or {}
    if "tool_input" in arguments:  # a tool of one string, whose own schema describes its `_run`
        return {"properties": arguments, "required": list(arguments)}
    declared = getattr(tool, "tool_call_schema", None) or getattr(tool, "args_schema", None)
    if declared is None:
        return {
            "properties": arguments,
            "required": [key for key in arguments if "default" not in arguments[key]],
        }
    if isinstance(declared, Mapping):
        return declared
    schema: Mapping[str, Any] = (getattr(declared, "model_json_schema", None) or declared.schema)()
    return schema


def _invoker(tool: Any) -> Callable[..., Any]:
    only_async = getattr(tool, "coroutine", None) and not getattr(tool, "func", None)

    def invoke(**args: Any) -> Any:
        return tool.ainvoke(args) if only_async else tool.invoke(args)

    return invoke
