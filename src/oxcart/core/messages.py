"""What is said in a run, by the user, the model and the tools."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import astuple, dataclass, field
from typing import Any, Literal

from oxcart.core.errors import ErrorCode
from oxcart.core.text import is_chinese


@dataclass(frozen=True)
class ToolSpec:
    name: str
    description: str
    parameters: Mapping[str, Any]
    """A JSON schema of type object, without references."""

    @property
    def summary(self) -> str:
        """The description's first sentence."""
        return re.split(r"(?<=\.)\s|(?<=。)", self.description.strip(), maxsplit=1)[0]

    @property
    def properties(self) -> Mapping[str, Mapping[str, Any]]:
        properties: Mapping[str, Mapping[str, Any]] = self.parameters.get("properties", {})
        return properties

    @property
    def required(self) -> Sequence[str]:
        return list(self.parameters.get("required", ()))

    @property
    def main_parameter(self) -> str | None:
        """The parameter that a lone value is meant for: the only required one, or else the only one."""
        candidates = self.required or list(self.properties)
        return candidates[0] if len(candidates) == 1 else None

    def to_openai(self) -> dict[str, Any]:
        function = {"name": self.name, "description": self.description, "parameters": self.parameters}
        return {"type": "function", "function": function}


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
class Source:
    """A place in the workspace, and the text that was shown from it."""

    path: str
    line: int | None = None
    end_line: int | None = None
    page: int | None = None
    sheet: str | None = None
    excerpt: str = ""
    memory_id: str | None = None
    """Set if the source is a memory. `path` is then the memory's file."""
    by_model: bool = False
    """A model wrote it, so it may be shown, but backs nothing and is never cited."""
    is_a_turn: bool = False
    """It is from a saved conversation, and so may be only an earlier question."""

    def __str__(self) -> str:
        if self.memory_id is not None:
            return f"memory {self.memory_id}"
        parts = [self.path]
        if self.sheet is not None:
            parts.append(f"sheet {self.sheet}")
        if self.page is not None:
            parts.append(f"page {self.page}")
        if self.line is not None:
            one_line = self.end_line in (None, self.line)
            parts.append(f"line {self.line}" if one_line else f"lines {self.line}-{self.end_line}")
        return ", ".join(parts)


@dataclass(frozen=True)
class Evidence:
    """What the workspace holds on a question, looked up before the model is called."""

    text: str = ""
    sources: tuple[Source, ...] = ()
    named: tuple[str, ...] = ()
    """The files that the question names."""
    missing: tuple[str, ...] = ()
    """Names in the question that match no readable file."""
    to_write: tuple[str, ...] = ()
    """This, `found_nothing` and `whole_question` are only in journals that are already stored."""
    notes: tuple[str, ...] = ()
    looked: bool = False
    """False if evidence is switched off or there is no workspace."""
    found_nothing: bool = False
    whole_question: str = ""
    changed: tuple[str, ...] = ()
    """The files that are no longer as an earlier turn read them."""
    recalled: tuple[Source, ...] = ()
    """The memories in `text`."""
    unbacked: tuple[str, ...] = ()
    """The parts of `text` that a model wrote."""
    tables: tuple[str, ...] = ()
    """The files whose columns are in view."""
    columns: str = ""
    """The part of `text` that lists their columns."""
    names: tuple[str, ...] = ()
    """Those tables and their columns, as SQL writes them."""
    values: tuple[str, ...] = ()
    """The cells of those tables that the question spells out."""
    alike: tuple[str, ...] = ()
    """The files that are in view as one table, since they have the same columns."""
    alone: tuple[str, ...] = ()
    """Those of them that are also shown by themselves."""
    unread: tuple[str, ...] = ()
    """Notes on files that could not be read, to be told if no answer is found."""
    nearby: tuple[str, ...] = ()
    """Files that the question may mean: those that were found, and others in their folders."""
    weights: dict[str, float] = field(default_factory=dict)
    """For each of the question's words, how rare it is in the folder, if that was searched."""

    def beside(self, question: str) -> "Question":
        has_text = bool(self.recalled) or any(each.path not in self.tables for each in self.sources)
        return Question(question, self.text, unbacked=self.unbacked, has_text=has_text, columns=self.columns)


@dataclass(frozen=True)
class ToolCall:
    name: str
    args: dict[str, Any]
    id: str = ""


@dataclass(frozen=True)
class Failure:
    type: str
    message: str
    code: ErrorCode
    traceback: str = field(default="", repr=False, compare=False)
    """Of an exception other than `ToolError`. The model is not shown it."""

    def as_json(self) -> dict[str, str]:
        return {"type": self.type, "message": self.message, "code": self.code}


@dataclass(frozen=True)
class Generated:
    """A reply exactly as the model wrote it. Replaying its tokens keeps the engine's cache valid."""

    text: str
    tokens: tuple[int, ...] = ()
    writer: str = ""
    """The model and dialect for which the tokens hold."""
    likelihood: float | None = None
    """The probability that the model gave to it, after the label that picks the kind of reply."""
    attached: tuple[dict[str, Any], ...] = ()
    """For each call, the fields that a server added and wants back, such as Gemini's thought signature."""
    reasoning: dict[str, Any] = field(default_factory=dict, hash=False)
    """The fields with the thinking that led to the calls, which some servers want back too."""


@dataclass(frozen=True)
class Question:
    text: str
    evidence: str = ""
    tools: tuple[ToolSpec, ...] = ()
    """Of many tools, the few that are described for this question."""
    kind: Literal["question"] = field(default="question", repr=False)
    unbacked: tuple[str, ...] = ()
    """The parts of `evidence` that a model wrote."""
    has_text: bool = False
    """Whether `evidence` has passages or memories."""
    columns: str = ""
    """The part of `evidence` that lists tables' columns."""
    is_whole_prompt: bool = False
    """A job's, which gets no label."""

    @property
    def labelled(self) -> str:
        if self.is_whole_prompt:
            return self.text
        # The question comes last, where a small model attends to it best.
        label = "问题：" if is_chinese(self.text) else "Question: "
        return f"{self.evidence}\n\n{label}{self.text}".lstrip()

    @property
    def in_full(self) -> str:
        return self.labelled if self.evidence else self.text


@dataclass(frozen=True)
class Reply:
    text: str = ""
    calls: tuple[ToolCall, ...] = ()
    problem: str | None = None
    """Why the reply can be neither run nor taken for an answer."""
    cut_off: bool = False
    generated: Generated | None = None
    overran: bool = False
    """The model went on past its calls, inventing a result, say. It is not shown that part again."""
    kind: Literal["reply"] = field(default="reply", repr=False)


@dataclass(frozen=True)
class ToolResult:
    call: ToolCall
    text: str
    """What the model is shown: much shorter than `output`."""
    output: Any = None
    error: Failure | None = None
    sources: tuple[Source, ...] = ()
    notes: tuple[str, ...] = ()
    files: tuple[str, ...] = ()
    latency_ms: float = 0.0
    cached: bool = False
    gist: tuple[str, ...] = ()
    """The few values that a result comes down to, if it does. They belong in the answer."""
    usage: Usage = Usage()
    """What the tool spent, if it asked a model itself."""
    unverified: tuple[str, ...] = ()
    """Figures in the text that rest only on a model's word."""
    handle: str = ""
    """The name by which the model can read it again, if it has a tool for that."""
    whole_text: str = ""
    """The whole result if `text` is only a part of it, and otherwise empty."""
    kind: Literal["result"] = field(default="result", repr=False)

    @property
    def status(self) -> Literal["success", "error"]:
        return "error" if self.error else "success"


@dataclass(frozen=True)
class Finding:
    """A line that is quoted from a result or from evidence."""

    text: str
    origin: str = ""
    """The call or the file that it came from, as the model is shown it."""
    call_id: str = ""


@dataclass(frozen=True)
class Notes:
    """What is kept of the messages that a compaction took out."""

    rules: tuple[str, ...] = ()
    """What the user told without asking anything. It is the last to be dropped."""
    said: tuple[str, ...] = ()
    """The user's other sentences."""
    summary: str = ""
    found: tuple[Finding, ...] = ()


@dataclass(frozen=True)
class Hint:
    """A word from Oxcart to the model, which is not the user's."""

    text: str
    asks: bool = False
    """It asks for something, as a user would. Any other hint is feedback, shown like a result."""
    kind: Literal["hint", "notes", "reminder"] = "hint"
    """Notes stand for what a compaction took out, and a reminder restates the task."""
    notes: Notes = Notes()
    """If the kind is "notes": what `text` was written from, for the next compaction to build on."""


Message = Question | Reply | ToolResult | Hint


def full_text(message: Message) -> str:
    """Its text and, for a question, the evidence that goes with it."""
    return message.in_full if isinstance(message, Question) else message.text
