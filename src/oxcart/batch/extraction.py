"""Extraction as a batch: one task a file, so that it spreads over slots and servers."""

import hashlib
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from oxcart.batch.answers import ERROR, FILE_NOT_FOUND, Answer
from oxcart.batch.runner import BatchRunner, Show, Task, concurrently
from oxcart.builtin.jobs.extract import ExtractRows
from oxcart.builtin.jobs.fields import Row
from oxcart.core.errors import ErrorCode, InputError, ModelError, OxcartError
from oxcart.core.events import Status
from oxcart.core.journal.store import new_run_id
from oxcart.core.messages import ToolCall
from oxcart.models.engines.mock.model import MOCK
from oxcart.settings import RunOptions, Settings


def unread(file: str) -> Answer:
    return Answer(conversation_id=hashlib.sha256(file.encode()).hexdigest()[:16], question=file)


def with_row(answer: Answer, output: Any, error: Mapping[str, Any] | None) -> Answer:
    """From the call's result. A file that cannot be read is not left to do, unless it may yet be there."""
    row = Row(file=answer.question, error=error["message"]) if error else Row(**output["rows"][0])
    is_missing = error is not None and error["code"] == ErrorCode.NOT_FOUND
    status = FILE_NOT_FOUND if is_missing else ERROR if row.error else Status.SUCCESS
    return answer.model_copy(
        update={"extracted": row, "status": status, "error": row.error, "is_left": is_missing}
    )


def call_for(file: str, names: Sequence[str]) -> ToolCall:
    return ToolCall(ExtractRows.name, {"files": file, "fields": [{"name": name} for name in names]})


def extract_each(
    files: Sequence[str],
    names: Sequence[str],
    settings: Settings,
    collect: Callable[[Answer], None],
    show: Show,
    *,
    at_once: int,
    servers: Sequence[str] = (),
    output_dir: Path | None = None,
) -> None:
    """An answer has no row if the model failed."""
    if settings.model == MOCK and not servers:
        settings = replace(settings, base_url=None, profile=None)
    at_once = min(at_once, len(files))
    settings = replace(settings, tools=[ExtractRows.name], style=None, memory=None, slots=at_once)

    def extracted(file: str) -> Answer:
        answer, run_id, began = unread(file), new_run_id(), time.perf_counter()
        options = RunOptions(run_id=run_id, call=call_for(file, names), output_dir=output_dir)
        try:
            done = runner.run(
                Task(settings, [(f"Extract {', '.join(names)} from {file}.", options)], servers), show
            )
        finally:
            with suppress(OxcartError):  # the table is the record, and the job's cache is what a rerun needs
                runner.runs.delete(run_id)
        if isinstance(done.error, InputError | ModelError):  # no other file would fare better
            raise done.error
        answer.elapsed_ms = (time.perf_counter() - began) * 1000
        result = done.runs[0].result if done.runs else None
        if result is None or result.status != Status.SUCCESS:
            answer.status, answer.error = ERROR, result.error if result else str(done.error)
            return answer
        answer.prompt_tokens = result.usage.prompt_tokens
        (called,) = done.runs[0].steps[0].results
        return with_row(answer, called.output, called.error.as_json() if called.error else None)

    with closing(BatchRunner()) as runner:
        concurrently(extracted, iter(files), at_once, collect)
