"""The dialects of two styles whose tools take one phrase: self-ask, and the document store."""

import re
from collections.abc import Sequence

from oxcart.core.grammar import Grammar
from oxcart.core.messages import Hint, Reply, ToolCall, ToolResult
from oxcart.core.model import Constraint, Preamble, Request
from oxcart.core.specs import ToolSpec
from oxcart.models.dialects.base import ANSWER_TEXT, offered, whole_reply
from oxcart.models.dialects.reading.actions import label
from oxcart.models.dialects.templates import Piece
from oxcart.models.dialects.textual import A_THOUGHT, React, TaughtDialect, thought_of

_FOLLOW_UP = re.compile(rf"(?im)^ *{label('Follow[ -]?up')} *(\S.*)")
_CONCLUSION = re.compile(label("So,? the final answer is"), re.IGNORECASE)


def _phrase_of(call: ToolCall) -> str:
    return " ".join(map(str, call.args.values()))


class SelfAsk(TaughtDialect):
    """Every follow-up question is a call of the agent's one tool."""

    name = "self_ask"
    stop = ("\nIntermediate answer:",)
    parallel = False
    how = (
        "Break the question into simple ones, which a search answers one at a time. To ask one, reply:\n"
        "Follow up: the simple question\nWhen you know enough, reply:\nSo the final answer is: the answer"
    )

    def system(self, preamble: Preamble) -> Sequence[Piece]:
        return [f"{preamble.instructions.strip()}\n\n{self.how}"]

    def write(self, reply: Reply, tools: Sequence[ToolSpec]) -> Sequence[Piece]:
        asked = "\n".join(f"Follow up: {_phrase_of(call)}" for call in reply.calls)
        return [asked or f"So the final answer is: {reply.text}"]

    def result(self, message: ToolResult | Hint) -> Sequence[Piece]:
        return [f"Intermediate answer: {message.text}" if isinstance(message, ToolResult) else message.text]

    def parse(self, text: str, tools: Sequence[ToolSpec], *, thinking: bool = False) -> Reply:
        reply = super().parse(text, tools, thinking=thinking)
        asked, concluded = _FOLLOW_UP.search(reply.text), _CONCLUSION.search(reply.text)
        if concluded and not (asked and asked.start() < concluded.start()):
            return Reply(reply.text[concluded.end() :].strip())
        if asked and tools and tools[0].main_parameter:
            call = ToolCall(tools[0].name, {tools[0].main_parameter: asked[1].strip()})
            return Reply(calls=(call,), overran=asked.end() < len(reply.text))
        return reply

    def constraint(self, request: Request) -> Constraint | None:
        if not request.guided:
            return None
        asking = ["Follow up: " + Grammar(r"[^\n]{1,200}")] if request.offers else []
        return whole_reply(request, asking, "So the final answer is: " + ANSWER_TEXT)

    def visible(self, text: str) -> str:
        concluded = None if _FOLLOW_UP.search(text) else _CONCLUSION.search(text)
        return text[concluded.end() :].strip() if concluded else ""


class Docstore(React):
    name = "docstore"
    how = (
        "Reply with a Thought and one Action, as in `Action: Search[tide tables]`, and wait for its"
        " Observation. When you know the answer, the action is `Finish[the answer]`."
    )

    def _describe(self, tool: ToolSpec) -> str:
        return f"- {tool.name}[{tool.main_parameter}]: {tool.description}"

    def write(self, reply: Reply, tools: Sequence[ToolSpec]) -> Sequence[Piece]:
        actions = "\n".join(f"Action: {call.name}[{_phrase_of(call)}]" for call in reply.calls)
        return [thought_of(reply) + actions if actions else f"Action: Finish[{reply.text}]"]

    def constraint(self, request: Request) -> Constraint | None:
        def action(name: str) -> Grammar:
            return A_THOUGHT + f"Action: {name}[" + Grammar(r"[^\n\x5d]{1,300}") + "]"

        if not request.guided:
            return None
        return whole_reply(request, [action(tool.name) for tool in offered(request)], action("Finish"))
