"""A request as the messages of a chat API. The list only grows from one request to the next."""

from collections.abc import Sequence
from typing import Any

from oxcart.core.messages import Message, Reply, ToolResult, full_text
from oxcart.core.model import Request
from oxcart.models.dialects.base import Dialect, to_json
from oxcart.models.dialects.templates import ChatTurn, Marker, Piece, defuse_markers
from oxcart.models.engines.replies import as_generated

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
        elif own := as_generated(part, writer):
            turns.append(ChatTurn("assistant", [Marker(own.text)]))
        else:
            turns.append(ChatTurn("assistant", dialect.write(part, request.preamble.tools)))
    return [
        {"role": _chat_role(role, is_first=index == 0), "content": _text(content)}
        for index, (role, content) in enumerate(turns)
    ]


def _chat_role(role: str, *, is_first: bool) -> str:
    if role == "system" and not is_first:  # many templates raise on that
        return "user"
    return role if role in _ROLES else "user"


def _text(pieces: Sequence[Piece]) -> str:
    return "".join(piece.text if isinstance(piece, Marker) else defuse_markers(piece) for piece in pieces)


def _native(message: Message) -> ChatMessage:
    content = defuse_markers(full_text(message))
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
    if calls:
        return {"role": "assistant", "content": content, "tool_calls": calls}
    return {"role": "assistant", "content": content or "…"}  # some servers refuse an empty message
