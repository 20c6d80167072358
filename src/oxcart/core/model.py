"""The two seams below the loop: a model replies to messages, and an engine continues tokens."""

from collections.abc import Callable, Generator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol, runtime_checkable

from oxcart.core.events import Live, ModelReplied
from oxcart.core.grammar import Grammar
from oxcart.core.guidance import Example, Offer
from oxcart.core.messages import Message, ToolSpec, Usage

READING_INSTRUCTIONS = "Reading the instructions (once)"


@dataclass(frozen=True)
class Preamble:
    """The start of every prompt. It is constant, so that its KV cache can be kept on disk."""

    instructions: str
    tools: tuple[ToolSpec, ...] = ()
    examples: tuple[Example, ...] = ()
    brief: frozenset[str] = frozenset()
    """The tools that a dialect may describe briefly, since their guides constrain their arguments."""
    unlisted: frozenset[str] = frozenset()
    """The tools that are described only beside a question that touches them, since there are so many."""


@dataclass(frozen=True)
class Form:
    """A reply that is neither a call nor an answer in the dialect: a plan, or a typed result."""

    schema: Mapping[str, Any] | None = None
    grammar: Grammar | None = None
    """Only a guided model is held to it."""


@dataclass(frozen=True)
class Request:
    preamble: Preamble
    messages: tuple[Message, ...] = ()
    offers: Mapping[str, Offer] = field(default_factory=dict)
    """The tools that may be called now. This narrows the grammar and never changes the prompt."""
    may_answer: bool = True
    attempt: int = 0
    """How many replies to these same messages were dropped."""
    parallel: bool = True
    guided: bool = False
    """The whole reply is to be bound by a grammar."""
    form: Form | None = None
    most_tokens: int | None = None
    """For a reply that must be shorter than usual."""
    is_factual: bool = False
    """The likeliest reply is wanted, whatever the temperature."""
    lasting: str = ""
    """A start of the first question's evidence that other questions are likely to share."""


@runtime_checkable
class Model(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def window(self) -> int:
        """The most tokens that a prompt and its reply should take: the context budget, if that is less."""

    def measure(self, preamble: Preamble, messages: Sequence[Message]) -> int:
        """The tokens of the prompt, with its schemas and template."""

    def prompt_text(self, preamble: Preamble, messages: Sequence[Message]) -> str: ...

    def reply(self, request: Request) -> Generator[Live, None, ModelReplied]: ...

    def close(self) -> None: ...


@dataclass(frozen=True)
class JobModel:
    """A model as a tool may ask it, outside the conversation."""

    name: str
    reply: Callable[[Request], Generator[Live, None, ModelReplied]]


@dataclass(frozen=True)
class Sampling:
    temperature: float = 0.0
    top_p: float = 1.0
    top_k: int = 0
    seed: int | None = None


@dataclass(frozen=True)
class Constraint:
    gbnf: str = ""
    trigger: str | None = None
    """If set, the reply is free until this text appears, and the grammar starts with it."""
    schema: Mapping[str, Any] | None = None
    """A JSON schema in place of a grammar. The engine makes its own of it."""


@dataclass(frozen=True)
class Completion:
    """What an engine is asked to continue."""

    prompt: tuple[int, ...]
    prefix_length: int
    """How much of the prompt is the same in every run, and so worth keeping on disk."""
    max_tokens: int
    sampling: Sampling = Sampling()
    constraint: Constraint | None = None
    banned: tuple[int, ...] = ()
    markers: tuple[str, ...] = ()
    """Special tokens that must show in the reply's text."""
    stop: tuple[str, ...] = ()
    """Texts that end the reply, and are its last part."""
    slot: int | None = None
    """Which slot to use, on an engine that serves several replies at once."""
    lasting_length: int = 0
    """How much of the prompt, beyond the prefix, other questions on the same files are likely to share."""

    @property
    def is_bound_throughout(self) -> bool:
        return self.constraint is not None and self.constraint.trigger is None


@dataclass(frozen=True)
class Completed:
    text: str
    tokens: tuple[int, ...]
    """Without the token that ended the reply."""
    cut_off: bool
    usage: Usage
    likelihood: float | None = None
    """The probability that the model gave to the whole reply, if the engine tells."""


class Engine(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def fingerprint(self) -> str:
        """Equal for two engines only if a token means the same to both."""

    @property
    def context_size(self) -> int: ...

    def tokenize(self, text: str, *, special: bool) -> Sequence[int]:
        """Control tokens come only out of text that is `special`."""

    def complete(self, completion: Completion) -> Generator[Live, None, Completed]: ...

    def close(self) -> None: ...
