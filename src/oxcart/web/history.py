"""Runs and conversations as the page shows them: the journals, with the runs that are under way."""

import asyncio
from collections.abc import AsyncGenerator, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from datetime import datetime
from pathlib import Path

from oxcart.core.errors import OxcartError, StorageError
from oxcart.core.events import Progress, RunStarted, Status, ToolFinished
from oxcart.core.journal.archive import Archive, Overview
from oxcart.core.journal.conversations import Conversation, conversation_names
from oxcart.core.journal.transcript import Transcript
from oxcart.core.text import shorten
from oxcart.runtime.deleting import delete_runs
from oxcart.web.batches import Batches
from oxcart.web.errors import Refusal
from oxcart.web.feed import Feed, Json, as_json, cause_in, end_event
from oxcart.web.stored_batches import Batch
from oxcart.web.turns import Turns

OVERTAKEN = "overtaken"
"""The status of a run whose call still waited for approval when the next question came."""

_POLL_SECONDS = 0.5


@dataclass(frozen=True)
class Run(Overview):
    """Its status may also be "queued", "failed" if it raised an error, or "overtaken"."""

    other_folder: str | None = None
    """Set if it is not this folder's. It is empty for a run without a folder."""
    can_go_on: bool = False
    """Whether it may be resumed or approved here, should its status call for that."""
    batch: Batch | None = None
    """If it is of one of this folder's. It is then stopped and resumed with that."""
    progress: Progress | None = None
    error: str | None = None
    events: list[Json] = field(default_factory=list)
    """Those that the journal keeps. `GET /api/runs/{run_id}/events` describes them."""


@dataclass(frozen=True)
class Heading:
    name: str
    title: str
    is_busy: bool
    needs_approval: bool


class History:
    def __init__(self, home: Path, workspace: Path, turns: Turns, batches: Batches) -> None:
        self._archive = Archive(home)
        self._runs = self._archive.runs
        self._home = home
        self._workspace = str(workspace)
        self._turns = turns
        self._batches = batches
        self._folders: dict[str, str | None] = {}
        self._listed: dict[str, tuple[object, Run]] = {}
        """By id, with its journal's time and size."""

    def run(self, run_id: str) -> Run:
        if feed := self._turns.feeds().get(run_id):
            return _so_far(feed)
        run, lines = self._from_journal(self._stored(run_id))
        return replace(run, events=list(map(as_json, lines)))

    def with_actions(self, run: Run) -> Run:
        batch = None
        with suppress(OxcartError, OSError):  # it has no journal yet, or a damaged one
            batch = self._batches.batch_of(self._runs.start_of(run.run_id))
        if batch is None:
            can_go_on = run.other_folder is None and not self._was_left(run)
            return replace(self.as_it_stands(run), can_go_on=can_go_on)
        is_alone = run.status == "running" and len(batch.under_way) == 1  # or the progress may be another's
        return replace(run, batch=batch.model_copy(), progress=batch.progress if is_alone else None)

    def as_it_stands(self, run: Run) -> Run:
        """Its journal does not know of later questions."""
        if run.status == Status.NEEDS_APPROVAL and self._was_left(run):
            return replace(run, status=OVERTAKEN, error=None)
        return run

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

    def transcript(self, run_id: str) -> Transcript:
        try:
            return self._runs.transcript(self._stored(run_id))
        except StorageError:
            raise Refusal(409, f"The journal of run {run_id!r} is damaged, or from a newer Oxcart.") from None

    def calls_of(self, run_id: str) -> list[ToolFinished]:
        return [each for each in self.transcript(run_id).records if isinstance(each, ToolFinished)]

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
        started = self.transcript(run_id).started
        if started.workspace != self._workspace:
            raise Refusal(409, f"This run is of another folder. Use `oxcart resume {run_id}`.")
        if self._batches.batch_of(started):
            raise Refusal(409, "This run belongs to a batch. Resume the batch.")
        if self._was_left(self._in_brief(run_id)):
            raise Refusal(409, "The conversation has gone on since, so this was not run. Ask again.")
        return started

    def run_ids(self, words: str, statuses: Collection[str], *, everywhere: bool) -> list[str]:
        """The latest first. Only a search reads whole journals, for `words` in a question or its answer."""
        feeds, wanted, found = self._turns.feeds(), words.casefold().split(), []

        def fits(run: Run) -> bool:
            text = f"{run.run_id} {run.prompt} {run.answer}".casefold()
            return all(word in text for word in wanted) and (
                not statuses or self.as_it_stands(run).status in statuses
            )

        stored = self._runs.ids()
        known = self._folders
        self._folders = {each: known[each] if each in known else self._folder_of(each) for each in stored}
        for run_id in [*(each for each in reversed(feeds) if each not in self._folders), *stored]:
            is_in_reach = everywhere or self._folders.get(run_id, self._workspace) == self._workspace
            with suppress(OxcartError, OSError):  # deleted meanwhile
                if is_in_reach and (not (wanted or statuses) or fits(self._in_brief(run_id, feeds))):
                    found.append(run_id)
        return found

    def in_brief(self, run_ids: Iterable[str]) -> Iterator[Run]:
        """Without their events."""
        for run_id in run_ids:
            with suppress(OxcartError, OSError):  # deleted meanwhile
                yield self.as_it_stands(self._in_brief(run_id))

    def conversations(self) -> list[Heading]:
        """This workspace's, the latest first."""
        feeds = [feed for feed in self._turns.feeds().values() if feed.conversation]
        firsts = {str(feed.conversation): _so_far(feed) for feed in reversed(feeds)}
        titles = {name: run.prompt for name, run in firsts.items()}
        times = {str(feed.conversation): datetime.fromisoformat(feed.asked_at).timestamp() for feed in feeds}
        busy, waiting = {feed.conversation for feed in feeds if not feed.is_over}, set()
        for name in conversation_names(self._home):
            with suppress(OxcartError, OSError, TypeError):  # a damaged one must not hide the others
                conversation = Conversation(self._home, name)
                if own := [key for key, its in conversation.folders().items() if its == self._workspace]:
                    last, changed = self._in_brief(own[-1], {}), conversation.changed_at()
                    if last.status == Status.NEEDS_APPROVAL and times.get(name, 0) <= changed:
                        waiting.add(name)
                    first = self._in_brief(own[0], {})
                    if name not in firsts or first.started_at < firsts[name].started_at:
                        titles[name] = first.prompt or name
                    times[name] = max(changed, times.get(name, 0))
                if name in titles:
                    titles[name] = conversation.title() or titles[name]
        return [
            Heading(name, shorten(titles[name], 80), name in busy, name in waiting - busy)
            for name in sorted(titles, key=times.__getitem__, reverse=True)
        ]

    def rename(self, name: str, title: str) -> None:
        self.run_ids_of(name)
        Conversation(self._home, name).rename(" ".join(title.split()))

    def delete_conversation(self, name: str) -> None:
        self.delete(run_ids := self.run_ids_of(name))
        Conversation(self._home, name).remove(run_ids)  # it may have only a title

    def turns_of(self, name: str) -> list[Run]:
        return sorted(map(self.run, self.run_ids_of(name)), key=lambda run: run.started_at)

    def run_ids_of(self, name: str) -> list[str]:
        if not (run_ids := self._turn_ids(name)):
            raise Refusal(404, f"There is no conversation {name!r}.")
        return run_ids

    def _turn_ids(self, name: str) -> list[str]:
        unstored = [run_id for run_id, feed in self._turns.feeds().items() if feed.conversation == name]
        return list(dict.fromkeys([*Conversation(self._home, name).turns_in(self._workspace), *unstored]))

    def _stored(self, run_id: str) -> str:
        if not self._runs.exists(run_id):
            raise Refusal(404, f"There is no run {run_id!r}.")
        return run_id

    def _from_journal(self, run_id: str) -> tuple[Run, Sequence[bytes]]:
        """Its events are left as lines, since a list has no use for them."""
        try:
            transcript = self._runs.transcript(run_id)
        except StorageError:
            return Run(run_id, "unreadable"), ()
        folder = transcript.started.workspace
        run = Run(
            **asdict(self._archive.overview_of(transcript, run_id)),
            other_folder=None if folder == self._workspace else folder or "",
            error=cause_in(transcript.result.error) if transcript.result else None,
        )
        return run, transcript.lines

    def _in_brief(self, run_id: str, feeds: Mapping[str, Feed] | None = None) -> Run:
        """A journal is read again only if it has changed, or its run may have ended without a word."""
        if feed := (self._turns.feeds() if feeds is None else feeds).get(run_id):
            return replace(_so_far(feed), events=[])
        written = (stat := self._runs.path(run_id).stat()).st_mtime_ns, stat.st_size
        known, run = self._listed.get(run_id, (None, None))
        if run is None or known != written or run.status in ("running", "interrupted"):
            self._listed[run_id] = written, (run := self._from_journal(run_id)[0])
        return run

    def _folder_of(self, run_id: str) -> str | None:
        """A damaged journal is listed in every folder, so that it can be deleted."""
        with suppress(OxcartError, OSError):
            return self._runs.start_of(run_id).workspace
        return self._workspace

    def _was_left(self, run: Run) -> bool:
        """Whether its conversation has a later question."""
        if run.conversation is None:
            return False
        if run.other_folder is None:
            run_ids = self._turn_ids(run.conversation)
        else:
            run_ids = Conversation(self._home, run.conversation).turns_in(run.other_folder or None)
        turns = map(self._in_brief, run_ids)
        return any(each.started_at > run.started_at for each in turns)


def _so_far(feed: Feed) -> Run:
    events = list(feed.records)
    started = next((each for each in events if each["type"] == "run_started"), {})
    at, model = started.get("at", feed.asked_at), started.get("model", "")
    run = Run(feed.run_id, feed.status, at, feed.conversation, model, feed.prompt, events=events)
    return replace(run, error=feed.error) if feed.is_over else replace(run, progress=feed.progress)
