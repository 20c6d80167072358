"""Messages, calls and schemas as run files store them."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal, TypeVar

from pydantic import ConfigDict, Field, model_validator

from oxcart.core.errors import ErrorCode
from oxcart.core.messages import Failure, Message, Question, Reply, ToolCall, ToolResult
from oxcart.runs.inputs.checking import Problems, Section


class _Stored(Section):
    """These files are outputs too, and an output may gain fields."""

    model_config = ConfigDict(extra="ignore", coerce_numbers_to_str=True)


class StoredCall(_Stored):
    id: str = ""
    name: str
    args: dict[str, Any] = Field(default_factory=dict)

    @model_validator(mode="before")
    @classmethod
    def _from_openais_form(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        given = given | given["function"] if isinstance(given.get("function"), dict) else given
        args = given.get("args", given.get("arguments"))
        try:
            return given | {"args": json.loads(args) if isinstance(args, str) else args or {}}
        except ValueError:
            return given | {"args": args}

    def as_call(self, number: int) -> ToolCall:
        return ToolCall(self.name, self.args, self.id or f"call{number:05}")


class StoredMessage(_Stored):
    role: Literal["system", "user", "assistant", "tool"] = "assistant"
    content: str = ""
    tool_calls: list[StoredCall] = Field(default_factory=list)
    tool_call_id: str = ""
    name: str = ""
    status: str = "success"

    def as_reply(self, calls_before: int = 0) -> Reply:
        numbered = enumerate(self.tool_calls, start=calls_before + 1)
        return Reply(self.content, tuple(each.as_call(number) for number, each in numbered))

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


def conversation_in(stored: Sequence[StoredMessage]) -> list[Message]:
    """Without the system messages."""
    messages: list[Message] = []
    calls: list[ToolCall] = []
    answered = 0
    for each in stored:
        if each.role == "user":
            messages.append(Question(each.content))
        elif each.role == "assistant":
            answered = len(calls)
            messages.append(reply := each.as_reply(len(calls)))
            calls += reply.calls
        elif each.role == "tool":
            # By its place where it has no id. Ids may repeat between turns, so the latest counts.
            by_id = (call for call in reversed(calls) if call.id == each.tool_call_id)
            by_place = [] if each.tool_call_id else calls[answered:]
            alone = ToolCall(each.name, {}, each.tool_call_id)
            messages.append(each.as_result(next(by_id, next(iter(by_place), alone))))
            answered += 1
    return messages
