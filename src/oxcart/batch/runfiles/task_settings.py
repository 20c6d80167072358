"""From a task and its configuration files to the settings that it runs with."""

import threading
from dataclasses import replace
from typing import Any

from oxcart.batch.runfiles.inputs.checking import Problems
from oxcart.batch.runfiles.inputs.messages import Fixture
from oxcart.batch.runfiles.inputs.setup import Setup
from oxcart.batch.runfiles.inputs.task import LoadedTask
from oxcart.batch.runfiles.outputs.task_files import OWN_FILES
from oxcart.batch.runfiles.toolsets import Toolset, toolset_of
from oxcart.core.errors import ToolError
from oxcart.core.limits import Limits
from oxcart.core.messages import Reply, ToolCall, ToolResult
from oxcart.core.scope import current_scope
from oxcart.loop.calling import NOBODY_THERE
from oxcart.models.engines.mock.model import MOCK, RecordedModel
from oxcart.settings import Settings
from oxcart.tools.tool import Tool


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
