"""`oxcart runs`."""

import json
import re
from dataclasses import asdict
from datetime import datetime
from pathlib import Path
from typing import Annotated, Literal

import typer

from oxcart.cli import completion
from oxcart.cli.options import AsJson, print_json
from oxcart.cli.terminal import Terminal, print_table, printable
from oxcart.core.errors import InputError
from oxcart.core.journal.archive import Archive, Overview
from oxcart.core.system.storage import home_folder
from oxcart.core.text import count_of, shorten

app = typer.Typer(help="List, show, export, delete and prune runs.")

_LISTED = 20
_DAYS = {"h": 1 / 24, "d": 1, "w": 7}

RunIds = Annotated[
    list[str] | None,
    typer.Argument(
        metavar="[RUN]...", autocompletion=completion.runs, help="Ids, as `oxcart runs` lists them."
    ),
]
Conversation = Annotated[
    str | None, typer.Option(autocompletion=completion.conversations, help="The turns of this conversation.")
]
Folder = Annotated[
    Path | None, typer.Option("--dir", help="The folder of that conversation, if several have one.")
]
Limit = Annotated[int, typer.Option(min=0, help="The most runs to list; 0 for all.")]


def _chosen(run_ids: list[str] | None, conversation: str | None, folder: Path | None) -> list[str]:
    chosen = list(run_ids or ())
    if conversation is not None:
        chosen += Archive(home_folder()).turns_of(conversation, folder)
    if not chosen:
        raise InputError("Name a run, or give --conversation. `oxcart runs` lists them.")
    return list(dict.fromkeys(chosen))


@app.callback(invoke_without_command=True)
@app.command("list")
def list_runs(
    context: typer.Context,
    conversation: Conversation = None,
    folder: Folder = None,
    limit: Limit = _LISTED,
    as_json: AsJson = False,
) -> None:
    """List the runs, the latest first."""
    if context.invoked_subcommand:  # as the group's callback, this runs before each of its commands too
        if (conversation, folder, limit, as_json) != (None, None, _LISTED, False):
            raise InputError(f"Put the options after `oxcart runs {context.invoked_subcommand}`.")
        return
    archive = Archive(home_folder())
    run_ids = archive.runs.ids() if conversation is None else archive.turns_of(conversation, folder)[::-1]
    overviews = list(map(archive.overview, run_ids[: limit or None]))
    if len(overviews) < len(run_ids):
        typer.echo(f"The latest {limit} of {len(run_ids):,} runs. --limit 0 lists all.", err=True)
    if as_json:
        print_json(list(map(asdict, overviews)))
    elif overviews:
        print_table([("RUN", "STARTED", "STATUS", "CONVERSATION", "QUESTION"), *map(_row, overviews)])
    else:
        print("There are no runs yet. Start one with `oxcart ask`.")


def _row(run: Overview) -> tuple[str, ...]:
    started = run.started_at and f"{datetime.fromisoformat(run.started_at).astimezone():%Y-%m-%d %H:%M}"
    return run.run_id, started, run.status, run.conversation or "", shorten(run.prompt, 50)


@app.command()
def show(
    run_ids: RunIds = None, conversation: Conversation = None, folder: Folder = None, as_json: AsJson = False
) -> None:
    """Show a run's steps and result as they were shown then."""
    archive = Archive(home_folder())
    chosen = _chosen(run_ids, conversation, folder)
    if as_json:
        print_json(archive.as_json(chosen))
        return
    for run_id in chosen:
        Terminal(stderr=False).show_again(archive.runs.transcript(run_id), archive.overview(run_id).status)


@app.command()
def export(
    run_ids: RunIds = None,
    conversation: Conversation = None,
    folder: Folder = None,
    file_format: Annotated[
        Literal["markdown", "json"] | None,
        typer.Option("--format", help="[default: markdown, or as --out ends]"),
    ] = None,
    out: Annotated[Path | None, typer.Option(help="A new file.  [default: standard output]")] = None,
) -> None:
    """Write runs out whole, with all that was compacted."""
    archive = Archive(home_folder())
    chosen = _chosen(run_ids, conversation, folder)
    if file_format == "json" or (file_format is None and out and out.suffix.lower() == ".json"):
        text = json.dumps(archive.as_json(chosen), ensure_ascii=False, indent=2) + "\n"
    else:
        text = printable(archive.as_markdown(chosen))
    if out is None:
        print(text, end="")
        return
    try:
        with out.open("x", encoding="utf-8") as file:
            file.write(text)
    except OSError as error:
        raise InputError(f"Cannot write {out}: {error.strerror}. Choose another --out.") from None


@app.command()
def delete(run_ids: RunIds = None, conversation: Conversation = None, folder: Folder = None) -> None:
    """Delete runs, or a whole conversation, with what they put in memory. The files that they wrote stay."""
    from oxcart.runtime.deleting import delete_runs

    chosen = _chosen(run_ids, conversation, folder)
    delete_runs(home_folder(), chosen)
    print(f"Deleted {count_of(len(chosen), 'run')}.")


@app.command()
def prune(
    older_than: Annotated[str, typer.Option(metavar="AGE", help="In days, or as 12h, 30d or 8w.")],
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only list them.")] = False,
) -> None:
    """Delete old runs and their saved turns. Facts that were added or remembered stay."""
    from oxcart.runtime.deleting import delete_runs, runs_older_than

    if not (age := re.fullmatch(r"(\d+(?:\.\d+)?)([hdw]?)", older_than.strip())):
        raise InputError(
            f"--older-than is {older_than!r}. Give a number of days, or an age such as 12h or 8w."
        )
    chosen = runs_older_than(home_folder(), float(age[1]) * _DAYS[age[2] or "d"])
    if dry_run:
        print("\n".join([*chosen, f"{count_of(len(chosen), 'run')} would be deleted."]))
        return
    delete_runs(home_folder(), chosen, keep_facts=True)
    print(f"Deleted {count_of(len(chosen), 'run')}.")
