"""`oxcart eval`."""

import json
import os
import sys
from dataclasses import asdict, replace
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from oxcart.cli.options import AsJson, listed, print_json, with_settings
from oxcart.cli.terminal import Terminal, printable
from oxcart.settings import Settings

if TYPE_CHECKING:
    from oxcart.batch.evaluation.results import Score, ScoreSummary


def _compared(what: str, variable: str | None = None) -> Any:
    return typer.Option(envvar=variable, help=f"{what} Repeat it to compare; `default` is one choice.")


@with_settings(but=("dir", "out", "model", "profile", "style", "memory"))
def evaluate(
    settings: Settings,
    suite: Annotated[Path, typer.Argument(help="A folder with tasks.jsonl, and workspace/ or folders/.")],
    model: Annotated[list[str] | None, _compared("A model.")] = None,
    profile: Annotated[list[str] | None, _compared("A profile.", "OXCART_PROFILE")] = None,
    style: Annotated[list[str] | None, _compared("A style.", "OXCART_STYLE")] = None,
    wording: Annotated[list[str] | None, _compared("A YAML or JSON file of tool descriptions.")] = None,
    without: Annotated[list[str] | None, _compared("An aid to switch off.")] = None,
    only: Annotated[list[str] | None, typer.Option(help="Task ids, categories or languages.")] = None,
    first: Annotated[int | None, typer.Option(min=1, help="Only so many tasks.")] = None,
    out: Annotated[
        Path | None, typer.Option(help="Where results go.  [default: oxcart-output/eval-N]")
    ] = None,
    resume: Annotated[bool, typer.Option("--resume", help="Keep the results that --out has.")] = False,
    as_json: AsJson = False,
) -> None:
    """Score models, profiles, styles or tool wordings on a suite of tasks."""
    from oxcart.agent import Agent
    from oxcart.batch.evaluation.results import ResultsFile
    from oxcart.batch.evaluation.running import scores_of, variants_from
    from oxcart.batch.evaluation.suite import load_suite
    from oxcart.core.errors import InputError

    loaded = load_suite(suite, listed(only) or (), first)
    model = model or list(
        filter(None, [os.environ.get("OXCART_MODEL")])
    )  # Click would split a path at its spaces
    choices = {"model": model, "profile": profile, "style": style, "wording": wording, "without": without}
    variants = variants_from({key: values or () for key, values in choices.items()}, settings)
    for variant in variants:  # a mistake in the last must not wait for hours to show
        Agent.from_settings(replace(variant.settings, workspace=loaded.folder)).close()
    results = ResultsFile(out or _default_folder(resume=resume))
    if results.path.exists() and not resume:
        raise InputError(f"{results.path} has results already. Add --resume, or choose another --out.")
    stored = results.read()
    digests = {task.id: task.digest for task in loaded.tasks}
    unedited = [each for each in stored if digests.get(each.id, each.digest) == each.digest]
    outcomes = [each for each in unedited if each.status != "engine_error"]
    results.rewrite(outcomes)
    with Terminal() as terminal:
        for variant in variants:
            done = {each.id for each in outcomes if each.setup == variant.name}
            if tasks := [task for task in loaded.tasks if task.id not in done]:
                for score in scores_of(loaded, tasks, variant, terminal.show):
                    results.append(score)
                    outcomes.append(score)
                    terminal.show_outcome(
                        score.id, score.seconds, score.answer or score.status, right=score.right
                    )
    _report(loaded.folder.resolve().name, outcomes, results.path.parent, as_json=as_json)


def _default_folder(*, resume: bool) -> Path:
    """The first that is free or, to resume, the one before it."""
    from oxcart.files.output import DEFAULT_OUTPUT

    free = next(number for number in count(1) if not Path(DEFAULT_OUTPUT, f"eval-{number}").exists())
    return Path(DEFAULT_OUTPUT, f"eval-{max(1, free - 1) if resume else free}")


def _report(name: str, outcomes: "list[Score]", folder: Path, *, as_json: bool) -> None:
    from oxcart.batch.evaluation.report import html_report
    from oxcart.batch.evaluation.results import VERSION, summarise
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


def _print_table(summaries: "list[ScoreSummary]") -> None:
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    from oxcart.batch.evaluation.report import MEASURES

    table = Table(box=None)
    for name in ["", *(each.setup for each in summaries)]:
        table.add_column(Text(printable(name)), overflow="fold")
    for name, measure in MEASURES.items():
        table.add_row(name, *map(measure, summaries))
    for category in dict.fromkeys(name for each in summaries for name in each.by_category):
        scores = ("{} of {}".format(*each.by_category.get(category, (0, 0))) for each in summaries)
        table.add_row(Text(f"  {printable(category)}"), *scores)
    Console(highlight=False).print(table)
