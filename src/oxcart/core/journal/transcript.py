"""One run as its readers want it. The terminal, the page, exports, evaluations and run files draw on this."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain, repeat
from pathlib import PurePath
from typing import cast

from oxcart.core import events
from oxcart.core.errors import ErrorCode
from oxcart.core.events import Record, RunResult, RunStarted, Status
from oxcart.core.messages import Message, Question, Reply, ToolResult, Usage


@dataclass
class Step:
    """A reply, and the results of its calls."""

    reply: Reply
    usage: Usage
    at: str
    number: int
    """Its place among all the run's replies, from 0."""
    results: list[ToolResult] = field(default_factory=list)
    dropped_as: str | None = None
    dropped_before: list["Step"] = field(default_factory=list)
    """The attempts that this one replaced."""


@dataclass(frozen=True)
class Transcript:
    records: Sequence[Record]
    lines: Sequence[bytes] = ()
    """The records as they are stored, if they were read from a journal."""

    @property
    def started(self) -> RunStarted:
        return cast(RunStarted, self.records[0])

    @property
    def result(self) -> RunResult | None:
        return last.result if isinstance(last := self.records[-1], events.RunFinished) else None

    def times(self) -> Iterator[str]:
        return (json.loads(line)["at"] for line in self.lines)

    @property
    def prompts(self) -> list[str]:
        """The prompt behind each reply. It is empty where the model was not asked."""
        prompts, latest = [], ""
        for record in self.records:
            if isinstance(record, events.ModelReplied):
                latest = record.prompt.after(latest) if record.prompt else latest
                prompts.append(latest if record.prompt else "")
        return prompts

    @cached_property
    def steps(self) -> list[Step]:
        """Each reply that was kept or could not be read."""
        kept, dropped = [], []
        for step in self._attempts():
            if step.dropped_as and not step.reply.problem:
                dropped.append(step)
            else:
                step.dropped_before, dropped = dropped, []
                kept.append(step)
        return kept

    def messages(self) -> Iterator[Message]:
        """Without evidence, hints and dropped attempts."""
        yield Question(self.started.prompt)
        for step in self.steps:
            if not step.reply.problem:
                yield step.reply
                yield from step.results

    def entries(self) -> list[tuple[str, str]]:
        """All that happened, in words: a kind and a text for each."""
        return list(filter(None, map(_entry_of, self.records)))

    @property
    def missing_file(self) -> str | None:
        """What to say of a file that the run needed and did not find."""
        if not (result := self.result):
            return None
        results = [each for step in self._attempts() for each in step.results]
        written = {PurePath(each).name for each in result.files}
        # A tool may read it from elsewhere. But a search can be for any name.
        used = [str(each.call.args | {"query": ""}) for each in results if not (each.error or each.files)]
        is_empty = not result.files and (
            result.basis == "not found" or not (result.sources or result.working)
        )
        gathered = (each.evidence for each in self.records if isinstance(each, events.EvidenceGathered))
        for name in (name for evidence in gathered for name in evidence.missing):
            bare = PurePath(name).name
            if is_empty or not (bare in written or any(bare in each for each in used)):
                return f"{name} was not found."
        errors = (each.error for each in results if each.error and each.error.code == ErrorCode.NOT_FOUND)
        return next((each.message for each in errors), None) if is_empty else None

    def _attempts(self) -> list[Step]:
        steps: list[Step] = []
        for record, at in zip(self.records, chain(self.times(), repeat("")), strict=False):
            match record:
                case events.ModelReplied(reply, usage):
                    steps.append(Step(reply, usage, at, len(steps)))
                case events.ToolFinished(result):
                    steps[-1].results.append(result)
                case events.AttemptDropped(reason):
                    steps[-1].dropped_as = reason
                case events.HintGiven(asks_for="check"):
                    steps[-1].dropped_as = "unverified_figure"
                case events.HintGiven(asks_for="format"):
                    steps[-1].dropped_as = "invalid_output"
        answers = [step for step in steps if not (step.reply.calls or step.reply.problem)]
        if answers and self.result and self.result.status == Status.SUCCESS:
            # An answer that was sent back stands if no other came. A guided one may have been added to.
            steps.append(last := steps.pop(answers[-1].number))
            last.reply, last.dropped_as = Reply(self.result.answer, generated=last.reply.generated), None
        return steps


def _entry_of(event: Record) -> tuple[str, str] | None:
    match event:
        case events.EvidenceGathered(evidence) if evidence.text:
            return "evidence", evidence.text
        case events.QuestionTranslated(text):
            return "translation", text
        case events.ToolsShortlisted(tools):
            return "tools", ", ".join(tool.name for tool in tools) or "all"
        case events.ModelReplied(reply) if reply.generated:
            return "model", reply.generated.text
        case events.ToolFinished(result):
            traceback = result.error.traceback if result.error else ""
            return "result", f"{result.whole_text or result.text}\n{traceback}".rstrip("\n")
        case events.ContextCompacted(_, before, after):
            return "compacted", f"from {before:,} to {after:,} tokens"
        case events.TaskRestated(text):
            return "reminder", text
        case events.AttemptDropped(reason):
            return "dropped", reason
        case events.HintGiven(text) | events.Notice(text):
            return "hint", text
        case events.RunFinished(outcome) if outcome.error:
            return "error", outcome.error
    return None
