"""Where a run stands, as a fold over its events. Nothing else holds a run's state."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from oxcart.core.events import (
    AttemptDropped,
    CallJudged,
    DropReason,
    EvidenceGathered,
    HintGiven,
    ModelReplied,
    Notice,
    PlanMade,
    QuestionTranslated,
    Record,
    RunFinished,
    RunResult,
    RunStarted,
    Status,
    ToolFinished,
    ToolsShortlisted,
    ToolStarted,
    Wanted,
)
from oxcart.core.guidance import Situation
from oxcart.core.messages import Evidence, Hint, Message, Question, Reply, ToolCall, ToolResult, Usage


@dataclass
class RunState:
    started: RunStarted
    history: tuple[Message, ...] = ()
    """The conversation before this run."""
    evidence: Evidence | None = None
    in_english: str | None = None
    shortlist: tuple[str, ...] | None = None
    turn: list[Message] = field(default_factory=list)
    """This run's messages that are in the model's view."""
    reply: Reply | None = None
    """The latest reply, until it is dropped or a hint answers it."""
    reply_results: list[ToolResult] = field(default_factory=list)
    running: set[str] = field(default_factory=set)
    """The ids of calls that started and have no result."""
    verdicts: dict[str, CallJudged] = field(default_factory=dict)
    drops: list[DropReason] = field(default_factory=list)
    """Why replies were dropped since the last one that was kept."""
    ruled_out: set[str] = field(default_factory=set)
    """The tools for which the model made a call up."""
    dropped_calls: tuple[ToolCall, ...] = ()
    """Those of the reply that was dropped last."""
    unreadable_in_a_row: int = 0
    rounds: int = 0
    last_chance: Status | None = None
    requests: list[Wanted] = field(default_factory=list)
    """What hints have asked for, in order."""
    awaiting: Wanted | None = None
    """What the latest hint asked for, until a reply to it has been dealt with."""
    doubted: Reply | None = None
    """An answer that was sent back to have its figures checked."""
    plan: tuple[str, ...] = ()
    notices: list[str] = field(default_factory=list)
    usage: Usage = field(default_factory=Usage)
    result: RunResult | None = None

    @classmethod
    def replay(cls, records: Iterable[Record], history: tuple[Message, ...] = ()) -> "RunState":
        started, *rest = records
        assert isinstance(started, RunStarted)
        state = cls(started, history)
        for record in rest:
            state.apply(record)
        return state

    def apply(self, record: Record) -> None:
        self.result = record.result if isinstance(record, RunFinished) else None
        match record:
            case EvidenceGathered(evidence):
                self.evidence = evidence
                self.turn.append(Question(self.started.prompt, evidence.text))
            case QuestionTranslated(text, usage):
                self.in_english = text
                self.usage += usage
            case ToolsShortlisted(tools):
                self.shortlist = tuple(tool.name for tool in tools)
                self.turn = [Question(self.started.prompt, self.situation.evidence.text, tools)]
            case ModelReplied(reply, usage):
                if self.reply is not None:
                    self.drops, self.awaiting = [], None
                self.reply, self.reply_results = reply, []
                self.turn.append(reply)
                self.rounds += bool(reply.calls)
                self.unreadable_in_a_row = self.unreadable_in_a_row + 1 if reply.problem else 0
                self.usage += usage
            case ToolStarted(call):
                self.running.add(call.id)
            case ToolFinished(result):
                self.running.discard(result.call.id)
                self.usage += result.usage
                self.reply_results.append(result)
                self.ruled_out.clear()  # the result may be what they lacked
                self.turn.append(result)
            case AttemptDropped(reason):
                assert self.reply is not None
                del self.turn[-1 - len(self.reply_results) :]
                self.rounds -= bool(self.reply.calls)
                self.dropped_calls = self.reply.calls
                if reason == "made_up_call":
                    self.ruled_out |= {call.name for call in self.reply.calls}
                self.reply, self.reply_results = None, []
                self.drops.append(reason)
            case HintGiven(text, asks_for, last_chance):
                self.doubted = self.reply if asks_for == "check" else None
                self.turn.append(Hint(text, asks=asks_for is not None))
                self.reply, self.reply_results, self.drops = None, [], []
                self.last_chance = self.last_chance or last_chance
                self.awaiting = asks_for
                self.requests += [asks_for] if asks_for else []
            case PlanMade(steps):
                self.plan, self.reply = steps, None
            case CallJudged(call):
                self.verdicts[call.id] = record
            case Notice(text, passing=False):
                self.notices.append(text)

    @property
    def pending_calls(self) -> tuple[ToolCall, ...]:
        return self.reply.calls[len(self.reply_results) :] if self.reply else ()

    @property
    def messages(self) -> tuple[Message, ...]:
        return (*self.history, *self.turn)

    @property
    def results(self) -> tuple[ToolResult, ...]:
        return tuple(message for message in self.turn if isinstance(message, ToolResult))

    @property
    def situation(self) -> Situation:
        return Situation(
            self.started.prompt, self.evidence or Evidence(), self.results, self.in_english or ""
        )

    def as_history(self) -> tuple[Message, ...]:
        """This turn as later ones see it: no call is left without its result."""
        if self.reply is None or not self.pending_calls:
            return tuple(self.turn)
        finished = replace(self.reply, calls=self.reply.calls[: len(self.reply_results)], overran=True)
        return (*self.turn[: -1 - len(self.reply_results)], finished, *self.reply_results)
