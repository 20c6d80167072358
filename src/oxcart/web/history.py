"""Runs and conversations as the page shows them: the journals, with the runs that are under way."""

import asyncio
from collections.abc import AsyncGenerator
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path

from oxcart.core.errors import InputError, OxcartError, StorageError
from oxcart.core.events import RunStarted
from oxcart.core.journal.archive import Archive, Overview
from oxcart.core.journal.conversations import Conversation, conversation_names
from oxcart.core.text import shorten
from oxcart.runtime.deleting import delete_runs
from oxcart.web.errors import Refusal
from oxcart.web.feed import Feed, Json, as_json, end_event
from oxcart.web.turns import Turns

_POLL_SECONDS = 0.5


@dataclass(frozen=True)
class Run(Overview):
    """Its status may also be "queued", or "failed" if it raised an error."""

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
        self._archive = Archive(home)
        self._runs = self._archive.runs
        self._home = home
        self._workspace = str(workspace)
        self._turns = turns

    def run(self, run_id: str) -> Run:
        if feed := self._turns.feeds().get(run_id):
            return _so_far(feed)
        try:
            transcript = self._runs.transcript(self._stored(run_id))
        except StorageError:
            return Run(run_id, "unreadable")
        overview = self._archive.overview_of(transcript, run_id)
        error = transcript.result.error if transcript.result else None
        return Run(**asdict(overview), error=error, events=list(map(as_json, transcript.lines)))

    async def replay(self, run: Run) -> AsyncGenerator[Json | None, None]:
        """Its events up to `end`. Another process's run is followed through its journal."""
        told = 0
        while True:
            for event in run.events[told:]:
                yield event
            if run.status not in ("queued", "running"):
                break
            told = max(told, len(run.events))
            yield None
            await asyncio.sleep(_POLL_SECONDS)
            try:
                run = await asyncio.to_thread(self.run, run.run_id)
            except OxcartError:  # deleted meanwhile
                run = Run(run.run_id, "interrupted")
        yield end_event(run.status, run.error)

    def prompts(self, run_id: str) -> list[str]:
        return self._runs.transcript(self._readable(run_id)).prompts

    def stop(self, run_id: str) -> None:
        if run_id in self._turns.feeds():
            self._turns.stop(run_id)
        elif self._runs.is_going_on(self._stored(run_id)):
            raise Refusal(409, "This run belongs to a batch or another program. Stop it there.")

    def delete(self, run_ids: list[str]) -> None:
        feeds = self._turns.feeds()
        if any(not feeds[run_id].is_over for run_id in run_ids if run_id in feeds):
            raise Refusal(409, "A run is still going on. Stop it first.")
        delete_runs(
            self._home,
            [self._stored(each) for each in run_ids if each not in feeds or self._runs.exists(each)],
        )
        for run_id in run_ids:
            self._turns.forget(run_id)

    def resumable(self, run_id: str) -> RunStarted:
        started = self._runs.start_of(self._readable(run_id))
        if started.workspace != self._workspace:
            raise Refusal(409, f"This run is of another folder. Use `oxcart resume {run_id}`.")
        return started

    def latest_runs(self, offset: int, limit: int) -> tuple[list[Overview], int]:
        """With the number of all."""
        run_ids, found = self._runs.ids(), []
        for run_id in run_ids[offset : offset + limit]:
            with suppress(InputError):  # deleted meanwhile
                found.append(self._archive.overview(run_id))
        return found, len(run_ids)

    def conversations(self) -> list[Heading]:
        """This workspace's, the latest first."""
        feeds = [feed for feed in self._turns.feeds().values() if feed.conversation]
        stored = {}
        for name in conversation_names(self._home):
            with suppress(OxcartError, OSError, TypeError):  # a damaged one must not hide the others
                conversation = Conversation(self._home, name)
                first = self._first_readable(conversation)
                if first:
                    stored[name] = conversation.changed_at(), first.prompt
        titles = {str(feed.conversation): feed.prompt for feed in reversed(feeds)}
        titles |= {name: stored[name][1] for name in sorted(stored, key=stored.__getitem__, reverse=True)}
        busy = {feed.conversation for feed in feeds if not feed.is_over}
        return [Heading(name, shorten(title, 80), name in busy) for name, title in titles.items()]

    def turns_of(self, name: str) -> list[Run]:
        return sorted(map(self.run, self.run_ids_of(name)), key=lambda run: run.started_at)

    def run_ids_of(self, name: str) -> list[str]:
        unstored = [run_id for run_id, feed in self._turns.feeds().items() if feed.conversation == name]
        run_ids = [*Conversation(self._home, name).turns_in(self._workspace), *unstored]
        if not run_ids:
            raise Refusal(404, f"There is no conversation {name!r}.")
        return list(dict.fromkeys(run_ids))

    def _stored(self, run_id: str) -> str:
        if not self._runs.exists(run_id):
            raise Refusal(404, f"There is no run {run_id!r}.")
        return run_id

    def _readable(self, run_id: str) -> str:
        if self._archive.overview(self._stored(run_id)).status == "unreadable":
            raise Refusal(409, f"The journal of run {run_id!r} is damaged, or from a newer Oxcart.")
        return run_id

    def _first_readable(self, conversation: Conversation) -> RunStarted | None:
        for run_id, folder in conversation.folders().items():
            if folder == self._workspace:
                return self._runs.start_of(run_id)
        return None


def _so_far(feed: Feed) -> Run:
    events = list(feed.records)
    started = next((each for each in events if each["type"] == "run_started"), {})
    at, model = started.get("at", feed.asked_at), started.get("model", "")
    return Run(feed.run_id, feed.status, at, feed.conversation, model, feed.prompt, "", feed.error, events)
