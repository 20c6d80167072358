"""Everything that happens in a run. The journal, the terminal and `Agent.stream` carry these."""

from dataclasses import astuple, dataclass
from enum import StrEnum
from typing import Literal

from oxcart.core.messages import Evidence, Reply, Source, ToolCall, ToolResult


class Status(StrEnum):
    """Why a run ended."""

    SUCCESS = "success"
    MAX_STEPS = "max_steps"
    ANSWER_CUT_OFF = "answer_cut_off"
    UNREADABLE_REPLY = "unreadable_reply"
    CONTEXT_OVERFLOW = "context_overflow"
    ENGINE_ERROR = "engine_error"
    CANCELLED = "cancelled"


@dataclass(frozen=True)
class Usage:
    model_calls: int = 0
    prompt_tokens: int = 0
    cached_tokens: int = 0
    """The part of `prompt_tokens` that the engine did not have to read."""
    completion_tokens: int = 0
    engine_seconds: float = 0.0

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(*(mine + theirs for mine, theirs in zip(astuple(self), astuple(other), strict=True)))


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


@dataclass(frozen=True)
class EvidenceGathered:
    evidence: Evidence


@dataclass(frozen=True)
class ModelReplied:
    reply: Reply
    usage: Usage


@dataclass(frozen=True)
class ToolStarted:
    call: ToolCall


@dataclass(frozen=True)
class ToolFinished:
    result: ToolResult


DropReason = Literal["unreadable_reply", "failed_call", "repeated_call", "unverified_figure"]


@dataclass(frozen=True)
class AttemptDropped:
    """The latest reply and its results leave the model's view. The journal keeps them."""

    reason: DropReason


@dataclass(frozen=True)
class HintGiven:
    text: str
    last_chance: bool = False


@dataclass(frozen=True)
class Notice:
    """Something that the user should know, such as a change of model."""

    text: str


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


Record = (
    RunStarted
    | EvidenceGathered
    | ModelReplied
    | ToolStarted
    | ToolFinished
    | AttemptDropped
    | HintGiven
    | Notice
    | RunFinished
)
"""The events that are journalled."""

Live = TextDelta | Progress | Notice
"""What slow work reports while it goes on."""

Event = Record | Live
