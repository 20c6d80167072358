"""The engine's slots. Each holds the KV cache of one prompt, and serves one reply at a time."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass

from oxcart.core.cancellation import current_cancellation
from oxcart.engines.lending import Loan


@dataclass(eq=False)
class Slot:
    number: int
    last_prompt: tuple[int, ...] = ()
    last_thread: int | None = None


class Slots:
    def __init__(self, count: int, loan: Loan | None) -> None:
        self._loan = loan
        self._free = [Slot(number) for number in range(count)]
        self._changed = threading.Condition()

    @contextmanager
    def taken(self) -> Iterator[Slot]:
        """Take this thread's last slot, which still has its run cached, or else the one longest unused."""
        thread = threading.get_ident()
        with self._changed:
            while not self._changed.wait_for(lambda: self._free, timeout=0.1):
                current_cancellation().check()
            slot = max(self._free, key=lambda each: each.last_thread == thread)
            self._free.remove(slot)
        try:
            with self._loan.turn_at(slot.number) if self._loan else nullcontext() as was_used_by_another:
                if was_used_by_another:
                    slot.last_prompt = ()
                yield slot
        finally:
            with self._changed:
                slot.last_thread = thread
                self._free.append(slot)
                self._changed.notify()
