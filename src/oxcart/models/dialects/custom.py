"""A dialect made of a programmer's own template and parser."""

import re
from collections.abc import Callable, Sequence

from oxcart.core.errors import InputError
from oxcart.core.messages import Hint, Reply, ToolCall, ToolResult, ToolSpec
from oxcart.core.model import Preamble
from oxcart.models.dialects.base import Dialect, after_thinking, call_as_json, to_json
from oxcart.models.dialects.templates import ChatTurn, Piece

Parser = Callable[[str], ToolCall | Sequence[ToolCall] | Reply | str]


class CustomDialect(Dialect):
    """Teach the model a form of your own. For more control, subclass `Dialect`.

    Args:
        template: The system prompt. `{instructions}`, `{tools}` and `{tool_names}` are filled in; other
            braces are left alone.
        parser: From a reply to a call, several calls, or the answer as a string. If it raises, the
            message goes back to the model.
        result: How a tool's result is shown, with `{name}` and `{result}`.
        stop: Text at which the model is cut short.
    """

    def __init__(
        self, template: str, parser: Parser, *, result: str = "Result: {result}", stop: Sequence[str] = ()
    ) -> None:
        if isinstance(stop, str):
            raise InputError(f"stop takes a list. Write stop=[{stop!r}].")
        self._template = template if "{instructions}" in template else f"{{instructions}}\n\n{template}"
        self._parser = parser
        self._result = result
        self.stop = tuple(stop)

    def system(self, preamble: Preamble) -> Sequence[Piece]:
        tools = "\n".join(
            f"{each.name}: {each.description} {to_json(each.parameters)}" for each in preamble.tools
        )
        names = ", ".join(tool.name for tool in preamble.tools)
        return [_filled(self._template, instructions=preamble.instructions, tools=tools, tool_names=names)]

    def prefix(self, preamble: Preamble) -> list[ChatTurn]:
        # Without worked examples, which a template and a parser cannot write.
        return [ChatTurn("system", self.system(preamble))]

    def write(self, reply: Reply, tools: Sequence[ToolSpec]) -> Sequence[Piece]:
        return ["\n".join(filter(None, [reply.text, *map(call_as_json, reply.calls)]))]

    def result(self, message: ToolResult | Hint) -> Sequence[Piece]:
        if isinstance(message, Hint):
            return [message.text]
        return [_filled(self._result, name=message.call.name, result=message.text)]

    def parse(self, text: str, tools: Sequence[ToolSpec], *, thinking: bool = False) -> Reply:
        text = after_thinking(text, thinking=thinking)
        for stop in self.stop:
            text = text.partition(stop)[0]
        try:
            parsed = self._parser(text.strip())
        except Exception as error:
            return Reply(problem=f"The reply cannot be read: {error or type(error).__name__}")
        if isinstance(parsed, Reply):
            return parsed
        if isinstance(parsed, str):
            return Reply(parsed.strip())
        return Reply(calls=(parsed,) if isinstance(parsed, ToolCall) else tuple(parsed or ()))

    def visible(self, text: str) -> str:
        return ""


def _filled(template: str, **values: str) -> str:
    return re.sub(r"\{(\w+)\}", lambda name: values.get(name[1], name[0]), template)
