"""Dialects that need no training, since the prompt teaches them: ReAct and its like."""

import re
from collections.abc import Sequence
from contextlib import suppress

from oxcart.core.grammar import Grammar, one_of, optional, separated
from oxcart.core.literals import Malformed, read_literal
from oxcart.core.messages import Hint, Question, Reply, ToolCall, ToolResult, ToolSpec
from oxcart.core.model import Constraint, Preamble, Request
from oxcart.models.dialects.base import ANSWER_TEXT, Dialect, call_as_json, offered, to_json, whole_reply
from oxcart.models.dialects.json_grammar import json_arguments, json_value
from oxcart.models.dialects.reading.actions import FINAL, THOUGHT, label
from oxcart.models.dialects.templates import Piece

A_THOUGHT = optional("Thought: " + Grammar(r"[^\n]{1,200}") + "\n")
_A_STRING = json_value({"type": "string"})


class TaughtDialect(Dialect):
    how: str
    """The words in the system prompt that teach the dialect."""

    def system(self, preamble: Preamble) -> Sequence[Piece]:
        tools = "".join(f"\n{self._describe(tool)}" for tool in preamble.tools)
        return [f"{preamble.instructions.strip()}\n\nTools:{tools or ' none'}\n\n{self.how}".strip()]

    def question(self, question: Question) -> str:
        return question.labelled

    def result(self, message: ToolResult | Hint) -> Sequence[Piece]:
        return [f"Observation: {message.text}"]

    def _describe(self, tool: ToolSpec) -> str:
        optional_ones = [name for name in tool.properties if name not in tool.required]
        hint = f" Optional: {', '.join(optional_ones)}." if optional_ones else ""
        return f"- {tool.name}: {tool.description} Arguments: {to_json(tool.properties)}{hint}"


class React(TaughtDialect):
    name = "react"
    stop = ("\nObservation:", "\nObservation：")
    parallel = False
    how = (
        "To use a tool, reply in this form and wait for its Observation:\n"
        "Thought: what to do next\nAction: the tool's name\nAction Input: its arguments as a JSON object\n\n"
        "When you know the answer, reply:\nThought: why you are done\nFinal Answer: the answer"
    )

    def write(self, reply: Reply, tools: Sequence[ToolSpec]) -> Sequence[Piece]:
        if not reply.calls:
            return [f"Final Answer: {reply.text}"]
        actions = [f"Action: {call.name}\nAction Input: {to_json(call.args)}" for call in reply.calls]
        return [thought_of(reply) + "\n".join(actions)]

    def parse(self, text: str, tools: Sequence[ToolSpec], *, thinking: bool = False) -> Reply:
        reply = super().parse(text, tools, thinking=thinking)
        if not reply.calls and re.match(THOUGHT, reply.text):
            return Reply(problem=f"A Thought alone is not a reply. {self.how}")
        return reply

    def constraint(self, request: Request) -> Constraint | None:
        if not request.guided:
            return None
        calls = [
            A_THOUGHT
            + f"Action: {tool.name}\nAction Input: "
            + json_arguments(tool, request.offers[tool.name])
            for tool in offered(request)
        ]
        return whole_reply(request, calls, A_THOUGHT + "Final Answer: " + ANSWER_TEXT)

    def visible(self, text: str) -> str:
        final = None if "Action" in text else re.search(FINAL, text)
        return text[final.end() :].strip() if final else ""


def thought_of(reply: Reply) -> str:
    return f"Thought: {reply.text}\n" if reply.text else ""


class StructuredChat(React):
    name = "structured_chat"
    how = (
        "Reply with one action, and wait for its Observation:\n"
        'Thought: what to do next\nAction:\n```json\n{"action": "NAME", "action_input": {…}}\n```\n'
        'When you know the answer, the action is {"action": "Final Answer", "action_input": "the answer"}.'
    )

    def write(self, reply: Reply, tools: Sequence[ToolSpec]) -> Sequence[Piece]:
        actions: list[tuple[str, object]] = [(call.name, call.args) for call in reply.calls]
        actions = actions or [("Final Answer", reply.text)]
        blobs = (to_json({"action": name, "action_input": value}) for name, value in actions)
        blocks = "\n".join(f"Action:\n```json\n{blob}\n```" for blob in blobs)
        return [thought_of(reply) + blocks if reply.calls else blocks]

    def constraint(self, request: Request) -> Constraint | None:
        def action(name: str, value: Grammar) -> Grammar:
            return A_THOUGHT + f'Action:\n```json\n{{"action": "{name}", "action_input": ' + value + "}\n```"

        if not request.guided:
            return None
        calls = [
            action(each.name, json_arguments(each, request.offers[each.name])) for each in offered(request)
        ]
        return whole_reply(request, calls, action("Final Answer", _A_STRING))


class PromptJson(TaughtDialect):
    name = "prompt_json"
    how = (
        "Reply with one JSON object and nothing else. To use tools:\n"
        '{"content": "", "tool_calls": [{"name": "the tool\'s name", "args": {…}}]}\n'
        'To answer:\n{"content": "the answer", "tool_calls": []}'
    )

    def write(self, reply: Reply, tools: Sequence[ToolSpec]) -> Sequence[Piece]:
        calls = ", ".join(call_as_json(call, "args") for call in reply.calls)
        return [f'{{"content": {to_json(reply.text)}, "tool_calls": [{calls}]}}']

    def parse(self, text: str, tools: Sequence[ToolSpec], *, thinking: bool = False) -> Reply:
        reply = super().parse(text, tools, thinking=thinking)
        if reply.calls or not re.match(r'\s*\{\s*"content"', text) or reply.text != text.strip():
            return reply
        with suppress(Malformed):
            return Reply(str(read_literal(text)["content"]).strip())
        return Reply(problem=f"The JSON cannot be read. {self.how}")

    def constraint(self, request: Request) -> Constraint | None:
        if not request.guided:
            return None
        choices = [
            f'{{"name": "{tool.name}", "args": ' + json_arguments(tool, request.offers[tool.name]) + "}"
            for tool in offered(request)
        ]
        answer = '{"content": ' + _A_STRING + ', "tool_calls": []}'
        if not choices:
            return whole_reply(request, [], answer)
        calls = separated(one_of(choices), ", ", 4) if request.parallel else one_of(choices)
        return whole_reply(request, ['{"content": "", "tool_calls": [' + calls + "]}"], answer)

    def visible(self, text: str) -> str:
        return ""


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
