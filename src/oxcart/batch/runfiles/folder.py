"""An output folder, and the record in it by which `--resume` finds its place."""

import hashlib
import json
import os
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager
from functools import lru_cache
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from oxcart.batch.answers import ERROR, FILE_NOT_FOUND
from oxcart.batch.runfiles import forms
from oxcart.core.errors import InputError, OxcartError, ToolError
from oxcart.core.system.storage import (
    PRIVATE,
    home_folder,
    locked,
    make_folder,
    read_versioned,
    replacing,
    storing,
)
from oxcart.files.output import TASK_STATE

FLAG = "--outdir"
TO_REDO = (ERROR, "partial")
"""The statuses of a task that `--resume` goes on with. One whose file was not found starts afresh."""
VERSION = 1
STATE = TASK_STATE


class ResultsFolder:
    def __init__(self, path: Path) -> None:
        self.path = path.expanduser().resolve()
        with storing(self.path, FLAG):
            self._is_private = make_folder(self.path)

    def inner(self, name: str) -> "ResultsFolder":
        if (self.path / name).resolve().parent != self.path:
            raise InputError(f"{self.path / name} leads out of the output folder. Remove the link.")
        return ResultsFolder(self.path / name)

    def write(self, name: str, content: str | bytes | Iterable[str]) -> Path:
        target = self.path / name
        with (
            storing(self.path, FLAG),
            replacing(target, private=self._is_private) as temporary,
            temporary.open("wb") as file,
        ):
            for part in [content] if isinstance(content, str | bytes) else content:
                file.write(part if isinstance(part, bytes) else part.encode(errors="replace"))
        return target

    def write_json(self, name: str, value: Any) -> Path:
        return self.write(name, _indented(json.dumps(value)))

    def log(self, name: str, entries: Iterable[Any]) -> None:
        lines = "".join(json.dumps(entry, ensure_ascii=False) + "\n" for entry in entries)
        with storing(self.path, FLAG):
            if self._is_private:
                (self.path / name).touch(PRIVATE)
            with (self.path / name).open("ab") as file:
                file.write(lines.encode(errors="replace"))

    def remove(self, pattern: str) -> None:
        with storing(self.path, FLAG):
            for file in self.path.glob(pattern):
                file.unlink()

    def file_names(self) -> Iterator[str]:
        """With those of inner folders, as `inner/name`."""
        for parent, _, names in os.walk(self.path):
            inner = Path(parent).parts[len(self.path.parts) :]
            yield from ("/".join([*inner, name]) for name in names)

    def held(self) -> AbstractContextManager[None]:
        """For this process alone. The lock lies elsewhere, so that the folder holds only results."""
        name = hashlib.sha256(bytes(self.path)).hexdigest()[:24]
        refusal = InputError(f"Another run is writing to {self.path}. Wait, or choose another {FLAG}.")
        return locked(home_folder() / "locks" / name, 0, refusal)


@lru_cache(maxsize=16)
def _indented(compact: str) -> str:
    """Indenting is slow, and every task writes the same long list of tools."""
    return json.dumps(json.loads(compact), ensure_ascii=False, indent=2) + "\n"


class Outcome(BaseModel):
    conversation_id: str
    status: str
    execution_mode: str = "integrated"
    llm_mode: str = ""
    tools: list[str] = []
    tool_rounds_used: int = 0
    llm_call_count: int = 0
    prompt_tokens: int = 0
    completion_tokens: int = 0
    elapsed_ms: float = 0.0
    answer: str = ""
    unverified: list[str] = []
    doubts: list[str] = []
    error: dict[str, Any] | None = None

    @classmethod
    def after(cls, error: Exception, conversation_id: str) -> "Outcome":
        return cls(conversation_id=conversation_id, status=ERROR, error=failure_of(error))


def failure_of(error: Exception) -> forms.Json:
    code = "not_run" if isinstance(error, OxcartError) else "bug"
    if isinstance(error, ToolError):
        code = error.code
    return forms.error_of(type(error).__name__, str(error), code)


class State(BaseModel):
    format: str = "oxcart-run-state"
    version: int = VERSION
    digest: str
    """Of the task. One that was edited starts afresh."""
    key: str
    """What its journals are named after."""
    outcome: Outcome | None = None

    @classmethod
    def found_in(cls, folder: Path, digest: str) -> "State | None":
        try:
            state = cls.model_validate(read_versioned(folder / STATE, VERSION))
        except (OSError, ValueError, LookupError, TypeError):
            return None
        is_void = state.outcome and state.outcome.status == FILE_NOT_FOUND
        return state if state.digest == digest and not is_void else None

    def run_id(self, turn: int) -> str:
        return f"{self.key}-{turn}"

    def write(self, folder: ResultsFolder) -> None:
        folder.write_json(STATE, self.model_dump())
