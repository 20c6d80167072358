"""Where a run stands, as a fold over its events. Nothing else holds a run's state."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

from oxcart.context.past import Past, calls_that_read, without_outdated
from oxcart.core.events import (
    AttemptDropped,
    CallJudged,
    ContextCompacted,
    DropReason,
    EvidenceGathered,
    HintGiven,
    KeptRange,
    ModelReplied,
    Notice,
    PlanMade,
    QuestionTranslated,
    Record,
    RunFinished,
    RunResult,
    RunStarted,
    Status,
    TaskRestated,
    ToolFinished,
    ToolsShortlisted,
    ToolStarted,
    Wanted,
)
from oxcart.core.guidance import Situation
from oxcart.core.messages import Evidence, Hint, Message, Question, Reply, ToolCall, ToolResult, Usage
from oxcart.core.text import estimate_tokens


@dataclass
class View:
    inherited: tuple[Message, ...] = ()
    """From earlier turns. A compaction copies what it keeps of them, so that it needs no other journal."""
    own: list[Message] = field(default_factory=list)

    @property
    def messages(self) -> tuple[Message, ...]:
        return (*self.inherited, *self.own)

    def parts_of(self, messages: Sequence[Message]) -> tuple[KeptRange | Message, ...]:
        """The messages as stretches of this view and new ones, so that only changes are journalled."""
        places = {id(message): at for at, message in enumerate(self.own)}
        parts: list[KeptRange | Message] = []
        for message in messages:
            at = places.get(id(message))
            if at is None:
                parts.append(_as_shown(message))
            elif parts and isinstance(parts[-1], KeptRange) and parts[-1].stop == at:
                parts[-1] = KeptRange(parts[-1].start, at + 1)
            else:
                parts.append(KeptRange(at, at + 1))
        return tuple(parts)

    def made_of(self, parts: Iterable[KeptRange | Message]) -> "View":
        """The view that `parts_of` described."""
        stretches = (
            self.own[part.start : part.stop] if isinstance(part, KeptRange) else [part] for part in parts
        )
        return View((), [message for stretch in stretches for message in stretch])


def _as_shown(message: Message) -> Message:
    if isinstance(message, ToolResult):
        return replace(message, output=None, sources=(), whole_text="")
    return message


INTERRUPTED = "This call was interrupted; whether it took effect is unknown."
_ASIDE_TOKENS = 4
"""A turn as short as "Thanks!" is not what a later follow-up refers to."""


@dataclass
class RunState:
    started: RunStarted
    history: tuple[Message, ...] = ()
    """The conversation before this run."""
    view: View = field(default_factory=View)
    """What the model is shown of `history` and `turn`."""
    versions: dict[str, str] = field(default_factory=dict)
    """By path, the version of each file when the conversation last read it."""
    earlier: Situation | None = None
    """The turn before."""
    evidence: Evidence | None = None
    shortlist: tuple[str, ...] | None = None
    """The tools that were picked for this question, if there are too many to list."""
    turn: list[Message] = field(default_factory=list)
    """This run's messages but for dropped attempts, whatever was compacted."""
    results: list[ToolResult] = field(default_factory=list)
    """The results in `turn`."""
    call_ids: set[str] = field(default_factory=set)
    results_made: int = 0
    """This and `call_ids` cover the whole conversation, so that handles and ids stay unique."""
    large_results: int = 0
    """How many of this run's results were shown only in part."""
    lowered_budget: int | None = None
    """Set once a server has refused a prompt as too long."""
    reply: Reply | None = None
    """The latest reply, until it is dropped or a hint answers it."""
    reply_results: list[ToolResult] = field(default_factory=list)
    running: set[str] = field(default_factory=set)
    """The ids of calls that started and have no result."""
    verdicts: dict[str, CallJudged] = field(default_factory=dict)
    drops: list[DropReason] = field(default_factory=list)
    """Why replies were dropped since the last one that was kept."""
    unreadable_in_a_row: int = 0
    rounds: int = 0
    """The replies with calls so far, which `max_steps` limits."""
    last_chance: Status | None = None
    """Set once no more calls are allowed: the status with which the run ends if no answer comes."""
    requests: list[Wanted] = field(default_factory=list)
    """What hints have asked for, in order."""
    awaiting: Wanted | None = None
    """What the latest hint asked for, until a reply to it has been dealt with."""
    doubted: Reply | None = None
    """An answer that was sent back to have its figures checked."""
    plan: tuple[str, ...] = ()
    last_prompt: str = ""
    notices: list[str] = field(default_factory=list)
    usage: Usage = field(default_factory=Usage)
    result: RunResult | None = None

    @classmethod
    def after(cls, past: Past, started: RunStarted) -> "RunState":
        past = past.followed_by(started.history)
        state = cls(started, past.messages, View(past.view), dict(past.versions), past.situation)
        results = [each for each in past.messages if isinstance(each, ToolResult)]
        state.call_ids = {each.call.id for each in results}
        # A deleted turn leaves a gap in the handles.
        state.results_made = max([len(results), *(int(each.handle[1:] or 0) for each in results)])
        return state

    @classmethod
    def replay(cls, records: Iterable[Record], past: Past | None = None) -> "RunState":
        started, *rest = records
        assert isinstance(started, RunStarted)
        state = cls.after(past or Past(), started)
        for record in rest:
            state.apply(record)
        return state

    def apply(self, record: Record) -> None:
        self.result = record.result if isinstance(record, RunFinished) else None
        match record:
            case EvidenceGathered(evidence, versions):
                self.evidence = evidence
                self.versions |= versions
                if evidence.changed:
                    self._forget(evidence.changed)
                self._add(evidence.beside(self.started.prompt))
            case QuestionTranslated(_, usage):
                self.usage += usage
            case ToolsShortlisted(tools):
                self.shortlist = tuple(tool.name for tool in tools)
                asked = self.turn[0]
                assert isinstance(asked, Question)
                self.turn = [replace(asked, tools=tools)]
                self.view.own = [self.turn[0] if each == asked else each for each in self.view.own]
            case ModelReplied(reply, usage, prompt):
                self._add_reply(reply)
                self.usage += usage
                if prompt:
                    self.last_prompt = prompt.after(self.last_prompt)
            case ToolStarted(call):
                self.running.add(call.id)
            case ToolFinished(result, versions):
                self._add_result(result)
                self.usage += result.usage
                self.versions |= versions
            case AttemptDropped(reason):
                self._drop_attempt(reason)
            case HintGiven(text, asks_for, last_chance):
                self.doubted = self.reply if asks_for == "check" else None
                self._add(Hint(text, asks=asks_for is not None))
                self.reply, self.reply_results, self.drops = None, [], []
                self.last_chance = self.last_chance or last_chance
                self.awaiting = asks_for
                if asks_for:
                    self.requests.append(asks_for)
            case TaskRestated(text):
                self.view.own.append(Hint(text, asks=True, kind="reminder"))
            case ContextCompacted(parts):
                self.view = self.view.made_of(parts)
                self.usage += record.usage
                self.lowered_budget = record.lowered_budget or self.lowered_budget
            case RunFinished():
                self.lowered_budget = None  # it may be resumed with a larger window
            case PlanMade(steps):
                self.plan, self.reply = steps, None
            case CallJudged(call):
                self.verdicts[call.id] = record
            case Notice(text, passing=False):
                self.notices.append(text)

    def _add_reply(self, reply: Reply) -> None:
        if self.reply is not None:  # the reply before was kept
            self.drops, self.awaiting = [], None
        self.reply, self.reply_results = reply, []
        self._add(reply)
        self.call_ids.update(call.id for call in reply.calls)
        if reply.calls:
            self.rounds += 1
        self.unreadable_in_a_row = self.unreadable_in_a_row + 1 if reply.problem else 0

    def _add_result(self, result: ToolResult) -> None:
        self.running.discard(result.call.id)
        self.reply_results.append(result)
        self.results.append(result)
        self._add(result)
        self.results_made += 1
        if result.whole_text:
            self.large_results += 1

    def _drop_attempt(self, reason: DropReason) -> None:
        """Take back the latest reply and its results."""
        assert self.reply is not None
        attempt = 1 + len(self.reply_results)
        del self.turn[-attempt:], self.view.own[-attempt:]
        del self.results[len(self.results) - len(self.reply_results) :]
        self.results_made -= len(self.reply_results)
        if self.reply.calls:
            self.rounds -= 1
        self.reply, self.reply_results = None, []
        self.drops.append(reason)

    def _forget(self, changed: tuple[str, ...]) -> None:
        calls = calls_that_read(changed, self.history)
        self.history = tuple(without_outdated(self.history, changed, calls))
        self.view.inherited = tuple(without_outdated(self.view.inherited, changed, calls))

    def _add(self, message: Message) -> None:
        self.turn.append(message)
        self.view.own.append(message)

    @property
    def pending_calls(self) -> tuple[ToolCall, ...]:
        return self.reply.calls[len(self.reply_results) :] if self.reply else ()

    @property
    def messages(self) -> tuple[Message, ...]:
        return (*self.history, *self.turn)

    @property
    def situation(self) -> Situation:
        return Situation(self.started.prompt, self.evidence or Evidence(), tuple(self.results))

    def as_past(self) -> Past:
        """What the next turn starts from. A call that has no result gets one that says so."""
        unfinished = [
            ToolResult(call, INTERRUPTED if call.id in self.running else "This call was not run.")
            for call in self.pending_calls
        ]
        messages, view = (*self.messages, *unfinished), (*self.view.messages, *unfinished)
        now = self.situation
        is_aside = estimate_tokens(now.question) <= _ASIDE_TOKENS and not (now.results or now.evidence.text)
        return Past(messages, view, self.versions, self.started, self.earlier if is_aside else now)
