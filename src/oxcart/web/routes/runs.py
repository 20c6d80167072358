"""Any stored run, whoever made it."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import APIRouter, Query

from oxcart.journal.archive import Overview
from oxcart.web.desk import TheDesk
from oxcart.web.history import Run

router = APIRouter(prefix="/api/runs", tags=["runs"])


@dataclass(frozen=True)
class RunList:
    runs: list[Overview]
    total: int


@router.get("")
def list_runs(
    desk: TheDesk, offset: Annotated[int, Query(ge=0)] = 0, limit: Annotated[int, Query(ge=1, le=500)] = 50
) -> RunList:
    """The latest first."""
    return RunList(*desk.history.latest_runs(offset, limit))


@router.get("/{run_id}")
def read_run(run_id: str, desk: TheDesk) -> Run:
    return desk.history.run(run_id)


@router.get("/{run_id}/prompts")
def read_prompts(run_id: str, desk: TheDesk) -> list[str]:
    """What the model was sent, for each `model_replied`. It is empty where only one reply was possible."""
    return desk.history.prompts(run_id)


@router.delete("/{run_id}", status_code=204)
def delete_run(run_id: str, desk: TheDesk) -> None:
    desk.history.delete([run_id])
