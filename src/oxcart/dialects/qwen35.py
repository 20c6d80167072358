"""Qwen3.5's own dialect: ChatML turns, XML calls, and a think block before each reply."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from oxcart.core.grammar import Grammar, one_of, repeat, separated, text_without
from oxcart.core.messages import Message, Question, Reply, ToolCall
from oxcart.core.model import Constraint, Preamble, Request, ToolSpec
from oxcart.dialects.base import TURN_END, TURN_START, Marker, Piece, chatml

CALL, CALL_END = Marker("<tool_call>"), Marker("</tool_call>")
RESULT, RESULT_END = Marker("<tool_response>"), Marker("</tool_response>")
THINK, THINK_END = Marker("<think>"), Marker("</think>")

# The model was trained on exactly these words; they come from its chat template (Apache-2.0).
_HOW_TO_CALL: list[Piece] = [
    "\n\nIf you choose to call a function ONLY reply in the following format with NO suffix:\n\n",
    CALL,
    "\n<function=example_function_name>\n<parameter=example_parameter_1>\nvalue_1\n</parameter>\n"
    "<parameter=example_parameter_2>\nThis is the value for the second parameter\nthat can span\n"
    "multiple lines\n</parameter>\n</function>\n",
    CALL_END,
    "\n\n<IMPORTANT>\nReminder:\n- Function calls MUST follow the specified format: an inner"
    " <function=...></function> block must be nested within ",
    CALL,
    CALL_END,
    " XML tags\n- Required parameters MUST be specified\n- You may provide optional reasoning for your"
    " function call in natural language BEFORE the function call, but NOT after\n- If there is no function"
    " call available, answer the question like normal with your current knowledge and do not tell the user"
    " about function calls\n</IMPORTANT>",
]

_CALL_START = re.compile(r"<tool_call>\s*(?=<function=|\{|$)|(?<![^\n])<tool_call>")
_FUNCTION = re.compile(r"\s*<function=([^>\n]+)>")
_PARAMETER = re.compile(r"\s*<parameter=([^>\n]+)>\n?(.*?)\n?</parameter>", re.DOTALL)
_FUNCTION_END = re.compile(r"\s*</function>\s*(?:</tool_call>|$)")


@dataclass(frozen=True)
class Qwen35:
    thinking: bool = False

    markers = (CALL.text, CALL_END.text, THINK.text, THINK_END.text)

    @property
    def name(self) -> str:
        return "qwen3.5-thinking" if self.thinking else "qwen3.5"

    def prefix(self, preamble: Preamble) -> list[Piece]:
        instructions = preamble.instructions.strip()
        if not preamble.tools:
            return chatml("system", instructions)
        schemas = "".join(f"\n{_to_json(tool.to_openai())}" for tool in preamble.tools)
        listing = f"# Tools\n\nYou have access to the following functions:\n\n<tools>{schemas}\n</tools>"
        return chatml("system", listing, *_HOW_TO_CALL, instructions and f"\n\n{instructions}")

    def turn(self, messages: Sequence[Message], tools: Sequence[ToolSpec]) -> list[Piece]:
        pieces: list[Piece] = []
        responses: list[Piece] = []
        for message in [*messages, None]:
            if message is not None and not isinstance(message, Question):
                # A hint is wrapped like a result, so that the model does not take it for a new question.
                responses += ["\n", RESULT, f"\n{message.text.strip()}\n", RESULT_END]
                continue
            if responses:
                pieces += chatml("user", *responses[1:])
                responses = []
            if message is not None:
                pieces += chatml("user", message.with_evidence.strip())
        return pieces

    def reply_start(self) -> list[Piece]:
        think: list[Piece] = [THINK, "\n"] if self.thinking else [THINK, "\n\n", THINK_END, "\n\n"]
        return [TURN_START, "assistant\n", *think]

    def reply_end(self) -> list[Piece]:
        return [TURN_END, "\n"]

    def reply_body(self, reply: Reply, tools: Sequence[ToolSpec]) -> list[Piece]:
        pieces: list[Piece] = ["\n", THINK_END, "\n\n"] if self.thinking else []
        pieces.append(reply.text.strip())
        gap = "\n\n" if reply.text.strip() else ""
        for call in reply.calls:
            parameters = "".join(
                f"<parameter={name}>\n{_to_json(value) if isinstance(value, dict | list) else value}\n"
                "</parameter>\n"
                for name, value in call.args.items()
            )
            pieces += [gap, CALL, f"\n<function={call.name}>\n{parameters}</function>\n", CALL_END]
            gap = "\n"
        return pieces

    def constraint(self, request: Request) -> Constraint | None:
        functions = [
            _function_grammar(tool) for tool in request.preamble.tools if tool.name in request.offers
        ]
        if not functions:
            return None
        call = f"{CALL.text}\n" + one_of(functions) + CALL_END.text
        return Constraint(separated(call, "\n").to_gbnf(), trigger=CALL.text)

    def forbidden(self, request: Request) -> Sequence[str]:
        never = [TURN_START.text, RESULT.text, RESULT_END.text]
        return never if request.offers else [*never, CALL.text]

    def parse(self, text: str, tools: Sequence[ToolSpec]) -> Reply:
        thought, closed, rest = text.partition(THINK_END.text)
        if closed and (self.thinking or thought.lstrip().startswith(THINK.text)):
            text = rest
        elif self.thinking:
            # A call sometimes lands inside the thinking; anything else there is not for the user.
            start = _CALL_START.search(text)
            text = text[start.start() :] if start else ""
        first = _CALL_START.search(text)
        if first is None:
            return Reply(text.strip())
        prose = text[: first.start()].strip()
        try:
            return Reply(prose, tuple(_read_calls(text, {tool.name: tool for tool in tools})))
        except ValueError as error:
            return Reply(prose, problem=str(error))

    def visible(self, text: str) -> str:
        if self.thinking:
            text = text.partition(THINK_END.text)[2]
        prose = text.partition(CALL.text)[0]
        start = prose.rfind("<")
        if start >= 0 and CALL.text.startswith(prose[start:]):
            prose = prose[:start]
        return prose.strip()


def _to_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


def _function_grammar(tool: ToolSpec) -> Grammar:
    """The shape and the names are bound. Order and values stay free: the model knows its dialect."""
    body = Grammar('""')
    if tool.properties:
        value = one_of([text_without("</parameter>")])
        parameter = "<parameter=" + one_of(tool.properties) + ">\n" + value + "</parameter>\n"
        body = repeat(parameter, len(tool.required), len(tool.properties))
    return f"<function={tool.name}>\n" + body + "</function>\n"


def _read_calls(text: str, tools: Mapping[str, ToolSpec]) -> list[ToolCall]:
    calls = []
    position = 0
    while start := _CALL_START.search(text, position):
        function = _FUNCTION.match(text, start.end())
        if function is None:
            raise ValueError("A <tool_call> must hold <function=NAME> and its <parameter=KEY> blocks.")
        name, position = function[1].strip(), function.end()
        schemas = tools[name].properties if name in tools else {}
        args = {}
        while parameter := _PARAMETER.match(text, position):
            key, position = parameter[1].strip(), parameter.end()
            args[key] = _typed(parameter[2], schemas.get(key, {}))
        end = _FUNCTION_END.match(text, position)
        if end is None:
            raise ValueError(f"The call of {name} is not closed with </parameter> and </function>.")
        position = end.end()
        calls.append(ToolCall(name, args))
    return calls


def _typed(value: str, schema: Mapping[str, Any]) -> Any:
    """Values arrive as bare text, so only the schema can tell the string "007" from a number."""
    kinds = [each.get("type") for each in schema.get("anyOf", [schema])]
    word = value.strip()
    if "null" in kinds and word in ("None", "null"):
        return None
    if "string" in kinds:
        return value
    try:
        return json.loads({"True": "true", "False": "false"}.get(word, word))
    except (ValueError, RecursionError):
        return value
