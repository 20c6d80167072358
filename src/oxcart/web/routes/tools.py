"""The tools, to read about and to try."""

import json
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from fastapi import APIRouter
from pydantic import ValidationError

from oxcart.builtin.jobs.extract import ExtractFields
from oxcart.builtin.jobs.summarise import Summarise
from oxcart.core.errors import ErrorCode, ToolError
from oxcart.core.events import Event, Progress, RunFinished, ToolFinished, ToolStarted
from oxcart.core.generators import returned_by, with_reports
from oxcart.core.messages import ToolCall, ToolResult
from oxcart.core.text import shorten
from oxcart.tools.results import failed
from oxcart.tools.tool import Tool
from oxcart.tools.toolbox import ToolStats
from oxcart.web.errors import Refusal, in_words
from oxcart.web.state import ServerState, TheServer

router = APIRouter(prefix="/api/tools", tags=["tools"])


@dataclass(frozen=True)
class ToolEntry:
    name: str
    description: str
    parameters: dict[str, Any]
    needs_approval: bool
    """For some arguments, at least."""
    can_switch_off: bool
    stats: ToolStats
    """Of the calls that were run by this server, since it started."""
    progress: Progress | None
    """Set while it is being tried."""


@router.get("")
def list_tools(server: TheServer) -> list[ToolEntry]:
    tools = server.tools
    return [
        ToolEntry(
            name,
            tool.spec.description,
            dict(tool.spec.parameters),
            bool(tool.policy.needs_approval),
            tools.can_switch_off(name),
            tools.stats[name],
            tools.progress.get(name),
        )
        for name, tool in tools.tools.items()
    ]


@router.post("/{name}")
def call_tool(name: str, arguments: dict[str, Any], server: TheServer) -> ToolResult:
    """The request is the approval. A tool's error is a result too."""
    if name not in server.tools.tools:
        raise Refusal(404, f"There is no tool {shorten(name)!r}.")
    result = _result_of(ToolCall(name, arguments), server)
    if result.error and result.error.code == ErrorCode.INVALID_ARGUMENTS:
        message = _fault_in(arguments, server.tools.tools[name]) or result.error.message
        return replace(result, error=replace(result.error, message=message))
    return result


def _fault_in(arguments: dict[str, Any], tool: Tool[..., Any]) -> str | None:
    """The tool's refusal is worded for a model. What a validator of the tool's own says is kept."""
    try:
        tool.bound(arguments)
    except ToolError as error:
        if isinstance(cause := error.__context__, ValidationError):
            first = cause.errors()[0]
            return None if first["type"] == "value_error" else in_words(first, first["loc"])
    return None


def _result_of(call: ToolCall, server: ServerState) -> ToolResult:
    name, tools = call.name, server.tools

    def show(event: Event) -> None:
        tools.count(event)
        if isinstance(event, Progress):
            tools.progress[name] = event

    show(Progress("Running"))
    try:
        if name in (ExtractFields.name, Summarise.name) and tools.tools[name].is_built_in:
            return _result_of_a_run(call, server, show)  # these ask the chosen model
        show(ToolStarted(call))
        result = returned_by(with_reports(lambda: tools.toolkit.toolbox.execute(call)), show)
        show(ToolFinished(result))
        return result
    finally:
        tools.progress.pop(name, None)


def _result_of_a_run(call: ToolCall, server: ServerState, show: Callable[[Event], None]) -> ToolResult:
    asked = f"{call.name} {json.dumps(call.args, ensure_ascii=False)}"
    with server.agents.held() as loaded:
        for event in loaded.agent.stream(asked, tools=[call.name], call=call, history=()):
            show(event)
    assert isinstance(event, RunFinished)
    results = [each for each in event.result.messages if isinstance(each, ToolResult)]
    return results[0] if results else failed(call, ToolError(str(event.result.error)))
