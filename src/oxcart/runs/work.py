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
from oxcart.runs.tasks import TaskRunner


@dataclass(frozen=True)
class Work:
    ledger: Ledger
    runner: TaskRunner
    batch_id: str | None
    """`None` for a single task."""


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
