"""The plain sequence of a task's messages, from its journals. Hints and dropped attempts are not in it."""

import json
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field

from oxcart.core.events import (
    AttemptDropped,
    HintGiven,
    ModelReplied,
    Record,
    RunFinished,
    RunResult,
    RunStarted,
    Status,
    ToolFinished,
)
from oxcart.core.messages import Message, Question, Reply, ToolResult, Usage
from oxcart.runs.outputs import forms
from oxcart.runs.outputs.forms import Json


@dataclass
class Step:
    """A reply, and the results of its calls."""

    reply: Reply
    usage: Usage
    at: str
    prompt: str | None
    results: list[ToolResult] = field(default_factory=list)
    dropped_as: str | None = None


@dataclass
class Exchange:
    """One input of the user's, and all that followed."""

    started: RunStarted
    steps: list[Step] = field(default_factory=list)
    result: RunResult | None = None

    @classmethod
    def of(cls, records: Iterable[tuple[Record, str]], prompts: Iterable[str] = ()) -> "Exchange":
        """Each record comes with its time."""
        (started, _), *rest = records
        assert isinstance(started, RunStarted)
        exchange, sent = cls(started), iter(prompts)
        steps = exchange.steps
        for record, at in rest:
            match record:
                case ModelReplied(reply, usage):
                    steps.append(Step(reply, usage, at, next(sent, None)))
                case ToolFinished(result):
                    steps[-1].results.append(result)
                case AttemptDropped(reason):
                    steps[-1].dropped_as = reason
                case HintGiven(asks_for="check"):
                    steps[-1].dropped_as = "unverified_figure"
                case RunFinished(result):
                    exchange.result = result
        if exchange.result and exchange.result.status == Status.SUCCESS:
            exchange._end_with(exchange.result.answer)
        return exchange

    def _end_with(self, answer: str) -> None:
        """An answer that was sent back stands if no other came. A guided one may have been added to."""
        last = next(step for step in reversed(self.steps) if not (step.reply.calls or step.reply.problem))
        self.steps.append(self.steps.pop(self.steps.index(last)))
        last.reply, last.dropped_as = Reply(answer, generated=last.reply.generated), None

    def turns(self) -> Iterator[tuple[Step, list[Step]]]:
        """Each reply that was kept or could not be read, with the attempts that were dropped before it."""
        dropped: list[Step] = []
        for step in self.steps:
            if step.dropped_as and not step.reply.problem:
                dropped.append(step)
            else:
                yield step, dropped
                dropped = []

    def messages(self) -> Iterator[Message]:
        yield Question(self.started.prompt)
        for step, _ in self.turns():
            if not step.reply.problem:
                yield step.reply
                yield from step.results


@dataclass(frozen=True)
class Transcript:
    exchanges: list[Exchange]
    recorded: list[Json]
    """A fixture's ToolMessages, which are written as they were given."""

    @property
    def steps(self) -> list[Step]:
        return [step for exchange in self.exchanges for step, _ in exchange.turns()]

    @property
    def results(self) -> list[ToolResult]:
        return [result for step in self.steps for result in step.results]

    def tool_messages(self) -> list[Json]:
        made = list(map(forms.tool_message, self.results))
        return [own | given for own, given in zip(made, self.recorded, strict=False)] or made

    def call_log(self, toolset: str) -> list[Json]:
        log = [forms.call_log_entry(each, toolset, step.at) for step in self.steps for each in step.results]
        for entry, given in zip(log, self.recorded, strict=False):
            with suppress(ValueError):
                entry["skill_result"] = json.loads(given["content"])
        return log

    def messages(self) -> list[Json]:
        """A changed system prompt stands, whole, before the first turn that had it."""
        messages: list[Json] = []
        instructions, tool_messages = None, iter(self.tool_messages())
        for exchange in self.exchanges:
            if exchange.started.instructions != instructions:
                instructions = exchange.started.instructions
                messages.append({"role": "system", "content": instructions})
            for message in exchange.messages():
                if isinstance(message, Question):
                    memory = {"memory": chosen.text} if (chosen := exchange.started.memories) else {}
                    messages.append({"role": "user", "content": message.text, **memory})
                elif isinstance(message, Reply):
                    messages.append(forms.ai_message(message))
                else:
                    messages.append(next(tool_messages))
        return messages

    def turns(self) -> list[Json]:
        turns: list[Json] = []
        tool_messages = iter(self.tool_messages())
        for number, exchange in enumerate(self.exchanges):
            for step, dropped in exchange.turns():
                attempts = [*dropped, step]
                milliseconds = sum(each.usage.engine_seconds * 1000 for each in attempts)
                milliseconds += sum(result.latency_ms for each in attempts for result in each.results)
                turn = {
                    "turn_index": len(turns) + 1,
                    "user_input_index": number,
                    "ai_message": forms.ai_message(step.reply),
                    "llm_status": "error" if step.reply.problem else "success",
                    "llm_error": forms.parse_error(step.reply),
                    "tool_messages": [next(tool_messages) for _ in step.results],
                    "latency_ms": round(milliseconds, 1),
                }
                if dropped:
                    turn["dropped_attempts"] = [
                        {"reason": each.dropped_as, "ai_message": forms.ai_message(each.reply)}
                        for each in dropped
                    ]
                turns.append(turn)
        return turns
