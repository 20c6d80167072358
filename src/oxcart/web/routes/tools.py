"""The tools, to read about and to try."""

from dataclasses import dataclass
from typing import Any

from fastapi import APIRouter

from oxcart.core.messages import ToolCall, ToolResult
from oxcart.core.text import shorten
from oxcart.tools.toolbox import ToolStats
from oxcart.web.desk import TheDesk
from oxcart.web.errors import Refusal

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
def list_tools(desk: TheDesk) -> list[ToolEntry]:
    shed = desk.toolshed
    return [
        ToolEntry(
            name,
            tool.spec.description,
            dict(tool.spec.parameters),
            bool(tool.policy.needs_approval),
            shed.can_switch_off(name),
            shed.stats[name],
        )
        for name, tool in shed.tools.items()
    ]


@router.post("/{name}")
def call_tool(name: str, arguments: dict[str, Any], desk: TheDesk) -> ToolResult:
    """The request is the approval. A tool's error is a result too."""
    if name not in desk.toolshed.tools:
        raise Refusal(404, f"There is no tool {shorten(name)!r}.")
    return desk.toolshed.call(ToolCall(name, arguments))
