"""From an agent's `tools` and `workspace` to a toolbox, its evidence and its prefix."""

import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from oxcart.agent.changes import changed_files
from oxcart.agent.styles import Style, style_named
from oxcart.answering.evidence import EvidenceFinder
from oxcart.context.rereading import ReadResult
from oxcart.context.state import RunState
from oxcart.core.errors import InputError
from oxcart.core.limits import Limits
from oxcart.core.messages import Evidence, Question
from oxcart.files.mentions import named_files
from oxcart.files.output import DEFAULT_OUTPUT, OutputFolder
from oxcart.files.workspace import Workspace
from oxcart.mcp.client import McpTools, names_servers
from oxcart.search.findings import Findings
from oxcart.skills import remembering
from oxcart.skills.builtin import NAMES, builtin_names, builtin_tool
from oxcart.skills.recalling import Recaller
from oxcart.skills.resources import Resources
from oxcart.tools.loading import load_tools
from oxcart.tools.tool import Tool
from oxcart.tools.toolbox import Toolbox
from oxcart.tools.wording import reworded

if TYPE_CHECKING:
    from oxcart.memory.memory import Memory

StrPath = str | os.PathLike[str]

ALL_BUILT_IN = "builtin"


@dataclass(frozen=True)
class Renamed:
    """A built-in tool under another name."""

    builtin: str
    name: str


class Equipment:
    """An agent's tools, workspace and memory, which all its runs share."""

    def __init__(
        self,
        tools: Iterable[object] | None,
        workspace: StrPath | None,
        output_dir: StrPath | None,
        home: Path,
        limits: Limits,
        *,
        style: Style | None = None,
        evidence_first: bool = True,
        wording: Mapping[str, Any] | StrPath | None = None,
        rereads: bool = False,
        memory: "Memory | StrPath | None" = None,
        recalls: bool = True,
        uploads: StrPath | None = None,
        has_a_model: bool = True,
    ) -> None:
        if tools is not None and (isinstance(tools, str) or not isinstance(tools, Iterable)):
            raise InputError(f"tools takes a list. Write tools=[{getattr(tools, '__name__', repr(tools))}].")
        self._style = style or style_named(None)
        output = OutputFolder(
            DEFAULT_OUTPUT if output_dir is None else output_dir, hidden_files=limits.hidden_files
        )
        self.workspace = None if workspace is None else Workspace(workspace, uploads, output.root, limits)
        self._resources = Resources(self.workspace, output, home, limits)
        memory = None if memory is None else _memory_of(memory)
        self.recaller = Recaller(memory, self.workspace) if memory else None
        self._recalls = recalls
        wanted = (self._style.tools or [ALL_BUILT_IN]) if tools is None else list(tools)
        made = [tool for each in wanted if not names_servers(each) for tool in self._tools_of(each)]
        if self.recaller and not self._style.tools:
            taken = {tool.name for tool in made}
            # `forget` takes only what a run has shown.
            names = [name for name in remembering.NAMES if has_a_model or name != remembering.Forget.name]
            names = names if recalls else [remembering.Remember.name]
            made += [tool for name in names if name not in taken for tool in self._tools_of(name)]
        self._mcp = McpTools(filter(names_servers, wanted), [ReadResult.name, *(tool.name for tool in made)])
        made += self._mcp
        made = reworded(made, wording) if wording else made
        self._check_fit(made)
        can_reread = rereads and made and not self._style.tools
        helpers = [Tool(ReadResult(), read_only=True, concurrent=True, idempotent=True)] if can_reread else []
        self.toolbox = Toolbox(made, self.workspace, helpers)
        self._find_evidence = None
        # A style with tools of its own does its own looking.
        if self.workspace and evidence_first and not self._style.tools:
            can_query = any(tool.name == "table_query" for tool in self.toolbox)
            self._find_evidence = EvidenceFinder(self._resources, can_query=can_query)

    @property
    def looks_first(self) -> bool:
        return bool((self.workspace and not self._style.tools) or self.recaller)

    def evidence_for(self, state: RunState, tokens: int) -> Evidence:
        started, find = state.started, self._find_evidence
        in_view = "\n".join(each.evidence for each in state.view.messages if isinstance(each, Question))
        changed = changed_files(state.versions, self.version_of)
        found = (
            find(started.prompt, tokens, state.earlier, in_view, changed)
            if find
            else self._only_names(started.prompt)
        )
        if self.recaller is None or not self._recalls:
            return found
        return self.recaller.added_to(found, started.prompt, tokens, started.conversation)

    def _only_names(self, prompt: str) -> Evidence:
        """Nothing is shown, but a guided model is led to read them."""
        named = named_files(prompt, self.workspace).found if self.workspace and not self._style.tools else ()
        return Evidence(named=tuple(file.name for file in named))

    def index_all(self) -> Findings:
        return self._resources.index.complete()

    def version_of(self, path: str) -> str:
        return self.workspace.version_of(path) if self.workspace else ""

    def close(self) -> None:
        self._resources.close()
        self.toolbox.close()
        self._mcp.close()

    def _tools_of(self, given: Any) -> Iterator[Tool[..., Any]]:
        if isinstance(given, str) and given in remembering.NAMES:
            yield remembering.memory_tool(given, self.recaller)
        elif isinstance(given, Renamed):
            yield Tool(builtin_tool(given.builtin, self._resources), name=given.name)
        elif isinstance(given, str) and not is_path(given):
            names = builtin_names(self._resources) if given == ALL_BUILT_IN else [given]
            yield from (builtin_tool(name, self._resources) for name in names)
        elif isinstance(given, str | os.PathLike):
            yield from load_tools(given)
        elif hasattr(given, "tool_stats"):  # an `Agent`, which this layer may not import
            yield given.as_tool()
        else:
            yield given if isinstance(given, Tool) else Tool(given)

    def _check_fit(self, tools: list[Tool[..., Any]]) -> None:
        places = self._style.tools
        if places and not (0 < len(tools) <= len(places) and all(tool.spec.main_parameter for tool in tools)):
            raise InputError(
                f"The {self._style.name} style takes no free tools, only {' and '.join(places)}."
                " Leave out tools, or give as many of your own, each taking one phrase."
            )


def _memory_of(given: object) -> "Memory":
    from oxcart.memory.memory import Memory  # it brings NumPy

    if not isinstance(given, Memory | str | os.PathLike):
        raise InputError(f"memory is {given!r}. Give a Memory, or its folder.")
    return given if isinstance(given, Memory) else Memory(given)


def is_path(name: str) -> bool:
    return name not in (*NAMES, *remembering.NAMES, ALL_BUILT_IN) and (
        not name.isidentifier() or Path(name).is_dir()
    )
