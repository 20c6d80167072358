"""Ctrl-C cancels a turn. SIGTERM and a closed terminal end the chat."""

import os
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from types import FrameType

import typer

_ENDING = [each for each in signal.Signals if each.name in ("SIGTERM", "SIGHUP", "SIGBREAK")]


class Ended(KeyboardInterrupt):
    """A kind of interrupt, so that the run that it stops is journalled as cancelled."""


@contextmanager
def ending_on_signals() -> Iterator[None]:
    """The exit code is a shell's for that signal, whatever else fails on the way out."""
    received: list[int] = []

    def end(number: int, _frame: FrameType | None) -> None:
        received.append(number)
        raise Ended

    with ExitStack() as handlers:
        for number in _ENDING:
            if signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
                handlers.enter_context(_handling(number, end))
        try:
            yield
        finally:
            if received:
                _drop_unwritable_output()
                raise typer.Exit(128 + received[0])


def _drop_unwritable_output() -> None:
    """What is still buffered for a closed terminal would make Python exit with 120."""
    for stream in filter(None, (sys.stdout, sys.stderr)):
        try:
            stream.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def ignoring_ctrl_c() -> AbstractContextManager[None]:
    return _handling(signal.SIGINT, _ignore)


def hearing_ctrl_c() -> AbstractContextManager[None]:
    """Only once, so that a second press cannot break the clean-up after the first."""

    def pressed(*_: object) -> None:
        signal.signal(signal.SIGINT, _ignore)
        raise KeyboardInterrupt

    return _handling(signal.SIGINT, pressed)


def _ignore(*_: object) -> None:
    """Not `SIG_IGN`, which child processes would inherit."""


@contextmanager
def _handling(number: int, handler: Callable[[int, FrameType | None], None]) -> Iterator[None]:
    before = signal.signal(number, handler)
    try:
        yield
    finally:
        signal.signal(number, before)
