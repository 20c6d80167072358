"""The queue of runs. A run belongs to the server and not to a connection, so a reload loses nothing."""

import logging
import threading
from collections.abc import Callable, Generator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from typing import Unpack

from oxcart.api import RunOptions
from oxcart.core.errors import Cancelled, InputError, OxcartError
from oxcart.core.events import Event, Progress, RunFinished, RunStarted, Status, ToolFinished
from oxcart.journal.store import Runs, checked_name, new_run_id
from oxcart.memory.memory import Memory
from oxcart.web.agents import Agents, Hire
from oxcart.web.errors import Refusal
from oxcart.web.feed import Feed, as_json
from oxcart.web.toolshed import Toolshed

MOST_WAITING = 64
FAILED = "failed"
"""The status of a run that raised an error, such as that its model cannot be had."""

_MOST_UNSTARTED_KEPT = 50
_log = logging.getLogger("oxcart")

_Work = Callable[[Hire], Generator[Event, None, None]]


class Turns:
    def __init__(
        self, agents: Agents, toolshed: Toolshed, memory: Memory | None, runs: Runs, at_once: int
    ) -> None:
        self._agents = agents
        self._toolshed = toolshed
        self._memory = memory
        self._runs = runs
        self._at_once = at_once
        self._workers = ThreadPoolExecutor(at_once, "oxcart-turn")
        self._active: dict[str, tuple[Feed, Future[None]]] = {}
        self._unstarted: dict[str, Feed] = {}
        """Those that ended before they had a journal, so that their questions are not lost."""
        self._lock = threading.RLock()

    def ask(self, prompt: str, *, refusal: str | None = None, **options: Unpack[RunOptions]) -> Feed:
        """With `refusal`, no call waits for approval: it is denied for that reason."""
        if not prompt.strip():
            raise InputError("The prompt is empty. Ask a question.")
        if (conversation := options.get("conversation")) is not None:
            checked_name(conversation, "conversation name")
        options["run_id"] = run_id = new_run_id()

        def work(hire: Hire) -> Generator[Event, None, None]:
            wanted = hire.preferences
            if self._memory and (wanted.load_ids or wanted.load_global):
                options["memories"] = self._memory.recall(ids=wanted.load_ids, all_global=wanted.load_global)
            events = hire.agent.stream(prompt, **options)
            while True:
                with closing(events):
                    for event in events:
                        yield event
                if not (refusal and isinstance(event, RunFinished) and event.result.pending):
                    return
                events = hire.agent.stream_resume(run_id, approve=refusal)

        return self._queued(Feed(run_id, prompt.strip(), conversation), work)

    def resume(self, started: RunStarted, verdict: bool | str | None) -> Feed:
        run_id = started.run_id
        feed = Feed(
            run_id, started.prompt, started.conversation, list(map(as_json, self._runs.lines(run_id)[1:]))
        )
        return self._queued(feed, lambda hire: hire.agent.stream_resume(run_id, approve=verdict))

    def stop(self, run_id: str) -> None:
        with self._lock:
            if run_id not in self._active:
                return
            feed, future = self._active[run_id]
            if future.cancel():
                self._end(feed, Status.CANCELLED, None)
        feed.cancellation.cancel()

    def feeds(self) -> dict[str, Feed]:
        """What the journals cannot tell: the runs that wait, go on, or never began."""
        with self._lock:
            return self._unstarted | {run_id: feed for run_id, (feed, _) in self._active.items()}

    def forget(self, run_id: str) -> None:
        with self._lock:
            self._unstarted.pop(run_id, None)

    def close(self) -> None:
        for run_id in reversed(self.feeds()):
            self.stop(run_id)
        self._workers.shutdown()

    def _queued(self, feed: Feed, work: _Work) -> Feed:
        with self._lock:
            busy = {each.conversation for each, _ in self._active.values()} - {None}
            if feed.run_id in self._active or feed.conversation in busy:
                raise Refusal(409, "This conversation has a run going on. Wait for it, or stop it.")
            if len(self._active) >= self._at_once + MOST_WAITING:
                raise Refusal(429, f"{MOST_WAITING} questions are waiting already. Try again shortly.")
            self._active[feed.run_id] = feed, self._workers.submit(self._run, feed, work)
        return feed

    def _run(self, feed: Feed, work: _Work) -> None:
        feed.cancellation.make_current()
        status: str
        try:
            feed.add(Progress("Waiting for the model"))
            with self._agents.hired() as hire, closing(work(hire)) as events:
                for event in events:
                    self._tell(event, feed, hire)
                    if not isinstance(event, RunFinished):
                        feed.cancellation.check()
            assert isinstance(event, RunFinished)
            status, error = event.result.status, event.result.error
        except Cancelled:
            status, error = Status.CANCELLED, None
        except Exception as failure:  # nobody else would hear of it
            if not isinstance(failure, OxcartError | OSError):
                _log.exception("Run %s failed", feed.run_id)
            status, error = FAILED, str(failure) or type(failure).__name__
        self._end(feed, status, error)

    def _tell(self, event: Event, feed: Feed, hire: Hire) -> None:
        if isinstance(event, RunStarted):
            hire.is_ready_as(event.model)
        elif isinstance(event, ToolFinished):
            self._toolshed.count(event.result)
        feed.add(event)

    def _end(self, feed: Feed, status: str, error: str | None) -> None:
        with self._lock:
            del self._active[feed.run_id]
            if not any(each["type"] == "run_started" for each in feed.records):
                self._unstarted[feed.run_id] = feed
                if len(self._unstarted) > _MOST_UNSTARTED_KEPT:
                    self.forget(next(iter(self._unstarted)))
            feed.end(status, error)
