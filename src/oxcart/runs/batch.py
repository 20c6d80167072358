"""A batch on this machine: a few threads, each taking the next task."""

from collections.abc import Generator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from itertools import islice

from oxcart.core.cancellation import Cancellation, current_cancellation
from oxcart.runs.inputs.setup import Setup
from oxcart.runs.inputs.task import Task
from oxcart.runs.outputs.folder import Folder
from oxcart.runs.outputs.outcome import Outcome
from oxcart.runs.tasks import Show
from oxcart.runs.work import Work
from oxcart.wiring.settings import RUNS_PER_SERVER

_EMBEDDED_SLOTS = 2
"""Each slot has a KV cache of its own, which can take gigabytes."""


def usual_concurrency(setup: Setup) -> int:
    return RUNS_PER_SERVER * len(setup.models.servers) or _EMBEDDED_SLOTS


def run_batch(
    work: Work, folder: Folder, concurrency: int | None, *, resume: bool, show: Show
) -> Generator[Outcome, None, None]:
    """The outcomes as they come. Closing the iterator stops the tasks that are under way."""
    runner, cancellation = work.runner, Cancellation()
    concurrency = min(concurrency or usual_concurrency(runner.setup), work.ledger.size)
    runner.agents.slots = concurrency

    def outcome_of(task: Task) -> Outcome:
        try:
            return runner.run(task, folder.inner(task.conversation_id), resume=resume, show=show)
        except Exception as error:
            return Outcome.after(error, task.conversation_id)

    waiting = work.ledger.tasks()
    running: set[Future[Outcome]] = set()
    with ThreadPoolExecutor(concurrency, "oxcart-task", cancellation.make_current) as threads:
        try:
            while True:
                running |= {
                    threads.submit(outcome_of, task) for task in islice(waiting, concurrency - len(running))
                }
                if not running:
                    return
                current_cancellation().check()
                # With a time-out, so that Ctrl-C is heard on Windows too.
                done, running = wait(running, timeout=0.2, return_when=FIRST_COMPLETED)
                yield from (each.result() for each in done)
        finally:
            cancellation.cancel()
