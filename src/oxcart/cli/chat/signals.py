"""Ctrl-C cancels a turn. SIGTERM and a closed terminal end the chat."""

import signal
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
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
                raise typer.Exit(128 + received[0])


class CtrlC:
    """Heard once in a `listening` block, so that a second press cannot break the clean-up after it."""

    def __init__(self) -> None:
        self._is_listening = False

    @contextmanager
    def installed(self) -> Iterator[None]:
        with _handling(signal.SIGINT, self._pressed):
            yield

    @contextmanager
    def listening(self) -> Iterator[None]:
        self._is_listening = True
        try:
            yield
        finally:
            self._is_listening = False

    def _pressed(self, _number: int, _frame: FrameType | None) -> None:
        if self._is_listening:
            self._is_listening = False
            raise KeyboardInterrupt


@contextmanager
def _handling(number: int, handler: Callable[[int, FrameType | None], None]) -> Iterator[None]:
    before = signal.signal(number, handler)
    try:
        yield
    finally:
        signal.signal(number, before)
