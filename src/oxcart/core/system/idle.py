"""Background work waits for the runs of this process: beside it, the engine is several times slower."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from oxcart.core.cancellation import current_cancellation

_QUIET_SECONDS = 2.0
_runs: list[None] = []
_last_ended = 0.0


@contextmanager
def busy() -> Iterator[None]:
    global _last_ended
    _runs.append(None)
    try:
        yield
    finally:
        _last_ended = time.monotonic()
        _runs.pop()


def wait_until_idle() -> None:
    while _runs or time.monotonic() < _last_ended + _QUIET_SECONDS:
        current_cancellation().sleep(0.2)
