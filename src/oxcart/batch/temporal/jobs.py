"""What a submitter and a worker agree on: one workflow for each task, and the connection."""

import hashlib
from datetime import timedelta

from pydantic import BaseModel
from temporalio import workflow
from temporalio.client import Client
from temporalio.common import RetryPolicy
from temporalio.envconfig import ClientConfig

from oxcart.batch.runfiles.inputs.setup import Setup
from oxcart.batch.runfiles.inputs.task import LoadedTask
from oxcart.core.errors import EngineError, InputError
from oxcart.core.text import shorten

VERSION = 2
"""A job without settings is still of version 1, so that its id stays the same."""
ACTIVITY = "oxcart-run-task"
MOST_BYTES = 1_500_000
"""Of a job or its result. Temporal refuses a payload over 2 MB."""
SILENCE = timedelta(seconds=15)
"""After so long without a heartbeat a worker is taken for dead."""
_ATTEMPTS = 5


class Submission(BaseModel):
    version: int
    setup: Setup
    task: LoadedTask

    def as_json(self) -> str:
        return self.model_dump_json(exclude_defaults=True)

    def id_in(self, batch_id: str) -> str:
        """The same for the same task and configuration, which is what keeps it from running twice."""
        meant = {"setup": {"warnings", "model_place"}}
        digest = hashlib.sha256(self.model_dump_json(exclude_defaults=True, exclude=meant).encode())
        return f"oxcart/{batch_id}/{self.task.conversation_id}/{digest.hexdigest()[:16]}"


@workflow.defn(name="oxcart-task", sandboxed=False)
class TaskWorkflow:
    @workflow.run
    async def run(self, job: str) -> bytes:
        payload: bytes = await workflow.execute_activity(
            ACTIVITY,
            job,
            result_type=bytes,
            start_to_close_timeout=timedelta(days=7),
            heartbeat_timeout=SILENCE,
            retry_policy=RetryPolicy(maximum_attempts=_ATTEMPTS),
        )
        return payload


async def connect(address: str) -> Client:
    """The namespace, TLS and key come from Temporal's own variables and configuration file."""
    try:
        settings = ClientConfig.load_client_connect_config()
    except (RuntimeError, OSError, ValueError) as error:
        raise InputError(f"Temporal's settings cannot be used: {shorten(str(error), 200)}.") from None
    settings["target_host"] = address
    try:
        return await Client.connect(**settings)
    except (RuntimeError, ValueError) as error:
        raise EngineError(
            f"Cannot reach Temporal at {address} ({shorten(str(error), 160)}). Check the address."
        ) from None
