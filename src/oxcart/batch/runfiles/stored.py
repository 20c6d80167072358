"""Messages, calls and schemas as run files store them, and the fixtures that are made of them."""

import json
from pathlib import Path
from typing import Any, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field, model_validator

from oxcart.batch.runfiles.checking import InputModel, Place, Problems
from oxcart.core.errors import ErrorCode
from oxcart.core.messages import Failure, ToolCall, ToolResult
from oxcart.core.openai_messages import ChatCall, ChatMessage


class _Stored(InputModel):
    """These files are outputs too, and an output may gain fields."""

    model_config = ConfigDict(extra="ignore", coerce_numbers_to_str=True)


class StoredCall(_Stored, ChatCall):
    pass


class StoredMessage(_Stored, ChatMessage):
    role: Literal["system", "user", "assistant", "tool"] = "assistant"
    content: str = ""
    status: str = "success"

    def as_result(self, call: ToolCall) -> ToolResult:
        """The model is shown the output alone, and not the SkillResult around it."""
        try:
            skill_result = json.loads(self.content)
            output, error = skill_result["output"], skill_result.get("error")
        except (ValueError, LookupError, TypeError):
            output, error = self.content, self.status == "error" and self.content
        if error:
            message = str(error.get("message") if isinstance(error, dict) else error)
            failure = Failure("ToolError", message, ErrorCode.TOOL_FAILED)
            return ToolResult(call, f"Error: {message}", error=failure)
        text = output if isinstance(output, str) else json.dumps(output, ensure_ascii=False)
        return ToolResult(call, text, output)


class StoredSchema(_Stored):
    name: str
    description: str = ""
    parameters: dict[str, Any] = Field(default_factory=dict)

    @model_validator(mode="before")
    @classmethod
    def _unwrapped(cls, given: Any) -> Any:
        return given.get("function", given) if isinstance(given, dict) else given


T = TypeVar("T", bound=_Stored)


def list_of(kind: type[T], file: Path, key: str, problems: Problems, place: str = "") -> list[T]:
    """From an array, or from an object that has one under `key`."""
    value = problems.value_of(file, place)
    value = value.get(key, value) if isinstance(value, dict) else value
    if value is not None and not isinstance(value, list):
        problems.add(file, f"it should be an array, or an object with {key}.")
        return []
    entries = enumerate(value or (), start=1)
    checked = (problems.checked(each, kind, f"{file}, entry {at}", file.parent) for at, each in entries)
    return [each for each in checked if each is not None]


class FixturePaths(InputModel):
    ai_messages_path: Place
    tool_messages_path: Place | None = None
    tools_schema_path: Place | None = None
    selected_memory_path: Place | None = None


class Fixture(BaseModel):
    ai_messages: list[StoredMessage]
    tool_messages: list[StoredMessage]
    """One for each call, in the calls' order."""
    tools_schema: Any
    selected_memory: Any


def read_fixture(paths: FixturePaths, place: str, problems: Problems) -> Fixture:
    def value_of(path: str | None, field: str) -> Any:
        return problems.value_of(Path(path), f"{place}: fixtures.{field}") if path else {}

    file = Path(paths.ai_messages_path)
    replies = list_of(StoredMessage, file, "ai_messages", problems, f"{place}: fixtures.ai_messages_path")
    by_id = value_of(paths.tool_messages_path, "tool_messages_path")
    if isinstance(by_id, list):  # as a run writes them
        by_id = {each.get("tool_call_id"): each for each in by_id if isinstance(each, dict)}
    # A file that cannot be read is one problem, and not one for each call.
    calls = [] if by_id is None else [call for reply in replies for call in reply.tool_calls or ()]
    results = []
    for call in calls:
        where = paths.tool_messages_path or f"{place}: fixtures.tool_messages_path"
        if not isinstance(by_id, dict) or call.id not in by_id:
            problems.add(where, f"it should map the call id {call.id!r} to a ToolMessage.")
        elif result := problems.checked(by_id[call.id], StoredMessage, f"{where}, {call.id}", file.parent):
            results.append(result)
    return Fixture(
        ai_messages=replies,
        tool_messages=results,
        tools_schema=value_of(paths.tools_schema_path, "tools_schema_path") or [],
        selected_memory=value_of(paths.selected_memory_path, "selected_memory_path"),
    )
