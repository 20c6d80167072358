"""`oxcart eval`."""

import json
import os
import sys
from dataclasses import asdict
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from oxcart.cli.options import AsJson, Tools, listed, print_json

if TYPE_CHECKING:
    from oxcart.evals.results import Outcome, Summary


def _compared(what: str) -> Any:
    return typer.Option(help=f"{what} Repeat it to compare; `default` is one choice.")


def evaluate(
    suite: Annotated[Path, typer.Argument(help="A folder with tasks.jsonl, and workspace/ or folders/.")],
    model: Annotated[list[str] | None, _compared("A model.")] = None,
    profile: Annotated[list[str] | None, _compared("A profile.")] = None,
    style: Annotated[list[str] | None, _compared("A style.")] = None,
    wording: Annotated[list[str] | None, _compared("A YAML or JSON file of tool descriptions.")] = None,
    without: Annotated[list[str] | None, _compared("An aid to switch off.")] = None,
    base_url: Annotated[str | None, typer.Option(envvar="OXCART_BASE_URL", help="A server.")] = None,
    tools: Tools = None,
    max_steps: Annotated[int, typer.Option(min=1, help="The most rounds of tool calls.")] = 20,
    only: Annotated[list[str] | None, typer.Option(help="Task ids, categories or languages.")] = None,
    first: Annotated[int | None, typer.Option(min=1, help="Only so many tasks.")] = None,
    out: Annotated[
        Path | None, typer.Option(help="Where results go.  [default: oxcart-output/eval-N]")
    ] = None,
    resume: Annotated[bool, typer.Option("--resume", help="Keep the results that --out has.")] = False,
    as_json: AsJson = False,
) -> None:
    """Score models, profiles, styles or tool wordings on a suite of tasks."""
    from oxcart.api import Agent
    from oxcart.cli.terminal import Terminal
    from oxcart.core.errors import InputError
    from oxcart.evals.results import Outcome, ResultsFile
    from oxcart.evals.running import run_tasks, setups_from
    from oxcart.evals.suite import load_suite

    loaded = load_suite(suite, listed(only) or (), first)
    if not model and (from_environment := os.environ.get("OXCART_MODEL")):
        model = [from_environment]
    choices = {"model": model, "profile": profile, "style": style, "wording": wording, "without": without}
    common = {"base_url": base_url, "tools": listed(tools), "max_steps": max_steps}
    setups = setups_from({key: values or () for key, values in choices.items()}, common)
    for setup in setups:  # a mistake in the last must not wait for hours to show
        Agent(workspace=loaded.folder, **setup.options).close()
    results = ResultsFile(out or _default_folder(resume=resume))
    if results.path.exists() and not resume:
        raise InputError(f"{results.path} has results already. Add --resume, or choose another --out.")
    stored = results.read()
    digests = {task.id: task.digest for task in loaded.tasks}
    unedited = [each for each in stored if digests.get(each.id, each.digest) == each.digest]
    outcomes = [each for each in unedited if each.status != "engine_error"]
    results.rewrite(outcomes)
    with Terminal() as terminal:
        for setup in setups:
            done = {each.id for each in outcomes if each.setup == setup.name}
            tasks = [task for task in loaded.tasks if task.id not in done]
            if not tasks:
                continue
            for event in run_tasks(loaded, tasks, setup):
                if isinstance(event, Outcome):
                    results.append(event)
                    outcomes.append(event)
                    terminal.show_outcome(
                        event.id, event.seconds, event.answer or event.status, right=event.right
                    )
                else:
                    terminal.show(event)
    _report(loaded.folder.resolve().name, outcomes, results.path.parent, as_json=as_json)


def _default_folder(*, resume: bool) -> Path:
    """The first that is free or, to resume, the one before it."""
    from oxcart.files.output import DEFAULT_OUTPUT

    free = next(number for number in count(1) if not Path(DEFAULT_OUTPUT, f"eval-{number}").exists())
    return Path(DEFAULT_OUTPUT, f"eval-{max(1, free - 1) if resume else free}")


def _report(name: str, outcomes: "list[Outcome]", folder: Path, *, as_json: bool) -> None:
    from oxcart.evals.report import html_report
    from oxcart.evals.results import VERSION, summarise
    from oxcart.files.output import OutputFolder

    summaries = summarise(outcomes)
    document = {
        "version": VERSION,
        "summaries": list(map(asdict, summaries)),
        "tasks": list(map(asdict, outcomes)),
    }
    output = OutputFolder(folder)
    output.write("report.json", json.dumps(document, ensure_ascii=False, indent=2).encode(), overwrite=True)
    page = output.write(
        "report.html", html_report(f"Evaluation of {name}", outcomes, summaries).encode(), overwrite=True
    )
    if as_json:
        print_json(document)
    else:
        _print_table(summaries)
    print(f"The report, with each failure's trace, is {page}", file=sys.stderr)


def _print_table(summaries: "list[Summary]") -> None:
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    from oxcart.cli.terminal import printable
    from oxcart.evals.report import MEASURES

    table = Table(box=None)
    for name in ["", *(each.setup for each in summaries)]:
        table.add_column(Text(printable(name)), overflow="fold")
    for name, measure in MEASURES.items():
        table.add_row(name, *map(measure, summaries))
    for category in dict.fromkeys(name for each in summaries for name in each.by_category):
        scores = ("{} of {}".format(*each.by_category.get(category, (0, 0))) for each in summaries)
        table.add_row(Text(f"  {printable(category)}"), *scores)
    Console(highlight=False).print(table)
