"""A run file's task on the batch runner: its turns, its memory, and its files."""

import hashlib
import secrets
import time
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from oxcart.batch.answers import ERROR
from oxcart.batch.runfiles.folder import TO_REDO, Outcome, ResultsFolder, State, failure_of
from oxcart.batch.runfiles.forms import TaskMessages, backend_of
from oxcart.batch.runfiles.memory_config import Selection, save, turns_in
from oxcart.batch.runfiles.setup import Setup, TaskSettings, replaying
from oxcart.batch.runfiles.task import LoadedTask
from oxcart.batch.runfiles.task_files import ANSWER, MESSAGES, TRACE, Report, write_task
from oxcart.batch.runner import BatchRunner, Show, Task
from oxcart.core.messages import ToolCall
from oxcart.memory.records import MemoryType
from oxcart.settings import RunOptions, Settings


def digest_of(task: LoadedTask, setup: Setup) -> str:
    """Stored states have it without these two at their usual values. A mock's result is not a model's."""
    usual = {
        name: None
        for name, value in [("max_turns", 20), ("evidence_first", False)]
        if getattr(task, name) == value
    }
    written = task.model_copy(update=usual).as_json()
    return hashlib.sha256(f"{written} {setup.mode_for(task)}".encode()).hexdigest()[:24]


def finished_in(folder: Path, digest: str) -> Outcome | None:
    state = State.found_in(folder, digest)
    if state is None or state.outcome is None or state.outcome.status in TO_REDO:
        return None
    has_its_files = all((folder / name).is_file() for name in (ANSWER, MESSAGES, TRACE))
    return state.outcome if has_its_files else None


class TaskRunner:
    """Any number of threads may run tasks on it."""

    def __init__(self, setup: Setup, base: Settings) -> None:
        self.setup = setup
        self.settings = TaskSettings(setup, base)
        self._runner = BatchRunner()
        self._memory = setup.memory.open()

    def close(self) -> None:
        self._runner.close()
        self._memory.close()

    def run(self, task: LoadedTask, folder: ResultsFolder, *, resume: bool, show: Show) -> Outcome:
        began, digest = time.perf_counter(), digest_of(task, self.setup)
        key = f"{task.conversation_id.lstrip('.-')}-{secrets.token_hex(4)}".lstrip("-")
        state = (State.found_in(folder.path, digest) if resume else None) or State(digest=digest, key=key)
        state.write(folder)
        report = self._report(task, state, folder, show)
        if report.ending[0] == "success" and task.save_memory != "none" and not task.fixture:
            self._save(report, folder)
        before = state.outcome or Outcome(conversation_id="", status="")
        elapsed_ms = round(before.elapsed_ms + (time.perf_counter() - began) * 1000, 1)
        state.outcome = write_task(report, folder, self.setup.models.outputs, elapsed_ms, len(before.tools))
        state.write(folder)
        return state.outcome

    def _report(self, task: LoadedTask, state: State, folder: ResultsFolder, show: Show) -> Report:
        setup, fixture = self.setup, task.fixture
        selection = Selection(self._memory, setup.memory.max_memory_chars, top_k=task.top_k)
        if not fixture:
            selection.ids, selection.with_global = task.selected_memory_ids, task.use_global_memory
            selection.retrieval = task.retrieval_type
        mode, turns = setup.mode_for(task), self._turns(task, state, folder, selection)
        if fixture:
            settings, backend = replaying(fixture), mode
            with closing(BatchRunner()) as runner:  # no other task can use its agent
                result = runner.run(Task(settings, turns), show)
        else:
            settings = self.settings.of(task)
            servers = [] if mode == "mock" else setup.models.choice(task.model_profile).servers
            backend = "openai" if servers else backend_of(settings)
            result = self._runner.run(Task(settings, turns, servers), show)
        recorded = (
            [each.model_dump(include={"content", "status"}) for each in fixture.tool_messages]
            if fixture
            else []
        )
        return Report(
            task=task,
            said=TaskMessages(result.runs, recorded),
            mode=mode,
            backend=backend,
            toolset=setup.tools.name_of(task.toolset),
            max_turns=task.max_turns or settings.max_steps,
            tools_schema=fixture.tools_schema if fixture else self.settings.toolset(task).schema,
            selected_memory=(fixture and fixture.selected_memory) or selection.report(),
            warnings=[*setup.warnings, *selection.warnings, *self._memory.notes],
            failure=failure_of(result.error) if result.error else None,
            is_listed=setup.is_a_list,
        )

    def _turns(
        self, task: LoadedTask, state: State, folder: ResultsFolder, selection: Selection
    ) -> Iterator[tuple[str, RunOptions]]:
        for number, turn in enumerate(task.turns, start=1):
            options = RunOptions(
                run_id=state.run_id(number),
                conversation=state.key if len(task.turns) > 1 else None,
                system_prompt=turn.system_prompt or self.settings.base.system_prompt or "tool_use",
                instructions=turn.instructions,
                output_dir=folder.path,
                max_steps=task.max_turns,
                call=ToolCall(task.call.name, task.call.args) if task.call else None,
                memories=selection.for_turn(turn.user_input),
            )
            if len(task.turns) == 1:
                options["history"] = ()  # or a style that remembers would join the tasks
            yield turn.user_input, options

    def _save(self, report: Report, folder: ResultsFolder) -> None:
        task, turns = report.task, []
        for run in report.said.runs:
            unverified = run.result.unverified if run.result else []
            turns += turns_in(list(run.messages()), unverified)
        files = {"messages": MESSAGES, "trace": TRACE, "answer": ANSWER}
        sources = {kind: str(folder.path / name) for kind, name in files.items()}
        try:
            kind: MemoryType = "global" if task.save_memory == "global" else "conversation"
            report.saved_memory = save(
                self._memory, self.setup.memory, task.conversation_id, kind, turns, sources
            )
            report.memory_status = "success"
        except Exception as error:
            report.memory_status, report.failure = ERROR, failure_of(error)
