"""What a task came to, and the record in its folder by which `--resume` finds its place."""

import json
import secrets
from typing import Any

from pydantic import BaseModel

from oxcart.batch.runfiles.outputs import forms
from oxcart.batch.runfiles.outputs.folder import ResultsFolder
from oxcart.core.errors import OxcartError, ToolError
from oxcart.core.system.storage import refuse_if_newer
from oxcart.files.output import TASK_STATE

ERROR = "error"
"""The status of a task that did not come to an end, and that `--resume` takes up again."""
TO_REDO = (ERROR, "partial")
FILE_NOT_FOUND = "file_not_found"
"""The run came to an end, but without the file that it was about. `--resume` starts it afresh."""
UNFINISHED = "unfinished"
"""In the report of a batch that was stopped."""
VERSION = 1
STATE = TASK_STATE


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
    def fresh(cls, conversation_id: str, digest: str) -> "State":
        return cls(digest=digest, key=f"{conversation_id.lstrip('.-')}-{secrets.token_hex(4)}".lstrip("-"))

    @classmethod
    def found_in(cls, folder: ResultsFolder, digest: str) -> "State | None":
        try:
            stored = json.loads((folder.path / STATE).read_bytes())
            refuse_if_newer(folder.path / STATE, stored["version"], VERSION)
            state = cls.model_validate(stored)
        except (OSError, ValueError, LookupError, TypeError):
            return None
        is_void = state.outcome and state.outcome.status == FILE_NOT_FOUND
        return state if state.digest == digest and not is_void else None

    def run_id(self, turn: int) -> str:
        return f"{self.key}-{turn}"

    def write(self, folder: ResultsFolder) -> None:
        folder.write_json(STATE, self.model_dump())
