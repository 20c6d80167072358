"""An input file and its configuration, read and checked whole."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from oxcart.runs.inputs.checking import Problems
from oxcart.runs.inputs.setup import Flags
from oxcart.runs.inputs.task import read_task
from oxcart.runs.inputs.task_list import task_list
from oxcart.runs.ledger import Ledger
from oxcart.runs.outputs.batch_files import REPORT, SUMMARY
from oxcart.runs.outputs.earlier import keep_earlier
from oxcart.runs.outputs.folder import Folder
from oxcart.runs.outputs.outcome import State
from oxcart.runs.tasks import TaskRunner, digest_of


@dataclass(frozen=True)
class Work:
    ledger: Ledger
    runner: TaskRunner
    batch_id: str | None
    """`None` for a single task."""

    def keep_earlier_answers(self, outdir: Folder, *, resume: bool) -> Path | None:
        """Of the tasks that start afresh: all or, on resuming, those that were edited."""

        def redone() -> Iterator[Path]:
            for task in self.ledger.tasks():
                path = outdir.path if self.batch_id is None else outdir.path / task.conversation_id
                if path.is_dir() and not (
                    resume and State.found_in(Folder(path), digest_of(task, self.runner.setup))
                ):
                    yield path

        return keep_earlier(outdir, redone(), with_report=self.batch_id is not None and not resume)


@contextmanager
def work_in(
    file: Path, flags: Flags, problems: Problems, *, runs_here: bool = True, data_root: Path | None = None
) -> Iterator[Work]:
    setup = flags.read(data_root or file.parent, problems)
    with closing(Ledger()) as ledger, closing(TaskRunner(setup)) as runner:
        listed = task_list(file, problems)
        for place, given in listed.entries:
            task = read_task(given, place, file.parent, problems, strict=listed.is_typed)
            if task is None:
                continue
            if task.execution_mode != "fixture":
                setup.check_names(task, place, problems)
                if runs_here:
                    runner.agents.check(task, problems)
            name = task.conversation_id
            if name and (earlier := ledger.add(task, place)):
                earlier = earlier.removeprefix(f"{file}, ")
                problems.add(place, f"conversation_id {name!r} is a duplicate of that in {earlier}.")
            if listed.batch_id is not None and name.lower() in (REPORT, SUMMARY):
                problems.add(place, f"conversation_id should not be {name!r}, which the batch writes itself.")
        problems.refuse_if_any()
        if not ledger.size:
            problems.add(file, "it should hold at least one task.")
            problems.refuse_if_any()
        setup.warnings = problems.warnings
        yield Work(ledger, runner, listed.batch_id)
