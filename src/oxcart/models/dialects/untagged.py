"""The dialects of Llama 3, Mistral, ChatGLM3 and GLM-4."""

import zlib
from collections.abc import Sequence
from dataclasses import asdict

from oxcart.core.messages import Hint, Reply, ToolCall, ToolResult, ToolSpec
from oxcart.core.model import Constraint, Preamble, Request
from oxcart.models.dialects.base import Dialect, call_as_json, joined, to_json
from oxcart.models.dialects.json_grammar import call_list
from oxcart.models.dialects.templates import Marker, Piece, markup


class Llama3(Dialect):
    name = "llama3"
    markers = ("<|python_tag|>",)
    result_role = "ipython"
    parallel = False

    def system(self, preamble: Preamble) -> Sequence[Piece]:
        if not preamble.tools:
            return [preamble.instructions]
        schemas = "".join(f"{to_json(tool.to_openai())}\n\n" for tool in preamble.tools)
        how = 'To call one of these functions, reply only with {"name": …, "parameters": {…}}.'
        return [f"Environment: ipython\n\n{how}\n\n{schemas}{preamble.instructions}"]

    def write(self, reply: Reply, tools: Sequence[ToolSpec]) -> Sequence[Piece]:
        return ["\n".join(call_as_json(call, "parameters") for call in reply.calls) or reply.text]


class Mistral(Dialect):
    name = "mistral"
    markers = ("[TOOL_CALLS]", "[ARGS]", "[CALL_ID]")
    result_role = "results"

    def system(self, preamble: Preamble) -> Sequence[Piece]:
        if not preamble.tools:
            return [preamble.instructions]
        schemas = to_json([tool.to_openai() for tool in preamble.tools])
        return [preamble.instructions, Marker("[AVAILABLE_TOOLS]"), schemas, Marker("[/AVAILABLE_TOOLS]")]

    def write(self, reply: Reply, tools: Sequence[ToolSpec]) -> Sequence[Piece]:
        calls = [{"name": call.name, "arguments": call.args, "id": short_id(call)} for call in reply.calls]
        return [Marker("[TOOL_CALLS]"), to_json(calls)] if calls else [reply.text]

    def result(self, message: ToolResult | Hint) -> Sequence[Piece]:
        call_id = {"call_id": short_id(message.call)} if isinstance(message, ToolResult) else {}
        body = to_json({"content": message.text} | call_id)
        return [Marker("[TOOL_RESULTS]"), body, Marker("[/TOOL_RESULTS]")]

    def constraint(self, request: Request) -> Constraint | None:
        return call_list(request, "[TOOL_CALLS]")


def short_id(call: ToolCall) -> str:
    """Mistral's models know only ids of nine letters and digits."""
    return call.id if len(call.id) == 9 and call.id.isalnum() else f"c{zlib.crc32(call.id.encode()):08x}"


class ChatGlm3(Dialect):
    name = "chatglm3"
    markers = ("<|assistant|>",)
    stop = ("<|observation|>", "<|user|>")
    result_role = "observation"
    parallel = False

    def system(self, preamble: Preamble) -> Sequence[Piece]:
        listing = to_json([asdict(tool) for tool in preamble.tools])
        tools = f"\nYou have access to the following tools:\n{listing}" if preamble.tools else ""
        return [preamble.instructions + tools]

    def write(self, reply: Reply, tools: Sequence[ToolSpec]) -> Sequence[Piece]:
        parts = [f"\n{reply.text}"] if reply.text else []
        parts += map(self._call, reply.calls)
        return [piece for part in parts for piece in (*markup("<|assistant|>"), part)][1:]

    def _call(self, call: ToolCall) -> str:
        arguments = ", ".join(f"{key}={_as_python(value)}" for key, value in call.args.items())
        return f"{call.name}\n```python\ntool_call({arguments})\n```"


def _as_python(value: object) -> str:
    return repr(value) if value is None or isinstance(value, bool) else to_json(value)


class Glm4(ChatGlm3):
    name = "glm4"

    def system(self, preamble: Preamble) -> Sequence[Piece]:
        tools = [[f"## {tool.name}\n\n{to_json(asdict(tool))}"] for tool in preamble.tools]
        if tools:
            tools = [["# 可用工具"], *tools, ["调用时，先写一行工具名，再写 JSON 格式的参数。"]]
        return joined([[preamble.instructions], *tools], "\n\n")

    def _call(self, call: ToolCall) -> str:
        return f"{call.name}\n{to_json(call.args)}"
