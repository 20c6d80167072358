"""All that the loop knows of how a model is helped."""

from collections.abc import Callable, Generator, Sequence
from typing import Protocol

from oxcart.context.state import RunState
from oxcart.core.events import Event, ModelReplied, RunResult
from oxcart.core.messages import Evidence, Message
from oxcart.core.model import Preamble
from oxcart.loop.compacting import BudgetedModel


class Guidance(Protocol):
    def preamble_for(self, messages: Sequence[Message]) -> Preamble:
        """The start of the prompt. It stays the same throughout a run."""

    @property
    def gather_evidence(self) -> Callable[[RunState, int], Evidence] | None:
        """Given the tokens that the evidence may take."""

    def intervention(self, state: RunState) -> Event | None:
        """An event that must come before the run goes on, such as the dropping of a reply."""

    def reply(self, state: RunState, model: BudgetedModel) -> Generator[Event, None, ModelReplied]:
        """The next reply: the model's, or an answer that code gives in its place."""

    def checked(self, result: RunResult, state: RunState) -> RunResult:
        """With what the answer rests on, and the doubts about it."""
