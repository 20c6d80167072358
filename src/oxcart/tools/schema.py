"""A function's signature and docstring as a JSON schema, and as a validator of arguments."""

import inspect
from collections.abc import Callable, Iterable, Mapping
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, PydanticUserError, ValidationError, create_model
from pydantic.fields import FieldInfo

from oxcart.core.coercion import coerced
from oxcart.core.errors import ErrorCode, InputError, ToolError
from oxcart.core.text import shorten

Arguments = tuple[list[Any], dict[str, Any]]
"""By position, and by name."""

_NOT_WORTH_TOKENS = ("title", "$defs", "definitions", "$schema", "discriminator")


class Signature:
    def __init__(self, function: Callable[..., Any], name: str) -> None:
        import docstring_parser

        docstring = docstring_parser.parse(inspect.getdoc(getattr(function, "func", function)) or "")
        self.description = " ".join((docstring.description or "").split())
        self._name = name
        try:
            self._parameters = [
                parameter
                for parameter in inspect.signature(function, eval_str=True).parameters.values()
                if parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
            ]
            self._model = self._build_model({each.arg_name: each.description for each in docstring.params})
            schema = self._model.model_json_schema()
        except (NameError, ValueError, PydanticUserError) as error:
            raise InputError(
                f"The parameters of {name} cannot be described in JSON ({shorten(str(error), 100)})."
                " Annotate them with plain types, enums or pydantic models."
            ) from error
        self.schema: dict[str, Any] = simplified(schema)

    def _build_model(self, descriptions: Mapping[str, str | None]) -> type[BaseModel]:
        # Fields go by alias, since a parameter may well be called `json`, `schema` or `_private`.
        fields: dict[str, Any] = {}
        for position, parameter in enumerate(self._parameters):
            details: dict[str, Any] = {"alias": parameter.name}
            annotation: Any = Any if parameter.annotation is parameter.empty else parameter.annotation
            if isinstance(parameter.default, FieldInfo):
                annotation = Annotated[annotation, parameter.default]
            elif parameter.default is not parameter.empty:
                details["default"] = parameter.default
            if description := descriptions.get(parameter.name):
                details["description"] = " ".join(description.split())
            fields[f"field_{position}"] = Annotated[annotation, Field(**details)]
        config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)
        return create_model(self._name, __config__=config, **fields)

    def bind(self, args: Mapping[str, Any]) -> Arguments:
        names = [parameter.name for parameter in self._parameters]
        if len(names) == 1 and names[0] not in args and "properties" in self.schema["properties"][names[0]]:
            args = {names[0]: args}  # the fields of the one model, without its name around them
        try:
            values = [value for _, value in self._model.model_validate(coerced(dict(args), self.schema))]
        except ValidationError as error:
            raise refusal(problems_of(error), self._name, names) from None
        by_position = sum(each.kind == each.POSITIONAL_ONLY for each in self._parameters)
        return values[:by_position], dict(zip(names[by_position:], values[by_position:], strict=True))


def problems_of(error: ValidationError) -> str:
    return "; ".join(
        f"{'.'.join(map(str, problem['loc']))}: {problem['msg'].lower()}".removeprefix(": ")
        for problem in error.errors()[:4]
    )


def refusal(problems: str, tool: str, parameters: Iterable[str]) -> ToolError:
    names = ", ".join(parameters) or "no arguments"
    return ToolError(f"{problems}. {tool} takes {names}.", ErrorCode.INVALID_ARGUMENTS)


def simplified(schema: Mapping[str, Any]) -> dict[str, Any]:
    """The schema with references written out, which grammars need, and without what only costs tokens."""
    return dict(_simplified(dict(schema), schema.get("$defs") or schema.get("definitions") or {}))


def _simplified(schema: Any, definitions: Mapping[str, Any], inside: tuple[str, ...] = ()) -> Any:
    if not isinstance(schema, dict):
        return schema
    if reference := schema.get("$ref"):
        name = reference.rpartition("/")[2]
        if name in inside or name not in definitions:
            return {"type": "object"}
        own = {key: value for key, value in schema.items() if key != "$ref"}
        return _simplified(definitions[name] | own, definitions, (*inside, name))
    result: dict[str, Any] = {}
    for key, value in schema.items():
        if key == "properties":
            result[key] = {name: _simplified(member, definitions, inside) for name, member in value.items()}
        elif key in ("anyOf", "oneOf", "allOf", "prefixItems"):
            result[key] = [_simplified(member, definitions, inside) for member in value]
        elif key in ("items", "additionalProperties"):
            if value is not False:
                result[key] = _simplified(value, definitions, inside)
        elif key not in _NOT_WORTH_TOKENS and (key, value) != ("default", None):
            result[key] = value
    return result
