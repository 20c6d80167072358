"""A context strategy at work: before each model call, after an overflow, and as results come in."""

import re
from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import dataclass, replace

from oxcart.context.excerpts import ends_of, excerpted
from oxcart.context.notes import RESTATED_TASK_TOKENS, reminder
from oxcart.context.rounds import fitted, unpaired_call
from oxcart.context.services import Services, estimated_size
from oxcart.context.state import RunState
from oxcart.context.strategies import ContextStrategy, shows_excerpts
from oxcart.core.errors import ContextOverflow, InputError, OxcartError
from oxcart.core.events import ContextCompacted, Event, ModelReplied, Notice, Prompt, TaskRestated
from oxcart.core.figures import Backing, trusted_text
from oxcart.core.grammar import Grammar
from oxcart.core.messages import Hint, Message, Question, Reply, ToolResult, Usage
from oxcart.core.model import Form, Model, Preamble, Request
from oxcart.core.prompting import PromptSettings
from oxcart.loop import planning
from oxcart.tools.results import with_notes

_REQUEST = (
    "Call no tool now. Summarise the messages above in a few sentences: the user's rules, what was done, and"
    " what was found, with exact figures. Keep what is needed for this task: {}"
)
_LABEL = "Summary: "
_FORM = Form(grammar=_LABEL + Grammar(r"[^\n]+"))
_MOST_TOKENS = 400
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|(?<=[。！？])|\n")
_OVERFLOW_RETRIES = 4
_SMALLEST_RESULT = 100


@dataclass(frozen=True)
class BudgetedModel:
    """A model whose prompts are kept within the context budget."""

    model: Model
    preamble: Preamble
    prompting: PromptSettings
    strategy: ContextStrategy
    ask_for_summary: Callable[[Request], ModelReplied]

    def reply(self, request: Request, state: RunState) -> Generator[Event, None, ModelReplied]:
        """Compact the view and ask the model. After an overflow, compact it further and ask again."""
        if request.preamble != self.preamble:
            return (yield from replace(self, preamble=request.preamble).reply(request, state))
        if request.may_answer and not request.form and self._has_lost_sight_of_task(state):
            yield from (TaskRestated(each.text) for each in reminder(state.view.messages))
        yield from self._compaction(state, self._budget(state))
        if plan := planning.if_out_of_view(state):
            yield TaskRestated(plan)
            yield from self._compaction(state, self._budget(state))
        retries = _OVERFLOW_RETRIES
        while True:
            try:
                replied = yield from self.model.reply(replace(request, messages=state.view.messages))
                sent = self.model.prompt_text(request.preamble, state.view.messages)
                return replace(replied, prompt=Prompt.of(sent, state.last_prompt))
            except ContextOverflow:
                refused = self._count(state.view.messages)
                lowered = min(self._budget(state), refused * 2 // 3)
                if retries:
                    yield from self._compaction(state, lowered, is_lowered=True)
                if self._count(state.view.messages) >= refused:
                    raise
                retries -= 1

    def admitted(self, result: ToolResult, state: RunState, *, can_reread: bool) -> ToolResult:
        """The result as it enters the context."""
        if not shows_excerpts(self.strategy):
            return with_notes(result)
        result = replace(result, handle=state.next_handle() if can_reread else "")
        large_before = sum(bool(each.whole_text) for each in state.results)
        return excerpted(result, state.started.prompt, self.result_tokens(state), large_before)

    def result_tokens(self, state: RunState) -> int:
        return min(self.prompting.result_tokens, max(_SMALLEST_RESULT, self._budget(state) // 6))

    def evidence_tokens(self, state: RunState) -> int:
        return min(self.prompting.evidence_tokens, max(_SMALLEST_RESULT, self._budget(state) // 3))

    def _budget(self, state: RunState) -> int:
        """The tokens for the messages: the window, less the prefix and the room for a reply."""
        free = self.model.window - self.model.measure(self.preamble, ())
        budget = free - min(self.prompting.reply_tokens, self.model.window // 4, free // 2)
        return max(1, min(budget, state.lowered_budget or budget))

    def _count(self, messages: Sequence[Message]) -> int:
        return self.model.measure(self.preamble, messages) - self.model.measure(self.preamble, ())

    def _has_lost_sight_of_task(self, state: RunState) -> bool:
        """Whether so much has come since the task was last stated that it should be restated."""
        if not shows_excerpts(self.strategy):
            return False
        distance = 0
        for message in reversed(state.view.own):
            if isinstance(message, Question) or message.kind == "reminder":
                break
            distance += estimated_size(message)
        return distance > self.prompting.result_tokens

    def _compaction(self, state: RunState, budget: int, *, is_lowered: bool = False) -> Iterator[Event]:
        before, usage, failure = state.view.messages, Usage(), ""

        def summarise(messages: Sequence[Message]) -> str:
            nonlocal usage, failure
            try:
                replied = self._ask_to_summarise(messages, state.started.prompt, budget)
            except OxcartError as error:
                failure = str(error)
                return ""
            usage += replied.usage
            summary = _backed_part(replied.reply, messages)
            failure = "" if summary else "The model gave none that could be used."
            return summary

        with Services(self._count, summarise).in_use():
            after = self._checked(self.strategy.optimize(list(before), budget))
        if failure:
            yield Notice(f"No summary could be made: {failure}", passing=True)
        if after != before or usage.model_calls:
            sizes = self._count(before), self._count(after)
            yield ContextCompacted(state.view.parts_of(after), *sizes, usage, budget if is_lowered else None)

    def _ask_to_summarise(self, messages: Sequence[Message], task: str, budget: int) -> ModelReplied:
        """The request goes after the messages, so that an engine that has them cached reads little."""
        asking = Hint(_REQUEST.format(ends_of(task, RESTATED_TASK_TOKENS)), asks=True)
        shown = tuple(fitted([*messages, asking], budget))
        longest = max(32, min(_MOST_TOKENS, budget // 15))
        return self.ask_for_summary(Request(self.preamble, shown, form=_FORM, most_tokens=longest))

    def _checked(self, returned: object) -> tuple[Message, ...]:
        name = type(self.strategy).__name__
        messages = tuple(returned) if isinstance(returned, Sequence | Iterator) else ()
        if not messages or not all(isinstance(each, Message) for each in messages):
            raise InputError(f"{name}.optimize must return a list of messages, and at least one.")
        if tool := unpaired_call(messages):
            raise InputError(
                f"{name}.optimize parted a call of {tool} from its result. Keep both, or neither."
            )
        return messages


def _backed_part(reply: Reply, messages: Sequence[Message]) -> str:
    """The summary, without any sentence that was cut off or has a figure which the messages lack."""
    if reply.calls or reply.problem:
        return ""
    sentences = [each for each in _SENTENCE_END.split(reply.text.removeprefix(_LABEL)) if each.strip()]
    seen = Backing("\n".join(each.text if each.kind == "notes" else trusted_text(each) for each in messages))
    finished = sentences[:-1] if reply.cut_off else sentences
    return " ".join(each for each in finished if not seen.lacks(each))
