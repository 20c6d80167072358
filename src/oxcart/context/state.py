"""Where a run stands, as a fold over its events. Nothing else holds a run's state."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from oxcart.core.events import (
    AttemptDropped,
    DropReason,
    EvidenceGathered,
    HintGiven,
    ModelReplied,
    Record,
    RunFinished,
    RunResult,
    RunStarted,
    ToolFinished,
    ToolStarted,
    Usage,
)
from oxcart.core.guidance import Situation
from oxcart.core.messages import Evidence, Hint, Message, Question, Reply, ToolCall, ToolResult


@dataclass
class RunState:
    started: RunStarted
    history: tuple[Message, ...] = ()
    """The conversation before this run."""
    evidence: Evidence | None = None
    turn: list[Message] = field(default_factory=list)
    """This run's messages that are in the model's view."""
    reply: Reply | None = None
    """The latest reply, until it is dropped or a hint answers it."""
    reply_results: list[ToolResult] = field(default_factory=list)
    running: ToolCall | None = None
    """A call that started and has no result."""
    drops: list[DropReason] = field(default_factory=list)
    """Why replies were dropped since the last one that was kept."""
    unreadable_in_a_row: int = 0
    rounds: int = 0
    last_chance: bool = False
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
            case ModelReplied(reply, usage):
                if self.reply is not None:
                    self.drops = []
                self.reply, self.reply_results = reply, []
                self.turn.append(reply)
                self.rounds += bool(reply.calls)
                self.unreadable_in_a_row = self.unreadable_in_a_row + 1 if reply.problem else 0
                self.usage += usage
            case ToolStarted(call):
                self.running = call
            case ToolFinished(result):
                self.running = None
                self.reply_results.append(result)
                self.turn.append(result)
            case AttemptDropped(reason):
                assert self.reply is not None
                del self.turn[-1 - len(self.reply_results) :]
                self.rounds -= bool(self.reply.calls)
                self.reply, self.reply_results = None, []
                self.drops.append(reason)
            case HintGiven(text, last_chance):
                self.turn.append(Hint(text))
                self.reply, self.reply_results, self.drops = None, [], []
                self.last_chance |= last_chance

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
        return Situation(self.started.prompt, self.evidence or Evidence(), self.results)

    def as_history(self) -> tuple[Message, ...]:
        """This turn as later ones see it: no call is left without its result."""
        if self.reply is None or not self.pending_calls:
            return tuple(self.turn)
        finished = replace(self.reply, calls=self.reply.calls[: len(self.reply_results)], generated=None)
        return (*self.turn[: -1 - len(self.reply_results)], finished, *self.reply_results)
