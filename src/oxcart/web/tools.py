"""The tools that a server was started with, and how their calls have gone since."""

import threading
from dataclasses import replace

from oxcart.builtin import remembering
from oxcart.core.messages import ToolCall, ToolResult
from oxcart.runtime.toolkit import Toolkit
from oxcart.tools.toolbox import ToolStats
from oxcart.web.config import ServerConfig


class ServerTools:
    """It outlives the agents, so that a change of settings starts no tool's server again."""

    def __init__(self, config: ServerConfig) -> None:
        self.toolkit = Toolkit(
            replace(config.settings, workspace=config.root, uploads=config.uploads, style=None)
        )
        self.tools = {tool.name: tool for tool in self.toolkit.toolbox}
        self.stats = dict.fromkeys(self.tools, ToolStats())
        self._counting = threading.Lock()

    def can_switch_off(self, name: str) -> bool:
        """Memory's tools follow the memory settings."""
        return not (name in remembering.NAMES and self._is_built_in(name))

    def without(self, names: list[str]) -> list[object]:
        """As an agent takes them. It makes built-in tools itself, to share their index with its evidence."""
        kept = (name for name in self.tools if name not in names and self.can_switch_off(name))
        return [name if self._is_built_in(name) else self.tools[name] for name in kept]

    def call(self, call: ToolCall) -> ToolResult:
        self.count(result := self.toolkit.toolbox.execute(call))
        return result

    def count(self, result: ToolResult) -> None:
        with self._counting:
            if (name := result.call.name) in self.stats:
                self.stats[name] = self.stats[name].including(result)

    def close(self) -> None:
        self.toolkit.close()

    def _is_built_in(self, name: str) -> bool:
        return self.tools[name].is_built_in
