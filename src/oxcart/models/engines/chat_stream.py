"""A chat reply, put together from the chunks in which servers stream it, each in its own way."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from oxcart.core.literals import Malformed
from oxcart.core.messages import Reply, ToolCall, Usage
from oxcart.core.specs import ToolSpec
from oxcart.models.dialects.base import to_json
from oxcart.models.dialects.reading.found import Tools
from oxcart.models.engines.http import DONE


@dataclass
class _Call:
    id: str | None
    index: int | None
    name: str = ""
    arguments: str = ""


@dataclass
class ChatStream:
    text: str = ""
    thought: str = ""
    calls: list[_Call] = field(default_factory=list)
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
            content = delta.get("content") or delta.get("refusal") or ""
            self.text += content if isinstance(content, str) else "".join(map(_text_of_part, content))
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
            read = [known.call(call.name, call.arguments.strip()) for call in self.calls]
        except Malformed as problem:
            return Reply(prose, problem=f"The call cannot be read: {problem}. Write it again.")
        calls = (
            ToolCall(each.name, each.args, call.id or "") for each, call in zip(read, self.calls, strict=True)
        )
        return Reply(prose, tuple(calls))

    def usage(self, seconds: float) -> Usage:
        counts = self.counts
        cached = (counts.get("prompt_tokens_details") or {}).get("cached_tokens") or counts.get("cache_n")
        written = counts.get("completion_tokens") or 0
        return Usage(1, counts.get("prompt_tokens") or 0, cached or 0, written, round(seconds, 3))


def _text_of_part(part: dict[str, Any]) -> str:
    return str(part.get("text") or "")
