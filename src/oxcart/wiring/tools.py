"""From an agent's `tools` and `workspace` to a toolbox, its evidence and its prefix."""

import os
from collections.abc import Callable, Iterable
from itertools import zip_longest
from pathlib import Path
from typing import Any

from oxcart.core.errors import InputError
from oxcart.core.guidance import Example
from oxcart.core.limits import Limits
from oxcart.core.model import Preamble
from oxcart.core.profile import Profile
from oxcart.files.output import OutputFolder
from oxcart.files.workspace import Workspace
from oxcart.skills import evidence
from oxcart.skills.builtin import builtin_names, builtin_tool
from oxcart.skills.resources import Resources
from oxcart.tools.tool import Tool
from oxcart.tools.toolbox import Toolbox

StrPath = str | os.PathLike[str]
ToolLike = str | Callable[..., Any]

DEFAULT_OUTPUT = "oxcart-output"
_PLAIN_ANSWER = Example(question="Who wrote Middlemarch?", answer="George Eliot wrote Middlemarch.")


class Equipment:
    def __init__(
        self,
        tools: Iterable[ToolLike] | None,
        workspace: StrPath | None,
        output_dir: StrPath | None,
        home: Path,
        limits: Limits,
        *,
        evidence_first: bool = True,
    ) -> None:
        if isinstance(tools, str):
            raise InputError(f"tools takes a list. Write tools=[{tools!r}].")
        self.workspace = None if workspace is None else Workspace(workspace)
        output = OutputFolder(DEFAULT_OUTPUT if output_dir is None else output_dir)
        self._resources = Resources(self.workspace, output, home, limits)
        self.toolbox = Toolbox(map(self._as_tool, builtin_names(self._resources) if tools is None else tools))
        self.gather_evidence = None
        if self.workspace and evidence_first:
            can_query = any(tool.name == "table_query" for tool in self.toolbox)
            self.gather_evidence = evidence.EvidenceFinder(self._resources, can_query=can_query)

    def preamble(self, profile: Profile, instructions: str | None) -> Preamble:
        text = "\n".join(filter(None, [profile.instructions, instructions]))
        specs = tuple(tool.spec for tool in self.toolbox)
        if not profile.guided:
            return Preamble(text, specs)
        groups = [tool.guide.examples for tool in self.toolbox if tool.guide]
        groups += [[_PLAIN_ANSWER], evidence.EXAMPLES if self.gather_evidence else ()]
        # Mixed, since a small model leans toward whatever kind of example it saw last.
        mixed = [example for one_of_each in zip_longest(*groups) for example in one_of_each if example]
        return Preamble(text, specs, tuple(reversed(mixed)))

    def close(self) -> None:
        self._resources.close()

    def _as_tool(self, tool: ToolLike) -> Tool[..., Any]:
        if isinstance(tool, str):
            return builtin_tool(tool, self._resources)
        return tool if isinstance(tool, Tool) else Tool(tool)
