"""Models that need no weights: one that follows rules, and one that repeats recorded replies."""

from collections.abc import Generator, Sequence
from dataclasses import replace

from oxcart.core.errors import EngineError
from oxcart.core.events import Live, ModelReplied, TextDelta
from oxcart.core.messages import Generated, Message, Question, Reply, ToolResult, Usage, full_text
from oxcart.core.model import Preamble, Request
from oxcart.core.text import estimate_tokens, is_chinese
from oxcart.models.dialects.base import offered
from oxcart.models.dialects.templates import plain
from oxcart.models.dialects.textual import PromptJson
from oxcart.models.engines.mock.choosing import call_for
from oxcart.models.engines.mock.intents import without_paths

MOCK = "mock"

_SHOWN_CHARS = 2000
_GAVE = {"en": "[mock] {} gave:\n\n{}", "zh": "[mock] {} 的结果：\n\n{}"}
_FAILED = {"en": "[mock] {} failed: {}", "zh": "[mock] {} 调用失败：{}"}
_NO_TOOL = {
    "en": "[mock] No tool fits this request, and a mock cannot answer by itself.",
    "zh": "[mock] 没有适合这个请求的工具，模拟模式也不能自行回答。",
}


class MockModel:
    """Makes the one call that a request seems to ask for, and reports its real result."""

    name = MOCK
    window = 1_000_000

    def measure(self, preamble: Preamble, messages: Sequence[Message]) -> int:
        return estimate_tokens(self.prompt_text(preamble, messages))

    def prompt_text(self, preamble: Preamble, messages: Sequence[Message]) -> str:
        return "\n\n".join(filter(None, [preamble.instructions, *map(full_text, messages)]))

    def reply(self, request: Request) -> Generator[Live, None, ModelReplied]:
        reply = self._reply_to(request)
        if not reply.calls:
            yield TextDelta(reply.text)
        written = Generated(plain(PromptJson().write(reply, ())))
        return ModelReplied(replace(reply, generated=written), Usage(model_calls=1))

    def close(self) -> None:
        pass

    def _reply_to(self, request: Request) -> Reply:
        questions = [
            (at, each.text) for at, each in enumerate(request.messages) if isinstance(each, Question)
        ]
        start, question = questions[-1]
        language = "zh" if is_chinese(without_paths(question)) else "en"
        if results := [each for each in request.messages[start:] if isinstance(each, ToolResult)]:
            result = results[-1]
            wording, said = (_FAILED, result.error.message) if result.error else (_GAVE, result.text)
            if isinstance(result.output, dict) and (converted := result.output.get("formatted_text")):
                said += f"\n\n{str(converted)[:_SHOWN_CHARS]}"
            return Reply(wording[language].format(result.call.name, said))
        call = call_for(question, offered(request), earlier=[text for _, text in questions[:-1]])
        return Reply(calls=(call,)) if call else Reply(_NO_TOOL[language])


class RecordedModel(MockModel):
    """Goes by how many replies the conversation has, so that a resumed run finds its place."""

    name = "fixture"

    def __init__(self, replies: Sequence[Reply]) -> None:
        self._replies = replies

    def _reply_to(self, request: Request) -> Reply:
        given = sum(isinstance(each, Reply) for each in request.messages)
        if given >= len(self._replies):
            raise EngineError("The fixture's AI messages end before an answer. Add one without tool_calls.")
        return self._replies[given]
