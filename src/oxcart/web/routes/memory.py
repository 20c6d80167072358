"""The memories that this workspace sees."""

import re
from dataclasses import dataclass
from typing import Annotated

from fastapi import APIRouter, Depends, Query
from pydantic import BaseModel

from oxcart.core.text import shorten
from oxcart.memory.conversations import gist_of
from oxcart.memory.memory import Memory
from oxcart.memory.records import Record
from oxcart.web.errors import Refusal
from oxcart.web.state import TheServer

router = APIRouter(prefix="/api/memories", tags=["memory"])


async def _memory_of(server: TheServer) -> Memory:
    if server.memory is None:
        raise Refusal(409, "The server was started with --no-memory.")
    return server.memory


TheMemory = Annotated[Memory, Depends(_memory_of)]


class NewMemory(BaseModel, extra="forbid"):
    text: str
    is_global: bool = False


class Edit(BaseModel, extra="forbid", use_attribute_docstrings=True):
    text: str
    updated_at: str | None = None
    """As it was read. If the memory has changed since, the edit is refused."""


@dataclass(frozen=True)
class MemoryEntry:
    id: str
    title: str
    snippet: str
    is_global: bool
    updated_at: str


@dataclass(frozen=True)
class EntryList:
    memories: list[MemoryEntry]
    total: int


@dataclass(frozen=True)
class MemoryDocument:
    memory: Record
    history: list[Record]
    """The oldest first."""


@router.get("")
def list_memories(
    memory: TheMemory, server: TheServer, query: str = "", limit: Annotated[int, Query(ge=1, le=10_000)] = 100
) -> EntryList:
    """The best matches first or, without a query, the latest."""
    root = server.config.root
    if query.strip():
        found = [(hit.record, hit.passage) for hit in memory.search(query, limit, workspace=root)]
    else:
        records = sorted(memory.all(workspace=root), key=lambda each: each.updated_at, reverse=True)
        found = [(record, record.text[:1000]) for record in records]
    entries = [
        MemoryEntry(record.id, record.headline, _snippet(text), not record.workspace, record.updated_at)
        for record, text in found[:limit]
    ]
    return EntryList(entries, len(found))


def _snippet(text: str) -> str:
    """On one line, a table would be a run of pipes."""
    return shorten(re.sub(r"(?:\|[^|]{0,80}){6,}\|", "…", gist_of(text)), 200)


@router.post("", status_code=201)
def add_memory(body: NewMemory, memory: TheMemory, server: TheServer) -> Record:
    return memory.add(body.text, workspace="" if body.is_global else server.config.root)


@router.get("/{memory_id:path}")
def read_memory(memory_id: str, memory: TheMemory) -> MemoryDocument:
    return MemoryDocument(_record(memory, memory_id), memory.history(memory_id))


@router.put("/{memory_id:path}")
def edit_memory(memory_id: str, body: Edit, memory: TheMemory) -> Record:
    """The earlier text goes into its history."""
    if body.updated_at not in (None, _record(memory, memory_id).updated_at):
        raise Refusal(409, "This memory has changed since it was opened. Copy your text, and open it again.")
    return memory.add(body.text, memory_id)


@router.delete("/{memory_id:path}", status_code=204)
def forget_memory(memory_id: str, memory: TheMemory) -> None:
    """For good, with its history."""
    memory.forget(_record(memory, memory_id).id)


def _record(memory: Memory, memory_id: str) -> Record:
    if record := memory.get(memory_id):
        return record
    raise Refusal(404, f"There is no memory {shorten(memory_id)!r}.")
