"""How a tool helps a model that cannot run a tool loop alone."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol, runtime_checkable

from oxcart.core.grammar import Grammar
from oxcart.core.messages import Evidence, Source, ToolCall, ToolResult, ToolSpec


@dataclass(frozen=True)
class Example:
    """A worked example for the cached prefix."""

    question: str
    answer: str
    """Empty if the example ends with its last call."""
    evidence: str = ""
    call: ToolCall | None = None
    result: str = ""
    then: tuple[tuple[ToolCall, str], ...] = ()
    """Further calls, each with its result."""
    tools: tuple[ToolSpec, ...] = ()
    """The example's own tools, if it is not about the agent's."""
    at_once: bool = False
    """The calls do not depend on each other, and are made in one reply where the dialect allows it."""

    @property
    def steps(self) -> tuple[tuple[ToolCall, str], ...]:
        return ((self.call, self.result), *self.then) if self.call else ()


@dataclass(frozen=True)
class Situation:
    """What is known so far in this turn."""

    question: str
    evidence: Evidence = field(default_factory=Evidence)
    results: tuple[ToolResult, ...] = ()

    @property
    def sources(self) -> list[Source]:
        return [*self.evidence.sources, *(source for result in self.results for source in result.sources)]

    def has_run(self, *tools: str) -> bool:
        return any(result.call.name in tools and not result.error for result in self.results)


@dataclass(frozen=True)
class Offer:
    """The calls of one tool that make sense now. An empty offer allows whatever its schema allows."""

    text: Grammar | None = None
    """What may stand between a guided call's brackets, such as its one string."""
    arguments: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    """Or the parameters to ask for, each with a JSON schema narrower than its own."""
    needed: bool = False
    """Only the tools that say so stay on offer. If all are read-only, the model must not answer yet."""
    in_reserve: bool = False
    """The tool is on offer only after an answer with a figure that nothing backs."""
    several: bool = False
    """One reply may call the tool several times, for a question about several things."""


@runtime_checkable
class Guide(Protocol):
    """A tool that has these members is guided by them; any other is guided by its JSON schema."""

    @property
    def examples(self) -> Sequence[Example]: ...

    def offer(self, situation: Situation) -> Offer | None:
        """Return `None` when calling the tool makes no sense now."""
