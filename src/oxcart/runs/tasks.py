"""One task from start to end: its turns on an agent, its memory, and its files."""

import hashlib
import time
from collections.abc import Callable, Iterator
from contextlib import closing

from oxcart.api import Agent, RunOptions
from oxcart.core.errors import EngineError
from oxcart.core.events import Event, RunFinished, RunResult, Status
from oxcart.journal.store import Runs
from oxcart.memory.records import MemoryType
from oxcart.runs import memories
from oxcart.runs.agents import Agents
from oxcart.runs.inputs.setup import Setup
from oxcart.runs.inputs.task import Task
from oxcart.runs.memories import Selection
from oxcart.runs.outputs.folder import Folder
from oxcart.runs.outputs.outcome import ERROR, TO_REDO, Outcome, State, failure_of
from oxcart.runs.outputs.task_files import ANSWER, MESSAGES, TRACE, Report, write_task
from oxcart.runs.outputs.transcript import Exchange, Transcript
from oxcart.system.storage import home_folder

Show = Callable[[Event], None]


def digest_of(task: Task, setup: Setup) -> str:
    """A mock's result must not pass for a model's."""
    return hashlib.sha256(f"{task.as_json()} {setup.mode_for(task)}".encode()).hexdigest()[:24]


def finished_in(folder: Folder, digest: str) -> Outcome | None:
    state = State.found_in(folder, digest)
    if state is None or state.outcome is None or state.outcome.status in TO_REDO:
        return None
    has_its_files = all((folder.path / name).is_file() for name in (ANSWER, MESSAGES, TRACE))
    return state.outcome if has_its_files else None


class TaskRunner:
    """Any number of threads may run tasks on it."""

    def __init__(self, setup: Setup) -> None:
        self.setup = setup
        self.agents = Agents(setup)
        self._memory = setup.memory.open()
        self._runs = Runs(home_folder())

    def close(self) -> None:
        self.agents.close()
        self._memory.close()

    def run(self, task: Task, folder: Folder, *, resume: bool, show: Show) -> Outcome:
        began, digest = time.perf_counter(), digest_of(task, self.setup)
        if resume and (outcome := finished_in(folder, digest)):
            return outcome
        earlier = State.found_in(folder, digest) if resume else None
        state = earlier or State.fresh(task.conversation_id, digest)
        state.write(folder)
        report = self._report(task, state, folder, show)
        if report.ending[0] == "success" and task.save_memory != "none" and not task.fixture:
            self._save(report, folder)
        before = state.outcome or Outcome(conversation_id="", status="")
        elapsed_ms = round(before.elapsed_ms + (time.perf_counter() - began) * 1000, 1)
        state.outcome = write_task(report, folder, self.setup.models.outputs, elapsed_ms, len(before.tools))
        state.write(folder)
        return state.outcome

    def _report(self, task: Task, state: State, folder: Folder, show: Show) -> Report:
        setup, fixture = self.setup, task.fixture
        selection = Selection(self._memory, setup.memory.max_memory_chars, top_k=task.top_k)
        if not fixture:
            selection.ids, selection.with_global = task.selected_memory_ids, task.use_global_memory
            selection.retrieval = task.retrieval_type
        exchanges, failure = [], None
        try:
            for exchange in self._exchanges(task, state, folder, selection, show):
                exchanges.append(exchange)  # those before a failure are kept
        except Exception as error:
            failure = failure_of(error)
        mode = setup.mode_for(task)
        recorded = fixture.tool_messages if fixture else []
        return Report(
            task=task,
            transcript=Transcript(
                exchanges, [each.model_dump(include={"content", "status"}) for each in recorded]
            ),
            mode=mode,
            backend=mode if mode in ("mock", "fixture") else setup.models.choice(task.model_profile).backend,
            toolset=setup.tools.name_of(task.toolset),
            tools_schema=fixture.tools_schema if fixture else self.agents.toolset(task).schema,
            selected_memory=(fixture and fixture.selected_memory) or selection.report(),
            warnings=[*setup.warnings, *selection.warnings, *self._memory.notes],
            failure=failure,
        )

    def _exchanges(
        self, task: Task, state: State, folder: Folder, selection: Selection, show: Show
    ) -> Iterator[Exchange]:
        for number, turn in enumerate(task.turns, start=1):
            run_id = state.run_id(number)
            options = RunOptions(
                run_id=run_id,
                conversation=state.key if len(task.turns) > 1 else None,
                system_prompt=turn.system_prompt or "tool_use",
                instructions=turn.instructions,
                output_dir=folder.path,
                max_steps=task.max_turns,
                memories=selection.for_turn(turn.user_input),
            )
            result, prompts = self._on_some_server(task, turn.user_input, options, show)
            yield Exchange.of(zip(self._runs.read(run_id), self._runs.times(run_id), strict=True), prompts)
            if result.status != Status.SUCCESS:
                return

    def _on_some_server(
        self, task: Task, prompt: str, options: RunOptions, show: Show
    ) -> tuple[RunResult, list[str]]:
        """A run whose server fails goes on from its journal on the next. With its prompts, if wanted."""
        tried: set[str | None] = set()
        while True:
            with self.agents.lent(task, tried) as (agent, server):
                tried.add(server)
                is_last = tried >= set(self.agents.servers_for(task))
                try:
                    result = self._turn(agent, prompt, options, show)
                except EngineError:
                    if is_last:
                        raise
                else:
                    if is_last or result.status != Status.ENGINE_ERROR:
                        wants_prompts = self.setup.models.outputs.save_prompt_text
                        can_tell = wants_prompts and result.status != Status.ENGINE_ERROR
                        return result, agent.prompts(result.run_id) if can_tell else []
                self.agents.rest(server)

    def _turn(self, agent: Agent, prompt: str, options: RunOptions, show: Show) -> RunResult:
        run_id = options["run_id"] or ""
        events = agent.stream_resume(run_id) if self._runs.exists(run_id) else agent.stream(prompt, **options)
        with closing(events):
            for event in events:
                show(event)
        assert isinstance(event, RunFinished)
        return event.result

    def _save(self, report: Report, folder: Folder) -> None:
        task, turns = report.task, []
        for exchange in report.transcript.exchanges:
            unverified = exchange.result.unverified if exchange.result else []
            turns += memories.turns_in(list(exchange.messages()), unverified)
        files = {"messages": MESSAGES, "trace": TRACE, "answer": ANSWER}
        sources = {kind: str(folder.path / name) for kind, name in files.items()}
        try:
            kind: MemoryType = "global" if task.save_memory == "global" else "conversation"
            report.saved_memory = memories.save(
                self._memory, self.setup.memory, task.conversation_id, kind, turns, sources
            )
            report.memory_status = "success"
        except Exception as error:
            report.memory_status, report.failure = ERROR, failure_of(error)
