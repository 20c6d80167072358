"""Starting and resuming runs: a journal, a model and the tools, joined into a loop."""

import os
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from oxcart.agent.calling import Approver, judged
from oxcart.agent.compacting import BudgetedModel
from oxcart.agent.loop import Loop
from oxcart.agent.output import OutputType
from oxcart.agent.recording import past_of, recorded
from oxcart.agent.styles import Style
from oxcart.agent.system_prompts import SystemPrompt, text_of
from oxcart.answering.guidance import Native
from oxcart.answering.guided import Guided
from oxcart.answering.prefix import preamble_for
from oxcart.context.replaying import state_after
from oxcart.context.rounds import unpaired_call
from oxcart.context.state import RunState
from oxcart.context.strategies import ContextStrategy
from oxcart.core.errors import ContextOverflow, EngineError, InputError
from oxcart.core.events import (
    Event,
    Live,
    ModelReplied,
    Progress,
    RunFinished,
    RunResult,
    RunStarted,
    Status,
    TextDelta,
)
from oxcart.core.generators import returned_by
from oxcart.core.messages import Message, Question, Reply
from oxcart.core.model import Request
from oxcart.files.output import OutputFolder
from oxcart.journal.conversations import Conversation
from oxcart.journal.store import Journal, Runs, new_run_id
from oxcart.memory.recalling import Recalled
from oxcart.skills.recalling import as_evidence
from oxcart.wiring.pool import ModelPool
from oxcart.wiring.saving import SaveAs, Saver
from oxcart.wiring.settings import ModelLike
from oxcart.wiring.stored_options import AN_OBJECT
from oxcart.wiring.tools import Equipment, StrPath

_RESUMABLE = (Status.CANCELLED, Status.ENGINE_ERROR, Status.CONTEXT_OVERFLOW, Status.NEEDS_APPROVAL)


@dataclass(frozen=True)
class Conduct:
    """The arguments of `Agent` that say how each run goes."""

    instructions: str | None
    style: Style
    output_type: OutputType | None
    approve: Approver | None
    max_steps: int
    without: frozenset[str]
    strategy: ContextStrategy
    system_prompt: str | None
    last_chance: bool
    save_memory: SaveAs


@dataclass(frozen=True)
class Turn:
    """What one run is given."""

    prompt: str
    run_id: str | None = None
    conversation: str | None = None
    model: ModelLike | None = None
    system_prompt: str | None = None
    instructions: str | None = None
    output_dir: StrPath | None = None
    max_steps: int | None = None
    memories: Recalled | None = None
    history: Sequence[Message] = ()


@dataclass(frozen=True)
class LoadedModel:
    name: str
    profile: str
    window: int
    """In tokens: the model's window or the context budget, whichever is less."""


class Runner:
    def __init__(
        self, models: ModelPool, equipment: Equipment, conduct: Conduct, options: dict[str, Any], home: Path
    ) -> None:
        self._models = models
        self._equipment = equipment
        self._conduct = conduct
        self._options = options
        self._home = home
        self._runs = Runs(home)
        self._saver = (
            Saver(equipment.recaller, conduct.save_memory, self._runs) if equipment.recaller else None
        )
        self._model_objects: dict[str, ModelLike] = {}
        """By run id, the models that were given as objects. No journal can hold those."""

    def close(self) -> None:
        if self._saver:
            self._saver.close()
        if (recaller := self._equipment.recaller) and recaller.memory.ask_model == self._ask_for_memory:
            recaller.memory.ask_model = None
        self._models.close()
        self._equipment.close()

    def start(self, turn: Turn) -> Generator[Event, None, None]:
        run_id = new_run_id() if turn.run_id is None else turn.run_id
        self._refuse_if_taken(run_id)
        if turn.max_steps is not None and turn.max_steps < 1:
            raise InputError(f"max_steps is {turn.max_steps}. It must be at least 1.")
        if tool := unpaired_call(turn.history):
            raise InputError(f"The history parts a call of {tool} from its result. Give both, or neither.")
        return self._start(turn, run_id)

    def _start(self, turn: Turn, run_id: str) -> Generator[Event, None, None]:
        conversation = None if turn.conversation is None else Conversation(self._home, turn.conversation)
        folder = str(self._equipment.workspace.root) if self._equipment.workspace else None
        earlier_runs = tuple(conversation.turns_in(folder)) if conversation else ()
        past = past_of(self._runs, earlier_runs)
        system = SystemPrompt.of(past.started).changed(turn.system_prompt, turn.instructions)
        with self._runs.writing(run_id) as journal:
            self._refuse_if_taken(run_id)
            loop = yield from self._loop(turn.model, system)
            started = RunStarted(
                run_id=run_id,
                prompt=turn.prompt,
                model=loop.model.model.name,
                profile=loop.profile.name,
                instructions=loop.model.preamble.instructions,
                tools=tuple(tool.name for tool in loop.toolbox),
                workspace=folder,
                conversation=turn.conversation,
                earlier_runs=earlier_runs,
                options=self._options,
                chosen_model=_name_of(turn.model),
                system_prompt=system.base,
                added_instructions=system.additions,
                output_dir=None if turn.output_dir is None else str(OutputFolder(turn.output_dir).root),
                max_steps=turn.max_steps,
                memories=as_evidence(turn.memories)
                if turn.memories and (turn.memories.memories or turn.memories.left_out)
                else None,
                history=tuple(turn.history),
            )
            if turn.model is not None and started.chosen_model == AN_OBJECT:
                self._model_objects[run_id] = turn.model
            journal.append(started)
            if conversation:
                conversation.add(run_id)
            yield started
            yield from self._drive(loop, RunState.after(past, started), journal)

    def resume(self, run_id: str, verdict: bool | str | None) -> Generator[Event, None, None]:
        started = self._runs.start_of(run_id)  # a run that is not there must not be created
        with self._runs.writing(run_id) as journal:
            state = RunState.replay(self._runs.read(run_id), past_of(self._runs, started.earlier_runs))
            if state.result and state.result.status not in _RESUMABLE:
                yield RunFinished(self._typed(state.result))
                return
            if lacking := set(state.started.tools) - {tool.name for tool in self._equipment.toolbox}:
                raise InputError(
                    f"Run {run_id!r} had the tool {min(lacking)}. Resume it from an agent that has it."
                )
            model = self._model_objects.get(run_id, state.started.chosen_model)
            if model == AN_OBJECT:
                raise InputError(
                    f"Run {run_id!r} had a model object of its own. Only its agent can resume it."
                )
            if verdict is not None and state.result and state.result.pending:
                journal.append(event := judged(state.result.pending, verdict))
                state.apply(event)
                yield event
            state.result = None
            if started.conversation is not None:  # a crash may have come before this
                Conversation(self._home, started.conversation).add(run_id)
            loop = yield from self._loop(model, SystemPrompt.of(started))
            yield from self._drive(loop, state, journal)

    def prompts(self, run_id: str) -> list[str]:
        return self._runs.prompts(run_id)

    def load(self) -> Generator[Live, None, LoadedModel]:
        with self._models.in_use():
            loop = yield from self._loop(None, SystemPrompt())
            model = loop.model.model
            if (yield from self._models.opened()).is_embedded:
                with suppress(ContextOverflow):  # the first run will say so
                    # Of a guided model's prefixes, the one that a question on a folder most likely needs.
                    likely = [Question("", has_text=bool(self._equipment.workspace))]
                    reading = model.reply(Request(loop.guidance.preamble_for(likely), most_tokens=1))
                    yield from (event for event in reading if not isinstance(event, TextDelta))
        return LoadedModel(model.name, loop.profile.name, model.window)

    def reply(self, messages: Sequence[Message]) -> Reply:
        state = state_after(messages)
        loop = replace(returned_by(self._loop(None, SystemPrompt())), max_steps=len(messages) + 1)
        with self._models.in_use(), closing(loop.run(state)) as events:
            for event in events:
                if isinstance(event, ModelReplied):
                    return event.reply
                if not isinstance(event, TextDelta | Progress):
                    state.apply(event)
        raise EngineError(state.result and state.result.error)

    def _drive(self, loop: Loop, state: RunState, journal: Journal) -> Iterator[Event]:
        if self._saver:
            self._saver.wait()  # so that this run can recall the one before
        with self._models.in_use(), closing(recorded(loop, state, journal)) as events:
            for event in events:
                if isinstance(event, RunFinished):
                    if event.result.status == Status.ENGINE_ERROR:
                        self._models.discard(loop.model.model, loop.planner.model)  # to be started afresh
                    if event.result.status == Status.SUCCESS and self._saver:
                        self._saver.start(state, event.result, loop.ask_aside)
                    event = RunFinished(self._typed(event.result))
                yield event

    def _typed(self, result: RunResult) -> RunResult:
        output_type = self._conduct.output_type
        if output_type is None or output_type.problem_with(result.answer) is not None:
            return result
        output = output_type.read(result.answer)
        return replace(result, output=output, answer=output_type.as_json(output))

    def _loop(self, model: ModelLike | None, system: SystemPrompt) -> Generator[Live, None, Loop]:
        conduct, models = self._conduct, self._models
        opened = planner = yield from models.opened(model)
        if conduct.style.plans and not models.is_unfilled_role("plan"):
            planner = yield from models.opened("plan")
        if self._equipment.recaller:
            self._equipment.recaller.memory.ask_model = self._ask_for_memory
        profile = replace(opened.profile, without=conduct.without)
        # A guided model is told of the type only once it has its answer.
        on_output = None if profile.guided or not conduct.output_type else conduct.output_type.instructions
        base = text_of(system.base or conduct.system_prompt, profile)
        equipment, style, added = self._equipment, conduct.style, (conduct.instructions, *system.additions)
        preamble = preamble_for(
            profile,
            style,
            equipment.toolbox,
            base,
            style.instructions,
            *added,
            on_output,
        )
        common = (
            preamble,
            profile,
            equipment.toolbox,
            style.parallel,
            equipment.evidence_for if equipment.looks_first else None,
        )
        is_plain = base == profile.instructions and not (any(added) or style.plans)
        results_answer = is_plain and all(tool.is_built_in for tool in equipment.toolbox)
        summarise = partial(models.reply_aside, model, "summary")
        return Loop(
            model=BudgetedModel(opened.model, preamble, profile, conduct.strategy, summarise),
            planner=BudgetedModel(planner.model, preamble, planner.profile, conduct.strategy, summarise),
            ask_aside=partial(models.ask_aside, model),
            guidance=Guided(
                *common, results_answer, has_examples=profile.uses("examples") and not style.tools
            )
            if profile.guided
            else Native(*common),
            version_of=self._equipment.version_of,
            toolbox=self._equipment.toolbox,
            profile=profile,
            style=conduct.style,
            approve=conduct.approve,
            output_type=conduct.output_type,
            max_steps=conduct.max_steps,
            gives_last_chance=conduct.last_chance,
        )

    def _ask_for_memory(self, prompt: str) -> str:
        with self._models.in_use():
            return self._models.ask_aside(None, prompt, None).reply.text

    def _refuse_if_taken(self, run_id: str) -> None:
        if self._runs.exists(run_id):
            raise InputError(f"There is already a run {run_id!r}. Choose another id, or resume it.")


def _name_of(model: ModelLike | None) -> str | None:
    if model is None:
        return None
    return os.fspath(model) if isinstance(model, str | os.PathLike) else AN_OBJECT
