"""Slow work is a generator that yields events and returns its result."""

from collections.abc import Generator
from typing import TypeVar

from oxcart.core.events import Live

T = TypeVar("T")


def returned_by(events: Generator[Live, None, T]) -> T:
    """Run the generator to its end, ignoring its events."""
    while True:
        try:
            next(events)
        except StopIteration as end:
            returned: T = end.value
            return returned
