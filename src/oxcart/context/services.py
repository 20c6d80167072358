"""What a strategy may ask of the run that it serves: a count of tokens, and a summary."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

from oxcart.core.messages import Message, Reply, full_text
from oxcart.core.text import estimate_tokens


@dataclass(frozen=True)
class Services:
    count_tokens: Callable[[Sequence[Message]], int]
    summarise: Callable[[Sequence[Message]], str]

    @contextmanager
    def in_use(self) -> Iterator[None]:
        token = _current.set(self)
        try:
            yield
        finally:
            _current.reset(token)


_current: ContextVar[Services | None] = ContextVar("services", default=None)


def count_tokens(messages: Sequence[Message]) -> int:
    """What the messages add to a prompt. Within `optimize` the run's model counts; elsewhere, an estimate."""
    services = _current.get()
    return services.count_tokens(messages) if services else sum(map(estimated_size, messages))


def summarise(messages: Sequence[Message]) -> str:
    """A model's summary of the messages. It is empty if that failed, and outside `optimize`."""
    services = _current.get()
    return services.summarise(messages) if services else ""


def estimated_size(message: Message) -> int:
    calls = message.calls if isinstance(message, Reply) else ()
    return 4 + estimate_tokens(full_text(message) + "".join(f" {call.name} {call.args}" for call in calls))
