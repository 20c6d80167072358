"""A suite on the batch runner, with a check of each answer. Each task gets a fresh copy of its files."""

import shutil
import tempfile
import time
from collections.abc import Generator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path
from typing import Any

from oxcart.answering.messages import says_not_found
from oxcart.batch.evaluation.results import Score
from oxcart.batch.evaluation.suite import Suite, SuiteTask
from oxcart.batch.runner import BatchRunner, Show, Task
from oxcart.core.errors import EngineError
from oxcart.core.events import Event, Notice, Progress, RunResult, Status
from oxcart.core.journal.transcript import Transcript
from oxcart.settings import RunOptions, Settings

_WARM_UP = "Say OK."


@dataclass(frozen=True)
class Variant:
    name: str
    settings: Settings


def variants_from(choices: Mapping[str, Sequence[Any]], base: Settings) -> list[Variant]:
    """Every combination of the choices, each named by its own."""
    given = {key: list(dict.fromkeys(values)) for key, values in choices.items() if values}
    variants = []
    for values in product(*given.values()):
        options = {key: value for key, value in zip(given, values, strict=True) if value != "default"}
        name = ", ".join(str(value) if key == "model" else f"{key} {value}" for key, value in options.items())
        variants.append(Variant(name or "default", replace(base, **options)))
    return variants


def scores_of(
    suite: Suite, tasks: Sequence[SuiteTask], variant: Variant, show: Show
) -> Generator[Score, None, None]:
    """One at a time, after the model has been loaded and has read its prefix, so that the times compare."""
    with tempfile.TemporaryDirectory(prefix="oxcart-") as scratch, closing(BatchRunner()) as runner:
        workspace, output = Path(scratch, "workspace"), Path(scratch, "output")
        workspace.mkdir()
        settings = replace(variant.settings, workspace=workspace, output_dir=output)

        def run(prompt: str, options: RunOptions, show: Show) -> tuple[Transcript, RunResult]:
            done = runner.run(Task(settings, [(prompt, options)]), show)
            if done.error:
                raise done.error
            result = done.runs[0].result
            assert result is not None
            return done.runs[0], result

        def show_loading(event: Event) -> None:
            if isinstance(event, Progress | Notice):
                show(event)

        # With an empty history, no task sees another, even in a style that remembers.
        _, warmed = run(_WARM_UP, {"history": (), "max_steps": 1}, show_loading)
        if warmed.status == Status.ENGINE_ERROR:
            raise EngineError(warmed.error)
        for number, task in enumerate(tasks):
            show(Progress(f"{variant.name}: {task.id}", number, len(tasks)))
            suite.copy_files(task, workspace)
            shutil.rmtree(output, ignore_errors=True)
            started = time.perf_counter()
            transcript, result = run(task.prompt, {"history": ()}, lambda _: None)
            seconds, not_found = time.perf_counter() - started, says_not_found(result)
            yield Score(
                setup=variant.name,
                **{key: getattr(task, key) for key in ("id", "digest", "category", "lang", "prompt")},
                **{
                    key: getattr(result, key)
                    for key in ("status", "answer", "unverified", "doubts", "usage", "run_id")
                },
                expected=task.check.model_dump(exclude_unset=True),
                right=task.check.passes(result.answer, output, task.prompt, not_found=not_found),
                seconds=round(seconds, 3),
                trace=transcript.entries(),
                not_found=not_found,
            )
