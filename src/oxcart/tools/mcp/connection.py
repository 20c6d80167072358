"""A connection to one server that any thread may call, and that opens again once it has ended."""

import asyncio
import logging
import math
import threading
import weakref
from collections.abc import Coroutine
from concurrent.futures import CancelledError, Future, wait
from contextlib import suppress
from importlib.metadata import version
from typing import Any, TypeVar

import anyio
from mcp import Client, ConnectionClosedError, MCPError, types

from oxcart.core.cancellation import current_cancellation
from oxcart.core.errors import ToolError
from oxcart.tools.mcp.config import McpServerConfig
from oxcart.tools.mcp.transport import Transport

T = TypeVar("T")

_POLL_SECONDS = 0.05
_TURNS_TO_HEAR = 50
"""The end of a pipe passes through several of the SDK's tasks, each in a turn of its own."""

# Or Python would print a traceback for each stray line on a server's stdout.
for _name in ("mcp", "client"):
    logging.getLogger(_name).addHandler(logging.NullHandler())


class Connection:
    """It starts connecting at once. It is also closed when it is collected, or the program ends."""

    def __init__(self, server: McpServerConfig) -> None:
        self.server = server
        self._lock = threading.Lock()
        self._connect()

    def tools(self) -> list[types.Tool]:
        return self._link.started()[1]

    def call(self, name: str, args: dict[str, Any]) -> types.CallToolResult:
        try:
            return self._live_link().call(name, args)
        except _UnknownSession:
            return self._live_link().call(name, args)

    def hang_up(self) -> None:
        """Begin to close, without waiting."""
        self._link.end()

    def close(self) -> None:
        with self._lock:
            self._link.close()

    def _live_link(self) -> "_Link":
        with self._lock:
            if self._link.has_ended():
                self._close_link()
                self._connect()
            return self._link

    def _connect(self) -> None:
        self._link = _Link(self.server)
        self._close_link = weakref.finalize(self, self._link.close)


class _UnknownSession(ToolError):
    """The server was restarted and no longer knows this client, so it did not run the call."""


class _Link:
    """One life of a connection. The SDK is async, so it runs on a thread and a loop of its own."""

    def __init__(self, server: McpServerConfig) -> None:
        self._server = server
        self._loop = asyncio.new_event_loop()
        self._ending = asyncio.Event()
        self._is_ending = False
        self._transport = Transport(server)
        self._ready: Future[tuple[Client, list[types.Tool]]] = Future()
        self._failure: BaseException | None = None
        self._thread = threading.Thread(target=self._run, name=f"mcp-{server.name}", daemon=True)
        self._thread.start()

    def has_ended(self) -> bool:
        """A server may have died an instant ago, so the loop first gets its turns to hear of that."""
        with suppress(CancelledError):
            self._result_of(_let_others_run())
        return self._is_ending or self._transport.hung_up.is_set()

    def started(self) -> tuple[Client, list[types.Tool]]:
        self._wait_for(self._ready)
        if not self._ready.done():
            raise ToolError(self._transport.failed_start(self._failure))
        return self._ready.result()

    def call(self, name: str, args: dict[str, Any]) -> types.CallToolResult:
        client, _ = self.started()
        try:
            return self._result_of(client.call_tool(name, args))
        except (ConnectionClosedError, CancelledError) as error:
            self.close()
            raise ToolError(self._transport.lost_call(error)) from None
        except Exception as error:
            message = f"The MCP server {self._server.name} failed: {self._transport.cause_of(error)}."
            refusal = self._transport.refusal
            # The specification says 404 for an unknown id, and many servers say 400.
            if refusal and refusal.status_code in (400, 404) and "mcp-session-id" in refusal.request.headers:
                self.end()
                raise _UnknownSession(message) from None
            raise ToolError(message) from None

    def end(self) -> None:
        self._is_ending = True
        with suppress(RuntimeError):  # the loop has closed already
            self._loop.call_soon_threadsafe(self._ending.set)

    def close(self) -> None:
        """The SDK bounds the wait: it kills a process that does not exit when its input closes."""
        self.end()
        if threading.current_thread() is not self._thread:  # the collector runs on any thread
            self._thread.join()

    def _result_of(self, work: Coroutine[Any, Any, T]) -> T:
        """Raises `CancelledError` if the link ends first."""
        try:
            future = asyncio.run_coroutine_threadsafe(work, self._loop)
        except RuntimeError:  # the loop has closed
            work.close()
            raise CancelledError from None
        try:
            self._wait_for(future)
        finally:
            future.cancel()  # if a call is still under way, the SDK tells the server
        return future.result()

    def _wait_for(self, future: "Future[Any]") -> None:
        """Or for the link to end."""
        while not future.done() and self._thread.is_alive():
            current_cancellation().check()
            wait([future], timeout=_POLL_SECONDS)

    def _run(self) -> None:
        with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
            runner.run(self._live())

    async def _live(self) -> None:
        # By anyio's cancellation and not asyncio's, which would cut short the SDK's ending of the process.
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(self._serve)
            await self._ending.wait()
            tasks.cancel_scope.cancel()

    async def _serve(self) -> None:
        # The handshake comes first, since many older servers exit or hang at the newer protocol's probe.
        for mode in ("legacy", "auto"):
            self._transport = Transport(self._server)
            try:
                await self._hold_open(mode)
            except Exception as error:
                self._failure = _innermost(error)
            was_refused = type(self._failure) is MCPError and not self._ready.done()
            if not was_refused:
                break
        self.end()

    async def _hold_open(self, mode: str) -> None:
        client = Client(
            self._transport.opened(),
            mode=mode,
            client_info=types.Implementation(name="oxcart", version=version("oxcart")),
            validate_tool_results=False,  # the call has had its effect, so its result is worth having
            cache=None,
        )
        with anyio.fail_after(self._server.startup_timeout) as starting:
            async with client:
                tools = await _all_tools(client)
                starting.deadline = math.inf
                self._ready.set_result((client, tools))
                await self._transport.hung_up.wait()


def _innermost(error: BaseException) -> BaseException:
    """The SDK's task groups wrap whatever passes through them."""
    return _innermost(error.exceptions[0]) if isinstance(error, BaseExceptionGroup) else error


async def _let_others_run() -> None:
    for _ in range(_TURNS_TO_HEAR):
        await asyncio.sleep(0)


async def _all_tools(client: Client) -> list[types.Tool]:
    tools: dict[str, types.Tool] = {}
    cursors: list[str | None] = [None]
    while True:
        try:
            page = await client.list_tools(cursor=cursors[-1])
        except MCPError as error:
            if error.code == types.METHOD_NOT_FOUND:  # it has only resources or prompts
                return []
            raise
        tools |= {tool.name: tool for tool in page.tools}
        if not page.next_cursor or page.next_cursor in cursors:
            return list(tools.values())
        cursors.append(page.next_cursor)
