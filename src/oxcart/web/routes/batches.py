"""Submitting batches, and following them."""

import json
from dataclasses import dataclass
from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field

from oxcart.web.batches import Batch, TaskReport
from oxcart.web.desk import TheDesk
from oxcart.web.routes.files import TAKES_A_FILE, Content, portable

router = APIRouter(prefix="/api/batches", tags=["batches"])


class Questions(BaseModel):
    questions: list[str] = Field(min_length=1)


@dataclass(frozen=True)
class Report:
    batch: Batch
    tasks: list[TaskReport]
    """While it runs, those that are done."""


@router.post("", status_code=202)
def submit_questions(body: Questions, desk: TheDesk) -> Batch:
    """A task for each, which is shown evidence as a question in the chat is."""
    max_steps = desk.agents.current.preferences.max_steps
    tasks = [
        {"conversation_id": f"q{number}", "user_input": text, "evidence_first": True, "max_turns": max_steps}
        for number, text in enumerate(body.questions, start=1)
    ]
    return desk.batches.submit("questions.json", json.dumps(tasks).encode())


@router.post("/files/{name}", status_code=202, openapi_extra=TAKES_A_FILE)
def submit_file(name: str, content: Content, desk: TheDesk) -> Batch:
    """A task list as `oxcart run --input` takes it. The name's ending tells its format."""
    return desk.batches.submit(portable(name), content)


@router.get("")
def list_batches(desk: TheDesk) -> list[Batch]:
    return desk.batches.all()


@router.get("/{batch_id}")
def read_batch(
    batch_id: str,
    desk: TheDesk,
    offset: Annotated[int, Query(ge=0)] = 0,
    limit: Annotated[int, Query(ge=1, le=10_000)] = 200,
) -> Report:
    batch, outcomes = desk.batches.with_outcomes(batch_id)
    return Report(
        batch, [desk.batches.report_of(batch_id, each) for each in outcomes[offset : offset + limit]]
    )


@router.post("/{batch_id}/stop", status_code=204)
def stop_batch(batch_id: str, desk: TheDesk) -> None:
    """The tasks that are done are reported."""
    desk.batches.stop(desk.batches.with_outcomes(batch_id)[0].id)
