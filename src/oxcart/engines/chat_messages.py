"""A request as the messages of a chat API. The list only grows from one request to the next."""

from collections.abc import Sequence
from typing import Any

from oxcart.core.messages import Message, Question, Reply, ToolResult
from oxcart.core.model import Request
from oxcart.dialects.base import Dialect, to_json
from oxcart.dialects.templates import Marker, Piece, Turn, defuse_markers

ChatMessage = dict[str, Any]

_ROLES = ("system", "user", "assistant", "observation", "ipython")


def with_native_calls(request: Request) -> list[ChatMessage]:
    """For a server that renders the tools and parses the calls itself."""
    messages: list[ChatMessage] = [{"role": "system", "content": request.preamble.instructions}]
    for message in map(_native, request.messages):
        if message["role"] == messages[-1]["role"] == "user":  # some models need the roles to alternate
            message["content"] = f"{messages.pop()['content']}\n\n{message['content']}"
        messages.append(message)
    return messages


def in_dialect(request: Request, dialect: Dialect, writer: str) -> list[ChatMessage]:
    """With tools, calls and results as text."""
    turns = dialect.prefix(request.preamble)
    for part in dialect.between_replies(request.messages):
        if not isinstance(part, Reply):
            turns += part
        elif part.generated and part.generated.writer == writer and not part.overran:
            turns.append(Turn("assistant", [Marker(part.generated.text)]))
        else:
            turns.append(Turn("assistant", dialect.write(part, request.preamble.tools)))
    # Many templates raise on a system message that is not the first.
    roles = [role if role in _ROLES[bool(index) :] else "user" for index, (role, _) in enumerate(turns)]
    return [{"role": role, "content": _text(turn.content)} for role, turn in zip(roles, turns, strict=True)]


def _text(pieces: Sequence[Piece]) -> str:
    return "".join(piece.text if isinstance(piece, Marker) else defuse_markers(piece) for piece in pieces)


def _native(message: Message) -> ChatMessage:
    content = defuse_markers(message.in_full if isinstance(message, Question) else message.text)
    if isinstance(message, ToolResult):
        return {"role": "tool", "tool_call_id": message.call.id, "content": content}
    if not isinstance(message, Reply):
        return {"role": "user", "content": content}
    if message.problem and message.generated:
        content = defuse_markers(message.generated.text)  # the model must see what it is to correct
    calls = [
        {
            "id": call.id,
            "type": "function",
            "function": {"name": call.name, "arguments": defuse_markers(to_json(call.args))},
        }
        for call in message.calls
    ]
    # Some servers refuse a message with nothing in it.
    return {"role": "assistant", "content": content} | (
        {"tool_calls": calls} if calls else {"content": content or "…"}
    )
