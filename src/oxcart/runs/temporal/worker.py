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

from oxcart.core.cancellation import Cancellation
from oxcart.core.errors import Cancelled, EngineError, InputError, OxcartError
from oxcart.runs.batch import usual_concurrency
from oxcart.runs.inputs.checking import BadInput, Problems
from oxcart.runs.inputs.setup import Flags, Setup
from oxcart.runs.outputs.folder import Folder
from oxcart.runs.outputs.outcome import TO_REDO, Outcome
from oxcart.runs.tasks import TaskRunner
from oxcart.runs.temporal.jobs import ACTIVITY, VERSION, Job, TaskWorkflow, connect
from oxcart.runs.temporal.parcels import packed
from oxcart.system.storage import home_folder, private_folder

_HEARTBEAT = timedelta(seconds=2)


class Station:
    """Runs jobs on this machine. The worker's own flags override the configuration that a job brings."""

    def __init__(self, flags: Flags, data_root: Path | None, slots: int | None, problems: Problems) -> None:
        own = flags.read(Path(), problems)
        if flags.model_config or flags.model or flags.base_urls:
            own.models.choice(None).check(own.model_place, problems)
        if data_root and not data_root.is_dir():
            problems.add("", f"--data_root should be a folder, but {data_root} is none.")
        problems.refuse_if_any()
        self.slots = slots or usual_concurrency(own)
        self._flags, self._own, self._data_root = flags, own, data_root
        self._runners: dict[str, TaskRunner] = {}
        self._users: dict[str, int] = {}
        self._lock = threading.Lock()

    def run(self, job: Job, name: str) -> tuple[Outcome, bytes]:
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
                runner.agents.check(job.task, problems)
                problems.refuse_if_any()
            folder = Folder(
                private_folder(home_folder() / "jobs") / hashlib.sha256(name.encode()).hexdigest()[:24]
            )
            with folder.held():
                outcome = runner.run(job.task, folder, resume=True, show=lambda _: None)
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
        runner = TaskRunner(setup)
        runner.agents.slots = self.slots
        return runner

    def _setup_for(self, given: Setup) -> Setup:
        flags, own = self._flags, self._own
        tools = own.tools if flags.tools_config else given.tools
        if self._data_root:
            tools = tools.model_copy(update={"data_root": str(self._data_root.absolute())})
        models = own.models if flags.model_config else given.models.with_model(flags.model, flags.base_urls)
        llm_mode = own.llm_mode or given.llm_mode
        if llm_mode is None and given.models.mode(None) == "mock":
            llm_mode = "mock"
        return Setup(
            tools=tools,
            memory=own.memory if flags.memory_config else given.memory,
            models=models,
            model_place=own.model_place if flags.model_config else given.model_place,
            llm_mode=llm_mode,
            warnings=given.warnings,
        )


async def serve(address: str, queue: str, station: Station, tell: Callable[[str], None]) -> None:
    """Until Ctrl-C. The tasks that are then under way go back to the queue."""
    loop, stopped = asyncio.get_running_loop(), asyncio.Event()
    threads = ThreadPoolExecutor(station.slots, "oxcart-task")

    @activity.defn(name=ACTIVITY)
    async def run_task(written: str) -> bytes:
        cancellation, info = Cancellation(), activity.info()

        def work() -> bytes | None:
            cancellation.make_current()
            with suppress(Cancelled):
                return _parcel_for(written, f"{info.workflow_id}/{info.workflow_run_id}", station, tell)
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
        max_concurrent_activities=station.slots,
        max_heartbeat_throttle_interval=_HEARTBEAT,
        # Otherwise a dead worker would hold up the workflows that it had seen.
        max_cached_workflows=0,
        disable_eager_activity_execution=True,
    )
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, lambda *_: loop.call_soon_threadsafe(stopped.set))
    with threads:
        async with worker:
            tell(f"Taking tasks from the queue {queue} at {address}, {station.slots} at a time.")
            await stopped.wait()


def _parcel_for(written: str, name: str, station: Station, tell: Callable[[str], None]) -> bytes:
    """A task that did not come to an end is raised, so that Temporal tries it again, maybe elsewhere."""
    try:
        if json.loads(written)["version"] > VERSION:
            raise InputError("The task was submitted by a newer Oxcart. Upgrade the worker.")
        outcome, parcel = station.run(Job.model_validate_json(written), name)
    except OxcartError as error:
        message = " ".join(error.problems) if isinstance(error, BadInput) else str(error)
        tell(message)
        raise _failure(message, type(error).__name__) from None
    tell(f"{outcome.conversation_id}: {outcome.status}")
    if outcome.status in TO_REDO and outcome.error:
        raise _failure(outcome.error["message"], outcome.error["type"], parcel)
    return parcel


def _failure(message: str, kind: str, *parcel: bytes) -> ApplicationError:
    # As benign, or the SDK would log a traceback for each.
    return ApplicationError(message, *parcel, type=kind, category=ApplicationErrorCategory.BENIGN)
