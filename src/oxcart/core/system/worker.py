"""A process for work that must be killable: model-written SQL, and parsers fed with arbitrary files."""

import importlib
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

import psutil

from oxcart.core.errors import ErrorCode, ToolError
from oxcart.core.system.child import Child, ChildExited, Parent
from oxcart.core.text import shorten, size_of

T = TypeVar("T")


class Worker:
    """Calls module-level functions in a child process, which starts on demand and again after a kill."""

    def __init__(self, memory_bytes: int) -> None:
        self._memory_bytes = memory_bytes
        self._child: Child | None = None
        self.lock = threading.RLock()
        """Hold this across calls that build on each other."""

    def call(self, function: Callable[..., T] | str, *args: Any, what: str, seconds: float) -> T:
        """`function` may be given as "module:name", which spares this process the import."""
        target = function if isinstance(function, str) else f"{function.__module__}:{function.__name__}"
        with self.lock:
            if self._child is None or not self._child.running:
                self._child = Child(__name__)
            self._child.send((target, args))
            try:
                value: T | BaseException = self._child.receive(self._watchdog(self._child, what, seconds))
            except ChildExited as exited:
                if "memory allocation" not in str(exited):
                    raise ToolError(f"{what} crashed its process.", ErrorCode.UNREADABLE_FILE) from None
                value = MemoryError()
        if isinstance(value, MemoryError):
            raise self._out_of_memory(what)
        if isinstance(value, BaseException):
            raise value
        return value

    def close(self) -> None:
        if self._child is not None:
            self._child.stop()

    def _watchdog(self, child: Child, what: str, seconds: float) -> Callable[[], None]:
        deadline = time.monotonic() + seconds

        def check() -> None:
            if time.monotonic() > deadline:
                raise ToolError(
                    f"{what} was stopped at the time limit of {seconds:g} s.", ErrorCode.TIME_LIMIT
                )
            with suppress(psutil.Error):
                if psutil.Process(child.pid).memory_info().rss > self._memory_bytes:
                    raise self._out_of_memory(what)

        return check

    def _out_of_memory(self, what: str) -> ToolError:
        message = f"{what} was stopped at the memory limit of {size_of(self._memory_bytes)}."
        return ToolError(message, ErrorCode.MEMORY_LIMIT)


def _serve() -> None:
    parent = Parent()
    for target, args in parent:
        module, _, name = target.partition(":")
        try:
            parent.send(getattr(importlib.import_module(module), name)(*args))
        except (ToolError, MemoryError) as error:
            parent.send(error)
        except Exception as error:
            parent.send(ToolError(f"{type(error).__name__}: {shorten(str(error), 200)}"))


if __name__ == "__main__":
    _serve()
