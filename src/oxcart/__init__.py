"""Right answers, fast, out of a small model on your own machine."""

from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING, Any

# Imported on first use: the command's start and every child process pass through this file.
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
    from oxcart.core.messages import Usage as Usage
    from oxcart.core.specs import ToolSpec as ToolSpec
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


@cache
def _modules() -> dict[str, str]:
    """The module of each name, read from the imports above."""
    import ast
    from pathlib import Path

    source = ast.parse(Path(__file__).read_bytes())
    imports = (each for each in ast.walk(source) if isinstance(each, ast.ImportFrom))
    return {name.asname: str(each.module) for each in imports for name in each.names if name.asname}


def __getattr__(name: str) -> Any:
    if name == "events":
        return import_module("oxcart.events")
    if name not in _modules():
        raise AttributeError(f"module 'oxcart' has no attribute {name!r}")
    return getattr(import_module(_modules()[name]), name)


def __dir__() -> list[str]:
    return sorted(_modules())
