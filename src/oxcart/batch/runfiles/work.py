"""An input file and its configuration, read and checked whole, and then run."""

from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from oxcart.batch.runfiles.inputs.checking import Problems
from oxcart.batch.runfiles.inputs.setup import FileFlags
from oxcart.batch.runfiles.inputs.task import LoadedTask, read_task
from oxcart.batch.runfiles.inputs.task_list import task_list
from oxcart.batch.runfiles.outputs.batch_files import BATCH_FILES, keep_earlier
from oxcart.batch.runfiles.outputs.folder import ResultsFolder
from oxcart.batch.runfiles.outputs.outcome import Outcome, State
from oxcart.batch.runfiles.store import TaskStore
from oxcart.batch.runfiles.tasks import TaskRunner, digest_of, finished_in
from oxcart.batch.runner import Show, concurrently, usual_concurrency
from oxcart.settings import Settings


@dataclass(frozen=True)
class TaskFileRun:
    store: TaskStore
    runner: TaskRunner
    batch_id: str | None
    """`None` for a single task."""

    def run(
        self, folder: ResultsFolder, concurrency: int | None, *, resume: bool, show: Show
    ) -> Generator[Outcome, None, None]:
        """The outcomes as they come. Closing the generator stops the tasks that are under way."""
        runner = self.runner
        if self.batch_id is None:
            yield from (runner.run(task, folder, resume=resume, show=show) for task in self.store.tasks())
            return
        servers = len(runner.setup.models.servers)
        runner.settings.slots = at_once = min(concurrency or usual_concurrency(servers), self.store.size)

        def outcome_of(task: LoadedTask) -> Outcome:
            try:
                return runner.run(task, folder.inner(task.conversation_id), resume=resume, show=show)
            except Exception as error:
                return Outcome.after(error, task.conversation_id)

        yield from concurrently(outcome_of, self.store.tasks(), at_once)

    def recall_finished(self, outdir: ResultsFolder) -> None:
        """So that the report has them, even if the batch is stopped before it comes to them."""
        for task in self.store.tasks() if self.batch_id is not None else ():
            folder = ResultsFolder(outdir.path / task.conversation_id)
            if folder.path.is_dir() and (outcome := finished_in(folder, digest_of(task, self.runner.setup))):
                self.store.record(outcome)

    def keep_earlier_answers(self, outdir: ResultsFolder, *, resume: bool) -> Path | None:
        """Of the tasks that start afresh: all or, on resuming, those that were edited."""

        def redone() -> Iterator[Path]:
            for task in self.store.tasks():
                path = outdir.path if self.batch_id is None else outdir.path / task.conversation_id
                if path.is_dir() and not (
                    resume and State.found_in(ResultsFolder(path), digest_of(task, self.runner.setup))
                ):
                    yield path

        return keep_earlier(outdir, redone(), with_report=self.batch_id is not None and not resume)


@contextmanager
def work_in(
    file: Path, flags: FileFlags, base: Settings, problems: Problems, *, runs_here: bool = True
) -> Iterator[TaskFileRun]:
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
        yield TaskFileRun(store, runner, listed.batch_id)
