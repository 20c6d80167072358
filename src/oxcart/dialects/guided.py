"""A short call syntax for models that were not trained for tools, taught by worked examples.

A reply is either `Answer: …` or one call. A tool that needs only one string takes it bare, as in
`calculator(12*7)`, since every quote and escape is a token to wait for; any other takes `key=value`
pairs with JSON values.
"""

import json
import re
from collections.abc import Mapping, Sequence
from typing import Any

from oxcart.core.grammar import Grammar, literal, one_of
from oxcart.core.guidance import Example, Offer
from oxcart.core.messages import Message, Question, Reply, ToolCall, ToolResult
from oxcart.core.model import Constraint, Preamble, Request, ToolSpec
from oxcart.dialects.base import TURN_END, TURN_START, Piece, chatml
from oxcart.dialects.json_grammar import comma_list, json_value

ANSWER = "Answer:"
_CALL = re.compile(r"([\w.-]+)\((.*)\)", re.DOTALL)
_KEY = re.compile(r"\s*(\w+)=")


class Guided:
    name = "guided"
    markers = ()

    def prefix(self, preamble: Preamble) -> list[Piece]:
        system = preamble.instructions.strip()
        if preamble.tools:
            listing = "".join(f"\n{_signature(tool)}" for tool in preamble.tools)
            system += f"\nReply with a call of one of these tools, or with {ANSWER}{listing}"
        pieces = chatml("system", system)
        for example in preamble.examples:
            pieces += self._worked(example, preamble.tools)
        return pieces

    def _worked(self, example: Example, tools: Sequence[ToolSpec]) -> list[Piece]:
        pieces = self.turn([Question(example.question, example.evidence)], tools)
        if example.call:
            pieces += chatml("assistant", *self.reply_body(Reply(calls=(example.call,)), tools))
            pieces += self.turn([ToolResult(example.call, example.result)], tools)
        return pieces + chatml("assistant", *self.reply_body(Reply(example.answer), tools))

    def turn(self, messages: Sequence[Message], tools: Sequence[ToolSpec]) -> list[Piece]:
        return chatml("user", "\n".join(map(_line, messages)))

    def reply_start(self) -> list[Piece]:
        return [TURN_START, "assistant\n"]

    def reply_end(self) -> list[Piece]:
        return [TURN_END, "\n"]

    def reply_body(self, reply: Reply, tools: Sequence[ToolSpec]) -> list[Piece]:
        return ["\n".join(_write_call(call, tools) for call in reply.calls) or f"{ANSWER} {reply.text}"]

    def constraint(self, request: Request) -> Constraint:
        choices = [
            f"{tool.name}(" + _arguments_grammar(tool, request.offers[tool.name]) + ")"
            for tool in request.preamble.tools
            if tool.name in request.offers
        ]
        if request.only_answer:
            choices.append(literal(f"{ANSWER} {request.only_answer}"))
        elif request.may_answer or not choices:
            choices.append(ANSWER + Grammar(r'" " [^ \t\r\n] [^\x00]*'))
        return Constraint(one_of(choices).to_gbnf())

    def forbidden(self, request: Request) -> Sequence[str]:
        return [TURN_START.text]

    def parse(self, text: str, tools: Sequence[ToolSpec]) -> Reply:
        text = text.strip()
        if text.startswith(ANSWER):
            return Reply(text.removeprefix(ANSWER).strip())
        call = _CALL.fullmatch(text)
        tool = next((tool for tool in tools if call and tool.name == call[1]), None)
        if call is None or tool is None:
            return Reply(problem=f"Reply with a call of one of the tools, or with {ANSWER}")
        args = _read_pairs(call[2], tool)
        if args is None and (parameter := _bare_parameter(tool)):
            args = {parameter: _unquoted(call[2].strip())}
        if args is None:
            return Reply(problem=f"Write the call as {_signature(tool)}")
        return Reply(calls=(ToolCall(tool.name, args),))

    def visible(self, text: str) -> str:
        return text.removeprefix(ANSWER).strip() if text.startswith(ANSWER) else ""


def _line(message: Message) -> str:
    if isinstance(message, Question):
        return message.with_evidence if message.evidence else f"Question: {message.text}"
    if isinstance(message, ToolResult) and not message.error:
        return f"Result: {message.text}"
    return message.text


def _bare_parameter(tool: ToolSpec) -> str | None:
    if len(tool.required) != 1:
        return None
    schema = tool.properties[tool.required[0]]
    return tool.required[0] if schema.get("type") == "string" and "enum" not in schema else None


def _signature(tool: ToolSpec) -> str:
    return f"{tool.name}({', '.join(tool.required or tool.properties)}): {tool.summary}"


def _write_call(call: ToolCall, tools: Sequence[ToolSpec]) -> str:
    bare = next((_bare_parameter(tool) for tool in tools if tool.name == call.name), None)
    if list(call.args) == [bare]:
        text = str(*call.args.values())
        return f"{call.name}(\n{text}\n)" if "\n" in text else f"{call.name}({text})"
    pairs = (f"{key}={json.dumps(value, ensure_ascii=False)}" for key, value in call.args.items())
    return f"{call.name}({', '.join(pairs)})"


def _arguments_grammar(tool: ToolSpec, offer: Offer) -> Grammar:
    if offer.text:
        return offer.text
    if offer.arguments:
        return _pairs_grammar(offer.arguments, list(offer.arguments))
    pairs = _pairs_grammar(tool.properties, tool.required)
    if _bare_parameter(tool):
        # Without brackets, so that the first one closes the call; other text goes in JSON's quotes.
        return one_of([Grammar(r'[^\n()"] [^\n()]*'), json_value({"type": "string"}), pairs])
    return pairs


def _pairs_grammar(schemas: Mapping[str, Mapping[str, Any]], required: Sequence[str]) -> Grammar:
    return comma_list({name: f"{name}=" + json_value(schema) for name, schema in schemas.items()}, required)


def _read_pairs(text: str, tool: ToolSpec) -> dict[str, Any] | None:
    args = {}
    rest = text.strip()
    while rest:
        key = _KEY.match(rest)
        if key is None or key[1] not in tool.properties:
            return None
        try:
            args[key[1]], end = json.JSONDecoder().raw_decode(rest, key.end())
        except (ValueError, RecursionError):
            return None
        rest = rest[end:].strip().removeprefix(",")
    return args


def _unquoted(text: str) -> str:
    try:
        return str(json.loads(text)) if text.startswith('"') else text
    except ValueError:
        return text
