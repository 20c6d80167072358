"""What a running tool may know of the run that called it."""

from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass

from oxcart.core.errors import InputError
from oxcart.core.events import ModelReplied
from oxcart.core.guidance import Situation
from oxcart.core.messages import Message
from oxcart.core.model import JobModel


@dataclass(frozen=True)
class Scope:
    situation: Situation
    messages: tuple[Message, ...]
    """The conversation so far."""
    ask: Callable[[str, str | None], ModelReplied]
    """Put a prompt, without tools or history, to the named model or role, or else to the run's model."""
    model: JobModel
    result_tokens: int
    """A longer result is shown only in part."""
    output_dir: str | None = None
    """Set if the run was given an output folder in place of the agent's."""

    def make_current(self) -> None:
        _current.set(self)


_current: ContextVar[Scope] = ContextVar("scope")


def current_scope() -> Scope:
    try:
        return _current.get()
    except LookupError:
        raise InputError("This tool works only inside an agent's run. Give it to an Agent.") from None


def scope_if_any() -> Scope | None:
    return _current.get(None)
