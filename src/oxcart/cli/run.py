"""`oxcart run` and `oxcart worker`."""

import os
import time
from collections import Counter
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from oxcart.cli import run_options as options
from oxcart.cli.options import given_by, with_settings
from oxcart.cli.run_options import flag, problems_told, tell, tell_warnings
from oxcart.core.errors import InputError, OxcartError
from oxcart.core.limits import Limits
from oxcart.core.prompting import GUIDANCE
from oxcart.settings import Settings

if TYPE_CHECKING:
    from collections.abc import Callable

    from oxcart.batch.runfiles.inputs.setup import FileFlags
    from oxcart.batch.runfiles.outputs.folder import ResultsFolder
    from oxcart.batch.runfiles.outputs.outcome import Outcome
    from oxcart.batch.runfiles.work import TaskFileRun
    from oxcart.cli.terminal import Terminal
    from oxcart.core.events import Event

_NOT_ALL_SUCCEEDED = 3
QUEUE = "oxcart"
_OF_A_REPLY = ("guidance", "dialect", "thinking", "temperature", "top_p", "max_tokens")


@with_settings(but=("out", "base_url", "memory"))
def run(
    context: typer.Context,
    settings: Settings,
    file: Annotated[Path, flag("input", "A task or a batch: JSON, JSON Lines, CSV or xlsx.")],
    outdir: options.Outdir,
    tools_config: options.ToolsConfig = None,
    memory_config: options.MemoryConfig = None,
    model_config: options.ModelConfig = None,
    llm_mode: options.LlmMode = None,
    base_url: options.BaseUrls = None,
    resume: Annotated[bool, flag("resume", "Do only what --outdir lacks.")] = False,
    strict: Annotated[bool, flag("strict", "Exit with 3 unless every task is a success.")] = False,
    concurrency: options.Concurrency = None,
    temporal: Annotated[str | None, flag("temporal", "Temporal's address, to run on its workers.")] = None,
    task_queue: options.Queue = QUEUE,
) -> None:
    """Run a task or a batch from files, and write the results to a folder."""
    from oxcart.batch.runfiles.outputs.folder import ResultsFolder
    from oxcart.batch.runfiles.work import work_in
    from oxcart.cli.terminal import Terminal

    if temporal:
        options.require_temporal()
    flags = replace(
        file_flags(context, settings, base_url, model_config),
        tools_config=tools_config,
        memory_config=memory_config,
        llm_mode=llm_mode,
    )
    flags = for_workers(flags, settings) if temporal else flags
    # A question matches its own text best, and an earlier answer to it next.
    base = Settings(limits=replace(settings.limits or Limits(), unsearched=(str(file), str(outdir))))
    with problems_told() as problems, work_in(file, flags, base, problems, runs_here=not temporal) as work:
        tell_warnings(problems)
        folder, began = ResultsFolder(outdir), time.perf_counter()
        with folder.held():
            if kept := work.keep_earlier_answers(folder, resume=resume):
                tell(f"{outdir} had answers already. They are kept in {kept}.")
            if resume:
                work.recall_finished(folder)
            try:
                with Terminal() as terminal:
                    follower = _TaskProgress(work, terminal)
                    run_tasks(
                        work,
                        folder,
                        follower.show,
                        follower.collect,
                        concurrency,
                        temporal,
                        task_queue,
                        resume=resume,
                    )
            finally:
                path = _report(work, folder, time.perf_counter() - began)
        print(path, flush=True)
        follower.exit(strict=strict)


def file_flags(
    context: typer.Context, settings: Settings, base_urls: list[str] | None, model_config: Path | None = None
) -> "FileFlags":
    from oxcart.batch.runfiles.inputs.setup import FileFlags

    by_flags, by_others = (
        {
            name: getattr(settings, name)
            for name in given_by(context, *sources)
            if name not in ("model", "workspace", "output_dir", "base_url", "memory")
        }
        for sources in (["COMMANDLINE"], ["ENVIRONMENT", "DEFAULT_MAP"])
    )
    model, servers = str(settings.model) if settings.model else None, base_urls or []
    if model_config:  # it wins over the variables and oxcart.toml
        model = model if "model" in given_by(context, "COMMANDLINE") else None
        by_others.pop("profile", None)
        if by_flags.get("profile") not in (None, *GUIDANCE):
            raise InputError("Give the model by --model_config or by --profile, and not by both.")
    elif not servers and model != "mock":
        servers = list(filter(None, [os.environ.get("OXCART_BASE_URL")]))
    root = Path(settings.workspace) if settings.workspace else None
    hidden = bool(settings.limits and settings.limits.hidden_files)
    return FileFlags(None, None, model_config, None, model, servers, root, by_others, by_flags, hidden)


def for_workers(flags: "FileFlags", settings: Settings) -> "FileFlags":
    """With what `oxcart.toml` says here, since a worker has its own. A named profile goes whole."""
    from oxcart.runtime.config_file import read_config

    config, profile = read_config(), {**flags.defaults, **flags.overrides}.get("profile")
    chosen = config.chosen(
        replace(settings, model=flags.model, profile=profile, base_url=next(iter(flags.base_urls), None))
    )
    options = chosen.model_options()
    if not config.profiles.keys() & {flags.model, profile}:
        replying = {name: options[name] for name in _OF_A_REPLY if name in options}
        return replace(flags, defaults={**replying, **flags.defaults})
    servers = flags.base_urls or list(filter(None, [options.pop("base_url", None)]))
    return replace(
        flags,
        model=str(chosen.model) if chosen.model else None,
        base_urls=servers,
        defaults={**options, **flags.defaults, "base_url": None},
        overrides={**flags.overrides, "profile": None},
    )


class _TaskProgress:
    """One task is shown step by step. Of a batch, only the failures and a bar."""

    def __init__(self, work: "TaskFileRun", terminal: "Terminal") -> None:
        self._work, self._terminal = work, terminal
        self._statuses: Counter[str] = Counter()
        self._last_error = ""

    def show(self, event: "Event") -> None:
        from oxcart.core.events import Notice, Progress

        is_start_up = isinstance(event, Progress) and not self._statuses
        is_news = isinstance(event, Notice) and not event.passing
        if self._work.batch_id is None or is_start_up or is_news:
            self._terminal.show(event)

    def collect(self, outcome: "Outcome") -> None:
        from oxcart.batch.runfiles.outputs.outcome import ERROR
        from oxcart.core.events import Notice, Progress

        self._work.store.record(outcome)
        self._statuses[outcome.status] += 1
        if outcome.error:
            self._last_error = outcome.error["message"]
            if outcome.status != ERROR or self._work.batch_id is not None:
                self._terminal.show(
                    Notice(f"{outcome.conversation_id}: {outcome.status}. {self._last_error}")
                )
        self._terminal.show(Progress("Tasks", self._statuses.total(), self._work.store.size))

    def exit(self, *, strict: bool) -> None:
        from oxcart.batch.runfiles.outputs.outcome import ERROR

        done = self._statuses.total()
        if self._statuses[ERROR] == done:
            raise OxcartError(self._last_error)
        if strict and self._statuses["success"] < done:
            raise typer.Exit(_NOT_ALL_SUCCEEDED)


def run_tasks(
    work: "TaskFileRun",
    folder: "ResultsFolder",
    show: "Callable[[Event], None]",
    collect: "Callable[[Outcome], None]",
    concurrency: int | None,
    temporal: str | None,
    queue: str,
    *,
    resume: bool,
) -> None:
    if temporal:
        import asyncio

        from oxcart.batch.temporal.submitting import Submitter

        asyncio.run(Submitter(work, folder, queue, resume=resume, show=show).run(temporal, collect))
        return
    with closing(work.run(folder, concurrency, resume=resume, show=show)) as outcomes:
        for outcome in outcomes:
            collect(outcome)


def _report(work: "TaskFileRun", folder: "ResultsFolder", seconds: float) -> Path:
    from oxcart.batch.runfiles.outputs.batch_files import write_batch
    from oxcart.batch.runfiles.outputs.task_files import ANSWER

    if work.batch_id is None:
        return folder.path / ANSWER
    path, totals = write_batch(folder, work.batch_id, work.store, seconds * 1000)
    tell(f"{totals} (mock)" if totals.is_mock else str(totals))
    return path


def worker(
    temporal: Annotated[str, flag("temporal", "Temporal's address, such as localhost:7233.")],
    task_queue: options.Queue = QUEUE,
    concurrency: options.Concurrency = None,
    model_config: options.ModelConfig = None,
    model: options.Model = None,
    base_url: options.BaseUrls = None,
    llm_mode: options.LlmMode = None,
    tools_config: options.ToolsConfig = None,
    memory_config: options.MemoryConfig = None,
    data_root: options.DataRoot = None,
) -> None:
    """Run the tasks that `oxcart run --temporal` submits. What is given here wins over the submitter's."""
    import asyncio

    options.require_temporal()
    from oxcart.batch.runfiles.inputs.setup import FileFlags
    from oxcart.batch.temporal.worker import WorkerRunner, serve

    flags = FileFlags(tools_config, memory_config, model_config, llm_mode, model, base_url or (), data_root)
    with problems_told() as problems:
        runner = WorkerRunner(flags, concurrency, problems)
    with closing(runner):
        asyncio.run(serve(temporal, task_queue, runner, tell))
