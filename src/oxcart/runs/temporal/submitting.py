"""Submitting tasks to Temporal, following them, and collecting their files."""

import asyncio
import json
from collections.abc import Awaitable, Callable, Iterator

from temporalio.client import Client, WorkflowFailureError
from temporalio.common import WorkflowIDReusePolicy
from temporalio.exceptions import ApplicationError, WorkflowAlreadyStartedError
from temporalio.service import RPCError

from oxcart.core.errors import EngineError, InputError
from oxcart.core.events import Notice, Progress
from oxcart.core.text import count_of, size_of
from oxcart.runs.inputs.task import Task
from oxcart.runs.outputs.folder import Folder
from oxcart.runs.outputs.outcome import Outcome
from oxcart.runs.tasks import Show, digest_of, finished_in
from oxcart.runs.temporal.jobs import MOST_BYTES, VERSION, Job, TaskWorkflow, connect
from oxcart.runs.temporal.parcels import unpacked
from oxcart.runs.work import Work

_SUBMITTING, _FOLLOWING = 8, 64


class Submitter:
    def __init__(self, work: Work, folder: Folder, queue: str, *, resume: bool, show: Show) -> None:
        self._work, self._setup = work, work.runner.setup
        self._folder, self._queue = folder, queue
        self._resume, self._show = resume, show
        self._submitted = self._known = 0

    async def run(self, address: str, collect: Callable[[Outcome], None]) -> None:
        """All are submitted first, so that the work goes on if this process does not."""
        client, ledger = await connect(address), self._work.ledger

        async def collected(task: Task) -> None:
            try:
                collect(self._finished(task) or await self._outcome_of(client, task))
            except (InputError, OSError) as error:
                collect(Outcome.after(error, task.conversation_id))

        try:
            await _for_each(ledger.tasks(), lambda task: self._submit(client, task), _SUBMITTING)
            self._show(
                Notice(f"The queue {self._queue} has the {count_of(ledger.size, 'task')}. Workers run them.")
            )
            if self._known:
                self._show(Notice(f"Submitted before, and not run again: {count_of(self._known, 'task')}."))
            self._show(Progress("Tasks", 0, ledger.size))
            await _for_each(ledger.tasks(), collected, _FOLLOWING)
        except RPCError as error:
            raise EngineError(
                f"Temporal at {address} failed: {error.message.rstrip('.')}. Run this again to go on."
            ) from None

    async def _submit(self, client: Client, task: Task) -> None:
        try:
            if not self._finished(task):
                job = self._job_of(task)
                await client.start_workflow(
                    TaskWorkflow.run,
                    job.as_json(),
                    id=self._id_of(job),
                    task_queue=self._queue,
                    id_reuse_policy=WorkflowIDReusePolicy.ALLOW_DUPLICATE_FAILED_ONLY,
                )
        except WorkflowAlreadyStartedError:
            self._known += 1
        except InputError:
            pass  # a task that cannot be sent fails alone, when it is collected
        self._submitted += 1
        self._show(Progress("Submitting", self._submitted, self._work.ledger.size))

    async def _outcome_of(self, client: Client, task: Task) -> Outcome:
        try:
            parcel = await client.get_workflow_handle(
                self._id_of(self._job_of(task)), result_type=bytes
            ).result()
        except WorkflowFailureError as failure:
            cause = getattr(failure.cause, "cause", None) or failure.cause
            if not (isinstance(cause, ApplicationError) and cause.details):
                said = EngineError(f"No worker finished it: {getattr(cause, 'message', cause)}")
                return Outcome.after(said, task.conversation_id)
            (parcel,) = cause.details
        outcome, left_behind = unpacked(parcel, self._folder_of(task))
        if left_behind:
            self._show(Notice(f"{task.conversation_id}: {left_behind.strip()}"))
        return outcome

    def _finished(self, task: Task) -> Outcome | None:
        return finished_in(self._folder_of(task), digest_of(task, self._setup)) if self._resume else None

    def _folder_of(self, task: Task) -> Folder:
        return self._folder if self._work.batch_id is None else self._folder.inner(task.conversation_id)

    def _job_of(self, task: Task) -> Job:
        job = Job(version=VERSION, setup=self._setup, task=task)
        if len(json.dumps(job.as_json())) > MOST_BYTES:
            raise InputError(
                f"The task is over {size_of(MOST_BYTES)}. Put its text in a file, and name that."
            )
        return job

    def _id_of(self, job: Job) -> str:
        return job.id_in(f"{self._queue}/{self._work.batch_id or ''}")


async def _for_each(tasks: Iterator[Task], do: Callable[[Task], Awaitable[None]], at_once: int) -> None:
    async def lane() -> None:
        for task in tasks:
            await do(task)

    await asyncio.gather(*(lane() for _ in range(at_once)))
