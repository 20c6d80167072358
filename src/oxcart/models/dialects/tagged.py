"""The dialects of models that were trained to put calls in `<tool_call>` tags."""

from collections.abc import Sequence

from oxcart.core.grammar import Grammar, one_of, repeat, separated, text_without
from oxcart.core.messages import Hint, Reply, ToolCall, ToolResult, ToolSpec
from oxcart.core.model import Constraint, Preamble, Request
from oxcart.models.dialects.base import Dialect, call_as_json, joined, offered, to_json
from oxcart.models.dialects.json_grammar import call_list, json_call
from oxcart.models.dialects.templates import Marker, Piece, markup

CALL, CALL_END = Marker("<tool_call>"), Marker("</tool_call>")
RESULT, RESULT_END = Marker("<tool_response>"), Marker("</tool_response>")

# The model was trained on exactly these words; they come from its chat template (Apache-2.0).
_HOW_QWEN35_CALLS: list[Piece] = [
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


class Hermes(Dialect):
    """Also Qwen2.5 and Qwen3. The dialects below vary it."""

    name = "hermes"
    markers: Sequence[str] = (CALL.text, CALL_END.text)
    stop = (RESULT.text,)
    _heading = "# Tools\n\nYou have access to the following functions:"
    _how = 'Write each call in these tags:\n<tool_call>\n{"name": …, "arguments": {…}}\n</tool_call>'
    _before_calls = "\n"

    def system(self, preamble: Preamble) -> Sequence[Piece]:
        tools = [self._listing(preamble.tools), *markup(f"\n\n{self._how}")] if preamble.tools else []
        return joined([[preamble.instructions.strip()], tools], "\n\n")

    def write(self, reply: Reply, tools: Sequence[ToolSpec]) -> Sequence[Piece]:
        calls = joined([[CALL, *self._body(call), CALL_END] for call in reply.calls], "\n")
        return joined([[reply.text.strip()], calls], self._before_calls)

    def result(self, message: ToolResult | Hint) -> Sequence[Piece]:
        # A hint is wrapped like a result, so that the model does not take it for a new question.
        return [RESULT, f"\n{message.text.strip()}\n", RESULT_END]

    def constraint(self, request: Request) -> Constraint | None:
        """The reply is free until a call opens."""
        if not (tools := offered(request)):
            return None
        call = CALL.text + one_of(map(self._body_grammar, tools)) + CALL_END.text
        return Constraint((separated(call, "\n") if request.parallel else call).to_gbnf(), trigger=CALL.text)

    def _listing(self, tools: Sequence[ToolSpec]) -> str:
        schemas = "".join(f"{to_json(tool.to_openai())}\n" for tool in tools)
        return f"{self._heading}\n\n<tools>\n{schemas}</tools>"

    def _body(self, call: ToolCall) -> Sequence[Piece]:
        return [f"\n{call_as_json(call)}\n"]

    def _body_grammar(self, tool: ToolSpec) -> Grammar:
        return "\n" + json_call(tool) + "\n"


def _bare(value: object) -> str:
    return value if isinstance(value, str) else to_json(value)


class Qwen35(Hermes):
    name = "qwen3.5"
    _before_calls = "\n\n"

    def system(self, preamble: Preamble) -> Sequence[Piece]:
        tools = [self._listing(preamble.tools), *_HOW_QWEN35_CALLS] if preamble.tools else []
        return joined([tools, [preamble.instructions.strip()]], "\n\n")

    def _body(self, call: ToolCall) -> Sequence[Piece]:
        parameters = "".join(
            f"<parameter={name}>\n{value if isinstance(value, bool) else _bare(value)}\n</parameter>\n"
            for name, value in call.args.items()
        )
        return [f"\n<function={call.name}>\n{parameters}</function>\n"]

    def _body_grammar(self, tool: ToolSpec) -> Grammar:
        """The shape and the names are bound. Order and values stay free: the model knows its dialect."""
        body = Grammar('""')
        if tool.properties:
            value = one_of([text_without("</parameter>")])
            parameter = "<parameter=" + one_of(tool.properties) + ">\n" + value + "</parameter>\n"
            body = repeat(parameter, len(tool.required), len(tool.properties))
        return f"\n<function={tool.name}>\n" + body + "</function>\n"


class SmolLM2(Hermes):
    """All of a reply's calls are one list. The model was trained on no form of result."""

    name = "smollm2"
    _how = 'To call tools, reply only with:\n<tool_call>[{"name": …, "arguments": {…}}]</tool_call>'

    def write(self, reply: Reply, tools: Sequence[ToolSpec]) -> Sequence[Piece]:
        calls: list[Piece] = [CALL, f"[{', '.join(map(call_as_json, reply.calls))}]", CALL_END]
        return joined([[reply.text.strip()], calls if reply.calls else []], "\n")

    def constraint(self, request: Request) -> Constraint | None:
        return call_list(request, CALL.text, CALL_END.text)


class SmolLM3(Hermes):
    """Results are plain user turns."""

    name = "smollm3"
    # The model was trained on exactly these words; they come from its chat template (Apache-2.0).
    _heading = (
        "### Tools\n\nYou may call one or more functions to assist with the user query.\nYou are provided"
        " with function signatures within <tools></tools> XML tags:"
    )
    _how = (
        "For each function call, return a json object with function name and arguments within"
        ' <tool_call></tool_call> XML tags:\n<tool_call>\n{"name": <function-name>, "arguments":'
        " <args-json-object>}\n</tool_call>"
    )

    def result(self, message: ToolResult | Hint) -> Sequence[Piece]:
        return [message.text.strip()]


class Glm46(Hermes):
    name = "glm4.6"
    markers = (CALL.text, CALL_END.text, "<arg_key>", "</arg_key>", "<arg_value>", "</arg_value>")
    result_role = "observation"
    _how = (
        "Write each call in these tags:\n"
        "<tool_call>NAME\n<arg_key>KEY</arg_key>\n<arg_value>VALUE</arg_value>\n</tool_call>"
    )

    def _body(self, call: ToolCall) -> Sequence[Piece]:
        pieces: list[Piece] = [f"{call.name}\n"]
        for key, value in call.args.items():
            pieces += [*markup("<arg_key>"), key, *markup("</arg_key>\n<arg_value>"), _bare(value)]
            pieces += markup("</arg_value>\n")
        return pieces

    def constraint(self, request: Request) -> None:
        return None
