"""A function that a model may call."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Generic, ParamSpec, TypedDict, TypeVar, Unpack, overload

from oxcart.core.errors import InputError
from oxcart.core.guidance import Guide
from oxcart.core.messages import Message, ToolSpec
from oxcart.tools.declared import DeclaredSchema, unpacked, unwrapped
from oxcart.tools.schema import Signature

P = ParamSpec("P")
R = TypeVar("R")


@dataclass(frozen=True)
class Policy:
    """How a tool may be run."""

    timeout: float | None = 300.0
    """Seconds for one call, its retries included."""
    retry_on: type[Exception] | tuple[type[Exception], ...] = ()
    """The errors after which a call is tried again, besides `PassingError`."""
    retries: int = 2
    pure: bool = False
    """It changes nothing, and its result depends only on its arguments and on files. Results are cached."""
    read_only: bool = False
    """It changes nothing. No other tool is ever forced on a model. That is so for any pure tool."""
    concurrent: bool = False
    """It may run beside other calls of the same reply. A pure tool may, unless this says otherwise."""
    idempotent: bool = False
    """A call that a crash caught mid-way may be made again. That is so for any pure tool."""
    repeatable: bool = False
    """The same call again is meant, as with a die or a clock."""
    needs_approval: bool | Callable[..., bool] = False
    """A function here is given the call's arguments."""


class Options(TypedDict, total=False):
    name: str | None
    description: str | None
    schema: Mapping[str, Any] | None
    guide: Guide | None
    timeout: float | None
    retry_on: type[Exception] | tuple[type[Exception], ...]
    retries: int
    pure: bool
    read_only: bool
    concurrent: bool
    idempotent: bool
    repeatable: bool
    needs_approval: bool | Callable[..., bool]


class Tool(Generic[P, R]):
    """A callable with its schema. It can still be called as it was."""

    def __init__(self, function: Callable[P, R], /, **options: Unpack[Options]) -> None:
        if unknown := options.keys() - Options.__annotations__.keys():
            raise InputError(
                f"A tool has no option {min(unknown)}. Its options are {', '.join(Options.__annotations__)}."
            )
        function, options = _with_inherited(function, options)
        declared = None if options.get("schema") is None else unwrapped(options["schema"] or {})
        name = options.get("name") or _own_name(function)
        self._options = options
        if not callable(function) or not isinstance(name, str) or not re.fullmatch(r"[\w.-]{1,64}", name):
            raise InputError(
                f"{function!r} cannot be a tool. Give a function with a name, or tool(f, name=…)."
            )
        self._function: Callable[..., R] = function
        self._signature = (
            Signature(function, name) if declared is None else DeclaredSchema(function, name, declared)
        )
        self.name = name
        description = options.get("description") or self._signature.description
        self.spec = ToolSpec(name, description, self._signature.schema)
        self.guide = options.get("guide") or (function if isinstance(function, Guide) else None)
        chosen: dict[str, Any] = {key: value for key, value in options.items() if key in vars(Policy())}
        for implied in ("read_only", "concurrent", "idempotent"):
            chosen.setdefault(implied, options.get("pure", False))
        self.policy = Policy(**chosen)

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R:
        return self._function(*args, **kwargs)

    @property
    def module(self) -> str:
        return getattr(self._function, "__module__", "")

    @property
    def is_built_in(self) -> bool:
        """Under its own name, by which the worked examples know it."""
        return self.module.startswith("oxcart.builtin.") and getattr(self._function, "name", "") == self.name

    def bound(self, args: Mapping[str, Any]) -> "partial[R]":
        """The function with a model's arguments, validated and coerced."""
        positional, named = self._signature.bind(args)
        return partial(self._function, *positional, **named)

    def must_be_approved(self, args: Mapping[str, Any], messages: Sequence[Message]) -> bool:
        """A function that has `needs_approval_after` decides by what the model had read before the call."""
        rule = self.policy.needs_approval
        if not rule and hasattr(self._function, "needs_approval_after"):
            rule = partial(self._function.needs_approval_after, messages)
        if not rule:
            return False
        try:
            positional, named = self._signature.bind(args)
        except Exception:
            return False  # it will be refused, so there is nothing to approve
        try:
            return rule is True or bool(rule(*positional, **named))
        except Exception:
            return True


def _with_inherited(function: Any, options: Options) -> tuple[Any, Options]:
    """What is given wins over a schema's own name and description, and that over the tool that is wrapped."""
    declared = unwrapped(options.get("schema") or {})
    if isinstance(function, Tool):
        function, inherited = function._function, dict(function._options)
    else:
        function, inherited = unpacked(function, is_declared=bool(declared))
    named = {key: declared[key] for key in ("name", "description") if isinstance(declared.get(key), str)}
    # `None` leaves an option out, except for the time-out, where it means that there is none.
    given = {key: value for key, value in options.items() if value is not None or key == "timeout"}
    merged: Any = inherited | named | given
    if isinstance(merged.get("retry_on"), list | set):
        merged["retry_on"] = tuple(merged["retry_on"])
    return function, merged


def _own_name(function: object) -> Any:
    inner = function.func if isinstance(function, partial) else function
    return getattr(inner, "name", None) or getattr(inner, "__name__", None)


@overload
def tool(function: Callable[P, R], /, **options: Unpack[Options]) -> Tool[P, R]: ...
@overload
def tool(**options: Unpack[Options]) -> Callable[[Callable[P, R]], Tool[P, R]]: ...
def tool(function: Callable[..., Any] | None = None, /, **options: Unpack[Options]) -> Any:
    """Make a tool of a function: as `@tool`, as `@tool(pure=True)`, or as `tool(f, schema={…})`.

    `name`, `description` and `schema` replace what the signature and docstring say. `guide` is a `Guide`.
    The other options are those of `Policy`.
    """
    return partial(Tool, **options) if function is None else Tool(function, **options)
