"""Batches and extractions that the page submits. They run one after another, as `oxcart run` would."""

import logging
import re
import shutil
import threading
from collections import OrderedDict
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path

from oxcart.batch.answers import Answer
from oxcart.batch.extraction import extract_each, unread
from oxcart.batch.runfiles.batch import FileBatch, open_batch
from oxcart.batch.runfiles.checking import BadInput, Problems
from oxcart.batch.runfiles.folder import ResultsFolder
from oxcart.batch.runfiles.setup import FileFlags
from oxcart.core.cancellation import Cancellation
from oxcart.core.errors import Cancelled, InputError, OxcartError, StorageError
from oxcart.core.events import Event, Notice, Progress, RunStarted
from oxcart.core.journal.store import Runs, new_run_id
from oxcart.core.limits import Limits
from oxcart.core.system.storage import home_folder, locked, private_folder
from oxcart.files.output import OutputFolder
from oxcart.models.engines.mock.model import MOCK
from oxcart.runtime.deleting import delete_runs
from oxcart.settings import Settings
from oxcart.web.agents import CurrentAgent, ServerTools
from oxcart.web.config import ServerConfig
from oxcart.web.errors import Refusal
from oxcart.web.stored_batches import Batch, BatchState, StoredBatch, adopt_unrecorded, stored_in

MOST_UNFINISHED = 8

_JSON_FAULT = re.compile(r"(?:, line (\d+))? is not valid JSON: .* line (\d+) column (\d+) \(char \d+\)\.")
_log = logging.getLogger("oxcart")


class Batches:
    def __init__(self, config: ServerConfig, agents: CurrentAgent, tools: ServerTools) -> None:
        self._config, self._agents, self._tools = config, agents, tools
        self._folder, self._runs = config.state / "batches", Runs(home_folder())
        self._results = tools.toolkit.resources.output.root / "batches"
        adopt_unrecorded(self._results, self._folder, config.root, self._runs)
        self._stored = {each.batch.id: each for each in stored_in(self._folder)}
        self._worker = ThreadPoolExecutor(1, "oxcart-batch")
        self._live: dict[str, tuple[Cancellation, Future[None]]] = {}
        self._lock = threading.RLock()

    def submit(self, file_name: str, content: bytes, name: str = "") -> Batch:
        """The whole file is checked first."""
        batch_id, problems = self._new_id(), Problems()
        stored = StoredBatch(
            self._folder / batch_id, Batch(id=batch_id, name=name), self._results / batch_id, None
        )
        try:
            file = OutputFolder(private_folder(stored.inputs)).write(file_name, content)
            with self._opened(file, self._agents.current.settings, problems) as tasks:
                stored.tasks, stored.batch.name = file.name, name or tasks.id or file.stem
                stored.batch.warnings = [_without(stored.inputs, each) for each in problems.warnings]
                stored.put(tasks.unanswered())
        except OxcartError as error:
            shutil.rmtree(stored.folder, ignore_errors=True)
            said = "\n".join(error.problems) if isinstance(error, BadInput) else str(error)
            raise InputError(_JSON_FAULT.sub(_in_plain_words, _without(stored.inputs, said))) from None
        return self._queued(stored)

    def extract(self, files: Sequence[str], fields: list[str], name: str) -> Batch:
        batch = Batch(id=self._new_id(), name=name or ", ".join(fields), fields=fields)
        stored = StoredBatch(self._folder / batch.id, batch, self._folder / batch.id / "results", None)
        stored.put(map(unread, files))
        return self._queued(stored)

    def all(self) -> list[Batch]:
        """The latest first."""
        return [each.batch for _, each in sorted(self._stored.items(), reverse=True)]

    def __getitem__(self, batch_id: str) -> StoredBatch:
        if stored := self._stored.get(batch_id):
            return stored
        raise Refusal(404, f"There is no batch {batch_id!r}.")

    def batch_of(self, started: RunStarted) -> Batch | None:
        """A run writes into a folder in `ID/`."""
        stored = self._stored.get(Path(started.output_dir or "").parent.name)
        return stored.batch if stored else None

    def stop(self, batch_id: str) -> None:
        with self._lock:
            if batch_id in self._live:
                cancellation, future = self._live[batch_id]
                cancellation.cancel()
                if future.cancel():
                    self._end(self[batch_id], "stopped")

    def resume(self, batch_id: str) -> Batch:
        with self._lock:
            if not self._idle(batch_id).batch.can_go_on:
                raise Refusal(409, "This batch has nothing left to do.")
            self._refuse_if_full()
            return self._queued(self[batch_id])

    def delete(self, batch_id: str) -> None:
        """With its runs and its results."""
        with self._lock, self._held(stored := self._idle(batch_id)):
            run_ids = {
                each for row in stored.rows.values() for each in row.run_ids if self._runs.exists(each)
            }
            # A task that was cut short, or started afresh, does not name them all.
            for run_id in self._runs.ids():
                with suppress(OxcartError, OSError):
                    if self.batch_of(self._runs.start_of(run_id)) is stored.batch:
                        run_ids.add(run_id)
            delete_runs(home_folder(), sorted(run_ids))
            for folder in (stored.results, stored.folder):
                shutil.rmtree(folder, ignore_errors=True)
            del self._stored[batch_id]

    def close(self) -> None:
        for batch_id in reversed(list(self._live)):
            self.stop(batch_id)
        self._worker.shutdown()

    def _new_id(self) -> str:
        self._refuse_if_full()
        return new_run_id()

    def _refuse_if_full(self) -> None:
        if len(self._live) >= MOST_UNFINISHED:
            raise Refusal(429, f"{MOST_UNFINISHED} batches are unfinished already. Wait for one, or stop it.")

    def _idle(self, batch_id: str) -> StoredBatch:
        if batch_id in self._live:
            raise Refusal(409, "This batch is still going on. Stop it first.")
        return self[batch_id]

    def _held(self, stored: StoredBatch) -> AbstractContextManager[None]:
        refusal = Refusal(409, "Another server of this folder is running this batch.")
        return locked(self._folder / f".{stored.batch.id}.lock", 0, refusal)

    def _queued(self, stored: StoredBatch) -> Batch:
        batch, cancellation = stored.batch, Cancellation()
        with self._lock:
            batch.state, batch.error, batch.can_go_on = "queued", None, False
            self._stored[batch.id] = stored
            self._live[batch.id] = cancellation, self._worker.submit(self._run, stored, cancellation)
        return batch

    def _opened(
        self, file: Path, settings: Settings, problems: Problems
    ) -> AbstractContextManager[FileBatch]:
        flags = FileFlags(model=MOCK if settings.model == MOCK else None, data_root=self._config.root)
        return open_batch(file, flags, settings, problems)

    def _run(self, stored: StoredBatch, cancellation: Cancellation) -> None:
        cancellation.make_current()
        batch = stored.batch
        try:
            # The agent is held, so that its engine stays loaded for the tasks to share.
            with self._held(stored), self._agents.held() as loaded:
                limits = replace(loaded.settings.limits or Limits(), unsearched=(str(stored.results),))
                self._run_tasks(stored, replace(loaded.settings, limits=limits, lend_engine=False))
            self._end(stored, "finished")
        except Cancelled:
            self._end(stored, "stopped")
        except Exception as error:  # nobody else would hear of it
            _log.warning("A batch failed: %s", error, exc_info=not isinstance(error, OxcartError))
            batch.error = str(error)
            self._end(stored, "failed")

    def _run_tasks(self, stored: StoredBatch, settings: Settings) -> None:
        batch, at_once, show = stored.batch, self._config.runs_at_once, self._follower(stored.batch)
        # Tasks are taken in order, so those under way are the first that are left.
        left = OrderedDict((task, row.question) for task, row in stored.rows.items() if row.is_left)
        batch.state, batch.under_way = "running", list(islice(left, at_once))

        def collect(answer: Answer) -> None:
            stored.put([answer])
            left.pop(answer.conversation_id, None)
            batch.under_way = list(islice(left, at_once))

        if batch.fields:
            files = list(left.values())
            extract_each(
                files, batch.fields, settings, collect, show, at_once=at_once, output_dir=stored.results
            )
            return
        with self._opened(stored.inputs / str(stored.tasks), settings, Problems()) as tasks:
            tasks.id = batch.name
            tasks.run(ResultsFolder(stored.results), collect, show, resume=True, at_once=at_once)

    def _follower(self, batch: Batch) -> Callable[[Event], None]:
        by_thread: dict[int, Progress | None] = {}  # so that one task's step does not end another's progress

        def show(event: Event) -> None:
            self._tools.count(event)
            if not isinstance(event, Notice):
                own = event if isinstance(event, Progress) and event.total != 1 else None
                by_thread[threading.get_ident()] = own
                batch.progress = next(filter(None, list(by_thread.values())), None)

        return show

    def _end(self, stored: StoredBatch, state: BatchState) -> None:
        with self._lock:
            batch = stored.batch
            batch.can_go_on = any(row.is_left for row in stored.rows.values())
            batch.state, batch.progress, batch.under_way = state, None, []
            del self._live[batch.id]
            with suppress(StorageError):  # it stays stored as stopped
                stored.save()


def _without(folder: Path, message: str) -> str:
    """The user knows the file by its name, and not by where its copy lies."""
    return message.replace(str(folder.resolve() / "_")[:-1], "")


def _in_plain_words(fault: re.Match[str]) -> str:
    """In JSON Lines, the parser was given only the one line."""
    line, column = fault[1] or fault[2], fault[3]
    return (
        f", line {line}: it is not valid JSON at character {column}. Check its quotes, commas and brackets."
    )
