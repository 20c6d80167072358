"""What the reader of one form finds, and the tools that it judges by."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from oxcart.core.coercion import coerced, from_bare_text
from oxcart.core.literals import Malformed, read_literal
from oxcart.core.messages import ToolCall, ToolSpec


@dataclass(frozen=True)
class Segment:
    end: int
    calls: tuple[ToolCall, ...] = ()
    says: str = ""
    """What the stretch tells the user."""
    is_final: bool = False
    """It declares itself the answer."""


class Tools:
    def __init__(self, specs: Sequence[ToolSpec]) -> None:
        self._exact = {spec.name: spec for spec in specs}
        folded = [spec.name.casefold() for spec in specs]
        self._loose = {
            name: spec for name, spec in zip(folded, specs, strict=True) if folded.count(name) == 1
        }

    def __bool__(self) -> bool:
        return bool(self._exact)

    def __iter__(self) -> Iterator[ToolSpec]:
        return iter(self._exact.values())

    def get(self, name: str) -> ToolSpec | None:
        return self._exact.get(name) or self._loose.get(name.casefold().removeprefix("functions."))

    def parameters_of(self, name: str) -> Mapping[str, Any]:
        tool = self.get(name)
        return tool.properties if tool else {}

    def call(self, name: str, args: Any) -> ToolCall:
        """A tool that does not exist is still called: the model learns of it from the result."""
        tool = self.get(name)
        if isinstance(args, str) and args.lstrip().startswith("{"):
            args = read_literal(args)
        if args is None or args == "":
            args = {}
        if not isinstance(args, dict):
            raise Malformed(f"the arguments of {name} must be one JSON object")
        return ToolCall(tool.name, coerced(args, tool.parameters)) if tool else ToolCall(name, args)

    def call_with_input(self, name: str, value: Any, *, is_bare_text: bool = False) -> ToolCall:
        """For dialects in which a lone argument goes without its name."""
        tool = self.get(name)
        if tool is None or not tool.properties:
            return self.call(name, value if isinstance(value, dict) else {})
        if isinstance(value, dict) or value in (None, "") or tool.main_parameter is None:
            return self.call(name, value)
        if is_bare_text:
            value = from_bare_text(value, tool.properties[tool.main_parameter])
        return self.call(name, {tool.main_parameter: value})

    def call_like_python(self, name: str, positional: Sequence[Any], named: Mapping[str, Any]) -> ToolCall:
        lone = positional[0] if len(positional) == 1 and not named else None
        if isinstance(lone, dict) and lone.keys() <= self.parameters_of(name).keys():
            return self.call(name, lone)
        free = [key for key in self.parameters_of(name) if key not in named]
        if len(positional) > len(free) and self.get(name):
            raise Malformed(f"{name} was given too many arguments")
        return self.call(name, {**dict(zip(free, positional, strict=False)), **named})
