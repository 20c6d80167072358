"""The same tools in other words, to compare how a model fares with each description."""

import copy
import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError

from oxcart.core.errors import InputError
from oxcart.tools.loading import read_mapping
from oxcart.tools.schema import problems_of
from oxcart.tools.tool import Tool


class _Wording(BaseModel):
    model_config = ConfigDict(extra="forbid")

    description: str | None = None
    parameters: dict[str, str] = {}


def reworded(
    tools: Sequence[Tool[..., Any]],
    wording: Mapping[str, Any] | str | os.PathLike[str],
    *,
    must_have_all: bool,
) -> list[Tool[..., Any]]:
    """By a tool's name: its description, or a mapping with `description` and `parameters`."""
    words = wording if isinstance(wording, Mapping) else read_mapping(Path(wording))
    if must_have_all and (unknown := words.keys() - {tool.name for tool in tools}):
        raise InputError(f"The wording names a tool that the agent lacks: {min(map(str, unknown))}.")
    return [_with_words(tool, words[tool.name]) if tool.name in words else tool for tool in tools]


def _with_words(tool: Tool[..., Any], given: Any) -> Tool[..., Any]:
    try:
        words = _Wording(description=given) if isinstance(given, str) else _Wording.model_validate(given)
    except ValidationError as error:
        raise InputError(f"The wording of {tool.name} cannot be used: {problems_of(error)}.") from None
    properties = dict(tool.spec.properties)
    for name, description in words.parameters.items():
        if name not in properties:
            raise InputError(f"The wording names a parameter that {tool.name} lacks: {name}.")
        properties[name] = {**properties[name], "description": description}
    changed = copy.copy(tool)
    parameters = {**tool.spec.parameters, "properties": properties}
    changed.spec = replace(
        tool.spec, description=words.description or tool.spec.description, parameters=parameters
    )
    return changed
