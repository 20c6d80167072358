"""Submitting tasks to Temporal, following them, and collecting their files."""

import asyncio
import json
from collections.abc import Awaitable, Callable, Iterator

from temporalio.client import Client, WorkflowFailureError
from temporalio.common import WorkflowIDReusePolicy
from temporalio.exceptions import ApplicationError, WorkflowAlreadyStartedError
from temporalio.service import RPCError

from oxcart.batch.runfiles.inputs.task import LoadedTask
from oxcart.batch.runfiles.outputs.folder import ResultsFolder
from oxcart.batch.runfiles.outputs.outcome import Outcome
from oxcart.batch.runfiles.tasks import digest_of, finished_in
from oxcart.batch.runfiles.work import TaskFileRun
from oxcart.batch.runner import Show
from oxcart.batch.temporal.jobs import MOST_BYTES, VERSION, Submission, TaskWorkflow, connect, unpacked
from oxcart.core.errors import EngineError, InputError
from oxcart.core.events import Notice, Progress
from oxcart.core.text import count_of, size_of

_SUBMITTING, _FOLLOWING = 8, 64


class Submitter:
    def __init__(
        self, work: TaskFileRun, folder: ResultsFolder, queue: str, *, resume: bool, show: Show
    ) -> None:
        self._work, self._setup = work, work.runner.setup
        self._folder, self._queue = folder, queue
        self._resume, self._show = resume, show
        self._submitted = self._known = 0

    async def run(self, address: str, collect: Callable[[Outcome], None]) -> None:
        """All are submitted first, so that the work goes on if this process does not."""
        client, store = await connect(address), self._work.store

        async def collected(task: LoadedTask) -> None:
            try:
                collect(self._finished(task) or await self._outcome_of(client, task))
            except (InputError, OSError) as error:
                collect(Outcome.after(error, task.conversation_id))

        try:
            await _for_each(store.tasks(), lambda task: self._submit(client, task), _SUBMITTING)
            self._show(
                Notice(f"The queue {self._queue} has the {count_of(store.size, 'task')}. Workers run them.")
            )
            if self._known:
                self._show(Notice(f"Submitted before, and not run again: {count_of(self._known, 'task')}."))
            self._show(Progress("Tasks", 0, store.size))
            await _for_each(store.tasks(), collected, _FOLLOWING)
        except RPCError as error:
            raise EngineError(
                f"Temporal at {address} failed: {error.message.rstrip('.')}. Run this again to go on."
            ) from None

    async def _submit(self, client: Client, task: LoadedTask) -> None:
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
        self._show(Progress("Submitting", self._submitted, self._work.store.size))

    async def _outcome_of(self, client: Client, task: LoadedTask) -> Outcome:
        try:
            payload = await client.get_workflow_handle(
                self._id_of(self._job_of(task)), result_type=bytes
            ).result()
        except WorkflowFailureError as failure:
            cause = getattr(failure.cause, "cause", None) or failure.cause
            if not (isinstance(cause, ApplicationError) and cause.details):
                said = EngineError(f"No worker finished it: {getattr(cause, 'message', cause)}")
                return Outcome.after(said, task.conversation_id)
            (payload,) = cause.details
        outcome, left_behind = unpacked(payload, self._folder_of(task))
        if left_behind:
            self._show(Notice(f"{task.conversation_id}: {left_behind.strip()}"))
        return outcome

    def _finished(self, task: LoadedTask) -> Outcome | None:
        return finished_in(self._folder_of(task), digest_of(task, self._setup)) if self._resume else None

    def _folder_of(self, task: LoadedTask) -> ResultsFolder:
        return self._folder if self._work.batch_id is None else self._folder.inner(task.conversation_id)

    def _job_of(self, task: LoadedTask) -> Submission:
        setup = self._setup
        has_settings = setup.defaults or setup.overrides or setup.is_a_list or setup.hidden_files
        job = Submission(version=VERSION if has_settings else 1, setup=setup, task=task)
        if len(json.dumps(job.as_json())) > MOST_BYTES:
            raise InputError(
                f"The task is over {size_of(MOST_BYTES)}. Put its text in a file, and name that."
            )
        return job

    def _id_of(self, job: Submission) -> str:
        return job.id_in(f"{self._queue}/{self._work.batch_id or ''}")


async def _for_each(
    tasks: Iterator[LoadedTask], do: Callable[[LoadedTask], Awaitable[None]], at_once: int
) -> None:
    async def lane() -> None:
        for task in tasks:
            await do(task)

    await asyncio.gather(*(lane() for _ in range(at_once)))
