"""A task file as a batch: read and checked whole, and then run into an output folder."""

import json
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from itertools import count, takewhile
from pathlib import Path

from oxcart.batch.answers import Answer
from oxcart.batch.runfiles.batch_files import (
    BATCH_FILES,
    SUMMARY,
    answer_in,
    keep_earlier,
    write_batch,
)
from oxcart.batch.runfiles.checking import Problems
from oxcart.batch.runfiles.folder import STATE, Outcome, ResultsFolder, State
from oxcart.batch.runfiles.setup import FileFlags
from oxcart.batch.runfiles.store import TaskStore
from oxcart.batch.runfiles.task import LoadedTask, read_task
from oxcart.batch.runfiles.task_files import ANSWER
from oxcart.batch.runfiles.task_list import task_list
from oxcart.batch.runfiles.task_runner import TaskRunner, digest_of, finished_in
from oxcart.batch.runner import Show, concurrently, usual_concurrency
from oxcart.core.journal.store import Runs
from oxcart.settings import Settings

RecordOutcome = Callable[[LoadedTask, Outcome], None]
Submit = Callable[["FileBatch", ResultsFolder, RecordOutcome, Show], None]
"""Runs the tasks that are left somewhere else, and brings their files into the folder."""


@dataclass
class FileBatch:
    store: TaskStore
    runner: TaskRunner
    id: str | None
    """`None` for a single task."""

    def unanswered(self) -> Iterator[Answer]:
        return (
            Answer(conversation_id=task.conversation_id, question=task.question) for task in self.store.left()
        )

    def path_of(self, task: LoadedTask, outdir: ResultsFolder) -> Path:
        return outdir.path if self.id is None else outdir.path / task.conversation_id

    def folder_of(self, task: LoadedTask, outdir: ResultsFolder) -> ResultsFolder:
        return outdir if self.id is None else outdir.inner(task.conversation_id)

    def keep_earlier_answers(self, outdir: ResultsFolder, *, resume: bool) -> Path | None:
        """Of the tasks that start afresh: all or, on resuming, those that were edited."""
        redone = (
            path
            for task in self.store.left()
            if (path := self.path_of(task, outdir)).is_dir()
            if not (resume and State.found_in(path, digest_of(task, self.runner.setup)))
        )
        return keep_earlier(outdir, redone, with_report=self.id is not None and not resume)

    def run(
        self,
        outdir: ResultsFolder,
        collect: Callable[[Answer], None],
        show: Show,
        *,
        resume: bool = False,
        at_once: int | None = None,
        submit: Submit | None = None,
    ) -> Path:
        """Gives the path of the report, which a stopped batch has too, or of a single task's answer."""
        began, setup = time.perf_counter(), self.runner.setup

        def record(task: LoadedTask, outcome: Outcome) -> None:
            self.store.record(outcome)
            collect(answer_in(self.path_of(task, outdir), outcome, task.question))

        def run_one(task: LoadedTask) -> tuple[LoadedTask, Outcome]:
            try:
                return task, self.runner.run(task, self.folder_of(task, outdir), resume=resume, show=show)
            except Exception as error:
                return task, Outcome.after(error, task.conversation_id)

        for task in self.store.left() if resume else ():
            if outcome := finished_in(self.path_of(task, outdir), digest_of(task, setup)):
                record(task, outcome)
        try:
            if submit:
                submit(self, outdir, record, show)
            elif self.id is None:  # on this thread, where Ctrl-C stops even a model that is loading
                for task in self.store.left():
                    record(task, self.runner.run(task, outdir, resume=resume, show=show))
            else:
                slots = min(at_once or usual_concurrency(len(setup.models.servers)), self.store.size)
                self.runner.settings.slots = slots
                concurrently(run_one, self.store.left(), slots, lambda done: record(*done))
        finally:
            seconds = time.perf_counter() - began
            path = (
                outdir.path / ANSWER if self.id is None else write_batch(outdir, self.id, self.store, seconds)
            )
        return path


@contextmanager
def open_batch(
    file: Path, flags: FileFlags, base: Settings, problems: Problems, *, runs_here: bool = True
) -> Iterator[FileBatch]:
    setup, listed = flags.read(file.parent, problems), task_list(file, problems)
    setup.is_a_list = listed.is_a_list
    with closing(TaskStore()) as store, closing(TaskRunner(setup, base)) as runner:
        for place, given in listed.entries:
            task = read_task(given, place, file.parent, problems, strict=listed.is_typed)
            if task is None:
                continue
            if task.execution_mode != "fixture":
                setup.check_names(task, place, problems)
                if runs_here:
                    runner.settings.check(task, problems)
            name = task.conversation_id
            if name and (earlier := store.add(task, place)):
                earlier = earlier.removeprefix(f"{file}, ")
                problems.add(place, f"conversation_id {name!r} is a duplicate of that in {earlier}.")
            if listed.batch_id is not None and name.lower() in BATCH_FILES:
                problems.add(place, f"conversation_id should not be {name!r}, which the batch writes itself.")
        problems.refuse_if_any()
        if not store.size:
            problems.add(file, "it should hold at least one task.")
            problems.refuse_if_any()
        setup.warnings = problems.warnings
        yield FileBatch(store, runner, listed.batch_id)


def read_results(outdir: Path, runs: Runs) -> tuple[str, list[Answer]]:
    """The id and the answers of the batch that wrote this folder. Only the journals have the questions."""
    summary, answers = json.loads((outdir / SUMMARY).read_bytes()), []
    for outcome in map(Outcome.model_validate, summary["tasks"]):
        folder, run_ids = outdir / outcome.conversation_id, []
        if (folder / STATE).is_file():
            state = State.model_validate_json((folder / STATE).read_bytes())
            run_ids = list(takewhile(runs.exists, map(state.run_id, count(1))))
        question = "\n\n".join(runs.start_of(each).prompt for each in run_ids)
        answers.append(answer_in(folder, outcome, question).model_copy(update={"run_ids": run_ids}))
    return summary["batch_id"], answers
