"""Running a suite's tasks under one or more setups, each task on a fresh copy of the workspace."""

import shutil
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

from oxcart.answering.messages import says_not_found
from oxcart.api import Agent
from oxcart.core import events
from oxcart.core.errors import EngineError
from oxcart.core.events import Event, Live, Notice, Progress, RunFinished, Status
from oxcart.evals.results import Outcome
from oxcart.evals.suite import Suite, Task
from oxcart.journal.steps import step_of

_WARM_UP = "Say OK."


@dataclass(frozen=True)
class Setup:
    name: str
    options: Mapping[str, Any]
    """Arguments of `Agent`."""


def setups_from(choices: Mapping[str, Sequence[Any]], common: Mapping[str, Any]) -> list[Setup]:
    """Every combination of the choices, each named by its own."""
    given = {key: list(dict.fromkeys(values)) for key, values in choices.items() if values}
    setups = []
    for values in product(*given.values()):
        options = {key: value for key, value in zip(given, values, strict=True) if value != "default"}
        name = ", ".join(str(value) if key == "model" else f"{key} {value}" for key, value in options.items())
        setups.append(Setup(name or "default", {**common, **options}))
    return setups


def run_tasks(suite: Suite, tasks: Sequence[Task], setup: Setup) -> Iterator[Outcome | Live]:
    """The model is loaded and its prefix read before the first task, so that all are timed warm."""
    with tempfile.TemporaryDirectory(prefix="oxcart-") as scratch:
        workspace, output = Path(scratch, "workspace"), Path(scratch, "output")
        workspace.mkdir()
        with Agent(workspace=workspace, output_dir=output, **setup.options) as agent:
            with closing(agent.stream(_WARM_UP)) as warming:
                for event in warming:
                    if isinstance(event, events.ModelReplied):
                        break
                    yield from _passed_on(event)
            for number, task in enumerate(tasks):
                yield Progress(f"{setup.name}: {task.id}", number, len(tasks))
                suite.copy_files(task, workspace)
                shutil.rmtree(output, ignore_errors=True)
                yield _attempt(agent, task, setup, output)


def _passed_on(event: Event) -> Iterator[Live]:
    if isinstance(event, RunFinished) and event.result.status == Status.ENGINE_ERROR:
        raise EngineError(event.result.error)
    if isinstance(event, Progress | Notice):
        yield event


def _attempt(agent: Agent, task: Task, setup: Setup, output: Path) -> Outcome:
    started = time.perf_counter()
    # A conversation of its own, even in a style that remembers.
    *seen, last = agent.stream(task.prompt, conversation=f"eval-{time.time_ns()}")
    seconds = time.perf_counter() - started
    assert isinstance(last, RunFinished)
    result = last.result
    return Outcome(
        setup=setup.name,
        id=task.id,
        digest=task.digest,
        category=task.category,
        lang=task.lang,
        prompt=task.prompt,
        expected=task.check.model_dump(exclude_unset=True),
        right=task.check.passes(result.answer, output, task.prompt, not_found=says_not_found(result)),
        status=result.status,
        answer=result.answer,
        unverified=result.unverified,
        usage=result.usage,
        seconds=round(seconds, 3),
        run_id=result.run_id,
        trace=[step for step in map(step_of, [*seen, last]) if step],
        doubts=result.doubts,
        not_found=says_not_found(result),
    )
