"""The three configuration files together, and whether a task fits them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from oxcart.batch.runfiles.inputs.checking import Problems
from oxcart.batch.runfiles.inputs.memory_config import MemoryConfig, read_memory_config
from oxcart.batch.runfiles.inputs.model_config import Mode, ModelConfig
from oxcart.batch.runfiles.inputs.task import LoadedTask
from oxcart.batch.runfiles.inputs.tools_config import ToolsConfig, read_tools_config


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
