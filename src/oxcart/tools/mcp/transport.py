"""The way to one server, a process or an address, and what it can tell when the server fails."""

import os
import re
import threading
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager, suppress
from functools import cache
from typing import Any, TextIO

import anyio
import httpx2
from mcp import StdioServerParameters, stdio_client, types
from mcp.client.sse import sse_client
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.message import SessionMessage

from oxcart.core.text import LOOPBACK
from oxcart.tools.mcp.config import McpServerConfig

Streams = tuple[Any, Any]
"""The SDK's, to read and to write. It does not export their types."""

_KEPT_BYTES = 16_000
_CONNECT_SECONDS = 30
_tls_context = cache(httpx2.create_ssl_context)  # loading the certificates takes a tenth of a second


class Transport:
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

    def stderr(self) -> str:
        """The last of it, once the process has ended."""
        return self._stderr.text() if self._stderr else ""

    def _streams(self) -> AbstractAsyncContextManager[Streams]:
        if self._server.kind == "sse":
            return sse_client(
                self._server.url, httpx_client_factory=self._http_client, max_sse_event_size=None
            )
        return self._process() if self._server.kind == "stdio" else self._http()

    @asynccontextmanager
    async def _process(self) -> AsyncIterator[Streams]:
        server = self._server
        parameters = StdioServerParameters(
            command=server.command, args=server.args, env=server.env, cwd=server.cwd
        )
        self._stderr = _Tail()
        with self._stderr.inlet as errlog:
            async with stdio_client(parameters, errlog) as streams:
                yield streams

    @asynccontextmanager
    async def _http(self) -> AsyncIterator[Streams]:
        async with (
            self._http_client() as client,
            streamable_http_client(
                self._server.url, http_client=client, max_sse_event_size=None, keep_open_on_network_error=True
            ) as streams,
        ):
            yield streams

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
        self._reader.join(timeout=0.5)  # a child of the server may hold the pipe open
        return re.sub(r"\x1b\[[\d;]*[A-Za-z]|[\x00-\x08\x0e-\x1f]", "", self._kept.decode(errors="replace"))
