"""The loop: ask the model, run its calls, show it the results, until there is a reason to stop.

Each pass looks at the state, does the one thing that is due, and yields what happened. The caller journals
that event and applies it to the state before the next pass, so a replayed journal continues like a live run.
"""

import time
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from typing import Protocol

from oxcart.context.state import Past, RunState
from oxcart.core.cancellation import current_cancellation
from oxcart.core.errors import Cancelled, EngineError, StorageError
from oxcart.core.events import (
    Event,
    HintGiven,
    ModelReplied,
    Progress,
    RunFinished,
    RunResult,
    Status,
    TextDelta,
    ToolFinished,
)
from oxcart.core.generators import with_reports
from oxcart.core.journal.store import Journal, Runs
from oxcart.core.messages import Evidence, Message, ToolResult
from oxcart.core.model import JobModel, Preamble, Request
from oxcart.core.prompting import PromptSettings
from oxcart.core.scope import Scope
from oxcart.loop import calling, guards, planning
from oxcart.loop.changes import VersionOf, notes_on_changes, versions_in, with_changes
from oxcart.loop.compacting import BudgetedModel
from oxcart.loop.outcome import after_a_stop, after_failure, outcome
from oxcart.loop.output import OutputType
from oxcart.loop.styles import Style
from oxcart.tools.toolbox import Toolbox


class Guidance(Protocol):
    """All that the loop knows of how a model is helped."""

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


@dataclass(frozen=True)
class Loop:
    model: BudgetedModel
    planner: BudgetedModel
    """It writes the plans. It is the same model, unless the role "plan" is filled."""
    ask_aside: Callable[[str, str | None], ModelReplied]
    """For tools that ask a model themselves, as `Scope.ask`."""
    job_model: JobModel
    guidance: Guidance
    toolbox: Toolbox
    prompting: PromptSettings
    style: Style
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
            yield RunFinished(self.guidance.checked(after_failure(state, self.prompting, error), state))

    def _next_step(self, state: RunState) -> Iterator[Event]:
        if state.evidence is None:
            yield from self._gather_evidence(state)
        elif intervention := self._intervention(state):
            yield intervention
        elif status := self._reason_to_stop(state):
            result = self.guidance.checked(outcome(state, self.prompting, status), state)
            changes = notes_on_changes(state.situation.sources, state.versions, self.version_of)
            yield RunFinished(replace(result, notes=[*result.notes, *changes]))
        elif self.approve and calling.awaits_verdict(state, self.prompting, self.toolbox):
            yield calling.judged(state.pending_calls[0], self.approve(state.pending_calls[0]))
        elif state.pending_calls:
            yield from self._call(state)
        elif self.gives_last_chance and self._rounds_left(state) <= 0 and not state.last_chance:
            yield HintGiven(guards.LAST_CHANCE, last_chance=Status.MAX_STEPS)
        else:
            yield from self._ask(state)

    def _gather_evidence(self, state: RunState) -> Iterator[Event]:
        evidence, began = Evidence(), time.time_ns()
        if gather := self.guidance.gather_evidence:
            tokens = self.model.evidence_tokens(state)  # first, since this waits for the engine
            yield Progress("Looking through the folder")
            evidence = yield from with_reports(lambda: gather(state, tokens))
        if chosen := state.started.memories:
            text = f"{chosen.text}\n{evidence.text}".strip()
            recalled = (*chosen.recalled, *evidence.recalled)
            notes, unbacked = (*chosen.notes, *evidence.notes), (*chosen.unbacked, *evidence.unbacked)
            evidence = replace(evidence, text=text, recalled=recalled, notes=notes, unbacked=unbacked)
        yield with_changes(evidence, state.versions, self.version_of, began)

    def _call(self, state: RunState) -> Iterator[Event]:
        began, room = time.time_ns(), self.model.result_tokens(state)
        scope = Scope(
            state.situation, state.messages, self.ask_aside, self.job_model, room, state.started.output_dir
        )
        with closing(calling.run_next(state, self.prompting, self.toolbox, scope)) as happenings:
            for each in happenings:
                if isinstance(each, ToolResult):
                    admitted = self.model.admitted(each, state, can_reread=bool(self.toolbox.helpers))
                    yield ToolFinished(admitted, versions_in(each.sources, self.version_of, began))
                else:
                    yield each

    def _intervention(self, state: RunState) -> Event | None:
        """An event that must come before the run goes on: a guard's, the plan's or the output type's."""
        if correction := self.guidance.intervention(state) or guards.correction(state, self.prompting):
            return correction
        if self.style.plans and (step := planning.next_event(state)):
            return step
        return self.output_type.next_event(state) if self.output_type else None

    def _ask(self, state: RunState) -> Iterator[Event]:
        preamble = self.guidance.preamble_for(state.messages)
        if state.reply is None and state.awaiting == "plan":
            replied = yield from self.planner.reply(Request(preamble, form=planning.FORM), state)
        elif self.output_type and state.awaiting == "format":
            replied = yield from self.model.reply(Request(preamble, form=self.output_type.form), state)
        else:
            replied = yield from self.guidance.reply(state, self.model)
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
            waits = not self.approve and calling.awaits_verdict(state, self.prompting, self.toolbox)
            return Status.NEEDS_APPROVAL if waits else None
        if reply.problem:
            return Status.UNREADABLE_REPLY
        if self.output_type and self.output_type.problem_with(reply.text) is not None:
            return Status.INVALID_OUTPUT
        return Status.ANSWER_CUT_OFF if reply.cut_off else Status.SUCCESS


def recorded(loop: Loop, state: RunState, journal: Journal) -> Generator[Event, None, None]:
    events, draft = loop.run(state), ""
    try:
        for event in events:
            if isinstance(event, TextDelta):
                draft += event.text
            elif not isinstance(event, Progress):
                journal.append(event)
                state.apply(event)
                draft = ""
            yield event
    except (KeyboardInterrupt, Cancelled, GeneratorExit):
        if state.result is None:
            begun = (each for each in state.pending_calls if each.id in state.running)
            effects = [each.name for each in begun if not loop.toolbox.policy(each).read_only]
            with suppress(StorageError):
                journal.append(RunFinished(after_a_stop(state, loop.prompting, draft, effects)))
        raise
    finally:
        events.close()


def past_of(runs: Runs, run_ids: Sequence[str]) -> Past:
    """Replay a conversation's runs, but not one whose question overflowed: so would every later turn."""
    past = Past()
    for run_id in filter(runs.exists, run_ids):
        state = RunState.replay(runs.read(run_id), past)
        if state.rounds or not (state.result and state.result.status == Status.CONTEXT_OVERFLOW):
            past = state.as_past()
    return past
