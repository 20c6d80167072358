"""The queue of runs. A run belongs to the server and not to a connection, so a reload loses nothing."""

import json
import logging
import threading
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, suppress
from typing import Unpack

from oxcart.core.errors import Cancelled, InputError, OxcartError, StorageError
from oxcart.core.events import CallJudged, Event, Progress, RunFinished, RunStarted, Status
from oxcart.core.journal.store import Runs, checked_name, new_run_id
from oxcart.core.system.storage import (
    home_folder,
    private_folder,
    read_versioned,
    replacing,
    storing,
)
from oxcart.settings import RunOptions
from oxcart.web.agents import CurrentAgent, LoadedAgent, ServerTools
from oxcart.web.config import ServerConfig
from oxcart.web.errors import Refusal
from oxcart.web.feed import Feed, as_json

VERSION = 1
MOST_WAITING = 64
FAILED = "failed"
"""The status of a run that raised an error, such as that its model cannot be had."""

_MOST_UNRECORDED = 50
_log = logging.getLogger("oxcart")

_Work = Callable[[LoadedAgent], Generator[Event, None, None]]


class Turns:
    def __init__(self, config: ServerConfig, agents: CurrentAgent, tools: ServerTools) -> None:
        self._agents = agents
        self._tools = tools
        self._runs = Runs(home_folder())
        self._asked = config.state / "asked"
        """Holds the questions that were accepted and have no journal yet, so that a restart loses none."""
        self._at_once = config.runs_at_once
        self._workers = ThreadPoolExecutor(self._at_once, "oxcart-turn")
        self._active: dict[str, tuple[Feed, Future[None]]] = {}
        self._unrecorded: dict[str, Feed] = {}
        """Those whose end no journal tells, since they never began or raised an error."""
        self._is_closed = False
        self._lock = threading.RLock()
        for feed in sorted(self._stored_questions(), key=lambda feed: feed.asked_at):
            if self._runs.exists(feed.run_id):
                self.forget(feed.run_id)
            else:
                self._unrecorded[feed.run_id] = feed

    def ask(self, prompt: str, *, refusal: str | None = None, **options: Unpack[RunOptions]) -> Feed:
        """With `refusal`, no call waits for approval: it is denied for that reason."""
        if not prompt.strip():
            raise InputError("The prompt is empty. Ask a question.")
        if (conversation := options.get("conversation")) is not None:
            checked_name(conversation, "conversation name")
        options["run_id"] = run_id = new_run_id()

        def work(loaded: LoadedAgent) -> Generator[Event, None, None]:
            wanted, memory = loaded.preferences, self._tools.toolkit.memory
            if memory and (wanted.load_ids or wanted.load_global):
                options["memories"] = memory.recall(ids=wanted.load_ids, all_global=wanted.load_global)
            events = loaded.agent.stream(prompt, **options)
            while True:
                with closing(events):
                    for event in events:
                        yield event
                if not (refusal and isinstance(event, RunFinished) and event.result.pending):
                    return
                events = loaded.agent.stream_resume(run_id, approve=refusal)

        return self._queued(Feed(run_id, prompt.strip(), conversation), work)

    def resume(self, started: RunStarted, verdict: bool | str | None, call_id: str | None) -> Feed:
        run_id = started.run_id

        def check(loaded: LoadedAgent) -> None:
            last = self._runs.read(run_id)[-1]
            waiting = last.result.pending if isinstance(last, RunFinished) else None
            if call_id not in (None, waiting and waiting.id):  # another tab has answered it
                raise Refusal(409, "That call no longer waits for approval.")
            if self._runs.is_going_on(run_id):
                raise Refusal(409, "This run is going on already.")
            if lacking := set(started.tools) - set(loaded.agent.tool_stats):
                raise Refusal(409, f"This run had the tool {min(lacking)}. Switch that on, or ask again.")

        def work(loaded: LoadedAgent) -> Generator[Event, None, None]:
            check(loaded)  # again, or a yes that waited its turn could go to the next call
            return loaded.agent.stream_resume(run_id, approve=verdict)

        check(self._agents.current)
        earlier = list(map(as_json, self._runs.transcript(run_id).lines))
        return self._queued(Feed(run_id, started.prompt, started.conversation, earlier), work)

    def stop(self, run_id: str) -> None:
        with self._lock:
            if run_id not in self._active:
                return
            feed, future = self._active[run_id]
            if future.cancel():
                self._end(feed, *self._after_a_stop(feed))
        feed.cancellation.cancel()

    def feeds(self) -> dict[str, Feed]:
        """What the journals cannot tell: the runs that wait, go on, failed or never began."""
        with self._lock:
            return self._unrecorded | {run_id: feed for run_id, (feed, _) in self._active.items()}

    def forget(self, run_id: str) -> None:
        with self._lock, suppress(OSError):
            self._unrecorded.pop(run_id, None)
            (self._asked / f"{run_id}.json").unlink()

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
        for run_id in reversed(self.feeds()):
            self.stop(run_id)
        self._workers.shutdown()

    def _queued(self, feed: Feed, work: _Work) -> Feed:
        with self._lock:
            if self._is_closed:
                raise Refusal(503, "The server is stopping.")
            busy = {each.conversation for each, _ in self._active.values()} - {None}
            if feed.run_id in self._active or feed.conversation in busy:
                raise Refusal(409, "This conversation has a run going on. Wait for it, or stop it.")
            if len(self._active) >= self._at_once + MOST_WAITING:
                raise Refusal(429, f"{MOST_WAITING} questions are waiting already. Try again shortly.")
            self.forget(feed.run_id)
            self._store_if_unbegun(feed)
            self._active[feed.run_id] = feed, self._workers.submit(self._run, feed, work)
        return feed

    def _run(self, feed: Feed, work: _Work) -> None:
        feed.cancellation.make_current()
        status: str
        try:
            feed.add(Progress("Waiting for the model"))
            with self._agents.held() as loaded, closing(work(loaded)) as events:
                for event in events:
                    if isinstance(event, RunStarted):
                        loaded.mark_ready(event.model)
                        self.forget(feed.run_id)  # its journal has the question
                    self._tools.count(event)
                    feed.add(event)
                    # A stop just after the first two would not be journalled, and so would look like a crash.
                    if not isinstance(event, RunStarted | CallJudged | RunFinished):
                        feed.cancellation.check()
            assert isinstance(event, RunFinished)
            status, error = event.result.status, event.result.error
        except Cancelled:
            status, error = self._after_a_stop(feed)
        except Exception as failure:  # nobody else would hear of it
            if not isinstance(failure, OxcartError | OSError):
                _log.exception("Run %s failed", feed.run_id)
            status, error = FAILED, str(failure) or type(failure).__name__
        self._end(feed, status, error)

    def _after_a_stop(self, feed: Feed) -> tuple[str, str | None]:
        """The journal has the text so far and what may still take effect, or a call that still waits."""
        with suppress(OxcartError):
            if feed.records and isinstance(last := self._runs.read(feed.run_id)[-1], RunFinished):
                feed.add(last)
                return last.result.status, last.result.error
        return Status.CANCELLED, None

    def _end(self, feed: Feed, status: str, error: str | None) -> None:
        with self._lock:
            del self._active[feed.run_id]
            feed.end(status, error)
            if status == FAILED or not feed.records:
                self._unrecorded[feed.run_id] = feed
            with suppress(StorageError):  # it stays stored as interrupted
                self._store_if_unbegun(feed)
            passing = [key for key, each in self._unrecorded.items() if each.records or not each.conversation]
            for run_id in passing[:-_MOST_UNRECORDED]:
                self.forget(run_id)

    def _store_if_unbegun(self, feed: Feed) -> None:
        """An OpenAI client's question is in no conversation, and the client keeps it."""
        if feed.conversation is None or feed.records:
            return
        stored = {
            "format": "oxcart-question",
            "version": VERSION,
            "prompt": feed.prompt,
            "conversation": feed.conversation,
            "asked_at": feed.asked_at,
            "status": feed.status if feed.is_over else "interrupted",
            "error": feed.error,
        }
        path = private_folder(self._asked) / f"{feed.run_id}.json"
        with storing(self._asked), replacing(path, private=True) as temporary:
            temporary.write_text(json.dumps(stored))

    def _stored_questions(self) -> Iterator[Feed]:
        for path in self._asked.glob("*.json"):
            with suppress(OSError, ValueError, LookupError, TypeError, StorageError):
                stored = read_versioned(path, VERSION)
                feed = Feed(path.stem, stored["prompt"], stored["conversation"])
                feed.asked_at = stored["asked_at"]
                feed.end(stored["status"], stored["error"])
                yield feed
