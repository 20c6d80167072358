"""The way to one server, a process or an address, and what it can tell when the server fails."""

import os
import re
import threading
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from functools import cache
from typing import Any, TextIO

import anyio
import httpx2
from mcp import ConnectionClosedError, MCPError, StdioServerParameters, stdio_client, types
from mcp.client.sse import sse_client
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.message import SessionMessage
from pydantic import ValidationError

from oxcart.core.text import LOOPBACK, shorten
from oxcart.tools.mcp.config import McpServerConfig
from oxcart.tools.schema import problems_of

Streams = tuple[Any, Any]
"""The SDK's, to read and to write. It does not export their types."""

_KEPT_BYTES = 16_000
_CONNECT_SECONDS = 30
_LAST_LINES = 3
_NODE_FOOTER = re.compile(r"\s+at |Node\.js v\d|\s*[{}]\s*$")
"""Node prints its stack after the error, where it would push the cause out of the last lines."""
_tls_context = cache(httpx2.create_ssl_context)  # loading the certificates takes a tenth of a second


class Transport:
    """What it tells of a failure is one line, and holds none of the server's secrets."""

    def __init__(self, server: McpServerConfig) -> None:
        self._server = server
        self._stderr: _Tail | None = None
        self.hung_up = anyio.Event()
        self.refusal: httpx2.Response | None = None
        """The answer to the latest request, if it was an HTTP error. The SDK does not pass its status on."""

    @asynccontextmanager
    async def opened(self) -> AsyncIterator[Streams]:
        # The SDK tells only a call in flight that the server has gone. A relay sees that between calls too.
        inlet, outlet = anyio.create_memory_object_stream[Any]()

        async def pass_on(incoming: Any) -> None:
            with inlet, suppress(anyio.BrokenResourceError, anyio.ClosedResourceError):
                async for message in incoming:
                    _mend_listing(message)
                    await inlet.send(message)
                self.hung_up.set()

        async with self._streams() as (incoming, outgoing), anyio.create_task_group() as tasks:
            tasks.start_soon(pass_on, incoming)
            yield outlet, outgoing
            tasks.cancel_scope.cancel()

    @asynccontextmanager
    async def _streams(self) -> AsyncIterator[Streams]:
        server = self._server
        async with AsyncExitStack() as stack:
            if server.kind == "stdio":
                parameters = StdioServerParameters(
                    command=server.command, args=server.args, env=server.env, cwd=server.cwd
                )
                self._stderr = _Tail()
                opening = stdio_client(parameters, stack.enter_context(self._stderr.inlet))
            elif server.kind == "sse":
                opening = sse_client(
                    server.url, httpx_client_factory=self._http_client, max_sse_event_size=None
                )
            else:
                client = await stack.enter_async_context(self._http_client())
                opening = streamable_http_client(
                    server.url, http_client=client, max_sse_event_size=None, keep_open_on_network_error=True
                )
            yield await stack.enter_async_context(opening)

    def _http_client(self, *_: Any, **__: Any) -> httpx2.AsyncClient:
        return httpx2.AsyncClient(
            headers=self._server.headers,
            verify=_tls_context(),
            timeout=httpx2.Timeout(None, connect=_CONNECT_SECONDS),  # each call has a time-out of its own
            # A proxy from the environment must never see what is meant for this machine.
            trust_env=httpx2.URL(self._server.url).host not in LOOPBACK,
            event_hooks={"response": [self._note_status]},
        )

    async def _note_status(self, response: httpx2.Response) -> None:
        if response.request.method == "POST" or self._server.kind == "sse":
            self.refusal = response if response.is_error else None

    def failed_start(self, error: BaseException | None) -> str:
        server = self._server
        is_process = server.kind == "stdio"
        if error is None:
            cause, remedy = "it was closed meanwhile", ""
        elif isinstance(error, TimeoutError):
            cause = f"it gave no answer in {server.startup_timeout:g} s"
            remedy = 'If it only needs longer, raise its "startupTimeout".'
        elif is_process and not server.cwd.is_dir():
            cause, remedy = server.mask_errors(f"there is no folder {server.cwd}"), 'Check its "cwd".'
        elif is_process and isinstance(error, OSError):
            program, *arguments = server.command.split(" -")  # which may hold a secret
            cause = f"{server.mask_errors(program)!r} cannot be run ({error.strerror})"
            is_whole_line = arguments or (" " in program and not server.args)
            remedy = 'Put its arguments in "args".' if is_whole_line else "Install it, or give its full path."
        elif is_process:
            cause, remedy = self.cause_of(error), 'Check its "command" and "args".'
        elif self.refusal and self.refusal.status_code in (401, 403):
            cause, remedy = self.cause_of(error), 'Check its "headers".'
        else:
            cause, remedy = self.cause_of(error), 'Check its "url" and "type", and that it runs.'
        return f"The MCP server {server.name} did not start: {cause}.{self._last_words()} {remedy}".strip()

    def lost_call(self, error: BaseException) -> str:
        if isinstance(error.__cause__, httpx2.ConnectError):
            return f"The MCP server {self._server.name} did not get the call: {self.cause_of(error)}."
        return (
            f"The MCP server {self._server.name} stopped during the call, which may have taken effect."
            f"{self._last_words()} The next call connects again."
        )

    def cause_of(self, error: BaseException) -> str:
        server, mask = self._server, self._server.mask_errors
        network_error = error.__cause__ or error
        if isinstance(network_error, httpx2.RequestError):
            host = httpx2.URL(server.url).netloc.decode()  # the rest of an address may be a secret
            return f"{host} cannot be reached ({shorten(mask(str(network_error)), 120) or 'no answer'})"
        if isinstance(error, ConnectionClosedError):
            return "it exited" if server.kind == "stdio" else "it hung up"
        if isinstance(error, ValidationError):
            return f"its answer is not valid MCP ({shorten(mask(problems_of(error)), 160)})"
        said = shorten(mask(str(error)), 300).rstrip(".") or type(error).__name__
        if refusal := self.refusal:
            status = f"HTTP {refusal.status_code} {httpx2.codes.get_reason_phrase(refusal.status_code)}"
            has_own_words = isinstance(error, MCPError) and "json" in refusal.headers.get("content-type", "")
            return f"it answered {status}" + (f" ({said})" if has_own_words else "")
        return said

    def _last_words(self) -> str:
        lines = self._server.mask_errors(self._stderr.text()).splitlines() if self._stderr else []
        telling = [line for line in lines if re.search(r"\w", line) and not _NODE_FOOTER.match(line)]
        words = " | ".join(shorten(line, 160) for line in telling[-_LAST_LINES:])
        return f' Its last words: "{words}".' if words else ""


def _mend_listing(message: Any) -> None:
    """Servers do write `"inputSchema": {}`, and for one such tool the SDK would refuse the whole list."""
    if not (isinstance(message, SessionMessage) and isinstance(message.message, types.JSONRPCResponse)):
        return
    tools = message.message.result.get("tools")
    if not isinstance(tools, list):
        return
    for tool in tools:
        if isinstance(tool, dict) and isinstance(schema := tool.get("inputSchema") or {}, dict):
            tool["inputSchema"] = {**schema, "type": "object"}
            tool.pop("outputSchema", None)


class _Tail:
    """A pipe that is always drained, so that a talkative server neither blocks nor fills a disk."""

    def __init__(self) -> None:
        outlet, inlet = os.pipe()
        self.inlet: TextIO = os.fdopen(inlet, "w")
        self._kept = b""
        self._reader = threading.Thread(target=self._drain, args=(outlet,), daemon=True)
        self._reader.start()

    def _drain(self, outlet: int) -> None:
        while chunk := os.read(outlet, 65536):
            self._kept = (self._kept + chunk)[-_KEPT_BYTES:]
        os.close(outlet)

    def text(self) -> str:
        """The last of it, once the process has ended."""
        self._reader.join(timeout=0.5)  # a child of the server may hold the pipe open
        return re.sub(r"\x1b\[[\d;]*[A-Za-z]|[\x00-\x08\x0e-\x1f]", "", self._kept.decode(errors="replace"))
