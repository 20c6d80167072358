"""A short call syntax for models that were not trained for tools, taught by worked examples.

A reply is either `Answer: …` or calls, one a line. A tool that needs only one string takes it bare, as in
`calculator(12*7)`, since every quote and escape is a token to wait for; any other takes `key=value`
pairs with JSON values.
"""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from oxcart.core.grammar import Grammar, one_of, optional, repeat
from oxcart.core.guidance import Offer
from oxcart.core.literals import Malformed, Scanner, read_literal
from oxcart.core.messages import Hint, Question, Reply, ToolCall, ToolResult, ToolSpec
from oxcart.core.model import Constraint, Preamble, Request
from oxcart.core.text import is_chinese
from oxcart.models.dialects.base import ANSWER_TEXT, Dialect, offered, to_json, whole_reply
from oxcart.models.dialects.json_grammar import comma_list, json_value, listed_values
from oxcart.models.dialects.templates import Piece

ANSWER = "Answer:"
_IN_CHINESE = "Answer in Chinese:"
"""Or a small model goes on in the evidence's English. It starts alike, so it sways no choice of a call."""
_CALL = re.compile(r"([\w.-]+)\((.*)\)", re.DOTALL)
_MOST_CALLS = 8
_PYTHON_TYPES = {"string": "str", "integer": "int", "number": "float", "boolean": "bool", "null": "None"}


class GuidedDialect(Dialect):
    name = "guided"

    def system(self, preamble: Preamble) -> Sequence[Piece]:
        listing = "".join(
            f"\n{_signature(tool) if tool.name in preamble.brief else _in_full(tool)}"
            for tool in preamble.tools
        )
        how = f"\nReply with a call of one of these tools, or with {ANSWER}{listing}" if listing else ""
        return [(preamble.instructions.strip() + how).lstrip()]

    def question(self, question: Question) -> str:
        return question.labelled

    def result(self, message: ToolResult | Hint) -> Sequence[Piece]:
        succeeded = isinstance(message, ToolResult) and not message.error
        return [f"Result: {message.text}" if succeeded else message.text]

    def write(self, reply: Reply, tools: Sequence[ToolSpec]) -> Sequence[Piece]:
        lines = (_write_call(call, tools, alone=len(reply.calls) == 1) for call in reply.calls)
        return ["\n".join(lines) or f"{ANSWER}{'' if is_chinese(reply.text) else ' '}{reply.text}"]

    def constraint(self, request: Request) -> Constraint:
        calls = []
        for tool in offered(request):
            offer = request.offers[tool.name]
            call = f"{tool.name}(" + _arguments_grammar(tool, offer) + ")"
            if offer.several and request.parallel:
                call = one_of([call])
                call += repeat("\n" + call, 0, _MOST_CALLS - 1)
            calls.append(call)
        questions = [each for each in request.messages if isinstance(each, Question)]
        asked = questions[-1] if questions else Question("")
        label = _IN_CHINESE if is_chinese(asked.text) and not is_chinese(asked.evidence) else ANSWER
        return whole_reply(request, calls, label + optional(" ") + ANSWER_TEXT)

    def parse(self, text: str, tools: Sequence[ToolSpec], *, thinking: bool = False) -> Reply:
        text = (text.partition("</think>")[2] if thinking else text).strip()
        if text.startswith((ANSWER, _IN_CHINESE)):
            return Reply(self.visible(text))
        written, invented, _ = text.partition(")\nResult:")
        if invented:  # the model went on to make up its call's result
            written += ")"
        calls = [_named_call(line, tools) for line in written.split("\n")]
        if not all(calls):
            calls = [_named_call(written, tools)]  # one call of several lines
        if not all(calls):
            if unclosed := _unclosed_call(text, tools):  # any call in it is only its argument
                return Reply(problem=f"Write the call as {_signature(unclosed)}")
            return super().parse(text, tools)  # a server without grammars lets the model stray
        read = []
        for tool, arguments in filter(None, calls):
            args = _read_arguments(arguments, tool)
            if args is None:
                return Reply(problem=f"Write the call as {_signature(tool)}")
            read.append(ToolCall(tool.name, args))
        return Reply(calls=tuple(read), overran=bool(invented))

    def visible(self, text: str) -> str:
        labels = [label for label in (ANSWER, _IN_CHINESE) if text.startswith(label)]
        return text.removeprefix(labels[0]).strip() if labels else ""


def _bare_parameter(tool: ToolSpec) -> str | None:
    """The parameter that may be written without its name or quotes: a lone, required, free string."""
    if len(tool.required) != 1:
        return None
    schema = tool.properties[tool.required[0]]
    return tool.required[0] if schema.get("type") == "string" and "enum" not in schema else None


def _signature(tool: ToolSpec) -> str:
    return f"{tool.name}({', '.join(tool.required or tool.properties)}): {tool.summary}"


def _in_full(tool: ToolSpec) -> str:
    """As Python would declare it, which a small model has seen far more of than JSON schemas."""
    parameters, details = [], []
    for name, schema in tool.properties.items():
        default = "" if name in tool.required else f" = {to_json(schema.get('default'))}"
        parameters.append(f"{name}: {_type_of(schema)}{default}")
        if description := schema.get("description"):
            details.append(f"\n  {name}: {description}")
    return f"{tool.name}({', '.join(parameters)}): {tool.description}{''.join(details)}"


def _type_of(schema: Any) -> str:
    if not isinstance(schema, Mapping):
        return "any"
    if values := listed_values(schema):
        return " | ".join(map(to_json, values))
    if alternatives := schema.get("anyOf") or schema.get("oneOf"):
        return " | ".join(map(_type_of, alternatives))
    kind = schema.get("type", "any")
    if isinstance(kind, list):
        return " | ".join(_type_of({**schema, "type": each}) for each in kind)
    if kind == "array":
        return f"list[{_type_of(schema.get('items'))}]"
    if kind == "object":
        members = [f"{to_json(key)}: {_type_of(each)}" for key, each in schema.get("properties", {}).items()]
        return f"{{{', '.join(members)}}}" if members else "dict"
    return _PYTHON_TYPES.get(kind, "any")


def _write_call(call: ToolCall, tools: Sequence[ToolSpec], *, alone: bool) -> str:
    bare = next((_bare_parameter(tool) for tool in tools if tool.name == call.name), None)
    text = str(next(iter(call.args.values()), ""))
    if list(call.args) == [bare] and _can_stand_bare(text, bare) and (alone or "\n" not in text):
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
    if _bare_parameter(tool) and len(tool.properties) == 1:
        # Without brackets, so that the first one closes the call; other text goes in JSON's quotes.
        # Without `="`, or made-up parameters would pass for text.
        bare_text = Grammar(r'[^\n()"] ([^\n()=] | "="+ [^\n()"=])* "="*')
        return one_of([bare_text, json_value({"type": "string"}), pairs])
    return pairs


def _pairs_grammar(schemas: Mapping[str, Mapping[str, Any]], required: Sequence[str]) -> Grammar:
    return comma_list({name: f"{name}=" + json_value(schema) for name, schema in schemas.items()}, required)


def _named_call(text: str, tools: Sequence[ToolSpec]) -> tuple[ToolSpec, str] | None:
    call = _CALL.fullmatch(text)
    return next(((tool, call[2]) for tool in tools if call and tool.name == call[1]), None)


def _unclosed_call(text: str, tools: Sequence[ToolSpec]) -> ToolSpec | None:
    name, bracket, rest = text.partition("(")
    with suppress(Malformed):
        Scanner(rest).arguments()
        return None
    return next((tool for tool in tools if bracket and tool.name == name), None)


def _read_arguments(text: str, tool: ToolSpec) -> dict[str, Any] | None:
    with suppress(Malformed):
        positional, named = Scanner(text).arguments(closer=None)
        if not positional and named.keys() <= tool.properties.keys():
            return named
    parameter = _bare_parameter(tool)
    return {parameter: _unquoted(text.strip())} if parameter else None


def _unquoted(text: str) -> str:
    with suppress(Malformed):
        return str(read_literal(text)) if text.startswith(('"', "'")) else text
    return text
