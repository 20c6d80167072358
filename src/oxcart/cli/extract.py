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
from oxcart.cli.run import QUEUE, file_flags, for_workers, submitter
from oxcart.cli.terminal import Terminal, print_safely
from oxcart.core.errors import InputError, OxcartError
from oxcart.core.events import Event, Notice, Progress
from oxcart.settings import Settings

if TYPE_CHECKING:
    from oxcart.batch.answers import Answer
    from oxcart.builtin.jobs.fields import Row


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
    from oxcart.batch.extraction import extract_each
    from oxcart.batch.runner import usual_concurrency
    from oxcart.builtin.jobs.asking import with_suffix_among
    from oxcart.builtin.jobs.extract import MOST_FIELDS, TABLE_SUFFIXES, ExtractRows
    from oxcart.builtin.jobs.fields import fields_named
    from oxcart.core.system.storage import make_folder, storing
    from oxcart.files.workspace import Workspace

    submit = submitter(temporal, task_queue) if temporal else None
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
    settings = replace(settings, workspace=root)
    flags = file_flags(context, settings, base_url)
    with Terminal() as terminal:
        shown = _RowProgress(len(files), terminal)
        if submit:
            from oxcart.batch.temporal.extraction import extract_on_workers

            flags = replace(flags, overrides={**flags.overrides, "tools": [ExtractRows.name], "style": None})
            extract_on_workers(files, names, for_workers(flags, settings), shown.collect, shown.show, submit)
        else:
            # On the embedded engine, a second slot costs gigabytes and gains nothing on a CPU.
            servers, listed = flags.base_urls, [file.name for file in files]
            at_once = concurrency or (usual_concurrency(len(servers)) if servers else 1)
            extract_each(listed, names, settings, shown.collect, shown.show, at_once=at_once, servers=servers)
    _finish([shown.rows[file.name] for file in files], names, target, as_json=as_json)


def _folder_and_rest(pattern: str) -> tuple[Path, str]:
    """Without --dir, only the folder in which the pattern starts is opened."""
    parts = Path(pattern).expanduser().parts
    fixed = Path(*takewhile(lambda part: not re.search(r"[*?]", part), parts))
    folder = fixed if fixed.is_dir() or len(fixed.parts) < len(parts) else fixed.parent
    return folder, "/".join(parts[len(folder.parts) :]) or "."


class _RowProgress:
    def __init__(self, total: int, terminal: Terminal) -> None:
        self.rows: dict[str, Row] = {}
        self._total, self._terminal = total, terminal
        self._asked, self._first_asked_at = 0, 0.0

    def show(self, event: Event) -> None:
        if isinstance(event, Notice) or (isinstance(event, Progress) and not self.rows and event.total != 1):
            self._terminal.show(event)

    def collect(self, answer: "Answer") -> None:
        """A model that fails would fail on every file. The estimate leaves out its loading."""
        if answer.extracted is None:
            raise OxcartError(f"{answer.error} Run this again to go on.")
        self.rows[answer.question] = answer.extracted
        self._asked += bool(answer.prompt_tokens)
        self._first_asked_at = self._first_asked_at or time.monotonic() * self._asked
        each = (time.monotonic() - self._first_asked_at) / (self._asked - 1) if self._asked > 1 else 0
        done = len(self.rows)
        self._terminal.show(Progress("Files", done, self._total, seconds_left=each * (self._total - done)))


def _finish(rows: "list[Row]", names: list[str], target: Path, *, as_json: bool) -> None:
    from oxcart.builtin.jobs.extract import cross_check, described, save_rows
    from oxcart.files.output import OutputFolder
    from oxcart.files.written import is_as_written, note_written

    def write(name: str, data: bytes) -> Path:
        """A file is replaced only if it is just as Oxcart wrote it."""
        folder = OutputFolder(target.parent)
        path = folder.write(name, data, overwrite=is_as_written(folder.locate(name)))
        note_written(path, by_model=False)
        return path

    if all(row.error for row in rows):
        raise OxcartError(rows[0].error)
    rows = list(map(cross_check(rows), rows))
    files, output = list(map(str, save_rows(rows, names, target.name, write))), described(rows, names)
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
    print_safely(output.text)
    for title, lines in {"May be wrong": doubts, "Notes": output.notes, "Saved": files}.items():
        if lines:
            print_safely("\n  ".join([f"\n{title}:", *lines]))
