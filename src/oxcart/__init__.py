"""Right answers, fast, out of a small model on your own machine."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from oxcart.api import Agent as Agent
    from oxcart.core import events as events
    from oxcart.core.errors import ErrorCode as ErrorCode
    from oxcart.core.errors import OxcartError as OxcartError
    from oxcart.core.errors import ToolError as ToolError
    from oxcart.core.events import RunResult as RunResult
    from oxcart.core.events import Status as Status
    from oxcart.core.events import Usage as Usage
    from oxcart.core.guidance import Example as Example
    from oxcart.core.guidance import Offer as Offer
    from oxcart.core.guidance import Situation as Situation
    from oxcart.core.limits import Limits as Limits
    from oxcart.core.messages import Source as Source
    from oxcart.core.messages import ToolCall as ToolCall
    from oxcart.tools.tool import ToolOutput as ToolOutput
    from oxcart.tools.tool import tool as tool

# Imported on first use: the command's start and every child process pass through this file.
_MODULES = {
    "api": ["Agent"],
    "core.errors": ["ErrorCode", "OxcartError", "ToolError"],
    "core.events": ["RunResult", "Status", "Usage"],
    "core.guidance": ["Example", "Offer", "Situation"],
    "core.limits": ["Limits"],
    "core.messages": ["Source", "ToolCall"],
    "tools.tool": ["ToolOutput", "tool"],
}
_HOMES = {name: module for module, names in _MODULES.items() for name in names}


def __getattr__(name: str) -> Any:
    if name == "events":
        return import_module("oxcart.core.events")
    if name not in _HOMES:
        raise AttributeError(f"module 'oxcart' has no attribute {name!r}")
    return getattr(import_module(f"oxcart.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted([*_HOMES, "events"])
