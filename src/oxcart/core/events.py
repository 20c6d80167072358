"""Everything that happens in a run. The journal, the terminal and `Agent.stream` carry these."""

from dataclasses import asdict, dataclass, field, replace
from enum import StrEnum
from typing import Any, Literal

from oxcart.core.messages import Evidence, Message, Reply, Source, ToolCall, ToolResult, ToolSpec, Usage
from oxcart.core.text import common_prefix_length


class Status(StrEnum):
    """Why a run ended."""

    SUCCESS = "success"
    MAX_STEPS = "max_steps"
    ANSWER_CUT_OFF = "answer_cut_off"
    UNREADABLE_REPLY = "unreadable_reply"
    REPEATED_CALLS = "repeated_calls"
    INVALID_OUTPUT = "invalid_output"
    NEEDS_APPROVAL = "needs_approval"
    CONTEXT_OVERFLOW = "context_overflow"
    ENGINE_ERROR = "engine_error"
    CANCELLED = "cancelled"


@dataclass(frozen=True)
class Working:
    """The query, formula or code behind part of an answer."""

    tool: str
    args: dict[str, Any]
    result: str
    figures: tuple[str, ...]
    """The figures in the answer that came from this call."""


Basis = Literal[
    "computation", "quotation", "tool", "memory", "conversation", "general knowledge", "not found"
]


@dataclass(frozen=True)
class RunResult:
    status: Status
    answer: str
    run_id: str
    sources: list[Source]
    unverified: list[str]
    """Figures in the answer that are in neither the question, the evidence nor a tool's result."""
    usage: Usage
    notes: list[str]
    """What was guessed, cut or skipped on the way."""
    files: list[str]
    """The files that were written."""
    error: str | None = None
    working: list[Working] = field(default_factory=list)
    plan: tuple[str, ...] = ()
    """The latest plan, in a style that makes one."""
    pending: ToolCall | None = None
    """The call that waits for approval."""
    output: Any = None
    """The answer as the agent's `output_type`. The journal keeps only `answer`, which is its JSON."""
    basis: Basis | None = None
    """What the answer rests on."""
    doubts: list[str] = field(default_factory=list)
    """Why the answer may be wrong, in plain words. Empty when nothing speaks against it."""
    messages: list[Message] = field(default_factory=list, repr=False, compare=False)
    """The conversation up to the answer, for another run's `history`. The journal does not repeat them."""

    def as_json(self) -> dict[str, Any]:
        return {key: value for key, value in asdict(replace(self, messages=[])).items() if key != "messages"}


@dataclass(frozen=True)
class RunStarted:
    run_id: str
    prompt: str
    model: str
    profile: str
    instructions: str
    tools: tuple[str, ...]
    workspace: str | None = None
    conversation: str | None = None
    earlier_runs: tuple[str, ...] = ()
    options: dict[str, Any] = field(default_factory=dict)
    """Those of the agent's arguments that JSON can hold, so that another process can make it again."""
    chosen_model: str | None = None
    """The model that was named for this run alone."""
    system_prompt: str | None = None
    added_instructions: tuple[str, ...] = ()
    """This and `system_prompt` are the conversation's, and hold for its later turns too."""
    output_dir: str | None = None
    max_steps: int | None = None
    """This and `output_dir` are set only if they were given for this run alone."""
    memories: Evidence | None = None
    """The memories that the caller chose for this run."""
    history: tuple[Message, ...] = ()
    """Earlier messages that the caller keeps itself."""
    call: ToolCall | None = None
    """Set if the caller chose the run's one call, and the model did not."""
    has_output_type: bool = False
    """Whether one was given for this run alone."""


@dataclass(frozen=True)
class EvidenceGathered:
    evidence: Evidence
    versions: dict[str, str] = field(default_factory=dict)
    """Each source file's version by its path, so that a later turn can tell whether it has changed."""


@dataclass(frozen=True)
class QuestionTranslated:
    """Only in journals that are already stored."""

    text: str
    usage: Usage


@dataclass(frozen=True)
class ToolsShortlisted:
    """Of many tools, those that the question touches. With none, the model goes by the names of all."""

    tools: tuple[ToolSpec, ...]


@dataclass(frozen=True)
class Prompt:
    """What the model was sent, told by how it differs from the run's prompt before."""

    kept: int
    """How many characters at the start are the same as in the prompt before."""
    added: str

    @classmethod
    def of(cls, text: str, earlier: str) -> "Prompt":
        kept = len(earlier) if text.startswith(earlier) else common_prefix_length(text, earlier)
        return cls(kept, text[kept:])

    def after(self, earlier: str) -> str:
        return earlier[: self.kept] + self.added


@dataclass(frozen=True)
class ModelReplied:
    reply: Reply
    usage: Usage
    prompt: Prompt | None = None
    """`None` if only one reply was possible, so that the model was not asked."""


@dataclass(frozen=True)
class ToolStarted:
    call: ToolCall


@dataclass(frozen=True)
class ToolFinished:
    result: ToolResult
    versions: dict[str, str] = field(default_factory=dict)
    """As in `EvidenceGathered`."""


DropReason = Literal[
    "unreadable_reply",
    "failed_call",
    "repeated_call",
    "made_up_call",
    "too_few_calls",
    "no_answer",
    "unverified_figure",
]


@dataclass(frozen=True)
class AttemptDropped:
    """The latest reply and its results leave the model's view. The journal keeps them."""

    reason: DropReason


Wanted = Literal["plan", "action", "check", "format"]
"""What a hint asks for: a plan, carrying it out, a check of figures, or the answer in its output type."""


@dataclass(frozen=True)
class HintGiven:
    text: str
    asks_for: Wanted | None = None
    last_chance: Status | None = None
    """No call is run after this hint. If no answer comes, the run ends with this status."""


@dataclass(frozen=True)
class TaskRestated:
    text: str


@dataclass(frozen=True)
class KeptRange:
    """A stretch of the messages that this run had put in the model's view."""

    start: int
    stop: int


@dataclass(frozen=True)
class ContextCompacted:
    """The model's view is replaced. The journal keeps all that was in it."""

    view: tuple[KeptRange | Message, ...]
    tokens_before: int
    tokens_after: int
    usage: Usage = field(default_factory=Usage)
    """What a summary cost, if one was made."""
    lowered_budget: int | None = None
    """The budget for the rest of the run, if the server refused a prompt as too long."""


@dataclass(frozen=True)
class PlanMade:
    steps: tuple[str, ...]
    revised: bool = False


@dataclass(frozen=True)
class CallJudged:
    """A yes or a no to a call that needs approval."""

    call: ToolCall
    approved: bool
    reason: str = ""


@dataclass(frozen=True)
class Notice:
    """Something that the user should know, such as a change of model."""

    text: str
    passing: bool = False
    """It reports a fault that may pass, such as one being retried. The result's notes leave it out."""


@dataclass(frozen=True)
class RunFinished:
    result: RunResult


@dataclass(frozen=True)
class TextDelta:
    """The next piece of what the model is writing. It is the answer only if the run ends after it."""

    text: str


@dataclass(frozen=True)
class Progress:
    label: str
    done: int = 0
    total: int | None = None
    unit: Literal["bytes", "tokens", "items"] = "items"
    seconds_left: float | None = None


Record = (
    RunStarted
    | EvidenceGathered
    | QuestionTranslated
    | ToolsShortlisted
    | ModelReplied
    | ToolStarted
    | ToolFinished
    | AttemptDropped
    | HintGiven
    | TaskRestated
    | ContextCompacted
    | PlanMade
    | CallJudged
    | Notice
    | RunFinished
)
"""The events that are journalled, each under its class's name."""

Live = TextDelta | Progress | Notice
"""What slow work reports while it goes on."""

Event = Record | Live
