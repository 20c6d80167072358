"""The tools, to read about and to try."""

import json
from dataclasses import dataclass
from typing import Any

from fastapi import APIRouter

from oxcart.builtin.jobs.extract import ExtractFields
from oxcart.builtin.jobs.summarise import Summarise
from oxcart.core.errors import ToolError
from oxcart.core.messages import ToolCall, ToolResult
from oxcart.core.text import shorten
from oxcart.tools.results import failed
from oxcart.tools.toolbox import ToolStats
from oxcart.web.errors import Refusal
from oxcart.web.state import TheServer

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
    """Of the chat's calls and of those tried here, since the server started."""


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
        )
        for name, tool in tools.tools.items()
    ]


@router.post("/{name}")
def call_tool(name: str, arguments: dict[str, Any], server: TheServer) -> ToolResult:
    """The request is the approval. A tool's error is a result too."""
    if name not in server.tools.tools:
        raise Refusal(404, f"There is no tool {shorten(name)!r}.")
    call = ToolCall(name, arguments)
    if name not in (ExtractFields.name, Summarise.name) or not server.tools.tools[name].is_built_in:
        return server.tools.call(call)
    with server.agents.held() as loaded:  # these ask the chosen model
        done = loaded.agent.run(
            f"{name} {json.dumps(arguments, ensure_ascii=False)}", tools=[name], call=call, history=()
        )
    if not (results := [each for each in done.messages if isinstance(each, ToolResult)]):
        return failed(call, ToolError(str(done.error)))
    server.tools.count(results[0])
    return results[0]
