"""The tools that a server was started with, and how their calls have gone since."""

import threading

from oxcart.core.messages import ToolCall, ToolResult
from oxcart.memory.memory import Memory
from oxcart.skills import remembering
from oxcart.system.storage import home_folder
from oxcart.tools.toolbox import ToolStats
from oxcart.web.launch import Launch
from oxcart.wiring.tools import Equipment


class Toolshed:
    """It outlives the agents, so that a change of settings starts no tool's server again."""

    def __init__(self, launch: Launch, memory: Memory | None) -> None:
        self._equipment = Equipment(
            launch.tools,
            launch.root,
            launch.output,
            home_folder(),
            launch.limits,
            memory=memory,
            uploads=launch.uploads,
        )
        self.tools = {tool.name: tool for tool in self._equipment.toolbox}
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
        self.count(result := self._equipment.toolbox.execute(call))
        return result

    def count(self, result: ToolResult) -> None:
        with self._counting:
            if (name := result.call.name) in self.stats:
                self.stats[name] = self.stats[name].including(result)

    def close(self) -> None:
        self._equipment.close()

    def _is_built_in(self, name: str) -> bool:
        return self.tools[name].is_built_in
