"""Slow work is a generator that yields events and returns its result."""

import contextvars
import logging
import queue
import threading
from collections.abc import Callable, Generator
from concurrent.futures import Future
from contextlib import closing, suppress
from typing import TypeVar

from oxcart.core.cancellation import Cancellation, current_cancellation
from oxcart.core.events import Live, Notice

T = TypeVar("T")

_listener: contextvars.ContextVar[Callable[[Live], None]] = contextvars.ContextVar("listener")


def returned_by(events: Generator[Live, None, T], show: Callable[[Live], None] = lambda _: None) -> T:
    """Run the generator to its end."""
    with closing(events):
        while True:
            try:
                show(next(events))
            except StopIteration as end:
                returned: T = end.value
                return returned


def report_to(listener: Callable[[Live], None]) -> None:
    """For this thread, from now on."""
    _listener.set(listener)


def report(event: Live) -> None:
    """From a plain function, to the `with_reports` that it runs in. Without one, a notice is logged."""
    if listener := _listener.get(None):
        listener(event)
    elif isinstance(event, Notice):
        logging.getLogger("oxcart").warning("%s", event.text)


def reported(events: Generator[Live, None, T]) -> T:
    return returned_by(events, report)


def with_reports(work: Callable[[], T]) -> Generator[Live, None, T]:
    """Run it on a thread, and yield what it reports. It is cancelled if the caller stops listening."""
    reports: queue.SimpleQueue[Live | None] = queue.SimpleQueue()
    outcome: Future[T] = Future()
    cancellation = Cancellation()

    def run() -> None:
        cancellation.make_current()
        report_to(reports.put)
        try:
            outcome.set_result(work())
        except BaseException as error:
            outcome.set_exception(error)
        reports.put(None)

    thread = threading.Thread(target=contextvars.copy_context().run, args=(run,), daemon=True)
    thread.start()
    try:
        while True:
            current_cancellation().check()
            with suppress(queue.Empty):
                if (event := reports.get(timeout=0.05)) is None:
                    return outcome.result()
                yield event
    finally:
        cancellation.cancel()
        thread.join(0.3)
