"""Messages in OpenAI's chat format, as a run's history, a client's request and run files have them."""

import json
from collections.abc import Iterable, Mapping
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from oxcart.core.errors import InputError
from oxcart.core.messages import Message, Question, Reply, ToolCall, ToolResult
from oxcart.core.text import shorten


class Part(BaseModel):
    type: str
    text: str | None = None
    refusal: str | None = None


class ChatCall(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    id: str = ""
    name: str
    args: dict[str, Any] = {}

    @model_validator(mode="before")
    @classmethod
    def _flattened(cls, given: Any) -> Any:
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


class ChatText(BaseModel):
    role: Literal["system", "developer", "user", "assistant", "tool", "function"]
    content: str | list[Part] | None = None

    @property
    def instructs(self) -> bool:
        return self.role in ("system", "developer")

    def text(self) -> str:
        if not isinstance(self.content, list):
            return self.content or ""
        if other := next((part.type for part in self.content if part.type not in ("text", "refusal")), None):
            raise InputError(f"A message has a part of the type {shorten(other)!r}. Oxcart reads only text.")
        return "\n".join(part.text or part.refusal or "" for part in self.content)


class ChatMessage(ChatText):
    tool_calls: list[ChatCall] | None = None
    tool_call_id: str | None = None
    name: str | None = None

    def as_reply(self, calls_before: int = 0) -> Reply:
        numbered = enumerate(self.tool_calls or (), start=calls_before + 1)
        return Reply(self.text(), tuple(each.as_call(number) for number, each in numbered))

    def as_result(self, call: ToolCall) -> ToolResult:
        return ToolResult(call, self.text(), self.text())


def history_of(given: Iterable[Message | ChatMessage | Mapping[str, Any]]) -> tuple[list[Message], str]:
    """The conversation, and what its system messages say."""
    messages: list[Message] = []
    instructions: list[str] = []
    calls: list[ToolCall] = []
    answered = 0
    for number, entry in enumerate(given, start=1):
        if isinstance(entry, Message):
            messages.append(entry)
            continue
        each = _checked(entry, number)
        if each.instructs:
            instructions.append(each.text())
        elif each.role == "user":
            messages.append(Question(each.text()))
        elif each.role == "assistant":
            answered = len(calls)
            messages.append(reply := each.as_reply(len(calls)))
            calls += reply.calls
        else:
            # By its place where it has no id. Ids may repeat between turns, so the latest counts.
            by_id = (call for call in reversed(calls) if call.id == each.tool_call_id)
            by_place = [] if each.tool_call_id else calls[answered:]
            alone = ToolCall(each.name or "", {}, each.tool_call_id or "")
            messages.append(each.as_result(next(by_id, next(iter(by_place), alone))))
            answered += 1
    return messages, "\n".join(instructions).strip()


def _checked(entry: object, number: int) -> ChatMessage:
    try:
        return ChatMessage.model_validate(entry, from_attributes=True)
    except ValidationError as error:
        fault = error.errors()[0]
        where = ".".join(map(str, fault["loc"])) or "it"
        raise InputError(
            f"Message {number} of the history cannot be read ({where}: {fault['msg']})."
        ) from None
