"""The three configuration files together, and whether a task fits them."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel

from oxcart.runs.inputs.checking import Problems
from oxcart.runs.inputs.memory_config import MemoryConfig, read_memory_config
from oxcart.runs.inputs.model_config import Mode, ModelConfig
from oxcart.runs.inputs.task import Task
from oxcart.runs.inputs.tools_config import ToolsConfig, read_tools_config


class Setup(BaseModel):
    tools: ToolsConfig
    memory: MemoryConfig
    models: ModelConfig
    model_place: str
    """Where the model was chosen, for messages."""
    llm_mode: Mode | None
    warnings: list[str] = []

    def mode_for(self, task: Task) -> str:
        return "fixture" if task.fixture else self.models.mode(self.llm_mode, task.use_native_tools)

    def check_names(self, task: Task, place: str, problems: Problems) -> None:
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
class Flags:
    tools_config: Path | None = None
    memory_config: Path | None = None
    model_config: Path | None = None
    llm_mode: Mode | None = None
    model: str | None = None
    base_urls: Sequence[str] = ()

    def read(self, data_root: Path, problems: Problems) -> Setup:
        """`data_root` is for when there is no `tools.yaml`."""
        models = problems.section_of(self.model_config, ModelConfig) if self.model_config else None
        return Setup(
            tools=read_tools_config(self.tools_config, data_root, problems),
            memory=read_memory_config(self.memory_config, problems),
            models=(models or ModelConfig()).with_model(self.model, self.base_urls),
            model_place=str(self.model_config or "The command"),
            llm_mode="mock" if self.model == "mock" and not self.base_urls else self.llm_mode,
        )
