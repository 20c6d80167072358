"""`oxcart worker`: take tasks from Temporal, and run them on this machine's engine or server."""

import asyncio
import hashlib
import json
import signal
import socket
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import timedelta
from pathlib import Path

from temporalio import activity
from temporalio.api.workflowservice.v1 import DescribeNamespaceRequest
from temporalio.exceptions import ApplicationError, ApplicationErrorCategory
from temporalio.service import RPCError
from temporalio.worker import Worker

from oxcart.batch.runfiles.checking import BadInput, Problems
from oxcart.batch.runfiles.folder import TO_REDO, Outcome, ResultsFolder
from oxcart.batch.runfiles.setup import FileFlags, Setup
from oxcart.batch.runfiles.task_runner import TaskRunner, digest_of, finished_in
from oxcart.batch.runner import usual_concurrency
from oxcart.batch.temporal.jobs import ACTIVITY, VERSION, Submission, TaskWorkflow, connect, packed
from oxcart.core.cancellation import Cancellation
from oxcart.core.errors import Cancelled, EngineError, InputError, OxcartError
from oxcart.core.system.storage import home_folder, private_folder
from oxcart.settings import Settings

_HEARTBEAT = timedelta(seconds=2)


class WorkerRunner:
    """Runs jobs on this machine. The worker's own flags override the configuration that a job brings."""

    def __init__(self, flags: FileFlags, slots: int | None, problems: Problems) -> None:
        own = flags.read(Path(), problems)
        if flags.model_config or flags.model or flags.base_urls:
            own.models.choice(None).check(own.model_place, problems)
        problems.refuse_if_any()
        self.slots = slots or usual_concurrency(len(own.models.servers))
        self._flags, self._own = flags, own
        self._runners: dict[str, TaskRunner] = {}
        self._users: dict[str, int] = {}
        self._lock = threading.Lock()

    def run(self, job: Submission, name: str) -> tuple[Outcome, bytes]:
        """A second try on this machine goes on from the first one's journal."""
        setup = self._setup_for(job.setup)
        key = setup.model_dump_json()
        with self._lock:
            self._runners[key] = runner = self._runners.get(key) or self._runner_for(setup)
            self._users[key] = self._users.get(key, 0) + 1
        try:
            if not job.task.fixture:
                problems = Problems()
                setup.check_names(job.task, job.task.conversation_id, problems)
                runner.settings.check(job.task, problems)
                problems.refuse_if_any()
            folder = ResultsFolder(
                private_folder(home_folder() / "jobs") / hashlib.sha256(name.encode()).hexdigest()[:24]
            )
            with folder.held():
                outcome = finished_in(folder.path, digest_of(job.task, setup))
                outcome = outcome or runner.run(job.task, folder, resume=True, show=lambda _: None)
                return outcome, packed(folder, socket.gethostname())
        finally:
            with self._lock:
                self._users[key] -= 1

    def close(self) -> None:
        for runner in self._runners.values():
            runner.close()

    def _runner_for(self, setup: Setup) -> TaskRunner:
        """An earlier batch's model is unloaded, once nothing uses it."""
        for key in [key for key, users in self._users.items() if not users]:
            del self._users[key]
            self._runners.pop(key).close()
        runner = TaskRunner(setup, Settings())
        runner.settings.slots = self.slots
        return runner

    def _setup_for(self, given: Setup) -> Setup:
        flags, own = self._flags, self._own
        tools = own.tools if flags.tools_config else given.tools
        models = own.models if flags.model_config else given.models.with_model(flags.model, flags.base_urls)
        llm_mode = own.llm_mode or given.llm_mode
        if llm_mode is None and given.models.mode(None) == "mock":
            llm_mode = "mock"
        changed = {
            "tools": tools.reading(flags.data_root),
            "memory": own.memory if flags.memory_config else given.memory,
            "models": models,
            "model_place": own.model_place if flags.model_config else given.model_place,
            "llm_mode": llm_mode,
        }
        return given.model_copy(update=changed)


async def serve(address: str, queue: str, worker_runner: WorkerRunner, tell: Callable[[str], None]) -> None:
    """Until Ctrl-C. The tasks that are then under way go back to the queue."""
    loop, stopped = asyncio.get_running_loop(), asyncio.Event()
    threads = ThreadPoolExecutor(worker_runner.slots, "oxcart-task")

    @activity.defn(name=ACTIVITY)
    async def run_task(written: str) -> bytes:
        cancellation, info = Cancellation(), activity.info()

        def work() -> bytes | None:
            cancellation.make_current()
            with suppress(Cancelled):
                return _payload_for(
                    written, f"{info.workflow_id}/{info.workflow_run_id}", worker_runner, tell
                )
            return None

        running = loop.run_in_executor(threads, work)
        try:
            while not (await asyncio.wait([running], timeout=_HEARTBEAT.total_seconds()))[0]:
                activity.heartbeat()
        except asyncio.CancelledError:
            cancellation.cancel()
            await asyncio.wait([running])
            raise
        return running.result() or b""

    client = await connect(address)
    try:
        await client.workflow_service.describe_namespace(DescribeNamespaceRequest(namespace=client.namespace))
    except RPCError as error:
        raise EngineError(f"Temporal at {address} refused: {error.message}") from None
    worker = Worker(
        client,
        task_queue=queue,
        workflows=[TaskWorkflow],
        activities=[run_task],
        max_concurrent_activities=worker_runner.slots,
        max_heartbeat_throttle_interval=_HEARTBEAT,
        # Otherwise a dead worker would hold up the workflows that it had seen.
        max_cached_workflows=0,
        disable_eager_activity_execution=True,
    )
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, lambda *_: loop.call_soon_threadsafe(stopped.set))
    with threads:
        async with worker:
            tell(f"Taking tasks from the queue {queue} at {address}, {worker_runner.slots} at a time.")
            await stopped.wait()


def _payload_for(written: str, name: str, worker_runner: WorkerRunner, tell: Callable[[str], None]) -> bytes:
    """A task that did not come to an end is raised, so that Temporal tries it again, maybe elsewhere."""
    try:
        if json.loads(written)["version"] > VERSION:
            raise InputError("The task was submitted by a newer Oxcart. Upgrade the worker.")
        outcome, payload = worker_runner.run(Submission.model_validate_json(written), name)
    except OxcartError as error:
        message = " ".join(error.problems) if isinstance(error, BadInput) else str(error)
        tell(message)
        raise _failure(message, type(error).__name__) from None
    tell(f"{outcome.conversation_id}: {outcome.status}")
    if outcome.status in TO_REDO and outcome.error:
        raise _failure(outcome.error["message"], outcome.error["type"], payload)
    return payload


def _failure(message: str, kind: str, *payload: bytes) -> ApplicationError:
    # As benign, or the SDK would log a traceback for each.
    return ApplicationError(message, *payload, type=kind, category=ApplicationErrorCategory.BENIGN)
