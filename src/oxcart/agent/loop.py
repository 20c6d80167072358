"""The loop: ask the model, run its calls, show it the results, until there is a reason to stop.

Each pass looks at the state, does the one thing that is due, and yields what happened. The caller journals
that event and applies it to the state before the next pass, so a replayed journal continues like a live run.
"""

from collections.abc import Callable, Generator, Iterator
from dataclasses import dataclass

from oxcart.agent import guards
from oxcart.agent.outcome import outcome
from oxcart.agent.steering import next_request
from oxcart.context.state import RunState
from oxcart.core.cancellation import current_cancellation
from oxcart.core.errors import ContextOverflow, EngineError, ErrorCode, ToolError
from oxcart.core.events import (
    Event,
    EvidenceGathered,
    HintGiven,
    Progress,
    RunFinished,
    Status,
    ToolFinished,
    ToolStarted,
)
from oxcart.core.messages import Evidence, ToolCall
from oxcart.core.model import Model, Preamble
from oxcart.core.profile import Profile
from oxcart.tools.toolbox import Toolbox, failed

LAST_CHANCE = "No more tool calls are possible. Answer now from what you have, and say what is still unknown."


@dataclass(frozen=True)
class Loop:
    model: Model
    preamble: Preamble
    toolbox: Toolbox
    profile: Profile
    gather_evidence: Callable[[str, int], Evidence] | None
    max_steps: int

    def run(self, state: RunState) -> Generator[Event, None, None]:
        try:
            while state.result is None:
                current_cancellation().check()
                yield from self._next_step(state)
        except EngineError as error:
            status = Status.CONTEXT_OVERFLOW if isinstance(error, ContextOverflow) else Status.ENGINE_ERROR
            yield RunFinished(outcome(state, self.profile, status, str(error)))

    def _next_step(self, state: RunState) -> Iterator[Event]:
        if state.evidence is None:
            yield from self._look_first(state.started.prompt)
        elif correction := guards.correction(state, self.profile, self.toolbox):
            yield correction
        elif status := _reason_to_stop(state):
            yield RunFinished(outcome(state, self.profile, status))
        elif state.pending_calls:
            yield from self._call(state.pending_calls[0], interrupted=state.running is not None)
        elif state.rounds >= self.max_steps and not state.last_chance:
            yield HintGiven(LAST_CHANCE, last_chance=True)
        else:
            replied = yield from self.model.reply(
                next_request(state, self.preamble, self.profile, self.toolbox)
            )
            yield guards.vetted(replied, state)

    def _look_first(self, question: str) -> Iterator[Event]:
        if self.gather_evidence is None:
            yield EvidenceGathered(Evidence())
        else:
            yield Progress("Looking through the folder")
            yield EvidenceGathered(self.gather_evidence(question, self.profile.evidence_tokens))

    def _call(self, call: ToolCall, *, interrupted: bool) -> Iterator[Event]:
        if interrupted:
            # Running it again could repeat its effect.
            unknown = ToolError(
                "This call was interrupted; whether it took effect is unknown.", ErrorCode.INTERRUPTED
            )
            yield ToolFinished(failed(call, unknown))
        else:
            yield ToolStarted(call)
            yield ToolFinished(self.toolbox.execute(call, self.profile.result_tokens))


def _reason_to_stop(state: RunState) -> Status | None:
    reply = state.reply
    if reply is None:
        return None
    if state.last_chance:
        return Status.MAX_STEPS
    if reply.problem:
        return Status.UNREADABLE_REPLY
    if reply.calls:
        return None
    return Status.ANSWER_CUT_OFF if reply.cut_off else Status.SUCCESS
