"""A tool as a model is told of it."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class ToolSpec:
    name: str
    description: str
    parameters: Mapping[str, Any]
    """A JSON schema of type object, without references."""

    @property
    def summary(self) -> str:
        """The description's first sentence."""
        return re.split(r"(?<=\.)\s|(?<=。)", self.description.strip(), maxsplit=1)[0]

    @property
    def properties(self) -> Mapping[str, Mapping[str, Any]]:
        properties: Mapping[str, Mapping[str, Any]] = self.parameters.get("properties", {})
        return properties

    @property
    def required(self) -> Sequence[str]:
        return list(self.parameters.get("required", ()))

    @property
    def main_parameter(self) -> str | None:
        """The parameter that a lone value is meant for: the only required one, or else the only one."""
        candidates = self.required or list(self.properties)
        return candidates[0] if len(candidates) == 1 else None

    def to_openai(self) -> dict[str, Any]:
        function = {"name": self.name, "description": self.description, "parameters": self.parameters}
        return {"type": "function", "function": function}
