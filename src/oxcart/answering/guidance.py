"""Guidance for any model: evidence before its first reply, and checks on its answer."""

from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass

from oxcart.answering.doubts import checked
from oxcart.answering.results import as_answer
from oxcart.context.state import RunState
from oxcart.core.events import Event, HintGiven, ModelReplied, RunResult
from oxcart.core.figures import numbers_in, unverified
from oxcart.core.guidance import Offer
from oxcart.core.messages import Evidence, Message, Reply, ToolCall, Usage
from oxcart.core.model import Preamble, Request
from oxcart.core.prompting import PromptSettings
from oxcart.loop.compacting import BudgetedModel
from oxcart.loop.guards import may_correct
from oxcart.tools.toolbox import Toolbox


@dataclass(frozen=True)
class Native:
    """The model chooses among all the tools, in its own dialect."""

    preamble: Preamble
    prompting: PromptSettings
    toolbox: Toolbox
    parallel: bool
    gather_evidence: Callable[[RunState, int], Evidence] | None

    def preamble_for(self, messages: Sequence[Message]) -> Preamble:
        return self.preamble

    def intervention(self, state: RunState) -> Event | None:
        """Ask the model, once, to check its unverified figures, unless they are general knowledge."""
        reply, situation = state.reply, state.situation
        if not (reply and may_correct(state, self.prompting) and self.prompting.uses("figure_check")):
            return None
        is_answer = not (reply.calls or reply.cut_off or reply.problem) and state.awaiting != "plan"
        if not is_answer or "check" in state.requests:
            return None
        doubted = unverified(reply.text, state.messages)
        has_start = numbers_in(situation.question) or situation.sources or situation.results
        if not (doubted and has_start and list(self.toolbox)):
            return None
        return HintGiven(
            f"No file or tool result backs {', '.join(doubted[:5])}. Get it with a tool if one can give it."
            " Otherwise give your whole answer again, saying what it rests on.",
            asks_for="check",
        )

    def reply(self, state: RunState, model: BudgetedModel) -> Generator[Event, None, ModelReplied]:
        offers = {} if state.last_chance else {tool.name: Offer() for tool in self.preamble.tools}
        return (yield from model.reply(Request(self.preamble, offers=offers, parallel=self.parallel), state))

    def checked(self, result: RunResult, state: RunState) -> RunResult:
        return checked(result, state) if self.prompting.uses("figure_check") else result


@dataclass(frozen=True)
class Direct(Native):
    """The caller has chosen the call, and its result is the answer."""

    call: ToolCall

    def intervention(self, state: RunState) -> Event | None:
        return None

    def reply(self, state: RunState, model: BudgetedModel) -> Generator[Event, None, ModelReplied]:
        yield from ()
        if not state.results:
            return ModelReplied(Reply(calls=(self.call,)), Usage())
        result = state.results[-1]
        return ModelReplied(Reply(as_answer(result, state.started.prompt) or result.text), Usage())
