"""From an agent's `tools` and `workspace` to a toolbox and its evidence."""

import os
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from copy import copy
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from oxcart.answering.evidence import EvidenceFinder
from oxcart.answering.messages import no_file
from oxcart.builtin import remembering
from oxcart.builtin.recalling import Recaller
from oxcart.builtin.registry import JOBS, NAMES, builtin_names, builtin_tool
from oxcart.builtin.resources import Resources
from oxcart.context.rereading import ReadResult
from oxcart.context.state import RunState
from oxcart.context.strategies import shows_excerpts, strategy_of
from oxcart.core.errors import InputError
from oxcart.core.limits import Limits
from oxcart.core.messages import Evidence, Question
from oxcart.core.prompting import aids_off
from oxcart.core.system.storage import home_folder
from oxcart.files.mentions import named_files
from oxcart.files.output import DEFAULT_OUTPUT, OutputFolder
from oxcart.files.readers import register_installed_reader
from oxcart.files.workspace import Workspace
from oxcart.loop.changes import changed_files
from oxcart.loop.styles import Style, style_named
from oxcart.runtime.pool import ModelPool
from oxcart.settings import Settings
from oxcart.tools.loading import IMPORTABLE, installed_tools, load_tools
from oxcart.tools.mcp.client import McpTools, names_servers
from oxcart.tools.tool import Tool
from oxcart.tools.toolbox import Toolbox
from oxcart.tools.wording import reworded

if TYPE_CHECKING:
    from oxcart.memory.memory import Memory

ALL_BUILT_IN = "builtin"


@dataclass(frozen=True)
class Renamed:
    """A built-in tool under another name."""

    builtin: str
    name: str


class Toolkit:
    """An agent's tools, workspace and memory, which all its runs share."""

    def __init__(self, settings: Settings, *, has_a_model: bool = True, home: Path | None = None) -> None:
        self._settings, self._has_a_model = settings, has_a_model
        self.style = settings.style if isinstance(settings.style, Style) else style_named(settings.style)
        self.strategy = strategy_of(settings.context_strategy)
        self.aids_off = aids_off(
            settings.without,
            evidence=settings.evidence_first,
            guards=settings.guards,
            figure_check=settings.figure_check,
        )
        for suffix in settings.readers or ():
            register_installed_reader(suffix)
        limits, folder = settings.limits or Limits(), settings.workspace
        output = OutputFolder(settings.output_dir or DEFAULT_OUTPUT, hidden_files=limits.hidden_files)
        self.workspace = None if folder is None else Workspace(folder, settings.uploads, output.root, limits)
        self.resources = Resources(self.workspace, output, home or home_folder(), limits)
        self.resources.model_outside_a_run = lambda: self._models.for_jobs()
        self.memory = _memory_of(settings.memory)
        self.recaller = Recaller(self.memory, self.workspace) if self.memory else None
        self._take(settings.tools)

    @contextmanager
    def with_tools(self, tools: Iterable[object] | None) -> Iterator["Toolkit"]:
        """The same workspace and memory, for a run that may have tools of its own."""
        if tools is None:
            yield self
            return
        other = copy(self)
        other._take(tools)
        with closing(other.toolbox), closing(other._mcp):
            yield other

    def _take(self, tools: Iterable[object] | None) -> None:
        settings, style = self._settings, self.style
        wanted = (style.tools or [ALL_BUILT_IN]) if tools is None else list(tools)
        made = [tool for each in wanted if not names_servers(each) for tool in self._tools_of(each)]
        if ALL_BUILT_IN in wanted:  # a program's own `summarise` or `compare` takes the job's place
            own = {tool.name for tool in made if not tool.is_built_in} & JOBS.keys()
            made = [tool for tool in made if not (tool.is_built_in and tool.name in own)]
        if self.recaller and not style.tools:
            names = remembering.NAMES if settings.recall else [remembering.Remember.name]
            left_out = {tool.name for tool in made}
            if not self._has_a_model:  # `forget` takes only what a run has shown
                left_out.add(remembering.Forget.name)
            made += [remembering.memory_tool(name, self.recaller) for name in names if name not in left_out]
        self._mcp = McpTools(filter(names_servers, wanted), [ReadResult.name, *(tool.name for tool in made)])
        made += self._mcp
        made = reworded(made, settings.wording or {}, must_have_all=tools is settings.tools)
        self._check_fit(made)
        can_reread = shows_excerpts(self.strategy) and made and not style.tools
        helpers = [Tool(ReadResult(), read_only=True, concurrent=True, idempotent=True)] if can_reread else []
        self.toolbox = Toolbox(made, self.workspace, helpers)
        self.has_own_tools = not all(tool.is_built_in for tool in made)
        self._find_evidence = None
        # A style with tools of its own does its own looking.
        if self.workspace and "evidence" not in self.aids_off and not style.tools:
            can_query = any(tool.name == "table_query" for tool in made)
            self._find_evidence = EvidenceFinder(self.resources, can_query=can_query)

    @property
    def looks_first(self) -> bool:
        return bool((self.workspace and not self.style.tools) or self.recaller)

    def evidence_for(self, state: RunState, tokens: int) -> Evidence:
        started, find = state.started, self._find_evidence
        in_view = "\n".join(each.evidence for each in state.view.messages if isinstance(each, Question))
        changed = changed_files(state.versions, self.version_of)
        if find:
            found = find(started.prompt, tokens, state.earlier, in_view, changed)
        else:
            found = self._only_names(started.prompt)
        if self.recaller is None or not self._settings.recall:
            return found
        return self.recaller.added_to(found, started.prompt, tokens, started.conversation)

    def _only_names(self, prompt: str) -> Evidence:
        """Nothing is shown, but a guided model is led to read them."""
        if not (workspace := self.workspace) or self.style.tools:
            return Evidence()
        named = named_files(prompt, workspace)
        missing = {} if self.has_own_tools else named.missing  # which may find it elsewhere
        return Evidence(
            named=tuple(file.name for file in named.found),
            missing=tuple(missing),
            notes=tuple(no_file(name, error, workspace, prompt) for name, error in missing.items()),
        )

    def version_of(self, path: str) -> str:
        return self.workspace.version_of(path) if self.workspace else ""

    @cached_property
    def _models(self) -> ModelPool:
        """For a job that is called directly, as over MCP."""
        return ModelPool(self._settings, None, has_own_tools=False)

    def close(self) -> None:
        if models := vars(self).pop("_models", None):
            models.close()
        self.resources.close()
        self.toolbox.close()
        self._mcp.close()

    def _tools_of(self, given: Any) -> list[Tool[..., Any]]:
        if isinstance(given, Renamed):
            return [Tool(builtin_tool(given.builtin, self.resources), name=given.name)]
        if hasattr(given, "tool_stats"):  # an `Agent`, which this layer may not import
            return [given.as_tool()]
        if not isinstance(given, str | os.PathLike):
            return [given if isinstance(given, Tool) else Tool(given)]
        if not isinstance(given, str) or is_path(given):
            return list(load_tools(given))
        if given in remembering.NAMES:
            return [remembering.memory_tool(given, self.recaller)]
        if given in (*NAMES, ALL_BUILT_IN):
            names = builtin_names(self.resources) if given == ALL_BUILT_IN else [given]
            return [builtin_tool(name, self.resources) for name in names]
        if (found := installed_tools(given)) is None:
            raise InputError(
                f"There is no built-in tool {given!r}, and no such package. Choose among {', '.join(NAMES)}."
            )
        return [tool for each in found for tool in self._tools_of(each)]

    def _check_fit(self, tools: list[Tool[..., Any]]) -> None:
        places = self.style.tools
        if places and not (0 < len(tools) <= len(places) and all(tool.spec.main_parameter for tool in tools)):
            raise InputError(
                f"The {self.style.name} style takes no free tools, only {' and '.join(places)}."
                " Leave out tools, or give as many of your own, each taking one phrase."
            )


def _memory_of(given: object) -> "Memory | None":
    if given is None or given is False:
        return None
    from oxcart.memory.memory import Memory  # it brings NumPy

    if isinstance(given, bool | str | os.PathLike):
        return Memory(None if isinstance(given, bool) else given)
    if not isinstance(given, Memory):
        raise InputError(f"memory is {given!r}. Give a Memory, or its folder.")
    return given


def is_path(name: str) -> bool:
    """Any other name is a built-in tool's, an entry point's or a module's."""
    if name in (*NAMES, *remembering.NAMES, ALL_BUILT_IN):
        return False
    return (
        name.endswith(".py") or names_servers(name) or Path(name).exists() or not IMPORTABLE.fullmatch(name)
    )
