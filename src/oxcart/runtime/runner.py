"""Starting and resuming runs: a journal, a model and the tools, joined into a loop."""

import os
from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from oxcart.answering.guidance import Direct, Native
from oxcart.answering.guided import Guided
from oxcart.answering.prefix import preamble_for
from oxcart.builtin.recalling import as_evidence
from oxcart.context.rounds import unpaired_call
from oxcart.context.state import RunState, state_after
from oxcart.core.errors import ContextOverflow, EngineError, InputError
from oxcart.core.events import (
    Event,
    Live,
    ModelReplied,
    Progress,
    Record,
    RunFinished,
    RunResult,
    RunStarted,
    Status,
    TextDelta,
)
from oxcart.core.generators import returned_by
from oxcart.core.journal.conversations import Conversation
from oxcart.core.journal.store import Journal, Runs, new_run_id
from oxcart.core.journal.transcript import Transcript
from oxcart.core.messages import Hint, Message, Question, Reply, ToolCall
from oxcart.core.model import JobModel, Request
from oxcart.core.openai_messages import history_of
from oxcart.core.system.storage import home_folder
from oxcart.core.text import shorten, well_formed
from oxcart.files.output import OutputFolder
from oxcart.loop.calling import judged
from oxcart.loop.compacting import BudgetedModel
from oxcart.loop.loop import Loop, past_of, recorded
from oxcart.loop.output import OutputType
from oxcart.loop.system_prompts import SystemPrompt, checked, text_of
from oxcart.runtime.pool import ModelPool
from oxcart.runtime.saving import Saver
from oxcart.runtime.stored_settings import stored, stored_tools
from oxcart.runtime.toolkit import Toolkit
from oxcart.runtime.tracing import traced
from oxcart.settings import AN_OBJECT, ModelLike, RunOptions, Settings, refuse_unknown

_ALSO_SETTINGS = ("tools", "instructions", "system_prompt", "output_dir", "max_steps")
_TYPES = {"prompt": str, "run_id": str, "conversation": str, "call": ToolCall}
_RESUMABLE = (Status.CANCELLED, Status.ENGINE_ERROR, Status.CONTEXT_OVERFLOW, Status.NEEDS_APPROVAL)


@dataclass(frozen=True)
class LoadedModel:
    name: str
    profile: str
    window: int
    """In tokens: the model's window or the context budget, whichever is less."""


class Runner:
    """The one place where settings become a model, tools and a loop."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._system_prompt = None if settings.system_prompt is None else checked(settings.system_prompt)
        self._output_type = _output_type_of(settings.output_type)
        self.toolkit = toolkit = Toolkit(settings)
        try:
            if toolkit.style.dialect and settings.dialect:
                raise InputError(
                    f"The {toolkit.style.name} style has a dialect of its own. Leave out one of the two."
                )
            self._models = ModelPool(settings, toolkit.style.dialect, has_own_tools=toolkit.has_own_tools)
        except BaseException:
            toolkit.close()
            raise
        self._stored = stored(replace(settings, memory=toolkit.memory))
        self._home = home_folder()
        self.runs = Runs(self._home)
        self._saver = toolkit.recaller and Saver(toolkit.recaller, settings.save_memory, self.runs)
        self._unfinished: dict[str, RunOptions] = {}
        """By run id, the options that no journal can hold: a model object, tools and an output type."""

    def close(self) -> None:
        if self._saver:
            self._saver.close()
        if (memory := self.toolkit.memory) and memory.ask_model == self._models.for_memory:
            memory.ask_model = None
        self._models.close()
        self.toolkit.close()

    def start(self, prompt: str, options: RunOptions) -> Generator[Event, None, None]:
        """Bad options are refused at once, and not when the first event is asked for."""
        refuse_unknown(options, RunOptions.__annotations__, "A run has an unknown option")
        given: dict[str, Any] = {name: value for name, value in options.items() if value is not None}
        for name, value in {"prompt": prompt, **given}.items():
            if name in _TYPES and not isinstance(value, _TYPES[name]):
                raise InputError(f"{name} is {shorten(repr(value))}. It should be a {_TYPES[name].__name__}.")
        if not prompt.strip():
            raise InputError("The prompt is empty. Ask a question.")
        own = Settings(**{name: given[name] for name in _ALSO_SETTINGS if name in given})
        history, instructions = history_of(given.get("history", ()))
        if tool := unpaired_call(history):
            raise InputError(f"The history parts a call of {tool} from its result. Give both, or neither.")
        options = options | {
            "tools": own.tools,
            "instructions": "\n".join(filter(None, [instructions, own.instructions])),
        }
        self._refuse_if_taken(run_id := given.get("run_id", new_run_id()))
        return self._start(well_formed(prompt.strip()), run_id, history, options)

    def _start(
        self, prompt: str, run_id: str, history: Sequence[Message], options: RunOptions
    ) -> Generator[Event, None, None]:
        name, tools, memories = options.get("conversation"), options.get("tools"), options.get("memories")
        conversation = None if name is None else Conversation(self._home, name)
        folder = str(self.toolkit.workspace.root) if self.toolkit.workspace else None
        earlier_runs = tuple(conversation.turns_in(folder)) if conversation else ()
        past = past_of(self.runs, earlier_runs)
        system = SystemPrompt.of(past.started)
        system = system.changed(options.get("system_prompt"), options.get("instructions"))
        output_dir = options.get("output_dir")
        own_tools = {} if tools is None else {"tools": stored_tools(tools)}
        is_recalled = memories and (memories.memories or memories.left_out)
        with self.runs.writing(run_id) as journal, self.toolkit.with_tools(tools) as toolkit:
            self._refuse_if_taken(run_id)
            loop = yield from self._loop(options, system, toolkit)
            started = RunStarted(
                run_id=run_id,
                prompt=prompt,
                model=loop.model.model.name,
                profile=loop.prompting.name,
                instructions=loop.model.preamble.instructions,
                tools=tuple(tool.name for tool in loop.toolbox),
                workspace=folder,
                conversation=name,
                earlier_runs=earlier_runs,
                options=self._stored | own_tools,
                chosen_model=_name_of(options.get("model")),
                system_prompt=system.base,
                added_instructions=system.additions,
                output_dir=None if output_dir is None else str(OutputFolder(output_dir).root),
                max_steps=options.get("max_steps"),
                memories=as_evidence(memories) if memories and is_recalled else None,
                history=tuple(history),
                call=options.get("call"),
                has_output_type=options.get("output_type") not in (None, str),
            )
            if started.chosen_model == AN_OBJECT or tools is not None or options.get("output_type"):
                self._unfinished[run_id] = options
            journal.append(started)
            if conversation:
                conversation.add(run_id)
            yield started
            yield from self._drive(loop, RunState.after(past, started), journal, [started])

    def resume(self, run_id: str, verdict: bool | str | None) -> Generator[Event, None, None]:
        started = self.runs.start_of(run_id)  # a run that is not there must not be created
        options = self._unfinished.get(run_id) or RunOptions(model=started.chosen_model, call=started.call)
        with self.runs.writing(run_id) as journal, self.toolkit.with_tools(options.get("tools")) as toolkit:
            records = self.runs.read(run_id)
            state = RunState.replay(records, past_of(self.runs, started.earlier_runs))
            output_type = _output_type_of(options.get("output_type")) or self._output_type
            if state.result and state.result.status not in _RESUMABLE:
                yield RunFinished(_completed(state, records, output_type))
                return
            if started.has_output_type and not output_type:
                raise InputError(f"Run {run_id!r} had an output_type. Resume it from an agent that has it.")
            if lacking := set(started.tools) - {tool.name for tool in toolkit.toolbox}:
                raise InputError(
                    f"Run {run_id!r} had the tool {min(lacking)}. Resume it from an agent that has it."
                )
            if options.get("model") == AN_OBJECT:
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
            loop = yield from self._loop(options, SystemPrompt.of(started), toolkit)
            yield from self._drive(loop, state, journal, records)

    def load(self) -> Generator[Live, None, LoadedModel]:
        with self._models.in_use():
            loop = yield from self._loop({}, SystemPrompt(), self.toolkit)
            model = loop.model.model
            if (yield from self._models.opened()).is_embedded:
                with suppress(ContextOverflow):  # the first run will say so
                    # Of a guided model's prefixes, the one that a question on a folder most likely needs.
                    likely = [Question("", has_text=bool(self.toolkit.workspace))]
                    reading = model.reply(Request(loop.guidance.preamble_for(likely), most_tokens=1))
                    yield from (event for event in reading if not isinstance(event, TextDelta))
        return LoadedModel(model.name, loop.prompting.name, model.window)

    def reply(self, given: Sequence[Message | Mapping[str, Any]]) -> Reply:
        messages, instructions = history_of(given)
        state, system = state_after(messages), SystemPrompt().changed(None, instructions)
        loop = replace(returned_by(self._loop({}, system, self.toolkit)), max_steps=len(messages) + 1)
        with self._models.in_use(), closing(loop.run(state)) as events:
            for event in events:
                if isinstance(event, ModelReplied):
                    return event.reply
                if not isinstance(event, TextDelta | Progress):
                    state.apply(event)
        raise EngineError(state.result and state.result.error)

    def _drive(self, loop: Loop, state: RunState, journal: Journal, records: list[Record]) -> Iterator[Event]:
        if self._saver:
            self._saver.wait()  # so that this run can recall the one before
        run = traced(recorded(loop, state, journal), state.started, self._settings)
        with self._models.in_use(), closing(run) as events:
            for event in events:
                if not isinstance(event, TextDelta | Progress):
                    records.append(event)
                if isinstance(event, RunFinished):
                    if event.result.status == Status.ENGINE_ERROR:
                        self._models.discard(loop.model.model, loop.planner.model)  # to be started afresh
                    if event.result.status == Status.SUCCESS and self._saver:
                        self._saver.start(state, event.result, loop.ask_aside)
                    if event.result.status not in _RESUMABLE:
                        self._unfinished.pop(state.started.run_id, None)
                    event = RunFinished(_completed(state, records, loop.output_type))
                yield event

    def _loop(
        self, options: RunOptions, system: SystemPrompt, toolkit: Toolkit
    ) -> Generator[Live, None, Loop]:
        settings, models, style, model = self._settings, self._models, toolkit.style, options.get("model")
        output_type = _output_type_of(own) if (own := options.get("output_type")) else self._output_type
        if call := options.get("call"):
            style, output_type = replace(style, plans=False), None
        opened = planner = yield from models.opened(model, has_own_tools=toolkit.has_own_tools)
        if style.plans and not models.is_unfilled_role("plan"):
            planner = yield from models.opened("plan")
        if toolkit.memory:
            toolkit.memory.ask_model = self._models.for_memory
        prompting = replace(opened.prompting, without=toolkit.aids_off)
        # A guided model is told of the type only once it has its answer.
        on_output = None if prompting.guided or not output_type else output_type.instructions
        base = text_of(system.base or self._system_prompt, prompting)
        added = (settings.instructions, *system.additions)
        preamble = preamble_for(
            prompting, style, toolkit.toolbox, base, style.instructions, *added, on_output
        )
        evidence = toolkit.evidence_for if toolkit.looks_first else None
        guidance = Native(preamble, prompting, toolkit.toolbox, style.parallel, evidence)
        if call:
            guidance = Direct(preamble, prompting, toolkit.toolbox, style.parallel, None, call)
        elif prompting.guided:
            is_plain = base == prompting.instructions and not (any(added) or style.plans)
            guidance = Guided(
                **vars(guidance),
                results_answer=is_plain and not toolkit.has_own_tools,
                has_examples=prompting.uses("examples") and not style.tools,
            )
        summarise = partial(models.reply_aside, model, "summary")
        return Loop(
            model=BudgetedModel(opened.model, preamble, prompting, toolkit.strategy, summarise),
            planner=BudgetedModel(planner.model, preamble, planner.prompting, toolkit.strategy, summarise),
            ask_aside=partial(models.ask_aside, model),
            job_model=JobModel(opened.model.name, opened.model.reply),
            guidance=guidance,
            version_of=toolkit.version_of,
            toolbox=toolkit.toolbox,
            prompting=prompting,
            style=style,
            approve=settings.approve,
            output_type=output_type,
            max_steps=settings.max_steps,
            gives_last_chance=settings.last_chance,
        )

    def _refuse_if_taken(self, run_id: str) -> None:
        if self.runs.exists(run_id):
            raise InputError(f"There is already a run {run_id!r}. Choose another id, or resume it.")


def _output_type_of(annotation: Any) -> OutputType | None:
    return None if annotation in (None, str) else OutputType(annotation)


def _completed(state: RunState, records: list[Record], output_type: OutputType | None) -> RunResult:
    """The result, with the parts that the journal does not keep."""
    assert state.result is not None
    earlier = (
        each for each in state.history if not (isinstance(each, Hint) or getattr(each, "problem", None))
    )
    result = replace(state.result, messages=[*earlier, *Transcript(records).messages()])
    if output_type is None or output_type.problem_with(result.answer) is not None:
        return result
    output = output_type.read(result.answer)
    return replace(result, output=output, answer=output_type.as_json(output))


def _name_of(model: ModelLike | None) -> str | None:
    if model is None:
        return None
    return os.fspath(model) if isinstance(model, str | os.PathLike) else AN_OBJECT
