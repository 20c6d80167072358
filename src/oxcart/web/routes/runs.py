"""Any stored run, whoever made it."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import APIRouter, Query

from oxcart.core.journal.archive import Overview
from oxcart.web.history import Run
from oxcart.web.state import TheServer

router = APIRouter(prefix="/api/runs", tags=["runs"])


@dataclass(frozen=True)
class RunList:
    runs: list[Overview]
    total: int


@router.get("")
def list_runs(
    server: TheServer,
    offset: Annotated[int, Query(ge=0)] = 0,
    limit: Annotated[int, Query(ge=1, le=500)] = 50,
) -> RunList:
    """The latest first."""
    return RunList(*server.history.latest_runs(offset, limit))


@router.get("/{run_id}")
def read_run(run_id: str, server: TheServer) -> Run:
    return server.history.run(run_id)


@router.get("/{run_id}/prompts")
def read_prompts(run_id: str, server: TheServer) -> list[str]:
    """What the model was sent, for each `model_replied`. It is empty where only one reply was possible."""
    return server.history.prompts(run_id)


@router.delete("/{run_id}", status_code=204)
def delete_run(run_id: str, server: TheServer) -> None:
    server.history.delete([run_id])
