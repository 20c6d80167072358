"""`oxcart extract`."""

import os
import re
import tempfile
import time
from dataclasses import replace
from itertools import takewhile
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from oxcart.cli import options, run_options
from oxcart.cli.run import QUEUE, file_flags, for_workers, run_tasks
from oxcart.core.errors import InputError, OxcartError
from oxcart.core.events import Event, Notice, Progress
from oxcart.settings import Settings

if TYPE_CHECKING:
    from oxcart.batch.extraction import ExtractionBatch
    from oxcart.batch.runfiles.outputs.outcome import Outcome
    from oxcart.cli.terminal import Terminal


@options.with_settings(but=("base_url",))
def extract(
    context: typer.Context,
    settings: Settings,
    fields: Annotated[list[str], typer.Argument(help='The columns, such as "invoice number".')],
    pattern: Annotated[
        str, typer.Option("--from", help='A folder, or a pattern in quotes: "invoices/*.pdf".')
    ],
    to: Annotated[
        Path, typer.Option(help="The table: .xlsx, .csv, .md or .json. Within --out, if that is given.")
    ],
    base_url: run_options.BaseUrls = None,
    concurrency: run_options.Concurrency = None,
    temporal: Annotated[str | None, typer.Option(help="Temporal's address, to run on its workers.")] = None,
    task_queue: run_options.Queue = QUEUE,
    as_json: options.AsJson = False,
) -> None:
    """Put the same fields of many files in one table. A rerun reads only what is new or changed."""
    from oxcart.batch.extraction import ExtractionBatch
    from oxcart.batch.runfiles.outputs.folder import ResultsFolder
    from oxcart.batch.runfiles.work import work_in
    from oxcart.builtin.jobs.asking import with_suffix_among
    from oxcart.builtin.jobs.extract import MOST_FIELDS, TABLE_SUFFIXES, ExtractRows
    from oxcart.builtin.jobs.fields import fields_named
    from oxcart.cli.terminal import Terminal
    from oxcart.core.system.storage import make_folder, storing
    from oxcart.files.workspace import Workspace

    if temporal:
        run_options.require_temporal()
    if expanded := [each for each in fields if Path(each[:200]).suffix and os.path.isfile(each)]:  # noqa: PTH113
        raise InputError(f"{expanded[0]} is a file, and not a field. Put the pattern after --from in quotes.")
    names = [each.name for each in fields_named(fields)]
    if not 0 < len(names) <= MOST_FIELDS:
        raise InputError(f"Name between 1 and {MOST_FIELDS} fields.")
    target = Path(
        settings.output_dir or "", with_suffix_among(str(to.expanduser()), TABLE_SUFFIXES)
    ).absolute()
    with storing(target.parent, "--to"):  # before the long part
        make_folder(target.parent)
        tempfile.TemporaryFile(dir=target.parent).close()
    root, pattern = (settings.workspace, pattern) if settings.workspace else _folder_and_rest(pattern)
    files = Workspace(root, limits=settings.limits).matching(pattern)
    flags = file_flags(context, replace(settings, workspace=root), base_url)
    flags = replace(flags, overrides={**flags.overrides, "tools": [ExtractRows.name], "style": None})
    flags = for_workers(flags, settings) if temporal else flags
    if concurrency is None and not flags.base_urls:
        concurrency = 1  # a second slot costs gigabytes, and gains nothing on a CPU
    with tempfile.TemporaryDirectory(prefix="oxcart-") as scratch, run_options.problems_told() as problems:
        batch, base = ExtractionBatch(files, names, Path(scratch)), Settings(limits=settings.limits)
        with (
            work_in(batch.tasks, flags, base, problems, runs_here=not temporal) as work,
            Terminal() as terminal,
        ):
            follower = _RowProgress(batch, len(files), terminal)
            folder = ResultsFolder(batch.results)
            run_tasks(
                work, folder, follower.show, follower.collect, concurrency, temporal, task_queue, resume=False
            )
        _finish(batch, names, target, as_json=as_json)


def _folder_and_rest(pattern: str) -> tuple[Path, str]:
    """Without --dir, only the folder in which the pattern starts is opened."""
    parts = Path(pattern).expanduser().parts
    fixed = Path(*takewhile(lambda part: not re.search(r"[*?]", part), parts))
    folder = fixed if fixed.is_dir() or len(fixed.parts) < len(parts) else fixed.parent
    return folder, "/".join(parts[len(folder.parts) :]) or "."


class _RowProgress:
    def __init__(self, batch: "ExtractionBatch", total: int, terminal: "Terminal") -> None:
        self._batch, self._total, self._terminal = batch, total, terminal
        self._done = self._asked = 0
        self._first_asked_at = 0.0

    def show(self, event: Event) -> None:
        if isinstance(event, Notice) or (isinstance(event, Progress) and not self._done and event.total != 1):
            self._terminal.show(event)

    def collect(self, outcome: "Outcome") -> None:
        """A model that fails would fail on every file. The estimate leaves out its loading."""
        if outcome.status == "error" and outcome.error:
            raise OxcartError(f"{outcome.error['message']} Run this again to go on.")
        self._batch.collect(outcome)
        self._done += 1
        self._asked += bool(outcome.prompt_tokens)
        self._first_asked_at = self._first_asked_at or time.monotonic() * self._asked
        each = (time.monotonic() - self._first_asked_at) / (self._asked - 1) if self._asked > 1 else 0
        self._terminal.show(
            Progress("Files", self._done, self._total, seconds_left=each * (self._total - self._done))
        )


def _finish(batch: "ExtractionBatch", names: list[str], target: Path, *, as_json: bool) -> None:
    from oxcart.builtin.jobs.extract import described
    from oxcart.cli.terminal import printable

    rows = batch.rows
    if all(row.error for row in rows):
        raise OxcartError(rows[0].error)
    files, output = list(map(str, batch.save(target))), described(rows, names)
    doubts = output.value["doubts"]
    if as_json:
        options.print_json(
            {
                "files": files,
                "doubts": doubts,
                "notes": output.notes,
                "rows": [row.model_dump() for row in rows],
            }
        )
        return
    print(printable(output.text))
    for title, lines in {"May be wrong": doubts, "Notes": output.notes, "Saved": files}.items():
        if lines:
            print(printable("\n  ".join([f"\n{title}:", *lines])))
