"""Trying a server again after a failure that passes, a bounded number of times."""

import random
from collections.abc import Generator, Sequence
from dataclasses import dataclass
from itertools import count

from oxcart.core.cancellation import current_cancellation
from oxcart.core.errors import EngineError
from oxcart.core.events import Live, ModelReplied, Notice
from oxcart.core.messages import Message
from oxcart.core.model import Model, Preamble, Request
from oxcart.models.engines.http import Refused, Unreachable

RETRIES = 3
FIRST_PAUSE_SECONDS = 0.3
LONGEST_PAUSE_SECONDS = 60


def pause_after(error: EngineError, tried: int) -> float | None:
    """`None` if trying again would not help, or the server asks for a longer wait than anyone would sit."""
    if tried >= RETRIES or not _may_pass(error):
        return None
    if isinstance(error, Refused) and error.retry_after is not None:
        return error.retry_after if error.retry_after <= LONGEST_PAUSE_SECONDS else None
    return float(FIRST_PAUSE_SECONDS * 2**tried * random.uniform(1, 1.3))


def _may_pass(error: EngineError) -> bool:
    if not isinstance(error, Refused):
        return isinstance(error, Unreachable)
    status = error.status or 0
    return (status in (408, 409, 429) or status >= 500) and "insufficient_quota" not in error.body


@dataclass(frozen=True)
class Retrying:
    model: Model

    @property
    def name(self) -> str:
        return self.model.name

    @property
    def window(self) -> int:
        return self.model.window

    def measure(self, preamble: Preamble, messages: Sequence[Message]) -> int:
        return self.model.measure(preamble, messages)

    def prompt_text(self, preamble: Preamble, messages: Sequence[Message]) -> str:
        return self.model.prompt_text(preamble, messages)

    def reply(self, request: Request) -> Generator[Live, None, ModelReplied]:
        tries = count()
        while True:
            try:
                return (yield from self.model.reply(request))
            except EngineError as error:
                pause = pause_after(error, next(tries))
                if pause is None:
                    raise
                yield Notice(f"{error} Trying again in {pause:.1f} s.", passing=True)
                current_cancellation().sleep(pause)

    def close(self) -> None:
        self.model.close()
