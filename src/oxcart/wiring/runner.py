"""Starting and resuming runs: a journal, a model and the tools, joined into a loop."""

import os
import re
from collections.abc import Collection, Generator, Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from oxcart.agent.calling import Approver, judged
from oxcart.agent.loop import Loop
from oxcart.agent.output import OutputType
from oxcart.agent.recording import history_of, recorded
from oxcart.agent.styles import Style
from oxcart.context.state import RunState
from oxcart.core.errors import InputError
from oxcart.core.events import Event, Live, RunFinished, RunResult, RunStarted, Status
from oxcart.core.profile import AIDS
from oxcart.journal.conversations import Conversation
from oxcart.journal.store import Journal, Runs, new_run_id
from oxcart.wiring.pool import ModelLike, ModelPool
from oxcart.wiring.tools import DEFAULT_OUTPUT, Equipment, is_path

_RESUMABLE = (Status.CANCELLED, Status.ENGINE_ERROR, Status.CONTEXT_OVERFLOW, Status.NEEDS_APPROVAL)
AN_OBJECT = "<object>"


@dataclass(frozen=True)
class Conduct:
    instructions: str | None
    style: Style
    output_type: OutputType | None
    approve: Approver | None
    max_steps: int
    without: frozenset[str]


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
        self._model_objects: dict[str, ModelLike] = {}
        """By run: a model that was given as an object, which no journal can hold."""

    def close(self) -> None:
        self._models.close()
        self._equipment.close()

    def start(
        self, prompt: str, run_id: str | None, conversation: str | None, model: ModelLike | None
    ) -> Generator[Event, None, None]:
        run_id = new_run_id() if run_id is None else run_id
        self._refuse_if_taken(run_id)
        return self._start(prompt, run_id, conversation, model)

    def _start(
        self, prompt: str, run_id: str, conversation_name: str | None, model: ModelLike | None
    ) -> Generator[Event, None, None]:
        conversation = None if conversation_name is None else Conversation(self._home, conversation_name)
        earlier_runs = conversation.runs() if conversation else ()
        history = history_of(self._runs, earlier_runs)
        with self._runs.writing(run_id) as journal:
            self._refuse_if_taken(run_id)
            loop = yield from self._loop(model)
            workspace = self._equipment.workspace
            started = RunStarted(
                run_id=run_id,
                prompt=prompt,
                model=loop.model.name,
                profile=loop.profile.name,
                instructions=loop.preamble.instructions,
                tools=tuple(tool.name for tool in loop.toolbox),
                workspace=str(workspace.root) if workspace else None,
                conversation=conversation_name,
                earlier_runs=earlier_runs,
                options=self._options,
                chosen_model=_name_of(model),
            )
            if model is not None and started.chosen_model == AN_OBJECT:
                self._model_objects[run_id] = model
            journal.append(started)
            if conversation:
                conversation.add(run_id)
            yield started
            yield from self._drive(loop, RunState(started, history), journal)

    def resume(self, run_id: str, verdict: bool | str | None) -> Generator[Event, None, None]:
        self._runs.read(run_id)  # a run that is not there must not be created
        with self._runs.writing(run_id) as journal:
            state = RunState.replay(self._runs.read(run_id))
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
            state.history = history_of(self._runs, state.started.earlier_runs)
            loop = yield from self._loop(model)
            yield from self._drive(loop, state, journal)

    def _drive(self, loop: Loop, state: RunState, journal: Journal) -> Iterator[Event]:
        with self._models.in_use(), closing(recorded(loop, state, journal)) as events:
            for event in events:
                if isinstance(event, RunFinished):
                    if event.result.status == Status.ENGINE_ERROR:
                        self._models.discard(loop.model, loop.planner)  # the next run starts them afresh
                    event = RunFinished(self._typed(event.result))
                yield event

    def _typed(self, result: RunResult) -> RunResult:
        output_type = self._conduct.output_type
        if output_type is None or output_type.problem_with(result.answer) is not None:
            return result
        output = output_type.read(result.answer)
        return replace(result, output=output, answer=output_type.as_json(output))

    def _loop(self, model: ModelLike | None) -> Generator[Live, None, Loop]:
        conduct, models = self._conduct, self._models
        opened = planner = yield from models.opened(model)
        if conduct.style.plans and not models.is_unfilled_role("plan"):
            planner = yield from models.opened("plan")
        profile = replace(opened.profile, without=conduct.without)
        # A guided model is told of the type only once it has its answer.
        typing = None if profile.guided or not conduct.output_type else conduct.output_type.instructions
        return Loop(
            model=opened.model,
            planner=planner.model,
            ask_aside=partial(models.ask_aside, model),
            preamble=self._equipment.preamble(profile, conduct.instructions, typing),
            toolbox=self._equipment.toolbox,
            profile=profile,
            style=conduct.style,
            gather_evidence=self._equipment.gather_evidence,
            approve=conduct.approve,
            output_type=conduct.output_type,
            max_steps=conduct.max_steps,
        )

    def _refuse_if_taken(self, run_id: str) -> None:
        if self._runs.exists(run_id):
            raise InputError(f"There is already a run {run_id!r}. Choose another id, or resume it.")


def _name_of(model: ModelLike | None) -> str | None:
    return None if model is None else os.fspath(model) if isinstance(model, str | os.PathLike) else AN_OBJECT


def aids_off(without: str | Collection[str] | None, **switches: bool) -> frozenset[str]:
    names = without.split(",") if isinstance(without, str) else without or ()
    off = frozenset([*(name.strip() for name in names), *(aid for aid, on in switches.items() if not on)])
    if unknown := off - set(AIDS):
        raise InputError(f"There is no aid {min(unknown)!r}. Choose among {', '.join(AIDS)}.")
    return off


def storable(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """The agent's arguments that JSON can hold, with paths that work from any folder, and no password."""

    def absolute(path: Any) -> str:
        return str(Path(path).expanduser().absolute())

    stored: dict[str, Any] = {
        key: value for key, value in arguments.items() if isinstance(value, str | int | float | os.PathLike)
    }
    if not isinstance(arguments["model"], str | os.PathLike | None):
        stored["model"] = AN_OBJECT
    stored["output_dir"] = stored.get("output_dir", DEFAULT_OUTPUT)
    for key, value in stored.items():
        is_local_model = key == "model" and "base_url" not in stored and os.path.exists(value)  # noqa: PTH110
        if (
            key in ("workspace", "output_dir", "config", "wording")
            or is_local_model
            or isinstance(value, os.PathLike)
        ):
            stored[key] = absolute(value)
    if "base_url" in stored:
        stored["base_url"] = re.sub(r"(?<=://)[^/]*@|\?.*", "", stored["base_url"])
    stored["without"] = sorted(aids_off(arguments["without"]))
    if arguments["tools"] is not None:
        named = [tool for tool in arguments["tools"] if isinstance(tool, str | os.PathLike)]
        stored["tools"] = [
            tool if isinstance(tool, str) and not is_path(tool) else absolute(tool) for tool in named
        ]
    return stored
