"""A model behind a chat-completions API: the reduced case, in which the server renders the prompt."""

import json
import time
from collections.abc import Callable, Generator
from contextlib import closing
from dataclasses import dataclass, replace
from typing import Any

from oxcart.core.errors import ContextOverflow, EngineError
from oxcart.core.events import Live, ModelReplied, TextDelta, Usage
from oxcart.core.messages import Generated, Message, Question, Reply, ToolCall, ToolResult
from oxcart.core.model import Request
from oxcart.core.profile import Profile
from oxcart.core.text import estimate_tokens
from oxcart.dialects.base import defuse_markers
from oxcart.dialects.qwen35 import Qwen35
from oxcart.engines.http import JsonClient


@dataclass
class _StreamedCall:
    id: str | None
    index: int | None
    name: str = ""
    arguments: str = ""


@dataclass(frozen=True)
class ChatModel:
    name: str
    client: JsonClient
    profile: Profile
    close: Callable[[], None]
    budget: int | None = None
    path: str = "/chat/completions"

    def reply(self, request: Request) -> Generator[Live, None, ModelReplied]:
        started = time.perf_counter()
        text, finish_reason = "", None
        calls: list[_StreamedCall] = []
        counts: dict[str, Any] = {}
        with closing(self.client.stream(self.path, self._request_body(request))) as chunks:
            for chunk in chunks:
                counts = chunk.get("usage") or counts
                for choice in chunk.get("choices") or ():
                    finish_reason = choice.get("finish_reason") or finish_reason
                    delta = choice.get("delta") or {}
                    for part in delta.get("tool_calls") or ():
                        _add_to_calls(calls, part)
                    if delta.get("content"):
                        text += delta["content"]
                        yield TextDelta(delta["content"])
        if finish_reason is None:
            raise EngineError("The server's reply broke off before its end. Try again.")
        # A server that does not parse its model's calls leaves them in the text.
        reply = _with_calls(text, calls) if calls else Qwen35().parse(text, request.preamble.tools)
        usage = Usage(
            model_calls=1,
            prompt_tokens=counts.get("prompt_tokens") or 0,
            cached_tokens=(counts.get("prompt_tokens_details") or {}).get("cached_tokens") or 0,
            completion_tokens=counts.get("completion_tokens") or 0,
            engine_seconds=round(time.perf_counter() - started, 3),
        )
        raw = text + "".join(f"\n{call.name}({call.arguments})" for call in calls)
        return ModelReplied(
            replace(reply, cut_off=finish_reason == "length", generated=Generated(raw)), usage
        )

    def _request_body(self, request: Request) -> dict[str, Any]:
        system = {"role": "system", "content": request.preamble.instructions}
        body: dict[str, Any] = {
            "model": self.name,
            "messages": [system, *map(_chat_message, request.messages)],
            "temperature": self.profile.sampling.temperature,
            "top_p": self.profile.sampling.top_p,
            "stream": True,
            "stream_options": {"include_usage": True},
        }
        if request.preamble.tools:
            body["tools"] = [tool.to_openai() for tool in request.preamble.tools]
            body["tool_choice"] = "auto" if request.offers else "none"
        if self.budget and (size := estimate_tokens(json.dumps(body, ensure_ascii=False))) > self.budget:
            raise ContextOverflow(
                f"The prompt (about {size:,} tokens) is over the context budget ({self.budget:,})."
                " Shorten it, or raise the budget."
            )
        return body


def _chat_message(message: Message) -> dict[str, Any]:
    content = defuse_markers(message.with_evidence if isinstance(message, Question) else message.text)
    if isinstance(message, ToolResult):
        return {"role": "tool", "tool_call_id": message.call.id, "content": content}
    if not isinstance(message, Reply):
        return {"role": "user", "content": content}
    calls = [
        {
            "id": call.id,
            "type": "function",
            "function": {
                "name": call.name,
                "arguments": defuse_markers(json.dumps(call.args, ensure_ascii=False)),
            },
        }
        for call in message.calls
    ]
    return {"role": "assistant", "content": content} | ({"tool_calls": calls} if calls else {})


def _add_to_calls(calls: list[_StreamedCall], part: dict[str, Any]) -> None:
    # Some servers leave out the index, or give every call the index 0; there a new id starts a new call.
    call_id, index = part.get("id"), part.get("index")
    known = (call for call in reversed(calls) if (call.id == call_id if call_id else call.index == index))
    call = next(known, None)
    if call is None:
        calls.append(call := _StreamedCall(call_id, index))
    function = part.get("function") or {}
    call.name = call.name or function.get("name") or ""
    call.arguments += function.get("arguments") or ""


def _with_calls(text: str, streamed: list[_StreamedCall]) -> Reply:
    calls = []
    for call in streamed:
        try:
            args = json.loads(call.arguments or "{}")
        except ValueError:
            args = None
        if not isinstance(args, dict):
            return Reply(text.strip(), problem=f"The arguments of {call.name} must be one JSON object.")
        calls.append(ToolCall(call.name, args, call.id or ""))
    return Reply(text.strip(), tuple(calls))
