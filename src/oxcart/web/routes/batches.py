"""Submitting batches, and following them."""

import json
from dataclasses import dataclass
from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field

from oxcart.web.batches import Batch, TaskReport
from oxcart.web.routes.files import TAKES_A_FILE, Content, portable
from oxcart.web.state import TheServer

router = APIRouter(prefix="/api/batches", tags=["batches"])


class Questions(BaseModel):
    questions: list[str] = Field(min_length=1)


@dataclass(frozen=True)
class BatchReport:
    batch: Batch
    tasks: list[TaskReport]
    """While it runs, those that are done."""


@router.post("", status_code=202)
def submit_questions(body: Questions, server: TheServer) -> Batch:
    """A task for each."""
    tasks = (
        {"conversation_id": f"q{number}", "user_input": text}
        for number, text in enumerate(body.questions, start=1)
    )
    return server.batches.submit("questions.jsonl", "\n".join(map(json.dumps, tasks)).encode())


@router.post("/files/{name}", status_code=202, openapi_extra=TAKES_A_FILE)
def submit_file(name: str, content: Content, server: TheServer) -> Batch:
    """A task list as `oxcart run --input` takes it. The name's ending tells its format."""
    return server.batches.submit(portable(name), content)


@router.get("")
def list_batches(server: TheServer) -> list[Batch]:
    return server.batches.all()


@router.get("/{batch_id}")
def read_batch(
    batch_id: str,
    server: TheServer,
    offset: Annotated[int, Query(ge=0)] = 0,
    limit: Annotated[int, Query(ge=1, le=10_000)] = 200,
) -> BatchReport:
    batch, outcomes = server.batches.with_outcomes(batch_id)
    return BatchReport(
        batch, [server.batches.report_of(batch_id, each) for each in outcomes[offset : offset + limit]]
    )


@router.post("/{batch_id}/stop", status_code=204)
def stop_batch(batch_id: str, server: TheServer) -> None:
    """The tasks that are done are reported."""
    server.batches.stop(server.batches.with_outcomes(batch_id)[0].id)
