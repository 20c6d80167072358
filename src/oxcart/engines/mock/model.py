"""Models that need no weights: one that follows rules, and one that repeats recorded replies."""

from collections.abc import Generator, Sequence
from dataclasses import replace

from oxcart.core.errors import EngineError
from oxcart.core.events import Live, ModelReplied, TextDelta
from oxcart.core.messages import Generated, Message, Question, Reply, ToolResult, Usage
from oxcart.core.model import Preamble, Request
from oxcart.core.text import estimate_tokens, is_chinese
from oxcart.dialects.textual import PromptJson
from oxcart.engines.mock.choosing import call_for
from oxcart.engines.mock.paths import without_paths

MOCK = "mock"

_SHOWN_CHARS = 2000
_GAVE = ("[mock] {} gave:\n\n{}", "[mock] {} 的结果：\n\n{}")
_FAILED = ("[mock] {} failed: {}", "[mock] {} 调用失败：{}")
_NO_TOOL = (
    "[mock] No tool fits this request, and a mock cannot answer by itself.",
    "[mock] 没有适合这个请求的工具，模拟模式也不能自行回答。",
)


class _Unweighted:
    window = 1_000_000

    def measure(self, preamble: Preamble, messages: Sequence[Message]) -> int:
        return estimate_tokens(self.prompt_text(preamble, messages))

    def prompt_text(self, preamble: Preamble, messages: Sequence[Message]) -> str:
        texts = (each.in_full if isinstance(each, Question) else each.text for each in messages)
        return "\n\n".join(filter(None, [preamble.instructions, *texts]))

    def reply(self, request: Request) -> Generator[Live, None, ModelReplied]:
        reply = self._reply_to(request)
        if not reply.calls:
            yield TextDelta(reply.text)
        written = Generated("".join(map(str, PromptJson().write(reply, ()))))
        return ModelReplied(replace(reply, generated=written), Usage(model_calls=1))

    def close(self) -> None:
        pass

    def _reply_to(self, request: Request) -> Reply:
        raise NotImplementedError


class MockModel(_Unweighted):
    """Makes the one call that a request seems to ask for, and reports its real result."""

    name = MOCK

    def _reply_to(self, request: Request) -> Reply:
        questions = [
            (at, each.text) for at, each in enumerate(request.messages) if isinstance(each, Question)
        ]
        start, question = questions[-1]
        language = is_chinese(without_paths(question))
        if results := [each for each in request.messages[start:] if isinstance(each, ToolResult)]:
            result = results[-1]
            wording, said = (_FAILED, result.error.message) if result.error else (_GAVE, result.text)
            if isinstance(result.output, dict) and (converted := result.output.get("formatted_text")):
                said += f"\n\n{str(converted)[:_SHOWN_CHARS]}"
            return Reply(wording[language].format(result.call.name, said))
        tools = [tool for tool in request.preamble.tools if tool.name in request.offers]
        call = call_for(question, tools, earlier=[text for _, text in questions[:-1]])
        return Reply(calls=(call,)) if call else Reply(_NO_TOOL[language])


class RecordedModel(_Unweighted):
    """Goes by how many replies the conversation has, so that a resumed run finds its place."""

    name = "fixture"

    def __init__(self, replies: Sequence[Reply]) -> None:
        self._replies = replies

    def _reply_to(self, request: Request) -> Reply:
        given = sum(isinstance(each, Reply) for each in request.messages)
        if given >= len(self._replies):
            raise EngineError("The fixture's AI messages end before an answer. Add one without tool_calls.")
        return self._replies[given]
