"""`oxcart run` and `oxcart worker`."""

import os
from collections import Counter
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from oxcart.cli import run_options as options
from oxcart.cli.options import given_by, with_settings
from oxcart.cli.run_options import flag, problems_told, tell, tell_warnings
from oxcart.cli.terminal import Terminal
from oxcart.core.errors import InputError, OxcartError
from oxcart.core.events import Event, Notice, Progress
from oxcart.core.limits import Limits
from oxcart.core.prompting import GUIDANCE
from oxcart.settings import Settings

if TYPE_CHECKING:
    from oxcart.batch.answers import Answer
    from oxcart.batch.runfiles.batch import FileBatch, Submit
    from oxcart.batch.runfiles.setup import FileFlags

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
    from oxcart.batch.runfiles.batch import open_batch
    from oxcart.batch.runfiles.folder import ResultsFolder

    submit = submitter(temporal, task_queue) if temporal else None
    flags = file_flags(context, settings, base_url, model_config)
    flags = replace(flags, tools_config=tools_config, memory_config=memory_config, llm_mode=llm_mode)
    flags = for_workers(flags, settings) if temporal else flags
    # A question matches its own text best, and an earlier answer to it next.
    base = Settings(limits=replace(settings.limits or Limits(), unsearched=(str(file), str(outdir))))
    with (
        problems_told() as problems,
        open_batch(file, flags, base, problems, runs_here=not temporal) as batch,
    ):
        tell_warnings(problems)
        with (folder := ResultsFolder(outdir)).held():
            if kept := batch.keep_earlier_answers(folder, resume=resume):
                tell(f"{outdir} had answers already. They are kept in {kept}.")
            with closing(_TaskProgress(batch, Terminal())) as shown, shown.terminal:
                path = batch.run(
                    folder, shown.collect, shown.show, resume=resume, at_once=concurrency, submit=submit
                )
        print(path, flush=True)
        statuses = batch.store.totals().statuses
        if statuses["error"] == statuses.total():
            raise OxcartError(shown.last_error)
        if strict and statuses["success"] < statuses.total():
            raise typer.Exit(_NOT_ALL_SUCCEEDED)


class _TaskProgress:
    """One task is shown step by step. Of a batch, only the failures, a bar and the totals."""

    def __init__(self, batch: "FileBatch", terminal: Terminal) -> None:
        self._batch, self.terminal = batch, terminal
        self._statuses: Counter[str] = Counter()
        self.last_error = ""

    def show(self, event: Event) -> None:
        is_start_up = isinstance(event, Progress) and (event.label == "Submitting" or not self._statuses)
        is_news = isinstance(event, Notice) and not event.passing
        if self._batch.id is None or is_start_up or is_news:
            self.terminal.show(event)

    def collect(self, answer: "Answer") -> None:
        self._statuses[answer.status] += 1
        if answer.error:
            self.last_error = answer.error
            ends_the_command = self._batch.id is None and self._batch.store.totals().statuses["error"]
            if not ends_the_command:  # or it would be said twice
                self.terminal.show(Notice(f"{answer.conversation_id}: {answer.status}. {answer.error}"))
        self.terminal.show(Progress("Tasks", self._statuses.total(), self._batch.store.size))

    def close(self) -> None:
        from oxcart.batch.runfiles.batch_files import listed

        if self._batch.id is not None:
            unfinished = Counter(unfinished=self._batch.store.size - self._statuses.total())
            tell(listed(self._statuses + unfinished) + " (mock)" * self._batch.store.totals().is_mock)


def submitter(address: str, queue: str) -> "Submit":
    options.require_temporal()
    from oxcart.batch.temporal.submitting import submit

    return partial(submit, address, queue)


def file_flags(
    context: typer.Context, settings: Settings, base_urls: list[str] | None, model_config: Path | None = None
) -> "FileFlags":
    from oxcart.batch.runfiles.setup import FileFlags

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
    from oxcart.batch.runfiles.setup import FileFlags
    from oxcart.batch.temporal.worker import WorkerRunner, serve

    flags = FileFlags(tools_config, memory_config, model_config, llm_mode, model, base_url or (), data_root)
    with problems_told() as problems:
        runner = WorkerRunner(flags, concurrency, problems)
    with closing(runner):
        asyncio.run(serve(temporal, task_queue, runner, tell))
