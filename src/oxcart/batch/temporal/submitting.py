"""Submitting tasks to Temporal, following them, and collecting their files."""

import asyncio
import json
from collections.abc import Awaitable, Callable, Iterator

from temporalio.client import Client, WorkflowFailureError
from temporalio.common import WorkflowIDReusePolicy
from temporalio.exceptions import ApplicationError, WorkflowAlreadyStartedError
from temporalio.service import RPCError

from oxcart.batch.runfiles.batch import FileBatch, RecordOutcome
from oxcart.batch.runfiles.folder import Outcome, ResultsFolder
from oxcart.batch.runfiles.task import LoadedTask
from oxcart.batch.runner import Show
from oxcart.batch.temporal.jobs import MOST_BYTES, VERSION, Submission, TaskWorkflow, connect, unpacked
from oxcart.core.errors import EngineError, InputError
from oxcart.core.events import Notice, Progress
from oxcart.core.text import count_of, size_of

_SUBMITTING, _FOLLOWING = 8, 64


def submit(
    address: str, queue: str, batch: FileBatch, outdir: ResultsFolder, record: RecordOutcome, show: Show
) -> None:
    """All are submitted first, so that the work goes on if this process does not."""
    setup, size = batch.runner.setup, batch.store.size
    has_settings = setup.defaults or setup.overrides or setup.is_a_list or setup.hidden_files
    submitted = finished = size - sum(1 for _ in batch.store.left())
    known = 0

    def job_of(task: LoadedTask) -> tuple[str, str]:
        """With its workflow's id."""
        job = Submission(version=VERSION if has_settings else 1, setup=setup, task=task)
        written = job.model_dump_json(exclude_defaults=True)
        if len(json.dumps(written)) > MOST_BYTES:
            raise InputError(
                f"The task is over {size_of(MOST_BYTES)}. Put its text in a file, and name that."
            )
        return written, job.id_in(f"{queue}/{batch.id or ''}")

    async def start(client: Client, task: LoadedTask) -> None:
        nonlocal submitted, known
        try:
            job, name = job_of(task)
            once = WorkflowIDReusePolicy.ALLOW_DUPLICATE_FAILED_ONLY
            await client.start_workflow(
                TaskWorkflow.run, job, id=name, task_queue=queue, id_reuse_policy=once
            )
        except WorkflowAlreadyStartedError:
            known += 1
        except InputError:
            pass  # a task that cannot be sent fails alone, when it is collected
        submitted += 1
        show(Progress("Submitting", submitted, size))

    async def follow(client: Client, task: LoadedTask) -> None:
        try:
            _, name = job_of(task)
            outcome, left_behind = unpacked(await _payload_of(client, name), batch.folder_of(task, outdir))
            if left_behind:
                show(Notice(f"{task.conversation_id}: {left_behind.strip()}"))
        except (InputError, EngineError, OSError) as error:
            outcome = Outcome.after(error, task.conversation_id)
        record(task, outcome)

    async def run() -> None:
        client = await connect(address)
        await _for_each(batch.store.left(), lambda task: start(client, task), _SUBMITTING)
        show(Notice(f"The queue {queue} has the {count_of(size, 'task')}. Workers run them."))
        if known:
            show(Notice(f"Submitted before, and not run again: {count_of(known, 'task')}."))
        show(Progress("Tasks", finished, size))
        await _for_each(batch.store.left(), lambda task: follow(client, task), _FOLLOWING)

    try:
        asyncio.run(run())
    except RPCError as error:
        cause = error.message.rstrip(".")
        raise EngineError(f"Temporal at {address} failed: {cause}. Run this again to go on.") from None


async def _payload_of(client: Client, workflow_id: str) -> bytes:
    """A task that failed in all its attempts may still have left files."""
    try:
        payload: bytes = await client.get_workflow_handle(workflow_id, result_type=bytes).result()
    except WorkflowFailureError as failure:
        cause = getattr(failure.cause, "cause", None) or failure.cause
        if not (isinstance(cause, ApplicationError) and cause.details):
            raise EngineError(f"No worker finished it: {getattr(cause, 'message', cause)}") from None
        return bytes(cause.details[0])
    return payload


async def _for_each(
    tasks: Iterator[LoadedTask], do: Callable[[LoadedTask], Awaitable[None]], at_once: int
) -> None:
    async def lane() -> None:
        for task in tasks:
            await do(task)

    await asyncio.gather(*(lane() for _ in range(at_once)))
