"""Where a run stands, as a fold over its events. Nothing else holds a run's state."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from oxcart.context.notes import as_messages
from oxcart.context.rounds import unpaired_call
from oxcart.core import events
from oxcart.core.errors import InputError
from oxcart.core.events import (
    DropReason,
    EvidenceGathered,
    HintGiven,
    KeptRange,
    ModelReplied,
    Record,
    RunResult,
    RunStarted,
    Status,
    ToolFinished,
    Wanted,
)
from oxcart.core.guidance import Situation
from oxcart.core.messages import (
    Evidence,
    Finding,
    Hint,
    Message,
    Question,
    Reply,
    ToolCall,
    ToolResult,
    Usage,
)
from oxcart.core.text import estimate_tokens

INTERRUPTED = "This call was interrupted; whether it took effect is unknown."
_ASIDE_TOKENS = 4
"""A turn as short as "Thanks!" is not what a later follow-up refers to."""


@dataclass(frozen=True)
class Past:
    """What the earlier turns of a conversation leave to the next."""

    messages: tuple[Message, ...] = ()
    view: tuple[Message, ...] = ()
    """What the model could see of them at the end."""
    versions: Mapping[str, str] = field(default_factory=dict)
    """By path, the version of each file when it was last read."""
    started: RunStarted | None = None
    """How the latest turn started."""
    situation: Situation | None = None
    """What was known in the latest turn that was more than a "Thanks!"."""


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
            if at is None and isinstance(message, ToolResult):
                parts.append(replace(message, output=None, sources=(), whole_text=""))  # only what is shown
            elif at is None:
                parts.append(message)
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
    has_shortlist: bool = False
    """Whether tools were picked for this question, as they are if there are too many to list."""
    turn: list[Message] = field(default_factory=list)
    """This run's messages but for dropped attempts, whatever was compacted."""
    results: list[ToolResult] = field(default_factory=list)
    """The results in `turn`."""
    call_ids: set[str] = field(default_factory=set)
    """Of the whole conversation, so that ids stay unique."""
    lowered_budget: int | None = None
    """Set once a server has refused a prompt as too long."""
    reply: Reply | None = None
    """The latest reply, until it is dropped or a hint answers it."""
    reply_results: list[ToolResult] = field(default_factory=list)
    running: set[str] = field(default_factory=set)
    """The ids of calls that started and have no result."""
    verdicts: dict[str, events.CallJudged] = field(default_factory=dict)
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
        history = past.messages + started.history
        asked = [Situation(each.text) for each in started.history if isinstance(each, Question)]
        return cls(
            started,
            history,
            View(past.view + started.history),
            dict(past.versions),
            earlier=asked[-1] if asked else past.situation,
            call_ids={each.call.id for each in history if isinstance(each, ToolResult)},
        )

    @classmethod
    def replay(cls, records: Iterable[Record], past: Past | None = None) -> "RunState":
        started, *rest = records
        assert isinstance(started, RunStarted)
        state = cls.after(past or Past(), started)
        for record in rest:
            state.apply(record)
        return state

    def apply(self, record: Record) -> None:
        self.result = record.result if isinstance(record, events.RunFinished) else None
        match record:
            case events.EvidenceGathered(evidence, versions):
                self.evidence = evidence
                self.versions |= versions
                if evidence.changed:
                    self._forget(evidence.changed)
                self._add(evidence.beside(self.started.prompt))
            case events.QuestionTranslated(_, usage):
                self.usage += usage
            case events.ToolsShortlisted(tools):
                self.has_shortlist = True
                asked = self.turn[0]
                assert isinstance(asked, Question)
                self.turn = [replace(asked, tools=tools)]
                self.view.own = [self.turn[0] if each == asked else each for each in self.view.own]
            case events.ModelReplied(reply, usage, prompt):
                self._add_reply(reply)
                self.usage += usage
                if prompt:
                    self.last_prompt = prompt.after(self.last_prompt)
            case events.ToolStarted(call):
                self.running.add(call.id)
            case events.ToolFinished(result, versions):
                self.running.discard(result.call.id)
                self.reply_results.append(result)
                self.results.append(result)
                self._add(result)
                self.usage += result.usage
                self.versions |= versions
            case events.AttemptDropped(reason):
                self._drop_attempt(reason)
            case events.HintGiven(text, asks_for, last_chance):
                self.doubted = self.reply if asks_for == "check" else None
                self._add(Hint(text, asks=asks_for is not None))
                self.reply, self.reply_results, self.drops = None, [], []
                self.last_chance = self.last_chance or last_chance
                self.awaiting = asks_for
                if asks_for:
                    self.requests.append(asks_for)
            case events.TaskRestated(text):
                self.view.own.append(Hint(text, asks=True, kind="reminder"))
            case events.ContextCompacted(parts):
                self.view = self.view.made_of(parts)
                self.usage += record.usage
                self.lowered_budget = record.lowered_budget or self.lowered_budget
            case events.RunFinished():
                self.lowered_budget = None  # it may be resumed with a larger window
            case events.PlanMade(steps):
                self.plan, self.reply = steps, None
            case events.CallJudged(call):
                self.verdicts[call.id] = record
            case events.Notice(text, passing=False):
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

    def _drop_attempt(self, reason: DropReason) -> None:
        """Take back the latest reply and its results."""
        assert self.reply is not None
        attempt = 1 + len(self.reply_results)
        del self.turn[-attempt:], self.view.own[-attempt:]
        del self.results[len(self.results) - len(self.reply_results) :]
        if self.reply.calls:
            self.rounds -= 1
        self.reply, self.reply_results = None, []
        self.drops.append(reason)

    def _forget(self, changed: tuple[str, ...]) -> None:
        results = (each for each in self.history if isinstance(each, ToolResult))
        calls = {each.call.id for each in results if any(source.path in changed for source in each.sources)}
        self.history = tuple(_without_outdated(self.history, changed, calls))
        self.view.inherited = tuple(_without_outdated(self.view.inherited, changed, calls))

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

    def next_handle(self) -> str:
        """For a new result. It is unique in the conversation, in which a deleted turn leaves a gap."""
        earlier = [int(each.handle[1:] or 0) for each in self.history if isinstance(each, ToolResult)]
        return f"r{max([len(earlier), *earlier]) + len(self.results) + 1}"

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


def _without_outdated(
    messages: Iterable[Message], paths: Collection[str], call_ids: Collection[str]
) -> Iterator[Message]:
    """What came from a file that has since changed is not shown, quoted or read again, and backs nothing."""
    for message in messages:
        if isinstance(message, Question) and any(f"[{path}]" in message.evidence for path in paths):
            yield replace(message, evidence="")
        elif isinstance(message, ToolResult) and message.call.id in call_ids:
            yield ToolResult(message.call, "(Out of date: its file has changed.)", handle=message.handle)
        elif isinstance(message, Hint) and message.kind == "notes":
            found = (each for each in message.notes.found if _still_holds(each, paths, call_ids))
            yield from as_messages(replace(message.notes, summary="", found=tuple(found)))
        elif message.kind != "reminder":
            yield message


def _still_holds(finding: Finding, paths: Collection[str], call_ids: Collection[str]) -> bool:
    """The model's answers and summaries do not say what they rest on, so they go with any change."""
    if finding.call_id:
        return finding.call_id not in call_ids
    return bool(finding.origin) and finding.origin not in paths


def state_after(messages: Sequence[Message]) -> RunState:
    """The state of a run that has had these messages, and whose next step is a reply."""
    questions = [(at, each) for at, each in enumerate(messages) if isinstance(each, Question)]
    if not questions or isinstance(messages[-1], Reply):
        raise InputError("The messages must hold a question, and end with that or with a tool's result.")
    if tool := unpaired_call(messages):
        raise InputError(f"The messages part a call of {tool} from its result. Give both, or neither.")
    start, question = questions[-1]
    earlier = tuple(messages[:start])
    state = RunState.after(Past(earlier, earlier), RunStarted("", question.text, "", "", "", ()))
    state.apply(EvidenceGathered(Evidence(question.evidence)))
    for message in messages[start + 1 :]:
        match message:
            case Reply():
                state.apply(ModelReplied(message, Usage()))
            case ToolResult():
                state.apply(ToolFinished(message))
            case Hint(text):
                state.apply(HintGiven(text))
    return state
