"""Batches that the page submits. They run one after another, as `oxcart run` would run them."""

import json
import logging
import shutil
import time
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, closing, suppress
from dataclasses import dataclass, field, replace
from itertools import count, takewhile
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from oxcart.batch.runfiles.inputs.checking import BadInput, Problems
from oxcart.batch.runfiles.inputs.setup import FileFlags
from oxcart.batch.runfiles.outputs.batch_files import ANSWERS, REPORT, SUMMARY, write_batch
from oxcart.batch.runfiles.outputs.folder import ResultsFolder
from oxcart.batch.runfiles.outputs.outcome import STATE, UNFINISHED, Outcome, State
from oxcart.batch.runfiles.work import TaskFileRun, work_in
from oxcart.core.cancellation import Cancellation
from oxcart.core.errors import Cancelled, InputError, OxcartError
from oxcart.core.events import Status
from oxcart.core.journal.archive import Archive
from oxcart.core.journal.store import checked_name, new_run_id
from oxcart.core.limits import Limits
from oxcart.core.system.storage import home_folder, private_folder
from oxcart.files.output import OutputFolder
from oxcart.models.engines.mock.model import MOCK
from oxcart.settings import Settings
from oxcart.web.agents import CurrentAgent
from oxcart.web.config import ServerConfig
from oxcart.web.errors import Refusal

MOST_UNFINISHED = 8

_log = logging.getLogger("oxcart")


class Batch(BaseModel):
    id: str
    name: str
    state: Literal["queued", "running", "finished", "stopped", "failed"] = "queued"
    total: int
    done: int = 0
    succeeded: int = 0
    error: str | None = None
    warnings: list[str] = []
    report: str | None = None
    answers: str | None = None
    """This and `report` are files, for `GET /api/files`."""


class TaskReport(Outcome):
    """Its `answer` is whole, as long as its last run is there to tell it."""

    run_id: str | None = None
    question: str = ""


@dataclass
class _Job:
    batch: Batch
    outcomes: list[Outcome] = field(default_factory=list)
    cancellation: Cancellation = field(default_factory=Cancellation)
    future: Future[None] = field(default_factory=Future)


class Batches:
    def __init__(self, config: ServerConfig, agents: CurrentAgent, output: Path) -> None:
        self._config = config
        self._agents = agents
        self._results = output / "batches"
        self._worker = ThreadPoolExecutor(1, "oxcart-batch")
        self._jobs: dict[str, _Job] = {}
        """Those that have no report yet."""
        self._warnings: dict[str, list[str]] = {}
        """By batch. A short one is over before anyone has read them."""

    def submit(self, name: str, content: bytes) -> Batch:
        """The whole file is checked first."""
        if sum(not job.future.done() for job in list(self._jobs.values())) >= MOST_UNFINISHED:
            raise Refusal(429, f"{MOST_UNFINISHED} batches are unfinished already. Wait for one, or stop it.")
        batch_id, problems = new_run_id(), Problems()
        inputs = private_folder(private_folder(self._config.state) / "batches" / batch_id)
        try:
            file = OutputFolder(inputs).write(name, content)
            with self._work_in(file, self._agents.current.settings, problems) as work:
                batch = Batch(id=batch_id, name=work.batch_id or file.stem, total=work.store.size)
        except OxcartError as error:
            shutil.rmtree(inputs, ignore_errors=True)
            said = "\n".join(error.problems) if isinstance(error, BadInput) else str(error)
            raise InputError(_without(inputs, said)) from None
        batch.warnings = self._warnings[batch_id] = [_without(inputs, each) for each in problems.warnings]
        self._jobs[batch_id] = job = _Job(batch)
        job.future = self._worker.submit(self._run, job, file)
        job.future.add_done_callback(lambda _: shutil.rmtree(inputs, ignore_errors=True))
        return batch

    def all(self) -> list[Batch]:
        """The latest first."""
        unreported = {job.batch.id: job.batch for job in list(self._jobs.values())}
        reported = {batch.id: batch for batch in self._reported()}
        return [batch for _, batch in sorted((reported | unreported).items(), reverse=True)]

    def with_outcomes(self, batch_id: str) -> tuple[Batch, list[Outcome]]:
        if job := self._jobs.get(batch_id):
            return job.batch, job.outcomes
        try:
            summary = json.loads((self._results / checked_name(batch_id, "batch id") / SUMMARY).read_bytes())
            outcomes = [Outcome.model_validate(each) for each in summary["tasks"]]
            done = sum(each.status != UNFINISHED for each in outcomes)
            return Batch(
                id=batch_id,
                name=summary["batch_id"],
                state="finished" if done == len(outcomes) else "stopped",
                total=len(outcomes),
                done=done,
                succeeded=summary["success_count"],
                warnings=self._warnings.get(batch_id, []),
                report=f"batches/{batch_id}/{REPORT}",
                answers=f"batches/{batch_id}/{ANSWERS}"
                if (self._results / batch_id / ANSWERS).is_file()
                else None,
            ), outcomes
        except (OSError, ValueError, LookupError, TypeError):
            raise Refusal(404, f"There is no batch {batch_id!r}.") from None

    def report_of(self, batch_id: str, outcome: Outcome) -> TaskReport:
        report, archive = TaskReport(**vars(outcome)), Archive(home_folder())
        if outcome.error and outcome.error["code"] in list(Status):  # the run's own word, as in the chat
            report.status = outcome.error["code"]
        with suppress(OSError, ValueError, OxcartError):
            state = State.model_validate_json(
                (self._results / batch_id / outcome.conversation_id / STATE).read_bytes()
            )
            for run_id in takewhile(archive.runs.exists, map(state.run_id, count(1))):
                run = archive.overview(run_id)
                report.run_id, report.question, report.answer = run_id, run.prompt, run.answer
        return report

    def stop(self, batch_id: str) -> None:
        if job := self._jobs.get(batch_id):
            job.cancellation.cancel()
            if job.future.cancel():
                job.batch.state = "stopped"

    def close(self) -> None:
        for batch_id in reversed(list(self._jobs)):
            self.stop(batch_id)
        self._worker.shutdown()

    def _reported(self) -> Iterator[Batch]:
        for summary in self._results.glob(f"*/{SUMMARY}"):
            with suppress(OxcartError):
                yield self.with_outcomes(summary.parent.name)[0]

    def _work_in(
        self, file: Path, settings: Settings, problems: Problems
    ) -> AbstractContextManager[TaskFileRun]:
        flags = FileFlags(model=MOCK if settings.model == MOCK else None, data_root=self._config.root)
        return work_in(file, flags, replace(settings, lend_engine=False), problems)

    def _run(self, job: _Job, file: Path) -> None:
        job.cancellation.make_current()
        try:
            # Held, so that its engine stays loaded for the tasks to share.
            with self._agents.held() as loaded:
                own = (str(self._results / job.batch.id),)
                limits = replace(loaded.settings.limits or Limits(), unsearched=own)
                with self._work_in(file, replace(loaded.settings, limits=limits), Problems()) as work:
                    job.batch.state = "running"
                    self._run_tasks(job, work)
            del self._jobs[job.batch.id]
        except Cancelled:
            job.batch.state = "stopped"
        except Exception as error:  # nobody else would hear of it
            _log.warning("A batch failed: %s", error, exc_info=not isinstance(error, OxcartError))
            job.batch.state, job.batch.error = "failed", str(error)

    def _run_tasks(self, job: _Job, work: TaskFileRun) -> None:
        batch, folder, began = job.batch, ResultsFolder(self._results / job.batch.id), time.perf_counter()
        outcomes = work.run(folder, self._config.runs_at_once, resume=False, show=lambda _: None)
        with suppress(Cancelled), closing(outcomes):
            for outcome in outcomes:
                work.store.record(outcome)
                job.outcomes.append(outcome)
                batch.done += 1
                batch.succeeded += outcome.status == "success"
        write_batch(folder, batch.name, work.store, (time.perf_counter() - began) * 1000)


def _without(folder: Path, message: str) -> str:
    """The user knows the file by its name, and not by where its copy lies."""
    return message.replace(str(folder.resolve() / "_")[:-1], "")
