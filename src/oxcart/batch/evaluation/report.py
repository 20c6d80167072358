"""An evaluation as one HTML page, which loads nothing and runs no script."""

import json
from collections.abc import Callable, Iterable, Sequence
from html import escape

from oxcart.batch.evaluation.results import Score, ScoreSummary

MEASURES: dict[str, Callable[[ScoreSummary], str]] = {
    "Right": lambda each: f"{each.right} of {each.total}",
    "Wrong, not flagged": lambda each: str(each.wrong_unflagged),
    "Right, yet flagged": lambda each: str(each.right_flagged),
    "Tokens read, mean": lambda each: f"{each.mean_tokens_read:.0f}",
    "Tokens written, mean": lambda each: f"{each.mean_tokens_written:.0f}",
    "Model calls, mean": lambda each: f"{each.mean_model_calls:.1f}",
    "Seconds, mean": lambda each: f"{each.mean_seconds:.1f}",
    "Time outside the engine": lambda each: f"{each.share_outside_engine:.0%}",
    "Right answers a minute": lambda each: f"{each.right_per_minute:.2f}",
}
_COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#999")
_STYLE = """
:root { color-scheme: light dark; font: 15px/1.5 system-ui, sans-serif }
body { max-width: 62rem; margin: 2rem auto; padding: 0 1rem }
h2 { margin-top: 2.2rem } h3 { font-size: 1rem; margin: 0 0 .4rem }
table { border-collapse: collapse; display: block; overflow-x: auto }
th, td { padding: .25rem .9rem .25rem 0; border-bottom: 1px solid #8884 }
th, td { text-align: left; vertical-align: top }
.charts { display: grid; grid-template-columns: repeat(auto-fit, minmax(19rem, 1fr)); gap: 2rem }
.row { display: grid; grid-template-columns: 6.5rem 1fr; gap: .5rem; margin: .35rem 0 }
.bar { display: flex; align-items: center; gap: .4rem; font-size: .8rem; white-space: nowrap }
i { display: inline-block; height: .8rem; min-width: 1px; border-radius: 2px }
details { border-bottom: 1px solid #8884; padding: .4rem 0 } summary { cursor: pointer }
pre { margin: 0; white-space: pre-wrap; overflow-wrap: anywhere; font-size: .85rem }
.wrong { color: #d55e00; font-weight: 600 }
"""


def html_report(title: str, outcomes: Sequence[Score], summaries: Sequence[ScoreSummary]) -> str:
    keys = [
        f'<i style="width:.8rem;background:{_colour(at)}"></i> {escape(each.setup)}'
        for at, each in enumerate(summaries)
    ]
    measures = [[name, *map(measure, summaries)] for name, measure in MEASURES.items()]
    charts = [
        _chart("Right", outcomes, summaries, lambda each: 100 if each.right else 0, "{:.0f}%"),
        _chart("Seconds, mean", outcomes, summaries, lambda each: each.seconds, "{:.1f}"),
        _chart("Tokens read, mean", outcomes, summaries, lambda each: each.tokens_read, "{:.0f}"),
        _chart(
            "Tokens written, mean", outcomes, summaries, lambda each: each.usage.completion_tokens, "{:.0f}"
        ),
    ]
    failures = [_failure(each) for each in outcomes if not each.right]
    return f"""<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>{escape(title)}</title><style>{_STYLE}</style>
<h1>{escape(title)}</h1>{_table(["", *keys], measures)}
<h2>By category</h2><div class="charts">{"".join(charts)}</div>
<h2>Failures</h2>{"".join(failures) or "<p>None.</p>"}
<h2>Every task</h2>{_table(["Task", "Prompt", *keys], _task_rows(outcomes, summaries))}
</html>"""


def _colour(position: int) -> str:
    return _COLOURS[position % len(_COLOURS)]


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """The cells are HTML already."""
    head = _row("th", header) if header else ""
    body = "".join(_row("td", row) for row in rows)
    return f"<table>{head}{body}</table>"


def _row(tag: str, cells: Sequence[str]) -> str:
    return "<tr>" + "".join(f"<{tag}>{cell}</{tag}>" for cell in cells) + "</tr>"


def _chart(
    title: str,
    outcomes: Sequence[Score],
    summaries: Sequence[ScoreSummary],
    value: Callable[[Score], float],
    form: str,
) -> str:
    values: dict[str, dict[str, list[float]]] = {}
    for each in outcomes:
        values.setdefault(each.category, {}).setdefault(each.setup, []).append(value(each))
    means = {name: {setup: sum(v) / len(v) for setup, v in row.items()} for name, row in values.items()}
    largest = max(mean for row in means.values() for mean in row.values()) or 1
    rows = []
    for category, row in means.items():
        bars = (
            f'<div class="bar" title="{escape(each.setup)}">'
            f'<i style="width:{row[each.setup] / largest * 80:.1f}%;'
            f'background:{_colour(position)}"></i>{form.format(row[each.setup])}</div>'
            for position, each in enumerate(summaries)
            if each.setup in row
        )
        rows.append(f'<div class="row"><span>{escape(category)}</span><div>{"".join(bars)}</div></div>')
    return f"<section><h3>{title}</h3>{''.join(rows)}</section>"


def _failure(outcome: Score) -> str:
    steps = [("expected", json.dumps(outcome.expected, ensure_ascii=False)), *outcome.trace]
    steps += [
        ("answer", outcome.answer),
        ("doubts", "\n".join(outcome.doubts or outcome.unverified) or "none"),
    ]
    rows = ([escape(kind), f"<pre>{escape(text)}</pre>"] for kind, text in steps)
    heading = f"<b>{escape(outcome.id)}</b> ({escape(outcome.setup)}) {escape(outcome.prompt)}"
    return f"<details><summary>{heading}</summary>{_table([], rows)}</details>"


def _task_rows(outcomes: Sequence[Score], summaries: Sequence[ScoreSummary]) -> list[list[str]]:
    marks = {
        (each.id, each.setup): "right" if each.right else '<span class="wrong">wrong</span>'
        for each in outcomes
    }
    return [
        [escape(task), escape(prompt), *(marks.get((task, each.setup), "") for each in summaries)]
        for task, prompt in {each.id: each.prompt for each in outcomes}.items()
    ]
