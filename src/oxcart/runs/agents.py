"""The agents that a setup's tasks need. Tasks that are alike share one, and all share the loaded model."""

import threading
import time
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from typing import Any

from oxcart.agent.calling import NOBODY_THERE
from oxcart.api import Agent
from oxcart.core.errors import ToolError
from oxcart.core.limits import Limits
from oxcart.core.messages import Reply, ToolCall, ToolResult
from oxcart.core.scope import current_scope
from oxcart.engines.mock.model import MOCK, RecordedModel
from oxcart.runs.inputs.checking import Problems
from oxcart.runs.inputs.fixture import Fixture
from oxcart.runs.inputs.setup import Setup
from oxcart.runs.inputs.task import Task
from oxcart.runs.outputs.task_files import OWN_FILES
from oxcart.runs.toolsets import Toolset, toolset_of
from oxcart.tools.tool import Tool
from oxcart.wiring.settings import ModelProfile

_REST_SECONDS = 30


class Agents:
    def __init__(self, setup: Setup) -> None:
        self.slots = 1
        self.limits = Limits()
        self._setup = setup
        self._toolsets: dict[str, tuple[Toolset, Problems]] = {}
        self._agents: dict[tuple[object, ...], Agent] = {}
        self._busy: Counter[str | None] = Counter()
        self._resting_until: dict[str | None, float] = {}
        self._lock = threading.RLock()

    def check(self, task: Task, problems: Problems) -> None:
        """Whether this machine has the task's tools and model. No model is loaded."""
        setup, name = self._setup, self._setup.tools.name_of(task.toolset)
        with self._lock:
            if name not in self._toolsets:
                own = Problems()
                self._toolsets[name] = toolset_of(setup.tools, name, own), own
        problems.include(self._toolsets[name][1])
        if setup.mode_for(task) != MOCK:
            profile = f", profile {task.model_profile}" if task.model_profile else ""
            setup.models.choice(task.model_profile).check(setup.model_place + profile, problems)

    def toolset(self, task: Task) -> Toolset:
        """Of a task that was checked."""
        return self._toolsets[self._setup.tools.name_of(task.toolset)][0]

    def servers_for(self, task: Task) -> Sequence[str | None]:
        """`None` is this machine."""
        if self._setup.mode_for(task) in (MOCK, "fixture"):
            return [None]
        return self._setup.models.choice(task.model_profile).servers or [None]

    @contextmanager
    def lent(self, task: Task, tried: Collection[str | None] = ()) -> Iterator[tuple[Agent, str | None]]:
        """An agent and its server: the least busy of those that have not failed lately."""
        if task.fixture:
            with _replaying(task.fixture) as agent:
                yield agent, None
            return
        with self._lock:
            now = time.monotonic()
            servers = [each for each in self.servers_for(task) if each not in tried]
            server = min(servers, key=lambda url: (self._resting_until.get(url, 0) > now, self._busy[url]))
            agent = self._agent(task, server)
            self._busy[server] += 1
        try:
            yield agent, server
        finally:
            with self._lock:
                self._busy[server] -= 1

    def rest(self, server: str | None) -> None:
        """Avoid a failed server for a while. It is never busy, so it would draw every task."""
        self._resting_until[server] = time.monotonic() + _REST_SECONDS

    def close(self) -> None:
        with ExitStack() as closing:
            for agent in self._agents.values():
                closing.callback(agent.close)

    def _agent(self, task: Task, server: str | None) -> Agent:
        setup, toolset = self._setup, self.toolset(task)
        mode = setup.models.mode(setup.llm_mode, task.use_native_tools)
        key = (toolset.name, task.model_profile, mode, task.evidence_first, server)
        if key not in self._agents:
            choice = setup.models.choice(task.model_profile)
            model = choice.as_profile(mode, server, self.slots)
            self._agents[key] = Agent(
                model,
                tools=toolset.tools,
                wording=toolset.wording,
                workspace=toolset.workspace,
                evidence_first=task.evidence_first,
                context_budget=model.context_size,
                last_chance=False,
                limits=replace(self.limits, reserved_names=OWN_FILES),
                approve=lambda _: NOBODY_THERE,
            )
        return self._agents[key]


def _replaying(fixture: Fixture) -> Agent:
    def recorded_result(**_: Any) -> str:
        given = sum(isinstance(each, ToolResult) for each in current_scope().messages)
        result = fixture.tool_messages[given].as_result(ToolCall("", {}))
        if result.error:
            raise ToolError(result.error.message)
        return result.text

    replies: list[Reply] = [each.as_reply() for each in fixture.ai_messages]
    names = dict.fromkeys(call.name for reply in replies for call in reply.calls)
    return Agent(
        ModelProfile(RecordedModel(replies)),
        tools=[
            Tool(recorded_result, name=name, schema={"properties": {}}, idempotent=True) for name in names
        ],
        context_strategy="none",
        last_chance=False,
        guards=False,
        figure_check=False,
    )
