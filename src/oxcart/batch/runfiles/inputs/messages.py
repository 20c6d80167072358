"""Messages, calls and schemas as run files store them."""

import json
from pathlib import Path
from typing import Any, Literal, TypeVar

from pydantic import ConfigDict, Field, model_validator

from oxcart.batch.runfiles.inputs.checking import InputModel, Problems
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
