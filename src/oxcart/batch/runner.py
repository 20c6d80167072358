"""The one runner of batches: tasks on agents that they share, a few at a time, on the servers that work."""

import threading
import time
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, replace
from itertools import islice
from typing import TypeVar

from oxcart.agent import Agent
from oxcart.core.cancellation import Cancellation, current_cancellation
from oxcart.core.errors import EngineError
from oxcart.core.events import Event, Status
from oxcart.core.journal.store import Runs, new_run_id
from oxcart.core.journal.transcript import Transcript
from oxcart.core.system.storage import home_folder
from oxcart.settings import RUNS_PER_SERVER, RunOptions, Settings

T = TypeVar("T")
R = TypeVar("R")
Show = Callable[[Event], None]

_REST_SECONDS = 30
_EMBEDDED_SLOTS = 2
"""Each slot has a KV cache of its own, which can take gigabytes."""


@dataclass(frozen=True)
class Task:
    settings: Settings
    """Tasks that have the same object share an agent."""
    turns: Iterable[tuple[str, RunOptions]]
    """A turn whose `run_id` has a journal goes on from it."""
    servers: Sequence[str] = ()
    """To choose among, in place of `settings.base_url`."""


@dataclass(frozen=True)
class TaskResult:
    runs: list[Transcript]
    """Up to the first that was no success."""
    error: Exception | None = None
    """What kept the next run from starting or ending."""


class BatchRunner:
    """Any number of threads may run tasks on it."""

    def __init__(self) -> None:
        self.runs = Runs(home_folder())
        self._agents: dict[tuple[Settings, str | None], Agent] = {}
        self._busy: Counter[str | None] = Counter()
        self._resting_until: dict[str | None, float] = {}
        self._lock = threading.Lock()

    def run(self, task: Task, show: Show) -> TaskResult:
        runs: list[Transcript] = []
        try:
            for prompt, options in task.turns:
                runs.append(run := self._on_some_server(task, prompt, options, show))
                if not (run.result and run.result.status == Status.SUCCESS):
                    break
        except Exception as error:  # a task's failure is its own
            return TaskResult(runs, error)
        return TaskResult(runs)

    def close(self) -> None:
        with ExitStack() as agents:
            for agent in self._agents.values():
                agents.callback(agent.close)

    def _on_some_server(self, task: Task, prompt: str, options: RunOptions, show: Show) -> Transcript:
        """A run whose server fails goes on from its journal on the next."""
        untried: list[str | None] = [*dict.fromkeys(task.servers)] or [None]
        options = options | {"run_id": (run_id := options.get("run_id") or new_run_id())}
        while True:
            with self._agent_for(task.settings, untried) as (agent, server):
                untried.remove(server)
                try:
                    is_begun = self.runs.exists(run_id)
                    with closing(
                        agent.stream_resume(run_id) if is_begun else agent.stream(prompt, **options)
                    ) as events:
                        for event in events:
                            show(event)
                except EngineError:
                    if not untried:
                        raise
                else:
                    run = self.runs.transcript(run_id)
                    if not (untried and run.result and run.result.status == Status.ENGINE_ERROR):
                        return run
                # A failed server is never busy, so it would draw every task.
                self._resting_until[server] = time.monotonic() + _REST_SECONDS

    @contextmanager
    def _agent_for(
        self, settings: Settings, servers: Collection[str | None]
    ) -> Iterator[tuple[Agent, str | None]]:
        """On the least busy of the servers that have not failed lately."""
        with self._lock:
            now = time.monotonic()
            server = min(servers, key=lambda url: (self._resting_until.get(url, 0) > now, self._busy[url]))
            if (settings, server) not in self._agents:
                own = replace(settings, base_url=server or settings.base_url)
                self._agents[settings, server] = Agent.from_settings(own)
            self._busy[server] += 1
        try:
            yield self._agents[settings, server], server
        finally:
            with self._lock:
                self._busy[server] -= 1


def usual_concurrency(servers: int) -> int:
    return RUNS_PER_SERVER * servers or _EMBEDDED_SLOTS


def concurrently(
    work: Callable[[T], R], items: Iterator[T], at_once: int, collect: Callable[[R], None]
) -> None:
    """Collects the results as they come. An item is taken only when a thread is free. An error stops all."""
    cancellation = Cancellation()
    running: set[Future[R]] = set()
    with ThreadPoolExecutor(at_once, "oxcart-task", cancellation.make_current) as threads:
        try:
            while running := running | {
                threads.submit(work, item) for item in islice(items, at_once - len(running))
            }:
                current_cancellation().check()
                # With a time-out, so that Ctrl-C is heard on Windows too.
                done, running = wait(running, timeout=0.2, return_when=FIRST_COMPLETED)
                for each in done:
                    collect(each.result())
        finally:
            cancellation.cancel()
