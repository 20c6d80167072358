"""The flags and the three configuration files, and the settings that a task gets from them."""

import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from oxcart.batch.runfiles.checking import Problems
from oxcart.batch.runfiles.memory_config import MemoryConfig, read_memory_config
from oxcart.batch.runfiles.model_config import Mode, ModelConfig
from oxcart.batch.runfiles.stored import Fixture
from oxcart.batch.runfiles.task import LoadedTask
from oxcart.batch.runfiles.task_files import OWN_FILES
from oxcart.batch.runfiles.tools_config import ToolsConfig, Toolset, read_tools_config, toolset_of
from oxcart.core.errors import ToolError
from oxcart.core.limits import Limits
from oxcart.core.messages import Reply, ToolCall, ToolResult
from oxcart.core.scope import current_scope
from oxcart.loop.calling import NOBODY_THERE
from oxcart.models.engines.mock.model import MOCK, RecordedModel
from oxcart.settings import Settings
from oxcart.tools.tool import Tool


class Setup(BaseModel):
    tools: ToolsConfig
    memory: MemoryConfig
    models: ModelConfig
    model_place: str
    """Where the model was chosen, for messages."""
    llm_mode: Mode | None
    warnings: list[str] = []
    defaults: dict[str, Any] = {}
    """Settings from the variables and `oxcart.toml`."""
    overrides: dict[str, Any] = {}
    """Settings from flags."""
    hidden_files: bool = False
    is_a_list: bool = False
    """The input is a table or JSON Lines. The JSON form has no evidence by default, and no last chance."""

    def mode_for(self, task: LoadedTask) -> str:
        return "fixture" if task.fixture else self.models.mode(self.llm_mode, task.use_native_tools)

    def check_names(self, task: LoadedTask, place: str, problems: Problems) -> None:
        if self.tools.names_in(task.toolset) is None:
            choices, name = ", ".join(self.tools.toolsets), self.tools.name_of(task.toolset)
            problems.add(place, f"toolset should be one of {choices}, but is {name!r}.")
        profiles = self.models.profiles
        if task.model_profile not in (None, "default", *profiles) and (
            profiles or self.mode_for(task) != "mock"
        ):
            wanted = f"one of {', '.join(profiles)}" if profiles else "a name under profiles in model.yaml"
            problems.add(place, f"model_profile should be {wanted}, but is {task.model_profile!r}.")


@dataclass(frozen=True)
class FileFlags:
    tools_config: Path | None = None
    memory_config: Path | None = None
    model_config: Path | None = None
    llm_mode: Mode | None = None
    model: str | None = None
    base_urls: Sequence[str] = ()
    data_root: Path | None = None
    """In place of that of `tools.yaml`."""
    defaults: Mapping[str, Any] = field(default_factory=dict)
    overrides: Mapping[str, Any] = field(default_factory=dict)
    hidden_files: bool = False

    def read(self, folder: Path, problems: Problems) -> Setup:
        """`folder` is the one to read, if nothing names another."""
        if self.data_root and not self.data_root.expanduser().is_dir():
            problems.add("", f"The folder to read, {self.data_root}, is no folder.")
        if self.tools_config and "tools" in self.overrides:
            problems.add("", "Give the tools by --tools_config or by --tools and --mcp, and not by both.")
        models = problems.section_of(self.model_config, ModelConfig) if self.model_config else None
        return Setup(
            tools=read_tools_config(self.tools_config, folder, problems).reading(self.data_root),
            defaults=dict(self.defaults),
            overrides=dict(self.overrides),
            hidden_files=self.hidden_files,
            memory=read_memory_config(self.memory_config, problems),
            models=(models or ModelConfig()).with_model(self.model, self.base_urls),
            model_place=str(self.model_config or "The command"),
            llm_mode="mock" if self.model == "mock" and not self.base_urls else self.llm_mode,
        )


class TaskSettings:
    """A task's own fields win over the flags, those over the files, and those over the base."""

    def __init__(self, setup: Setup, base: Settings) -> None:
        self.slots = 1
        self._setup = setup
        limits = replace(base.limits or Limits(), reserved_names=OWN_FILES)
        limits = replace(limits, hidden_files=limits.hidden_files or setup.hidden_files)
        unattended: dict[str, Any] = {"approve": lambda _: NOBODY_THERE, "memory": None}
        self.base = replace(base, limits=limits, **setup.defaults | setup.overrides | unattended)
        self._toolsets: dict[str, tuple[Toolset, Problems]] = {}
        self._made: dict[tuple[object, ...], Settings] = {}
        self._lock = threading.Lock()

    def check(self, task: LoadedTask, problems: Problems) -> None:
        """Whether this machine has the task's tools and model. No model is loaded."""
        setup, name = self._setup, self._setup.tools.name_of(task.toolset)
        with self._lock:
            if name not in self._toolsets:
                own = Problems()
                self._toolsets[name] = toolset_of(setup.tools, name, own, self.base), own
        problems.include(self._toolsets[name][1])
        if setup.mode_for(task) != MOCK:
            profile = f", profile {task.model_profile}" if task.model_profile else ""
            setup.models.choice(task.model_profile).check(setup.model_place + profile, problems)

    def toolset(self, task: LoadedTask) -> Toolset:
        """Of a task that was checked."""
        return self._toolsets[self._setup.tools.name_of(task.toolset)][0]

    def of(self, task: LoadedTask) -> Settings:
        """The same object for tasks that are alike."""
        setup, toolset = self._setup, self.toolset(task)
        mode = setup.models.mode(setup.llm_mode, task.use_native_tools)
        key = (toolset.name, task.model_profile, mode, task.evidence_first)
        with self._lock:
            if key not in self._made:
                chosen: dict[str, Any] = (
                    {} if setup.is_a_list else {"evidence_first": False, "last_chance": False}
                )
                chosen |= setup.models.choice(task.model_profile).as_settings(mode) | setup.overrides
                if task.evidence_first is not None:
                    chosen["evidence_first"] = task.evidence_first
                self._made[key] = replace(toolset.settings, slots=self.slots, **chosen)
            return self._made[key]


def replaying(fixture: Fixture) -> Settings:
    def recorded_result(**_: Any) -> str:
        given = sum(isinstance(each, ToolResult) for each in current_scope().messages)
        result = fixture.tool_messages[given].as_result(ToolCall("", {}))
        if result.error:
            raise ToolError(result.error.message)
        return result.text

    replies: list[Reply] = [each.as_reply() for each in fixture.ai_messages]
    names = dict.fromkeys(call.name for reply in replies for call in reply.calls)
    return Settings(
        RecordedModel(replies),
        tools=[
            Tool(recorded_result, name=name, schema={"properties": {}}, idempotent=True) for name in names
        ],
        context_strategy="none",
        last_chance=False,
        guards=False,
        figure_check=False,
    )
