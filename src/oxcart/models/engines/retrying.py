"""Trying a server again after a failure that passes, a bounded number of times."""

import random
from collections.abc import Generator
from itertools import count
from typing import Any

from oxcart.core.cancellation import current_cancellation
from oxcart.core.errors import EngineError
from oxcart.core.events import Live, ModelReplied, Notice
from oxcart.core.model import Model, Request
from oxcart.models.engines.http import Refused, Unreachable

_RETRIES = 3
_FIRST_PAUSE_SECONDS = 0.3
LONGEST_PAUSE_SECONDS = 60


def _pause_after(error: EngineError, tried: int) -> float | None:
    """`None` if trying again would not help, or the server asks for a longer wait than anyone would sit."""
    if tried >= _RETRIES or not _may_pass(error):
        return None
    if isinstance(error, Refused) and error.retry_after is not None:
        return error.retry_after if error.retry_after <= LONGEST_PAUSE_SECONDS else None
    return float(_FIRST_PAUSE_SECONDS * 2**tried * random.uniform(1, 1.3))


def _may_pass(error: EngineError) -> bool:
    if not isinstance(error, Refused):
        return isinstance(error, Unreachable)
    status = error.status or 0
    return (status in (408, 409, 429) or status >= 500) and "insufficient_quota" not in error.body


class Retrying:
    """The model, in all but its `reply`."""

    def __init__(self, model: Model) -> None:
        self._model = model

    def __getattr__(self, name: str) -> Any:
        return getattr(self._model, name)

    def reply(self, request: Request) -> Generator[Live, None, ModelReplied]:
        tries = count()
        while True:
            try:
                return (yield from self._model.reply(request))
            except EngineError as error:
                pause = _pause_after(error, next(tries))
                if pause is None:
                    raise
                yield Notice(f"{error} Trying again in {pause:.1f} s.", passing=True)
                current_cancellation().sleep(pause)
