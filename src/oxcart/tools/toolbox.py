"""An agent's tools, and the running of calls. Whatever a tool does, the outcome is a result."""

import threading
from collections.abc import Generator, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from oxcart.core.errors import EngineFailedInJob, ErrorCode, InputError, ToolError
from oxcart.core.events import Live
from oxcart.core.figures import figures_in
from oxcart.core.generators import report
from oxcart.core.messages import Message, ToolCall, ToolResult
from oxcart.core.scope import Scope
from oxcart.files.workspace import Workspace
from oxcart.files.written import backs_nothing
from oxcart.tools.cache import ResultCache
from oxcart.tools.results import failed, succeeded, with_notes
from oxcart.tools.running import AsyncRunner, Job, usable_callers_loop, with_retries
from oxcart.tools.tool import Policy, Tool


@dataclass(frozen=True)
class ToolStats:
    calls: int = 0
    failures: int = 0
    cache_hits: int = 0
    seconds: float = 0.0

    @property
    def failure_rate(self) -> float:
        return self.failures / (self.calls or 1)

    @property
    def mean_seconds(self) -> float:
        return self.seconds / (self.calls or 1)

    def including(self, result: ToolResult) -> "ToolStats":
        return ToolStats(
            calls=self.calls + 1,
            failures=self.failures + (1 if result.error else 0),
            cache_hits=self.cache_hits + (1 if result.cached else 0),
            seconds=self.seconds + result.latency_ms / 1000,
        )


class Toolbox:
    def __init__(
        self,
        tools: Iterable[Tool[..., Any]],
        workspace: Workspace | None = None,
        helpers: Iterable[Tool[..., Any]] = (),
    ) -> None:
        """`helpers` are Oxcart's own. They can be called like the rest, but are not counted among them."""
        self._tools: dict[str, Tool[..., Any]] = {}
        for tool in tools:
            if tool.name in self._tools:
                raise InputError(f"Two tools are called {tool.name}. Rename one with tool(f, name=…).")
            self._tools[tool.name] = tool
        self.stats = dict.fromkeys(self._tools, ToolStats())
        self._chosen = tuple(self._tools.values())
        self.helpers = tuple(tool for tool in helpers if tool.name not in self._tools)
        self._tools |= {tool.name: tool for tool in self.helpers}
        self._counting = threading.Lock()
        self._cache = ResultCache(workspace.root if workspace else None)
        self._workspace = workspace
        self._async = AsyncRunner()

    def __iter__(self) -> Iterator[Tool[..., Any]]:
        return iter(self._chosen)

    def close(self) -> None:
        self._async.close()

    def policy(self, call: ToolCall) -> Policy:
        return self._tools[call.name].policy if call.name in self._tools else Policy()

    def needs_approval(self, call: ToolCall, messages: Sequence[Message] = ()) -> bool:
        return call.name in self._tools and self._tools[call.name].must_be_approved(call.args, messages)

    def execute(self, call: ToolCall) -> ToolResult:
        try:
            for each in self.execute_all([call]):
                if not isinstance(each, ToolResult):
                    report(each)
        except EngineFailedInJob as error:
            return failed(call, ToolError(str(error)))
        assert isinstance(each, ToolResult)
        return with_notes(each)

    def execute_all(
        self, calls: Sequence[ToolCall], scope: Scope | None = None
    ) -> Generator[ToolResult | Live, None, None]:
        """Start all the calls at once, and yield their progress and results in order."""
        jobs = [self._start(call, scope) for call in calls]
        try:
            for call, job in zip(calls, jobs, strict=True):
                result = yield from self._result_of(call, job)
                result = replace(result, latency_ms=round(job.seconds * 1000, 1))
                if call.name in self.stats:
                    with self._counting:
                        self.stats[call.name] = self.stats[call.name].including(result)
                yield result
        finally:
            for job in jobs:
                job.stop()

    def _start(self, call: ToolCall, scope: Scope | None) -> Job:
        policy = self.policy(call)
        finish = partial(self._async.finish, loop=usable_callers_loop())

        def compute() -> ToolResult:
            if call.name not in self._tools:
                message = f"There is no tool {call.name}. The tools are: {', '.join(self.stats) or 'none'}."
                raise ToolError(message, ErrorCode.UNKNOWN_TOOL)
            return succeeded(call, with_retries(self._tools[call.name].bound(call.args), policy, finish))

        def work() -> ToolResult:
            if scope:
                scope.make_current()
            return self._cache.through(call, compute) if policy.pure else compute()

        return Job(work, policy.timeout)

    def _result_of(self, call: ToolCall, job: Job) -> Generator[Live, None, ToolResult]:
        if not (yield from job.wait()):
            message = (
                f"{call.name} gave no result in {self.policy(call).timeout:g} s. It may have taken effect."
            )
            return failed(call, ToolError(message, ErrorCode.TIME_LIMIT))
        try:
            return self._with_drafts_marked(job.outcome.result())
        except EngineFailedInJob:
            raise
        except (Exception, SystemExit) as error:
            return failed(call, error)

    def _with_drafts_marked(self, result: ToolResult) -> ToolResult:
        """What was read from a file that a model wrote backs nothing."""
        paths = dict.fromkeys(each.path for each in result.sources if each.memory_id is None)
        drafts = [path for path in paths if self._workspace and self._workspace.is_by_model(path)]
        if not drafts:
            return result
        return replace(
            result,
            sources=tuple(
                replace(each, by_model=True) if each.path in drafts else each for each in result.sources
            ),
            notes=(*result.notes, *map(backs_nothing, drafts)),
            unverified=tuple(dict.fromkeys(figures_in(result.text))),
        )
