"""A function that a model may call."""

import inspect
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Generic, ParamSpec, TypeVar, overload

from oxcart.core.errors import InputError
from oxcart.core.guidance import Guide
from oxcart.core.messages import Source
from oxcart.core.model import ToolSpec
from oxcart.tools.schema import Signature

P = ParamSpec("P")
R = TypeVar("R")


@dataclass(frozen=True)
class ToolOutput:
    """Return this from a tool to show the model less than the whole value, or to name sources."""

    value: Any
    text: str
    sources: tuple[Source, ...] = ()
    notes: tuple[str, ...] = ()
    """Guesses and cuts, told to the model and to the user. A value that is a dict gains them as `notes`."""
    files: tuple[str, ...] = ()


class Tool(Generic[P, R]):
    """A callable with its schema. It can still be called as it was."""

    def __init__(
        self,
        function: Callable[P, R],
        *,
        name: str | None = None,
        description: str | None = None,
        guide: Guide | None = None,
    ) -> None:
        name = name or getattr(function, "name", None) or getattr(function, "__name__", None)
        if not callable(function) or not isinstance(name, str) or not re.fullmatch(r"[\w.-]{1,64}", name):
            raise InputError(
                f"{function!r} cannot be a tool. Give a function with a name, or tool(f, name=…)."
            )
        self._function = function
        self._signature = Signature(function, name)
        self.name = name
        self.spec = ToolSpec(name, description or self._signature.description, self._signature.schema)
        self.guide = guide or (function if isinstance(function, Guide) else None)

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R:
        return self._function(*args, **kwargs)

    def invoke(self, args: Mapping[str, Any]) -> Any:
        """Validate a model's arguments and call the function, waiting for it if it is a coroutine."""
        bound = self._signature.bind(args)
        value = self._function(*bound.args, **bound.kwargs)
        if inspect.iscoroutine(value):
            import asyncio

            return asyncio.run(value)
        return value


@overload
def tool(
    function: Callable[P, R],
    /,
    *,
    name: str | None = None,
    description: str | None = None,
    guide: Guide | None = None,
) -> Tool[P, R]: ...
@overload
def tool(
    *, name: str | None = None, description: str | None = None, guide: Guide | None = None
) -> Callable[[Callable[P, R]], Tool[P, R]]: ...
def tool(function: Callable[..., Any] | None = None, /, **options: Any) -> Any:
    """Make a tool of a typed function: as `@tool`, or as `@tool(name=…, description=…, guide=…)`."""
    if function is None:
        return lambda function: Tool(function, **options)
    return Tool(function, **options)
