"""A short call syntax for models that were not trained for tools, taught by worked examples.

A reply is either `Answer: …` or one call. A tool that needs only one string takes it bare, as in
`calculator(12*7)`, since every quote and escape is a token to wait for; any other takes `key=value`
pairs with JSON values.
"""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from oxcart.core.grammar import Grammar, one_of
from oxcart.core.guidance import Offer
from oxcart.core.literals import Malformed, Scanner, read_literal
from oxcart.core.messages import Hint, Question, Reply, ToolCall, ToolResult
from oxcart.core.model import Constraint, Preamble, Request
from oxcart.core.specs import ToolSpec
from oxcart.dialects.base import Dialect, answer_text, offered, to_json, whole_reply
from oxcart.dialects.json_grammar import comma_list, json_value
from oxcart.dialects.templates import Piece

ANSWER = "Answer:"
_CALL = re.compile(r"([\w.-]+)\((.*)\)", re.DOTALL)


class Guided(Dialect):
    name = "guided"
    parallel = False

    def system(self, preamble: Preamble) -> Sequence[Piece]:
        listing = "".join(f"\n{_signature(tool)}" for tool in preamble.tools)
        how = listing and f"\nReply with a call of one of these tools, or with {ANSWER}{listing}"
        return [preamble.instructions.strip() + how]

    def question(self, question: Question) -> str:
        return question.labelled

    def result(self, message: ToolResult | Hint) -> Sequence[Piece]:
        succeeded = isinstance(message, ToolResult) and not message.error
        return [f"Result: {message.text}" if succeeded else message.text]

    def write(self, reply: Reply, tools: Sequence[ToolSpec]) -> Sequence[Piece]:
        return ["\n".join(_write_call(call, tools) for call in reply.calls) or f"{ANSWER} {reply.text}"]

    def constraint(self, request: Request) -> Constraint:
        calls = [
            f"{tool.name}(" + _arguments_grammar(tool, request.offers[tool.name]) + ")"
            for tool in offered(request)
        ]
        return whole_reply(request, calls, f"{ANSWER} " + answer_text(request))

    def parse(self, text: str, tools: Sequence[ToolSpec], *, thinking: bool = False) -> Reply:
        text = (text.partition("</think>")[2] if thinking else text).strip()
        if text.startswith(ANSWER):
            return Reply(text.removeprefix(ANSWER).strip())
        written, invented, _ = text.partition(")\nResult:")
        call = _CALL.fullmatch(written + invented[:1])
        tool = next((tool for tool in tools if call and tool.name == call[1]), None)
        if call is None or tool is None:
            return super().parse(text, tools)  # a server without grammars lets the model stray
        args = _read_pairs(call[2], tool)
        if args is None and (parameter := _bare_parameter(tool)):
            args = {parameter: _unquoted(call[2].strip())}
        if args is None:
            return Reply(problem=f"Write the call as {_signature(tool)}")
        return Reply(calls=(ToolCall(tool.name, args),), overran=bool(invented))

    def visible(self, text: str) -> str:
        return text.removeprefix(ANSWER).strip() if text.startswith(ANSWER) else ""


def _bare_parameter(tool: ToolSpec) -> str | None:
    if len(tool.required) != 1:
        return None
    schema = tool.properties[tool.required[0]]
    return tool.required[0] if schema.get("type") == "string" and "enum" not in schema else None


def _signature(tool: ToolSpec) -> str:
    return f"{tool.name}({', '.join(tool.required or tool.properties)}): {tool.summary}"


def _write_call(call: ToolCall, tools: Sequence[ToolSpec]) -> str:
    bare = next((_bare_parameter(tool) for tool in tools if tool.name == call.name), None)
    text = str(next(iter(call.args.values()), ""))
    if list(call.args) == [bare] and _can_stand_bare(text, bare):
        return f"{call.name}(\n{text}\n)" if "\n" in text else f"{call.name}({text})"
    pairs = (f"{key}={to_json(value)}" for key, value in call.args.items())
    return f"{call.name}({', '.join(pairs)})"


def _can_stand_bare(text: str, parameter: str | None) -> bool:
    return text == text.strip() and not re.match(rf'{parameter}\s*=|["\']|$', text)


def _arguments_grammar(tool: ToolSpec, offer: Offer) -> Grammar:
    if offer.text:
        return offer.text
    if list(offer.arguments) == [_bare_parameter(tool)]:
        (schema,) = offer.arguments.values()
        bare = [text for text in schema.get("enum", ()) if _can_stand_bare(text, _bare_parameter(tool))]
        return one_of([*bare, json_value(schema), _pairs_grammar(offer.arguments, list(offer.arguments))])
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
    with suppress(Malformed):
        positional, named = Scanner(text).arguments(closer=None)
        if not positional and named.keys() <= tool.properties.keys():
            return named
    return None


def _unquoted(text: str) -> str:
    with suppress(Malformed):
        return str(read_literal(text)) if text.startswith(('"', "'")) else text
    return text
