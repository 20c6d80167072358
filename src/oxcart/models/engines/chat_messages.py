"""A chat API's wire format: a request as its messages, and a reply from the chunks that it streams."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from oxcart.core.literals import Malformed
from oxcart.core.messages import (
    Generated,
    Hint,
    Message,
    Reply,
    ToolCall,
    ToolResult,
    ToolSpec,
    Usage,
    full_text,
)
from oxcart.core.model import Request
from oxcart.models.dialects.base import Dialect, to_json
from oxcart.models.dialects.reading.segment import Tools
from oxcart.models.dialects.templates import ChatTurn, Marker, Piece, defuse_markers
from oxcart.models.dialects.untagged import short_id
from oxcart.models.engines.http import DONE
from oxcart.models.engines.replies import as_generated

ChatMessage = dict[str, Any]

_OF_EVERY_CALL = ("id", "index", "type", "function")
_ROLES = ("system", "user", "assistant", "observation", "ipython")
_BETWEEN = {("system", "assistant"): "user", ("tool", "user"): "assistant"}


def with_native_calls(request: Request, writer: str) -> list[ChatMessage]:
    """For a server that renders the tools and parses the calls."""
    messages: list[ChatMessage] = [{"role": "system", "content": request.preamble.instructions}]
    own = None  # the latest reply as generated, if this model made its calls
    for given in request.messages:
        if isinstance(given, Reply):
            own = given.generated if given.generated and given.generated.writer == writer else None
        message = _native(given, own)
        if isinstance(given, Hint) and messages[-1]["role"] == "tool":
            messages[-1]["content"] += f"\n\n{message['content']}"
        else:
            messages.append(message)
    return _alternating(messages)


def _alternating(messages: list[ChatMessage]) -> list[ChatMessage]:
    """Mistral's and Gemma's templates refuse a conversation in which the two sides do not take turns."""
    turns = messages[:1]
    for message in messages[1:]:
        roles = turns[-1]["role"], message["role"]
        if roles in (("user", "user"), ("assistant", "assistant")):
            turns[-1] = message | {"content": f"{turns[-1]['content']}\n\n{message['content']}"}
            continue
        if lacking := _BETWEEN.get(roles):
            turns.append({"role": lacking, "content": "…"})
        turns.append(message)
    return turns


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
    messages: list[ChatMessage] = []
    for role, content in turns:
        # Many templates raise on a system turn that is not the first.
        is_taken = role in _ROLES and not (role == "system" and messages)
        messages.append({"role": role if is_taken else "user", "content": _text(content)})
    return _alternating(messages)


def _text(pieces: Sequence[Piece]) -> str:
    return "".join(piece.text if isinstance(piece, Marker) else defuse_markers(piece) for piece in pieces)


def _native(message: Message, own: Generated | None) -> ChatMessage:
    def id_of(call: ToolCall) -> str:
        """Mistral's templates refuse the ids that other models and programs make."""
        return call.id if own else short_id(call)

    content = defuse_markers(full_text(message))
    if isinstance(message, ToolResult):
        return {"role": "tool", "tool_call_id": id_of(message.call), "content": content}
    if not isinstance(message, Reply):
        return {"role": "user", "content": content}
    if message.problem and message.generated:
        content = defuse_markers(message.generated.text)  # the model must see what it is to correct
    if not message.calls:
        return {"role": "assistant", "content": content or "…"}  # some servers refuse an empty message
    attached, reasoning = (own.attached, own.reasoning) if own else ((), {})
    calls = [
        {
            **(attached[at] if at < len(attached) else {}),
            "id": id_of(call),
            "type": "function",
            "function": {"name": call.name, "arguments": defuse_markers(to_json(call.args))},
        }
        for at, call in enumerate(message.calls)
    ]
    return {"role": "assistant", "content": content, "tool_calls": calls, **reasoning}


@dataclass
class _Call:
    id: str | None
    index: int | None
    name: str = ""
    arguments: str = ""
    attached: dict[str, Any] = field(default_factory=dict)


@dataclass
class ChatStream:
    text: str = ""
    thought: str = ""
    calls: list[_Call] = field(default_factory=list)
    reasoning: dict[str, Any] = field(default_factory=dict)
    finish_reason: str | None = None
    counts: dict[str, Any] = field(default_factory=dict)

    def add(self, chunk: Any) -> None:
        if chunk is DONE:
            self.finish_reason = self.finish_reason or "stop"
            return
        self.counts |= (chunk.get("usage") or {}) | (chunk.get("timings") or {})
        for choice in chunk.get("choices") or ():
            whole = choice.get("message")
            delta = choice.get("delta") or whole or {}
            implied = "stop" if whole else None  # a whole message is finished, whether or not it says so
            self.finish_reason = choice.get("finish_reason") or self.finish_reason or implied
            self.thought += delta.get("reasoning_content") or delta.get("reasoning") or ""
            for name in filter(delta.get, ("reasoning_content", "reasoning_details")):  # a text, and a list
                self.reasoning[name] = self.reasoning.get(name, delta[name][:0]) + delta[name]
            content = delta.get("content") or delta.get("refusal") or ""
            if not isinstance(content, str):
                content = "".join(str(part.get("text") or "") for part in content)
            self.text += content
            for part in delta.get("tool_calls") or ():
                self._add_to_calls(part)

    def _add_to_calls(self, part: dict[str, Any]) -> None:
        # Some servers leave out the index, or give every call the index 0; there a new id starts a new call.
        call_id, index = part.get("id"), part.get("index")
        function = part.get("function") or {}
        known = (
            call
            for call in reversed(self.calls)
            if call_id in (call.id, None, "") and (index is None or call.index in (index, None))
        )
        call = next(known, None)
        if call is None or (function.get("name") and call.arguments.rstrip().endswith("}") and not call_id):
            self.calls.append(call := _Call(call_id, index))
        call.attached |= {key: value for key, value in part.items() if value and key not in _OF_EVERY_CALL}
        call.name = call.name or function.get("name") or ""
        arguments = function.get("arguments") or ""
        call.arguments += arguments if isinstance(arguments, str) else to_json(arguments)

    @property
    def raw(self) -> str:
        return self.text + "".join(f"\n{call.name}({call.arguments})" for call in self.calls)

    def with_calls(self, tools: Sequence[ToolSpec]) -> Reply:
        prose = self.text.rpartition("</think>")[2].strip()
        known = Tools(tools)
        try:
            # vLLM may report a call as complete that was cut off right after its name.
            if any(known.parameters_of(call.name) and not call.arguments.strip() for call in self.calls):
                raise Malformed("its arguments are missing")
            calls = [
                replace(known.call(call.name, call.arguments.strip()), id=call.id or "")
                for call in self.calls
            ]
        except Malformed as problem:
            return Reply(prose, problem=f"The call cannot be read: {problem}. Write it again.")
        return Reply(prose, tuple(calls))

    def usage(self, seconds: float) -> Usage:
        counts = self.counts
        cached = (counts.get("prompt_tokens_details") or {}).get("cached_tokens") or counts.get("cache_n")
        written = counts.get("completion_tokens") or 0
        return Usage(1, counts.get("prompt_tokens") or 0, cached or 0, written, round(seconds, 3))
