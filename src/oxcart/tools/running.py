"""One call on a thread of its own, so that Ctrl-C and time-outs are heard while a tool is busy."""

import asyncio
import contextvars
import inspect
import threading
import time
from collections.abc import Awaitable, Callable, Generator
from concurrent.futures import Future, wait
from contextlib import suppress
from queue import SimpleQueue
from typing import Any

from oxcart.core.cancellation import Cancellation, current_cancellation
from oxcart.core.errors import PassingError
from oxcart.core.events import Live
from oxcart.core.generators import report_to
from oxcart.core.messages import ToolResult
from oxcart.tools.tool import Policy

_FIRST_PAUSE_SECONDS = 0.2

callers_loop: contextvars.ContextVar[asyncio.AbstractEventLoop | None] = contextvars.ContextVar(
    "callers_loop", default=None
)
"""Async tools run on the loop of an async caller, to which their clients and locks may be bound."""


class Job:
    def __init__(self, work: Callable[[], ToolResult], timeout: float | None) -> None:
        self.outcome: Future[ToolResult] = Future()
        self._started = time.perf_counter()
        self._ended: float | None = None
        self._timeout = timeout
        self._cancellation = Cancellation()
        self._reports: SimpleQueue[Live] = SimpleQueue()
        threading.Thread(target=contextvars.copy_context().run, args=(self._run, work), daemon=True).start()

    def _run(self, work: Callable[[], ToolResult]) -> None:
        self._cancellation.make_current()
        report_to(self._reports.put)
        try:
            result = work()
        except BaseException as error:
            self._ended = time.perf_counter()
            self.outcome.set_exception(error)
        else:
            self._ended = time.perf_counter()
            self.outcome.set_result(result)

    @property
    def seconds(self) -> float:
        return (self._ended or time.perf_counter()) - self._started

    def wait(self) -> Generator[Live, None, bool]:
        """Yields what the tool reports. False if the time ran out first."""
        while True:
            is_done = wait([self.outcome], timeout=0.05).done
            yield from [self._reports.get() for _ in range(self._reports.qsize())]
            if is_done:
                return True
            current_cancellation().check()
            if self._timeout is not None and self.seconds > self._timeout:
                self.stop()
                return False

    def stop(self) -> None:
        """A coroutine or a built-in tool ends. Python cannot end any other function; it is left behind."""
        self._cancellation.cancel()
        wait([self.outcome], timeout=0.1)


class AsyncRunner:
    """One event loop for all of an agent's async tools, started when the first needs it."""

    def __init__(self) -> None:
        self._loop: asyncio.AbstractEventLoop | None = None
        self._lock = threading.Lock()

    def finish(self, pending: Awaitable[Any], loop: asyncio.AbstractEventLoop | None) -> Any:
        async def awaited() -> Any:
            try:
                return await pending
            except SystemExit as error:  # it would end the loop
                raise RuntimeError(f"the tool tried to exit with {error}") from error

        future = asyncio.run_coroutine_threadsafe(awaited(), loop or self._own_loop())
        with current_cancellation().interrupting(future.cancel):
            return future.result()

    def close(self) -> None:
        loop, self._loop = self._loop, None
        if loop is not None:
            loop.call_soon_threadsafe(loop.stop)

    def _own_loop(self) -> asyncio.AbstractEventLoop:
        def serve(loop: asyncio.AbstractEventLoop) -> None:
            loop.run_forever()
            loop.close()

        with self._lock:
            if self._loop is None:
                self._loop = asyncio.new_event_loop()
                threading.Thread(target=serve, args=(self._loop,), daemon=True).start()
            return self._loop


def usable_callers_loop() -> asyncio.AbstractEventLoop | None:
    """The async caller's loop, unless this thread runs a loop itself, which its waiting would block."""
    with suppress(RuntimeError):
        asyncio.get_running_loop()
        return None
    return callers_loop.get()


def with_retries(call: Callable[[], Any], policy: Policy, finish: Callable[[Awaitable[Any]], Any]) -> Any:
    tried = 0
    while True:
        try:
            value = call()
            return finish(value) if inspect.isawaitable(value) else value
        except Exception as error:
            if tried >= policy.retries or not isinstance(error, (PassingError, policy.retry_on)):
                raise
        current_cancellation().sleep(_FIRST_PAUSE_SECONDS * 2**tried)
        tried += 1
