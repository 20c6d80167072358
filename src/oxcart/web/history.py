"""Runs and conversations as the page shows them: the journals, with the runs that are under way."""

from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path

from oxcart.core.errors import InputError, StorageError
from oxcart.core.events import RunFinished, RunStarted
from oxcart.core.text import shorten
from oxcart.journal.archive import Archive, Overview
from oxcart.journal.conversations import Conversation, conversation_names
from oxcart.web.errors import Refusal
from oxcart.web.feed import Feed, Json, as_json
from oxcart.web.turns import Turns


@dataclass(frozen=True)
class Run(Overview):
    """Its status may also be "queued", or "failed" if it never began."""

    error: str | None = None
    events: list[Json] = field(default_factory=list)
    """Those that the journal keeps. `GET /api/runs/{run_id}/events` describes them."""


@dataclass(frozen=True)
class Heading:
    name: str
    title: str
    is_busy: bool


class History:
    def __init__(self, home: Path, workspace: Path, turns: Turns) -> None:
        self.archive = Archive(home)
        self._runs = self.archive.runs
        self._home = home
        self._workspace = str(workspace)
        self._turns = turns

    def run(self, run_id: str) -> Run:
        if feed := self._turns.feeds().get(run_id):
            return _so_far(feed)
        overview = self.archive.overview(self.stored(run_id))
        lines = [] if overview.status == "unreadable" else self._runs.lines(run_id)[1:]
        events = list(map(as_json, lines))
        error = events[-1]["result"]["error"] if events and events[-1]["type"] == "run_finished" else None
        return Run(**asdict(overview), error=error, events=events)

    def stored(self, run_id: str) -> str:
        if not self._runs.exists(run_id):
            raise Refusal(404, f"There is no run {run_id!r}.")
        return run_id

    def resumable(self, run_id: str, call_id: str | None) -> RunStarted:
        started, last = self._runs.start_of(self.stored(run_id)), self._runs.read(run_id)[-1]
        waiting = last.result.pending if isinstance(last, RunFinished) else None
        if call_id not in (None, waiting and waiting.id):  # another tab has answered, and may be at the next
            raise Refusal(409, "That call no longer waits for approval.")
        if started.workspace != self._workspace:
            raise Refusal(409, f"This run is of another folder. Use `oxcart resume {run_id}`.")
        return started

    def latest_runs(self, offset: int, limit: int) -> tuple[list[Overview], int]:
        """With the number of all."""
        run_ids, found = self._runs.ids(), []
        for run_id in run_ids[offset : offset + limit]:
            with suppress(InputError):  # deleted meanwhile
                found.append(self.archive.overview(run_id))
        return found, len(run_ids)

    def conversations(self) -> list[Heading]:
        """This workspace's, the latest first."""
        feeds = [feed for feed in self._turns.feeds().values() if feed.conversation]
        stored = {}
        for name in conversation_names(self._home):
            with suppress(InputError, StorageError, IndexError):
                conversation = Conversation(self._home, name)
                first = self._runs.start_of(conversation.runs()[0])
                if first.workspace == self._workspace:
                    stored[name] = conversation.changed_at(), first.prompt
        titles = {str(feed.conversation): feed.prompt for feed in reversed(feeds)}
        titles |= {name: stored[name][1] for name in sorted(stored, key=stored.__getitem__, reverse=True)}
        busy = {feed.conversation for feed in feeds if not feed.is_over}
        return [Heading(name, shorten(title, 80), name in busy) for name, title in titles.items()]

    def turns_of(self, name: str) -> list[Run]:
        return sorted(map(self.run, self._run_ids(name)), key=lambda run: run.started_at)

    def delete_conversation(self, name: str) -> None:
        run_ids = self._run_ids(name)
        if any(feed.conversation == name and not feed.is_over for feed in self._turns.feeds().values()):
            raise Refusal(409, "This conversation has a run going on. Stop it first.")
        self.archive.delete(list(filter(self._runs.exists, run_ids)))
        for run_id in run_ids:
            self._turns.forget(run_id)

    def _run_ids(self, name: str) -> list[str]:
        unstored = [run_id for run_id, feed in self._turns.feeds().items() if feed.conversation == name]
        run_ids = [*filter(self._runs.exists, Conversation(self._home, name).runs()), *unstored]
        if not run_ids:
            raise Refusal(404, f"There is no conversation {name!r}.")
        return list(dict.fromkeys(run_ids))


def _so_far(feed: Feed) -> Run:
    events = list(feed.records)
    started = next((each for each in events if each["type"] == "run_started"), {})
    at, model = started.get("at", feed.asked_at), started.get("model", "")
    return Run(feed.run_id, feed.status, at, feed.conversation, model, feed.prompt, "", feed.error, events)
