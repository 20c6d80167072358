"""A query's result as a chart. Matplotlib's settings are global, so this runs in the worker."""

import io
import logging
import math
import re
import warnings
from collections.abc import Sequence
from datetime import datetime
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from oxcart.core.errors import ErrorCode, ToolError
from oxcart.core.text import shorten
from oxcart.files.conversion.data import Rows

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Kind = Literal["bar", "line", "scatter", "histogram"]
_Series = dict[str, list[float]]

_MOST_BARS, _MOST_SERIES, _MOST_TICKS = 40, 10, 14
_PERIOD = re.compile(r"\d{4}(?:[-/ ]?Q[1-4]|[-/]\d\d?(?:[-/]\d\d?.*)?|年.*)?")
_DAY = re.compile(r"\d{4}-\d\d-\d\d(?: [\d:.]+)?")
_USUAL_FONT = "DejaVu Sans"
_SANS_FIRST = re.compile("Sans.*(?:SC|CN)|YaHei|PingFang|Hei")


class Chart(NamedTuple):
    content: bytes
    format: str
    notes: tuple[str, ...]


def draw(data: Rows, kind: Kind | None, title: str, file_format: str) -> Chart:
    logging.getLogger("matplotlib").setLevel(logging.ERROR)
    import matplotlib
    from matplotlib.figure import Figure

    columns = list(zip(*data.rows, strict=True))
    numeric = [at for at, column in enumerate(columns) if _is_numeric(column)]
    if not numeric:
        raise ToolError("A chart needs a column of numbers. Select one.", ErrorCode.INVALID_SQL)
    label, xs, series = _series_of(data.columns, columns, numeric, kind)
    kind, notes = kind or _kind_for(xs), []
    figures = [data.columns[at] for at in numeric]
    measure = ", ".join(series) if series.keys() <= {"", *figures} else figures[-1]
    if len(series) > _MOST_SERIES:
        notes.append(f"The chart has the first {_MOST_SERIES} of {len(series):,} series.")
        series = dict(list(series.items())[:_MOST_SERIES])
    if kind == "bar" and len(xs) > _MOST_BARS:
        notes.append(f"The chart has the first {_MOST_BARS} of {len(xs):,} rows.")
        xs, series = xs[:_MOST_BARS], {name: values[:_MOST_BARS] for name, values in series.items()}
    fonts = _fonts_for("".join(map(str, [title, *data.columns, *series, *xs])))
    if fonts is None and file_format == "png":
        file_format = "svg"
        notes.append("No font here has all of the chart's letters, so it is an SVG, which uses the viewer's.")
    style: Any = {
        "font.family": fonts or [_USUAL_FONT, "sans-serif"],
        "svg.fonttype": "path" if fonts else "none",
        "text.parse_math": False,  # a label's $ is a dollar
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.axisbelow": True,
        "grid.color": "0.9",
    }
    with matplotlib.rc_context(style), warnings.catch_warnings(action="ignore"):
        figure, stream = Figure(figsize=(8, 4.5), layout="constrained"), io.BytesIO()
        axes = figure.add_subplot(title=shorten(title, 80))
        drawn = _plot(axes, kind, xs, series, shorten(label), shorten(measure))
        if len(series) > 1:
            names = [shorten(name, 30) for name in series]
            figure.legend(drawn, names, loc="outside right upper", frameon=False)
        figure.savefig(stream, format=file_format, dpi=150)
    return Chart(stream.getvalue(), file_format, tuple(notes))


def _series_of(
    names: Sequence[str], columns: Sequence[Sequence[Any]], numeric: list[int], kind: Kind | None
) -> tuple[str, list[Any], _Series]:
    """The horizontal axis's name and values, and the figures by series."""
    values = columns[numeric[-1]]
    if kind == "histogram" or len(names) == 1:
        return "", [], {names[numeric[-1]]: _floats(values)}
    if len(values) == 1 and len(numeric) == len(names):
        return "", list(names), {"": _floats([column[0] for column in columns])}
    labels = [at for at in range(len(names)) if at not in numeric]
    if len(names) == 3 and len(labels) == 1 and len(set(columns[labels[0]])) < len(values):
        labels = sorted([*labels, numeric[0]]) if kind != "scatter" and labels != [2] else labels
    if len(labels) == 2 and len(names) == 3:  # the second label picks the series
        first, second = sorted(labels, key=lambda at: not _is_in_time(columns[at]))
        cells = dict(zip(zip(columns[first], columns[second], strict=True), values, strict=True))
        if len(cells) == len(values):
            xs, groups = list(dict.fromkeys(columns[first])), dict.fromkeys(columns[second])
            series = {str(each): _floats([cells.get((x, each)) for x in xs]) for each in groups}
            return names[first], xs, series
    first = numeric[0] if kind == "scatter" and len(numeric) > 1 else (labels or numeric)[0]
    series = {names[at]: _floats(columns[at]) for at in numeric if at != first}
    return names[first], list(columns[first]), series


def _is_numeric(column: Sequence[Any]) -> bool:
    return {type(cell) for cell in column if cell is not None} in ({int}, {float}, {int, float})


def _is_in_time(column: Sequence[Any]) -> bool:
    return all(_PERIOD.fullmatch(str(cell)) for cell in column if cell is not None)


def _floats(cells: Sequence[Any]) -> list[float]:
    return [float("nan") if cell is None else float(cell) for cell in cells]


def _kind_for(xs: Sequence[Any]) -> Kind:
    if not xs:
        return "histogram"
    are_distinct = len(set(map(str, xs))) == len(xs)
    if _is_in_time(xs) and are_distinct and len(xs) > 3:
        return "line"
    is_few_whole = are_distinct and len(xs) <= _MOST_BARS and not any(isinstance(x, float) for x in xs)
    return "scatter" if _is_numeric(xs) and not is_few_whole else "bar"


def _plot(axes: "Axes", kind: Kind, xs: list[Any], series: _Series, label: str, measure: str) -> list[Any]:
    from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
    from matplotlib.ticker import FuncFormatter, MaxNLocator

    plain, drawn = FuncFormatter(lambda value, _: f"{value:,.12g}"), list[Any]()
    if not xs:
        (values,) = series.values()
        axes.hist([each for each in values if not math.isnan(each)], bins="doane", edgecolor="white")
        axes.set(xlabel=measure, ylabel="n")
        axes.xaxis.set_major_formatter(plain)
        axes.yaxis.set_major_locator(MaxNLocator(integer=True))
        return []
    texts = ["–" if x is None else shorten(str(x), 28) for x in xs]
    is_on_its_side = (
        kind == "bar" and not _is_in_time(xs) and len(xs) * max(len(each.encode()) for each in texts) > 90
    )
    (axes.xaxis if is_on_its_side else axes.yaxis).set_major_formatter(plain)
    axes.grid(axis="x" if is_on_its_side else "y")
    axes.set(xlabel=measure if is_on_its_side else label, ylabel=label if is_on_its_side else measure)
    places: list[Any] = list(range(len(xs)))
    if kind != "bar" and _is_numeric(xs):
        places = _floats(xs)
        axes.xaxis.set_major_locator(MaxNLocator(integer=all(isinstance(x, int) for x in xs)))
        axes.ticklabel_format(axis="x", style="plain", useOffset=False)
    elif kind != "bar" and all(_DAY.fullmatch(str(x)) for x in xs):
        places = list(map(datetime.fromisoformat, xs))
        axes.xaxis.set_major_locator(days := AutoDateLocator())  # type: ignore[no-untyped-call]
        axes.xaxis.set_major_formatter(ConciseDateFormatter(days))  # type: ignore[no-untyped-call]
    elif is_on_its_side:
        axes.set_yticks(places, texts)
        axes.invert_yaxis()
        axes.get_figure(root=True).set_figheight(max(4.5, 0.25 * len(xs) * len(series) ** 0.5))  # type: ignore[union-attr]
    else:
        step = -(-len(xs) // _MOST_TICKS)
        is_crowded = sum(map(len, texts[::step])) > 70
        axes.set_xticks(
            places[::step], texts[::step], rotation=40 * is_crowded, ha="right" if is_crowded else "center"
        )
    for number, values in enumerate(series.values()):
        if kind == "bar":
            width = 0.8 / len(series)
            shifted = [place - 0.4 + width * (number + 0.5) for place in places]
            drawn.append((axes.barh if is_on_its_side else axes.bar)(shifted, values, width))
        elif kind == "line":
            in_order = zip(*sorted(zip(places, values, strict=True)), strict=True)
            drawn += axes.plot(*in_order, marker="o" if len(xs) <= _MOST_BARS else "")
        else:
            drawn.append(axes.scatter(places, values, s=18, alpha=0.7, rasterized=len(xs) > 2000))
    return drawn


def _fonts_for(text: str) -> list[str] | None:
    """Installed fonts that have its letters between them, if there are such."""
    from matplotlib.font_manager import findfont, fontManager, get_font

    usual = get_font(findfont(_USUAL_FONT)).get_charmap()
    lacking = {ord(each) for each in text if each.isprintable()} - usual.keys()
    chosen = [_USUAL_FONT]
    for font in sorted(fontManager.ttflist, key=lambda font: (not _SANS_FIRST.search(font.name), font.name)):
        is_new = lacking and font.name not in chosen and "Last Resort" not in font.name
        if is_new and (has := lacking & get_font(font.fname).get_charmap().keys()):
            chosen.append(font.name)
            lacking -= has
    return None if lacking else chosen
