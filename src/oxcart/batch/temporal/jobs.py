"""What a submitter and a worker agree on: one workflow for each task, and the connection."""

import hashlib
import io
import json
import zipfile
import zlib
from datetime import timedelta
from pathlib import Path

from pydantic import BaseModel
from temporalio import workflow
from temporalio.client import Client
from temporalio.common import RetryPolicy
from temporalio.envconfig import ClientConfig

from oxcart.batch.runfiles.folder import STATE, Outcome, ResultsFolder, State
from oxcart.batch.runfiles.setup import Setup
from oxcart.batch.runfiles.task import LoadedTask
from oxcart.batch.runfiles.task_files import TRACE
from oxcart.core.errors import EngineError, InputError
from oxcart.core.text import shorten

_LEFT_BEHIND = "left_on_worker.txt"
_WITH_PATHS = ("messages.json", "tool_messages.json", "tool_call_log.jsonl", "saved_memory.json", TRACE)
_LOGS = ("tool_call_log.jsonl", "runtime_log.jsonl")
_ENTRY_BYTES = 100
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


def packed(folder: ResultsFolder, worker: str) -> bytes:
    """The smallest files first. A list of those that do not fit goes in their place."""
    files = [each for each in folder.path.rglob("*") if each.is_file() and not each.is_symlink()]
    room, left = MOST_BYTES, []
    payload = io.BytesIO()
    with zipfile.ZipFile(payload, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.comment = str(folder.path).encode(errors="replace")
        for file in sorted(files, key=lambda each: (each.name != STATE, each.stat().st_size)):
            name = file.relative_to(folder.path).as_posix()
            data = file.read_bytes() if file.stat().st_size < 50 * MOST_BYTES else None
            size = len(zlib.compress(data or b"")) + 2 * len(name.encode()) + _ENTRY_BYTES
            if data is not None and size <= room:
                archive.writestr(name, data)
                room -= size
            else:
                left.append(str(file))
        if left:
            archive.writestr(
                _LEFT_BEHIND, "\n".join([f"Too large to send. They are on {worker}:", *left, ""])
            )
    return payload.getvalue()


def unpacked(payload: bytes, folder: ResultsFolder) -> tuple[Outcome, str]:
    """With a word on what was left behind. The state comes last, so that a part does not pass for all."""
    with zipfile.ZipFile(io.BytesIO(payload)) as archive:
        folder.remove(STATE)
        folder.remove(_LEFT_BEHIND)
        folder.inner("llm_calls").remove("llm_call_*")
        for name in set(archive.namelist()) - {STATE}:
            *parents, last = name.split("/")
            inner, data = folder, archive.read(name)
            for parent in parents:
                inner = inner.inner(parent)
            if name in _WITH_PATHS:
                data = _moved(data.decode(), archive.comment.decode(), str(folder.path)).encode(
                    errors="replace"
                )
            if name in _LOGS:
                data = _added_to(folder.path / name, data)
            inner.write(last.rpartition("\\")[2], data)
        state = State.model_validate_json(archive.read(STATE))
        left = archive.read(_LEFT_BEHIND).decode() if _LEFT_BEHIND in archive.namelist() else ""
    state.write(folder)
    assert state.outcome is not None
    return state.outcome, left


def _added_to(log: Path, lines: bytes) -> bytes:
    """Without the lines that it has, since a result may be collected twice."""
    before = log.read_bytes().splitlines(keepends=True) if log.is_file() else []
    return b"".join(dict.fromkeys([*before, *lines.splitlines(keepends=True)]))


def _moved(text: str, old: str, new: str) -> str:
    """A path is escaped once in JSON, and twice in a ToolMessage's content."""

    def escaped(path: str) -> str:
        return json.dumps(path, ensure_ascii=False)[1:-1]

    def rewritten(value: object) -> object:
        if isinstance(value, dict):
            is_stored = value.get("role") == "tool"
            return {
                key: each.replace(escaped(old), escaped(new))
                if is_stored and key == "content"
                else rewritten(each)
                for key, each in value.items()
            }
        if isinstance(value, list):
            return list(map(rewritten, value))
        return value.replace(old, new) if isinstance(value, str) else value

    if text.startswith(("[", "{\n")):
        return json.dumps(rewritten(json.loads(text)), ensure_ascii=False, indent=2) + "\n"
    lines = filter(None, text.split("\n"))
    return "".join(json.dumps(rewritten(json.loads(line)), ensure_ascii=False) + "\n" for line in lines)
