"""Runs and conversations: asking, following, stopping, approving, listing and deleting."""

import secrets
from dataclasses import dataclass
from typing import Annotated, Any

from fastapi import APIRouter, Query, Response
from pydantic import BaseModel, Field

from oxcart.web.downloads import GIVES_A_FILE, attachment
from oxcart.web.exporting import as_markdown
from oxcart.web.history import Heading, Run
from oxcart.web.markdown import Piece, pieces_of
from oxcart.web.state import TheServer
from oxcart.web.streaming import EventStream, SentEvent

router = APIRouter(prefix="/api", tags=["runs"])

_STREAM: dict[str, Any] = {
    "model": SentEvent,
    "content": {EventStream.media_type: {"schema": {"type": "object"}}},
}


class Ask(BaseModel, extra="forbid", use_attribute_docstrings=True):
    prompt: str = Field(min_length=1)
    conversation: str | None = None
    """Left out: a new one."""


class Verdict(BaseModel, extra="forbid", strict=True, use_attribute_docstrings=True):
    approve: bool | None = None
    """For a call that waits. Left out, the run just goes on."""
    reason: str = ""
    """For a no. The model is told it."""
    call_id: str | None = None
    """If given, the verdict holds only if this is the call that waits."""


class Title(BaseModel):
    title: str = Field(min_length=1, max_length=200)


class Markdown(BaseModel):
    text: str = Field(max_length=200_000)
    unverified: list[str] = Field([], max_length=2000)


@dataclass(frozen=True)
class Queued:
    run_id: str
    conversation: str | None


@router.post("/runs", status_code=202)
def ask(body: Ask, server: TheServer) -> Queued:
    """Queue a question. The run goes on whether or not anyone follows it."""
    feed = server.turns.ask(body.prompt, conversation=body.conversation or f"chat-{secrets.token_hex(6)}")
    return Queued(feed.run_id, feed.conversation)


@router.get("/runs/{run_id}/events", response_class=EventStream, status_code=200, responses={200: _STREAM})
def follow(run_id: str, server: TheServer) -> EventStream:
    """The run's events from its start, and on as they happen, up to `end`."""
    if feed := server.turns.feeds().get(run_id):
        return EventStream(feed.follow())
    return EventStream(server.history.replay(server.history.run(run_id)))


@router.post("/runs/{run_id}/stop", status_code=204)
def stop(run_id: str, server: TheServer) -> None:
    server.history.stop(run_id)


@router.post("/runs/{run_id}/resume", status_code=202)
def resume(run_id: str, body: Verdict, server: TheServer) -> Queued:
    """Go on with a run that was cut short, or answer the call that waits for approval."""
    verdict = (body.reason or False) if body.approve is False else body.approve
    feed = server.turns.resume(server.history.resumable(run_id), verdict, body.call_id)
    return Queued(feed.run_id, feed.conversation)


@router.get("/conversations")
def list_conversations(server: TheServer) -> list[Heading]:
    """This workspace's, the latest first."""
    return server.history.conversations()


@router.get("/conversations/{name}")
def read_conversation(name: str, server: TheServer) -> list[Run]:
    return server.history.turns_of(name)


@router.delete("/conversations/{name}", status_code=204)
def delete_conversation(name: str, server: TheServer) -> None:
    """With its runs, and what they put in memory."""
    server.history.delete_conversation(name)


@router.put("/conversations/{name}", status_code=204)
def rename_conversation(name: str, body: Title, server: TheServer) -> None:
    server.history.rename(name, body.title)


@router.get("/conversations/{name}/export", **GIVES_A_FILE)
def export_conversation(name: str, server: TheServer) -> Response:
    """As Markdown."""
    turns = map(server.history.as_it_stands, server.history.turns_of(name))
    return attachment(f"{name}.md", as_markdown(turns).encode())


@router.post("/markdown", response_model_exclude_defaults=True)
def parse_markdown(body: Markdown) -> list[Piece]:
    """An answer as pieces to build elements from, with its unverified figures marked."""
    return pieces_of(body.text, body.unverified)


@dataclass(frozen=True)
class RunList:
    runs: list[Run]
    """Without their events."""
    total: int


@router.get("/runs")
def list_runs(
    server: TheServer,
    offset: Annotated[int, Query(ge=0)] = 0,
    limit: Annotated[int, Query(ge=1)] = 50,
    query: str = "",
    status: Annotated[str, Query(description="One, or several with commas between.")] = "",
    everywhere: bool = False,
) -> RunList:
    """This folder's or, with `everywhere`, all on the machine. The latest first."""
    run_ids = server.history.run_ids(query, status.replace(",", " ").split(), everywhere=everywhere)
    return RunList(list(server.history.in_brief(run_ids[offset : offset + limit])), len(run_ids))


@router.get("/runs/{run_id}")
def read_run(run_id: str, server: TheServer) -> Run:
    return server.history.with_actions(server.history.run(run_id))


@router.get("/runs/{run_id}/prompts")
def read_prompts(run_id: str, server: TheServer) -> list[str]:
    """What the model was sent, for each `model_replied`. It is empty where only one reply was possible."""
    return server.history.transcript(run_id).prompts


@router.delete("/runs/{run_id}", status_code=204)
def delete_run(run_id: str, server: TheServer) -> None:
    server.history.delete([run_id])
