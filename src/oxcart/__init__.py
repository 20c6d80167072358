"""Right answers, fast, out of a small model on your own machine."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from oxcart import events as events
    from oxcart.agent import Agent as Agent
    from oxcart.context.services import count_tokens as count_tokens
    from oxcart.context.services import summarise as summarise
    from oxcart.context.strategies import ContextStrategy as ContextStrategy
    from oxcart.context.strategies import KeepAll as KeepAll
    from oxcart.context.strategies import Lean as Lean
    from oxcart.context.strategies import SlidingWindow as SlidingWindow
    from oxcart.context.strategies import Summary as Summary
    from oxcart.context.strategies import TokenBudget as TokenBudget
    from oxcart.core.errors import ErrorCode as ErrorCode
    from oxcart.core.errors import OxcartError as OxcartError
    from oxcart.core.errors import PassingError as PassingError
    from oxcart.core.errors import ToolError as ToolError
    from oxcart.core.events import RunResult as RunResult
    from oxcart.core.events import Status as Status
    from oxcart.core.guidance import Example as Example
    from oxcart.core.guidance import Offer as Offer
    from oxcart.core.guidance import Situation as Situation
    from oxcart.core.limits import Limits as Limits
    from oxcart.core.messages import Hint as Hint
    from oxcart.core.messages import Message as Message
    from oxcart.core.messages import Question as Question
    from oxcart.core.messages import Reply as Reply
    from oxcart.core.messages import Source as Source
    from oxcart.core.messages import ToolCall as ToolCall
    from oxcart.core.messages import ToolResult as ToolResult
    from oxcart.core.messages import ToolSpec as ToolSpec
    from oxcart.core.messages import Usage as Usage
    from oxcart.files.readers import register_reader as register_reader
    from oxcart.loop.delegation import prompt_tool as prompt_tool
    from oxcart.loop.styles import Style as Style
    from oxcart.memory.conversations import Turn as Turn
    from oxcart.memory.memory import Memory as Memory
    from oxcart.models.dialects.base import Dialect as Dialect
    from oxcart.models.dialects.custom import CustomDialect as CustomDialect
    from oxcart.models.dialects.reading.reader import read_reply as read_reply
    from oxcart.models.dialects.templates import ChatTemplate as ChatTemplate
    from oxcart.settings import ModelProfile as ModelProfile
    from oxcart.tools.loading import load_tools as load_tools
    from oxcart.tools.mcp.client import McpServers as McpServers
    from oxcart.tools.results import ToolOutput as ToolOutput
    from oxcart.tools.tool import Tool as Tool
    from oxcart.tools.tool import tool as tool

# Imported on first use: the command's start and every child process pass through this file.
_MODULES = {
    "loop.delegation": ["prompt_tool"],
    "loop.styles": ["Style"],
    "agent": ["Agent"],
    "context.services": ["count_tokens", "summarise"],
    "context.strategies": ["ContextStrategy", "KeepAll", "Lean", "SlidingWindow", "Summary", "TokenBudget"],
    "core.errors": ["ErrorCode", "OxcartError", "PassingError", "ToolError"],
    "core.events": ["RunResult", "Status"],
    "core.guidance": ["Example", "Offer", "Situation"],
    "core.limits": ["Limits"],
    "core.messages": "Hint Message Question Reply Source ToolCall ToolResult ToolSpec Usage".split(),
    "models.dialects.base": ["Dialect"],
    "models.dialects.custom": ["CustomDialect"],
    "models.dialects.reading.reader": ["read_reply"],
    "models.dialects.templates": ["ChatTemplate"],
    "files.readers": ["register_reader"],
    "tools.mcp.client": ["McpServers"],
    "memory.conversations": ["Turn"],
    "memory.memory": ["Memory"],
    "tools.loading": ["load_tools"],
    "tools.results": ["ToolOutput"],
    "tools.tool": ["Tool", "tool"],
    "settings": ["ModelProfile"],
}
_HOMES = {name: module for module, names in _MODULES.items() for name in names}


def __getattr__(name: str) -> Any:
    if name == "events":
        return import_module("oxcart.events")
    if name not in _HOMES:
        raise AttributeError(f"module 'oxcart' has no attribute {name!r}")
    return getattr(import_module(f"oxcart.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted([*_HOMES, "events"])
