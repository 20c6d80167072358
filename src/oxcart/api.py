"""`Agent`: the public face of the loop."""

import logging
import os
import threading
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing
from dataclasses import replace
from typing import TYPE_CHECKING, Self

from oxcart.agent.loop import Loop
from oxcart.agent.recording import history_of, recorded
from oxcart.context.state import RunState
from oxcart.core.cancellation import Cancellation
from oxcart.core.errors import InputError
from oxcart.core.events import Event, Live, Notice, RunFinished, RunResult, RunStarted, Status
from oxcart.core.limits import Limits
from oxcart.core.model import Engine
from oxcart.core.profile import PROFILES
from oxcart.core.text import well_formed
from oxcart.journal.conversations import Conversation
from oxcart.journal.store import Runs, new_run_id
from oxcart.system.storage import home_folder

if TYPE_CHECKING:
    from oxcart.wiring.tools import StrPath, ToolLike

_RESUMABLE = (Status.CANCELLED, Status.ENGINE_ERROR, Status.CONTEXT_OVERFLOW)
_log = logging.getLogger("oxcart")


class Agent:
    """A model with tools. The model is fetched and loaded at the first run, and stays loaded until `close`.

    Args:
        model: An alias, a GGUF file, a repository, or an engine such as `oxcart.testing.ScriptedEngine`.
            With `base_url`, the server's name for its model.
        base_url: An OpenAI-compatible server, instead of the embedded engine.
        tools: Typed functions, `@tool` objects, and built-in tools by name. Left out: all the built-in ones.
        instructions: Added to the system prompt.
        workspace: The folder that may be read. It is never written to.
        output_dir: Where files are written; `oxcart-output` by default.
        context_budget: The most tokens that a prompt and its reply may take.
        max_steps: The most rounds of tool calls. After them the model gets a last chance to answer.
        profile: "native" or "guided". By default it follows from the model.
        thinking: Let Qwen3.5 think before each reply.
        context_size: The embedded engine's window in tokens, or the model's own if that is smaller.
        evidence_first: Show the model what the workspace holds on the question before its first reply.
        guards: Give a reply that cannot be used another try.
        figure_check: List the answer's figures that nothing backs in `unverified`.
        limits: Time, memory and size limits of the built-in tools.
    """

    def __init__(
        self,
        model: "StrPath | Engine | None" = None,
        *,
        base_url: str | None = None,
        tools: "Iterable[ToolLike] | None" = None,
        instructions: str | None = None,
        workspace: "StrPath | None" = None,
        output_dir: "StrPath | None" = None,
        context_budget: int | None = None,
        max_steps: int = 20,
        profile: str | None = None,
        thinking: bool = False,
        context_size: int = 16384,
        evidence_first: bool = True,
        guards: bool = True,
        figure_check: bool = True,
        limits: Limits | None = None,
    ) -> None:
        # Here and not above, so that importing Oxcart stays quick.
        from oxcart.wiring.model import ModelChoice
        from oxcart.wiring.tools import Equipment

        for name, value in {
            "max_steps": max_steps,
            "context_size": context_size,
            "context_budget": context_budget,
        }.items():
            if value is not None and value < 1:
                raise InputError(f"{name} is {value}. It must be at least 1.")
        if profile is not None and profile not in PROFILES:
            raise InputError(f"Unknown profile {profile!r}. Use {' or '.join(PROFILES)}.")
        named = os.fspath(model) if isinstance(model, os.PathLike) else model
        self._choice = ModelChoice(
            named, base_url, PROFILES.get(profile or ""), thinking, context_size, context_budget
        )
        self._home = home_folder()
        self._runs = Runs(self._home)
        self._equipment = Equipment(
            tools, workspace, output_dir, self._home, limits or Limits(), evidence_first=evidence_first
        )
        self._instructions = instructions
        self._max_steps = max_steps
        self._guards = guards
        self._figure_check = figure_check
        self._loop: Loop | None = None
        self._loading = threading.Lock()

    def run(self, prompt: str, *, run_id: str | None = None, conversation: str | None = None) -> RunResult:
        """Answer one question. Runs that share a `conversation` see the earlier ones, in any process."""
        return _result_of(self.stream(prompt, run_id=run_id, conversation=conversation))

    async def arun(
        self, prompt: str, *, run_id: str | None = None, conversation: str | None = None
    ) -> RunResult:
        """`run`, on a thread. Cancelling the task stops the model."""
        import asyncio

        cancellation = Cancellation()

        def run() -> RunResult:
            cancellation.make_current()
            return self.run(prompt, run_id=run_id, conversation=conversation)

        try:
            return await asyncio.to_thread(run)
        except asyncio.CancelledError:
            cancellation.cancel()
            raise

    def stream(
        self, prompt: str, *, run_id: str | None = None, conversation: str | None = None
    ) -> Generator[Event, None, None]:
        """The run's events as they happen, up to `RunFinished`. Closing the generator cancels the run."""
        if not prompt.strip():
            raise InputError("The prompt is empty. Ask a question.")
        run_id = new_run_id() if run_id is None else run_id
        self._refuse_if_taken(run_id)
        return self._start(well_formed(prompt.strip()), run_id, conversation)

    def resume(self, run_id: str) -> RunResult:
        """Go on with a run that was cut short, repeating no finished call. A finished run is returned."""
        return _result_of(self._resume(run_id))

    def close(self) -> None:
        """End the engine and the tools' processes. A later run starts them again."""
        self._unload()
        self._equipment.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _start(self, prompt: str, run_id: str, conversation_name: str | None) -> Generator[Event, None, None]:
        conversation = None if conversation_name is None else Conversation(self._home, conversation_name)
        earlier_runs = conversation.runs() if conversation else ()
        history = history_of(self._runs, earlier_runs)
        with self._runs.writing(run_id) as journal:
            self._refuse_if_taken(run_id)
            loop = yield from self._loaded()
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
            )
            journal.append(started)
            if conversation:
                conversation.add(run_id)
            yield started
            yield from self._drive(recorded(loop, RunState(started, history), journal))

    def _resume(self, run_id: str) -> Generator[Event, None, None]:
        self._runs.read(run_id)  # a run that is not there must not be created
        with self._runs.writing(run_id) as journal:
            state = RunState.replay(self._runs.read(run_id))
            if state.result and state.result.status not in _RESUMABLE:
                yield RunFinished(state.result)
                return
            state.result = None
            state.history = history_of(self._runs, state.started.earlier_runs)
            loop = yield from self._loaded()
            yield from self._drive(recorded(loop, state, journal))

    def _drive(self, events: Generator[Event, None, None]) -> Iterator[Event]:
        with closing(events):
            for event in events:
                if isinstance(event, RunFinished) and event.result.status == Status.ENGINE_ERROR:
                    self._unload()  # the next run starts a fresh engine
                yield event

    def _loaded(self) -> Generator[Live, None, Loop]:
        from oxcart.wiring.model import open_model

        with self._loading:
            if self._loop is None:
                model, profile = yield from open_model(self._choice, self._home)
                self._loop = Loop(
                    model=model,
                    preamble=self._equipment.preamble(profile, self._instructions),
                    toolbox=self._equipment.toolbox,
                    profile=replace(profile, guards=self._guards, figure_check=self._figure_check),
                    gather_evidence=self._equipment.gather_evidence,
                    max_steps=self._max_steps,
                )
            return self._loop

    def _unload(self) -> None:
        loop, self._loop = self._loop, None
        if loop is not None:
            loop.model.close()

    def _refuse_if_taken(self, run_id: str) -> None:
        if self._runs.exists(run_id):
            raise InputError(f"There is already a run {run_id!r}. Choose another id, or resume it.")


def _result_of(events: Generator[Event, None, None]) -> RunResult:
    with closing(events):
        for event in events:
            if isinstance(event, Notice):
                _log.warning("%s", event.text)
    assert isinstance(event, RunFinished)
    return event.result
