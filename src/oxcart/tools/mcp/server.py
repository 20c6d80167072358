"""A toolbox as an MCP server on standard input and output."""

import asyncio
import os
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext, suppress
from dataclasses import asdict
from importlib.metadata import version
from typing import Any, TextIO

import anyio
from mcp import stdio_server, types
from mcp.server import Server

from oxcart.core.cancellation import Cancellation
from oxcart.core.errors import Cancelled, ErrorCode, ToolError
from oxcart.core.events import Live, Progress
from oxcart.core.generators import report_to, returned_by, with_reports
from oxcart.core.messages import ToolCall, ToolResult
from oxcart.core.text import duration_of
from oxcart.tools.results import failed
from oxcart.tools.tool import Tool
from oxcart.tools.toolbox import Toolbox

_MOST_AT_ONCE = 8
_REPLACING = ("file_writer", "remember")
"""The other built-in tools that write only ever add a file."""


def claim_stdout() -> TextIO:
    """Standard output, for the protocol alone. Whatever else is printed from now on goes to standard error.

    The SDK does as much only while it serves, and a file of tools may print as it is loaded.
    """
    wire = os.fdopen(os.dup(1), "w", encoding="utf-8", newline="\n")
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    return wire


class ToolServer:
    def __init__(self, toolbox: Toolbox, instructions: str) -> None:
        self._toolbox = toolbox
        self.withheld = [tool.name for tool in toolbox if tool.policy.needs_approval is True]
        """Nobody here could approve a call of these, so they are not listed."""
        self._one_at_a_time = anyio.Lock()
        self._calls = ThreadPoolExecutor(_MOST_AT_ONCE)
        self._closing = Cancellation()
        self._server: Server[Any] = Server(
            "oxcart",
            version=version("oxcart"),
            instructions=instructions,
            on_list_tools=self._list,
            on_call_tool=self._call,
        )

    def serve(self, wire: TextIO) -> None:
        """Until standard input closes, or Ctrl-C."""
        try:
            # The SDK's read of standard input cannot be interrupted, so it is left behind on a thread.
            returned_by(with_reports(lambda: anyio.run(self._serve, wire)))
        finally:
            self._closing.cancel()
            self._calls.shutdown()

    async def _serve(self, wire: TextIO) -> None:
        async with stdio_server(stdout=anyio.wrap_file(wire)) as (incoming, outgoing):
            await self._server.run(incoming, outgoing, self._server.create_initialization_options())

    async def _list(self, _context: object, _page: object) -> types.ListToolsResult:
        return types.ListToolsResult(
            tools=[_described(tool) for tool in self._toolbox if tool.name not in self.withheld]
        )

    async def _call(self, context: Any, request: types.CallToolRequestParams) -> types.CallToolResult:
        call, cancellation = ToolCall(request.name, request.arguments or {}), Cancellation()
        loop = asyncio.get_running_loop()

        def tell(event: Live) -> None:
            # A call has one count, which must only grow.
            if isinstance(event, Progress) and event.total and event.unit != "tokens":
                left = f", about {duration_of(event.seconds_left)} left" if event.seconds_left else ""
                told = context.session.report_progress(event.done, event.total, event.label + left)
                asyncio.run_coroutine_threadsafe(told, loop)

        async with nullcontext() if self._toolbox.policy(call).concurrent else self._one_at_a_time:
            try:
                result = await asyncio.wrap_future(self._calls.submit(self._run, call, cancellation, tell))
            finally:
                cancellation.cancel()  # if the client gave up, the call is still under way
        return _as_content(result)

    def _run(self, call: ToolCall, cancellation: Cancellation, tell: Callable[[Live], None]) -> ToolResult:
        if self._toolbox.needs_approval(call):
            message = (
                f"This call of {call.name} needs approval, which cannot be given over MCP. It was not run."
            )
            return failed(call, ToolError(message, ErrorCode.DENIED))
        cancellation.make_current()
        report_to(tell)
        with suppress(Cancelled), self._closing.interrupting(cancellation.cancel):
            return self._toolbox.execute(call)
        return failed(call, ToolError("The call was cancelled.", ErrorCode.INTERRUPTED))


def _described(tool: Tool[..., Any]) -> types.Tool:
    """Of a user's tool, only what its policy promises. A client assumes the worst of what is left unsaid."""
    hints = types.ToolAnnotations(
        read_only_hint=tool.policy.read_only, idempotent_hint=tool.policy.idempotent
    )
    if tool.is_built_in:
        hints.destructive_hint = tool.name in _REPLACING
        hints.open_world_hint = False
    return types.Tool(
        name=tool.name,
        description=tool.spec.description,
        input_schema=dict(tool.spec.parameters),
        annotations=hints,
    )


def _as_content(result: ToolResult) -> types.CallToolResult:
    text, structured = result.text, result.output
    if result.error:
        structured = {"error": result.error.as_json()}
    elif not isinstance(structured, dict):
        structured = {"result": structured}
        if result.notes:
            structured["notes"] = list(result.notes)
    if result.sources:
        text += f"\nSources: {'; '.join(dict.fromkeys(map(str, result.sources)))}"
        places = [
            {key: value for key, value in asdict(source).items() if value and key != "excerpt"}
            for source in result.sources
        ]
        structured = {"sources": places} | structured
    return types.CallToolResult(
        content=[types.TextContent(text=text)], structured_content=structured, is_error=bool(result.error)
    )
