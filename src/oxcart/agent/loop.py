"""The loop: ask the model, run its calls, show it the results, until there is a reason to stop.

Each pass looks at the state, does the one thing that is due, and yields what happened. The caller journals
that event and applies it to the state before the next pass, so a replayed journal continues like a live run.
"""

import time
from collections.abc import Callable, Generator, Iterator
from dataclasses import dataclass, replace

from oxcart.agent import calling, grounding, guards, leftovers, planning, relevance, translating
from oxcart.agent.changes import VersionOf, notes_on_changes, versions_in, with_changes
from oxcart.agent.compacting import BudgetedModel
from oxcart.agent.outcome import after_failure, outcome
from oxcart.agent.output import OutputType
from oxcart.agent.schema_guide import left_undone
from oxcart.agent.steering import next_request
from oxcart.agent.styles import Style
from oxcart.context.state import RunState
from oxcart.core.cancellation import current_cancellation
from oxcart.core.errors import EngineError
from oxcart.core.events import (
    AttemptDropped,
    Event,
    HintGiven,
    ModelReplied,
    Progress,
    RunFinished,
    Status,
    TextDelta,
    ToolFinished,
    ToolsShortlisted,
)
from oxcart.core.messages import Evidence, Reply, ToolResult, Usage
from oxcart.core.model import Preamble, Request
from oxcart.core.profile import Profile
from oxcart.core.scope import Scope
from oxcart.tools.toolbox import Toolbox


@dataclass(frozen=True)
class Loop:
    model: BudgetedModel
    planner: BudgetedModel
    """It writes the plans. It is the same model, unless the role "plan" is filled."""
    ask_aside: Callable[[str, str | None], ModelReplied]
    """For tools that ask a model themselves, as `Scope.ask`."""
    preamble: Preamble
    toolbox: Toolbox
    profile: Profile
    style: Style
    gather_evidence: Callable[[RunState, Profile], Evidence] | None
    version_of: VersionOf
    approve: calling.Approver | None
    output_type: OutputType | None
    max_steps: int
    gives_last_chance: bool

    def run(self, state: RunState) -> Generator[Event, None, None]:
        try:
            while state.result is None:
                current_cancellation().check()
                yield from self._next_step(state)
        except EngineError as error:
            yield RunFinished(after_failure(state, self.profile, error))

    def _next_step(self, state: RunState) -> Iterator[Event]:
        if state.evidence is None:
            yield from self._gather_evidence(state)
        elif not self.style.tools and translating.is_due(state, self.profile, self.toolbox):
            yield from translating.translate(state, self.model, self.preamble)
        elif state.shortlist is None and self.preamble.unlisted & relevance.unguided(self.toolbox).keys():
            yield ToolsShortlisted(relevance.shortlist(self.toolbox, state.situation))
        elif intervention := self._intervention(state):
            yield intervention
        elif status := self._reason_to_stop(state):
            result = outcome(state, self.profile, status)
            changes = notes_on_changes(state.situation.sources, state.versions, self.version_of)
            # A model may say that it has done what it was told, and have called nothing.
            undone = left_undone(self.toolbox, state.situation) if status == Status.SUCCESS else []
            omissions = [f"{tool.name} was not called." for tool in undone]
            yield RunFinished(replace(result, notes=[*result.notes, *changes, *omissions]))
        elif self.approve and calling.awaits_verdict(state, self.profile, self.toolbox):
            yield calling.judged(state.pending_calls[0], self.approve(state.pending_calls[0]))
        elif state.pending_calls:
            yield from self._call(state)
        elif self.gives_last_chance and self._rounds_left(state) <= 0 and not state.last_chance:
            yield HintGiven(guards.LAST_CHANCE, last_chance=Status.MAX_STEPS)
        else:
            yield from self._ask(state)

    def _gather_evidence(self, state: RunState) -> Iterator[Event]:
        evidence, began = Evidence(), time.time_ns()
        if self.gather_evidence:
            yield Progress("Looking through the folder")
            profile = replace(self.profile, evidence_tokens=self.model.evidence_tokens(state))
            evidence = self.gather_evidence(state, profile)
        if chosen := state.started.memories:
            text = f"{chosen.text}\n{evidence.text}".strip()
            recalled = (*chosen.recalled, *evidence.recalled)
            notes, unbacked = (*chosen.notes, *evidence.notes), (*chosen.unbacked, *evidence.unbacked)
            evidence = replace(
                evidence, text=text, recalled=recalled, notes=notes, unbacked=unbacked, found_nothing=False
            )
        yield with_changes(evidence, state.versions, self.version_of, began)

    def _call(self, state: RunState) -> Iterator[Event]:
        began = time.time_ns()

        def finished(result: ToolResult) -> ToolFinished:
            admitted = self.model.admitted(result, state, can_reread=bool(self.toolbox.helpers))
            return ToolFinished(admitted, versions_in(result.sources, self.version_of, began))

        room = self.model.result_tokens(state)
        scope = Scope(state.situation, state.messages, self.ask_aside, room, state.started.output_dir)
        yield from calling.run_next(state, self.profile, self.toolbox, scope, finished)

    def _intervention(self, state: RunState) -> Event | None:
        """An event that must come before the run goes on: a guard's, the plan's or the output type's."""
        if correction := guards.correction(state, self.profile, self.toolbox):
            return correction
        may_call_several = self.style.parallel and not self.style.dialect
        if may_call_several and leftovers.has_too_few_calls(state, self.profile, self.toolbox):
            return AttemptDropped("too_few_calls")
        if self.style.plans and (step := planning.next_event(state)):
            return step
        return self.output_type.next_event(state) if self.output_type else None

    def _ask(self, state: RunState) -> Iterator[Event]:
        model, request = self.model, Request(self.preamble)
        if state.reply is None and state.awaiting == "plan":
            model, request = self.planner, replace(request, form=planning.FORM)
        elif self.output_type and state.awaiting == "format":
            request = replace(request, form=self.output_type.form)
        else:
            request = next_request(state, self.preamble, self.profile, self.toolbox)
        if request.only_answer and not request.offers:
            # The grammar would force every token.
            yield TextDelta(request.only_answer)
            yield ModelReplied(Reply(request.only_answer), Usage())
            return
        replied = yield from model.reply(replace(request, parallel=self.style.parallel), state)
        if self.profile.guided and self.profile.uses("guards"):
            reply = grounding.trimmed(replied.reply, state, self.toolbox)
            replied = replace(replied, reply=leftovers.new_or_dropped_reply(reply, state, self.toolbox))
        yield guards.vetted(replied, state, parallel=self.style.parallel)

    def _rounds_left(self, state: RunState) -> int:
        return (state.started.max_steps or self.max_steps) - state.rounds

    def _reason_to_stop(self, state: RunState) -> Status | None:
        reply = state.reply
        if reply is None:
            return None
        if state.last_chance and (reply.calls or reply.problem or state.last_chance == Status.MAX_STEPS):
            return state.last_chance
        if reply.calls and self._rounds_left(state) < 0:
            return Status.MAX_STEPS
        if reply.calls:
            waits = not self.approve and calling.awaits_verdict(state, self.profile, self.toolbox)
            return Status.NEEDS_APPROVAL if waits else None
        if reply.problem:
            return Status.UNREADABLE_REPLY
        if self.output_type and self.output_type.problem_with(reply.text) is not None:
            return Status.INVALID_OUTPUT
        return Status.ANSWER_CUT_OFF if reply.cut_off else Status.SUCCESS
