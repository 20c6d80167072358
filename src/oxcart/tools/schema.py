"""A function's signature and docstring as a JSON schema, and as a validator of arguments."""

import inspect
from collections.abc import Callable, Mapping
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, PydanticUserError, ValidationError, create_model

from oxcart.core.errors import ErrorCode, InputError, ToolError
from oxcart.core.text import shorten


class Signature:
    def __init__(self, function: Callable[..., Any], name: str) -> None:
        import docstring_parser

        docstring = docstring_parser.parse(inspect.getdoc(function) or "")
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
        self.schema: dict[str, Any] = _simplified(schema, schema.get("$defs", {}))

    def _build_model(self, descriptions: Mapping[str, str | None]) -> type[BaseModel]:
        # Fields go by alias, since a parameter may well be called `json`, `schema` or `_private`.
        fields: dict[str, Any] = {}
        for position, parameter in enumerate(self._parameters):
            details: dict[str, Any] = {"alias": parameter.name}
            if parameter.default is not parameter.empty:
                details["default"] = parameter.default
            if description := descriptions.get(parameter.name):
                details["description"] = " ".join(description.split())
            annotation = Any if parameter.annotation is parameter.empty else parameter.annotation
            fields[f"field_{position}"] = (annotation, Field(**details))
        config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)
        return create_model(self._name, __config__=config, **fields)

    def bind(self, args: Mapping[str, Any]) -> inspect.BoundArguments:
        try:
            values = [value for _, value in self._model.model_validate(args)]
        except ValidationError as error:
            problems = "; ".join(
                f"{'.'.join(map(str, problem['loc']))}: {problem['msg'].lower()}"
                for problem in error.errors()[:4]
            )
            names = ", ".join(parameter.name for parameter in self._parameters) or "no arguments"
            raise ToolError(f"{problems}. {self._name} takes {names}.", ErrorCode.INVALID_ARGUMENTS) from None
        arguments: Any = {each.name: value for each, value in zip(self._parameters, values, strict=True)}
        return inspect.BoundArguments(inspect.Signature(self._parameters), arguments)


def _simplified(schema: Any, definitions: Mapping[str, Any], inside: tuple[str, ...] = ()) -> Any:
    """With references written out, which grammars need, and without what only costs tokens."""
    if not isinstance(schema, dict):
        return schema
    if reference := schema.get("$ref"):
        name = reference.rpartition("/")[2]
        if name in inside:
            return {"type": "object"}
        own = {key: value for key, value in schema.items() if key != "$ref"}
        return _simplified(definitions[name] | own, definitions, (*inside, name))
    result: dict[str, Any] = {}
    for key, value in schema.items():
        if key == "properties":
            result[key] = {name: _simplified(member, definitions, inside) for name, member in value.items()}
        elif key in ("anyOf", "oneOf", "prefixItems"):
            result[key] = [_simplified(member, definitions, inside) for member in value]
        elif key in ("items", "additionalProperties"):
            if value is not False:
                result[key] = _simplified(value, definitions, inside)
        elif key not in ("title", "$defs", "discriminator") and (key, value) != ("default", None):
            result[key] = value
    return result
