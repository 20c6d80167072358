"""`memory.yaml`, and the memories that a task selects and saves."""

import os
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pydantic import Field

from oxcart.batch.runfiles.checking import InputModel, Place, Problems, path_from
from oxcart.batch.runfiles.forms import error_of
from oxcart.batch.runfiles.task import Retrieval
from oxcart.core.figures import figures_in
from oxcart.core.messages import Message, Question, Reply, ToolResult
from oxcart.memory.conversations import Turn
from oxcart.memory.listing import entry_of
from oxcart.memory.memory import Memory
from oxcart.memory.recalling import Recalled, Recollection
from oxcart.memory.records import MemoryType

_INNER_PLACES = ("global_memory_dir", "conversation_memory_dir", "index_path")


class MemoryConfig(InputModel):
    root_dir: Place | None = None
    """By default, Oxcart's own memory."""
    global_memory_dir: str = "global"
    conversation_memory_dir: str = "conversations"
    index_path: str = "memory_index.json"
    max_memory_chars: int = Field(default=2000, ge=0)

    def open(self) -> Memory:
        return Memory(
            self.root_dir,
            global_dir=self.global_memory_dir,
            conversation_dir=self.conversation_memory_dir,
            index_path=self.index_path,
        )


class _MemoryFile(InputModel):
    memory: MemoryConfig


def read_memory_config(file: Path | None, problems: Problems) -> MemoryConfig:
    given = problems.section_of(file, _MemoryFile) if file else None
    if given is None:
        return MemoryConfig()
    config = given.memory
    root = Path(config.root_dir or "memory").absolute()
    if root.is_file():
        problems.add(file, f"memory.root_dir should be a folder, but {root} is a file.")
    for key in _INNER_PLACES:
        path = path_from(root, getattr(config, key))
        if root in path.parents:
            setattr(config, key, os.path.relpath(path, root))
        else:
            problems.add(file, f"memory.{key} should lie inside root_dir, but is {getattr(config, key)!r}.")
            setattr(config, key, getattr(MemoryConfig(), key))
    return config


@dataclass
class Selection:
    """A conversation's memories. Each is shown once, and all share one budget."""

    memory: Memory
    max_chars: int
    ids: Sequence[str] = ()
    with_global: bool = False
    retrieval: Retrieval = "id"
    top_k: int = 5
    _shown: list[Recollection] = field(default_factory=list)
    _unknown: list[str] = field(default_factory=list)
    _left_out: list[str] = field(default_factory=list)
    _queries: list[str] = field(default_factory=list)

    def for_turn(self, query: str) -> Recalled | None:
        is_first = not self._queries
        self._queries.append(query)
        ids, with_global = (self.ids, self.with_global) if is_first else ((), False)
        if not (ids or with_global or self.retrieval != "id"):
            return None
        recalled = self.memory.recall(
            "" if self.retrieval == "id" else query,
            ids=ids,
            all_global=with_global,
            top_k=self.top_k,
            mode="fused" if self.retrieval in ("id", "hybrid") else self.retrieval,
            max_chars=self.max_chars - self._total_chars,
            keep=lambda hit: not any(hit.passage in each.text for each in self._shown),
        )
        self._shown += recalled.memories
        self._unknown += recalled.unknown_ids
        self._left_out += recalled.left_out
        return recalled

    @property
    def warnings(self) -> list[str]:
        return [error["message"] for error in self._errors]

    def report(self) -> dict[str, Any]:
        return {
            "status": self._status,
            "query": "\n".join(self._queries) or None,
            "selected_memory_docs": list(map(_document, self._shown)),
            "max_memory_chars": self.max_chars,
            "total_chars": self._total_chars,
            "truncated": bool(self._left_out),
            "errors": self._errors,
        }

    @property
    def _status(self) -> str:
        if not self._unknown:
            return "success"
        return "partial" if self._shown else "error"

    @property
    def _total_chars(self) -> int:
        return sum(len(each.text) for each in self._shown)

    @property
    def _errors(self) -> list[dict[str, str]]:
        return [
            error_of("MemoryNotFound", f"There is no memory {id}.", "not_found") | {"memory_id": id}
            for id in self._unknown
        ]


def _document(memory: Recollection) -> dict[str, Any]:
    entry = entry_of(memory.record)
    return {key: entry[key] for key in ("memory_id", "memory_type", "title", "path")} | {
        "content": memory.text,
        "original_chars": len(memory.record.text),
        "included_chars": len(memory.text),
        "truncated": len(memory.text) < len(memory.record.text),
    }


def turns_in(messages: Sequence[Message], unverified: Collection[str]) -> list[Turn]:
    """Of a question only the user's words count, so no memory that went with it is saved again."""
    starts = [at for at, each in enumerate(messages) if isinstance(each, Question)]
    turns = []
    for start, end in zip(starts, [*starts[1:], len(messages)], strict=False):
        question, *rest = messages[start:end]
        answers = [each.text for each in rest if isinstance(each, Reply) and not each.calls]
        answer = answers[-1] if answers else ""
        results = (each for each in rest if isinstance(each, ToolResult) and not each.error)
        tools = list(dict.fromkeys(each.call.name for each in results))
        is_backed = set(figures_in(answer)).isdisjoint(unverified)
        turns.append(Turn(question.text, answer * is_backed, tools, was_carried_out=bool(tools)))
    return turns


def save(
    memory: Memory,
    config: MemoryConfig,
    conversation_id: str,
    kind: MemoryType,
    turns: Sequence[Turn],
    source_paths: dict[str, str],
) -> dict[str, Any]:
    """Gives `saved_memory.json`."""
    record = memory.save_conversation(conversation_id, turns, type=kind, afresh=True)
    return {
        "status": "success",
        **entry_of(record),
        "index_path": config.index_path,
        "source_paths": source_paths,
    }
