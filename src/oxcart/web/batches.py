"""Batches that the page submits. They run one after another, as `oxcart run` would run them."""

import json
import logging
import shutil
import time
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, closing, suppress
from dataclasses import dataclass, field
from itertools import count, takewhile
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from oxcart.core.cancellation import Cancellation
from oxcart.core.errors import Cancelled, InputError, OxcartError
from oxcart.files.output import OutputFolder
from oxcart.journal.archive import Archive
from oxcart.journal.store import checked_name, new_run_id
from oxcart.runs.batch import run_batch
from oxcart.runs.inputs.checking import BadInput, Problems
from oxcart.runs.inputs.setup import Flags
from oxcart.runs.outputs.batch_files import REPORT, SUMMARY, write_batch
from oxcart.runs.outputs.folder import Folder
from oxcart.runs.outputs.outcome import STATE, UNFINISHED, Outcome, State
from oxcart.runs.work import Work, work_in
from oxcart.system.storage import home_folder, private_folder
from oxcart.web.agents import Agents
from oxcart.web.errors import Refusal
from oxcart.web.launch import Launch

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
    """Its file, for `GET /api/files`."""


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
    def __init__(self, launch: Launch, agents: Agents) -> None:
        self._launch = launch
        self._agents = agents
        self._results = OutputFolder(launch.output).root / "batches"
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
        inputs = private_folder(private_folder(self._launch.state) / "batches" / batch_id)
        try:
            file = OutputFolder(inputs).write(name, content)
            with self._work_in(file, problems) as work:
                batch = Batch(id=batch_id, name=work.batch_id or file.stem, total=work.ledger.size)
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
            ), outcomes
        except (OSError, ValueError, LookupError, TypeError):
            raise Refusal(404, f"There is no batch {batch_id!r}.") from None

    def report_of(self, batch_id: str, outcome: Outcome) -> TaskReport:
        report, archive = TaskReport(**vars(outcome)), Archive(home_folder())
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

    def _work_in(self, file: Path, problems: Problems) -> AbstractContextManager[Work]:
        preferences = self._agents.current.preferences
        chosen = self._launch.chosen(preferences.model, preferences.profile)
        model = chosen.model if isinstance(chosen.model, str) else None
        flags = Flags(model=model, base_urls=[chosen.base_url] if chosen.base_url else ())
        return work_in(file, flags, problems, data_root=self._launch.root)

    def _run(self, job: _Job, file: Path) -> None:
        job.cancellation.make_current()
        try:
            # Hired, so that its engine stays loaded for the tasks to share.
            with self._agents.hired(), self._work_in(file, Problems()) as work:
                job.batch.state = "running"
                work.runner.agents.limits = self._launch.limits
                self._run_tasks(job, work)
            del self._jobs[job.batch.id]
        except Cancelled:
            job.batch.state = "stopped"
        except Exception as error:  # nobody else would hear of it
            _log.warning("A batch failed: %s", error, exc_info=not isinstance(error, OxcartError))
            job.batch.state, job.batch.error = "failed", str(error)

    def _run_tasks(self, job: _Job, work: Work) -> None:
        batch, folder, began = job.batch, Folder(self._results / job.batch.id), time.perf_counter()
        outcomes = run_batch(work, folder, self._launch.runs_at_once, resume=False, show=lambda _: None)
        with suppress(Cancelled), closing(outcomes):
            for outcome in outcomes:
                work.ledger.record(outcome)
                job.outcomes.append(outcome)
                batch.done += 1
                batch.succeeded += outcome.status == "success"
        write_batch(folder, batch.name, work.ledger.outcomes, (time.perf_counter() - began) * 1000)


def _without(folder: Path, message: str) -> str:
    """The user knows the file by its name, and not by where its copy lies."""
    return message.replace(str(folder.resolve() / "_")[:-1], "")
