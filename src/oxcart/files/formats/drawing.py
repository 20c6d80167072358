"""What Word and PowerPoint share: equations, charts and diagrams."""

import re
from collections.abc import Iterator
from typing import Any

from oxcart.files.formats.archive import Package, attribute, tag_of, whole_number
from oxcart.files.passages import Line, table_lines

_FORMS = {
    "f": "{num}/{den}",
    "sSup": "{e}^{sup}",
    "sSub": "{e}_{sub}",
    "sSubSup": "{e}_{sub}^{sup}",
    "limLow": "{e}_{lim}",
    "limUpp": "{e}^{lim}",
    "sPre": "_{sub}^{sup} {e}",
}
_OPERANDS = ("num", "den", "e", "sup", "sub", "lim", "deg", "fName")


def equation(node: Any) -> str:
    """On one line, as a calculator would take it."""
    tag = tag_of(node)
    if tag == "t":
        return str(node.text or "")
    if tag in ("m", "eqArr", "mr"):
        items = (each for each in node if not tag_of(each).endswith("Pr"))
        return (", " if tag == "mr" else "; ").join(map(equation, items))
    if tag == "d":
        inside = _sign(node, "sepChr", "|").join(map(equation, node.findall("{*}e")))
        return _sign(node, "begChr", "(") + inside + _sign(node, "endChr", ")")
    if tag not in (*_FORMS, "rad", "nary", "func"):
        text = ""
        for child in node:  # 1 beside 3/4 is no 13/4
            is_apart = tag_of(child) == "f" or tag_of(child.getprevious() if text else child) in _FORMS
            part = equation(child)
            text += " " * (is_apart and text[-1:].isalnum() and part[:1].isalnum()) + part
        return text
    parts = dict.fromkeys(_OPERANDS, "") | {tag_of(each): _operand(equation(each)) for each in node}
    if tag == "rad":
        return f"{parts['e']}^(1/{parts['deg']})" if parts["deg"] else f"√{parts['e']}"
    if tag == "nary":
        limits = "".join(mark + parts[name] for mark, name in (("_", "sub"), ("^", "sup")) if parts[name])
        return f"{_sign(node, 'chr', '∫')}{limits} {parts['e']}"
    if attribute(node.find("{*}fPr/{*}type")) == "noBar":
        return f"{parts['num']} choose {parts['den']}"
    if tag == "func":
        return " ".join(equation(each) for each in node.iterchildren("{*}fName", "{*}e"))
    return _FORMS[tag].format_map(parts)


def _operand(text: str) -> str:
    return text if re.fullmatch(r"[\d.]*|[^\W\d]+|\([^()]*\)|.", text) else f"({text})"


def _sign(node: Any, name: str, usual: str) -> str:
    sign = node.find(f"{{*}}{tag_of(node)}Pr/{{*}}{name}")
    return usual if sign is None else attribute(sign)


def graphics_in(element: Any, package: Package, links: dict[str, str]) -> Iterator[Line]:
    """Charts as tables of their values, and the words of diagrams."""
    for graphic in element.iter("{*}chart", "{*}relIds"):
        part = package.xml(links.get(attribute(graphic, "id") or attribute(graphic, "dm"), ""))
        paragraphs = ("".join(each.text or "" for each in p.iter("{*}t")) for p in part.iter("{*}p"))
        yield from map(Line, filter(None, paragraphs))
        yield from table_lines(_chart_rows(part))


def _chart_rows(chart: Any) -> list[list[str]]:
    names: list[str] = []
    rows: dict[tuple[int, str], dict[int, str]] = {}
    for series in chart.iter("{*}ser"):
        names.append(" ".join(each.text or "" for each in series.findall("{*}tx//{*}v")) or "Value")
        labels = _points(series, "cat") or _points(series, "xVal")
        for index, value in (_points(series, "val") or _points(series, "yVal")).items():
            rows.setdefault((index, labels.get(index, str(index + 1))), {})[len(names) - 1] = value
    body = [[label, *(values.get(at, "") for at in range(len(names)))] for (_, label), values in rows.items()]
    return [["Chart", *names], *body] if body else []


def _points(series: Any, name: str) -> dict[int, str]:
    points: dict[int, str] = {}
    is_percent = "%" in (series.findtext(f"{{*}}{name}//{{*}}formatCode") or "")
    for point in series.findall(f"{{*}}{name}//{{*}}pt"):
        text = point.findtext("{*}v") or ""
        if re.fullmatch(r"-?\d+\.\d+(?:[eE][-+]?\d+)?|\d" if is_percent else r"-?\d+\.\d{10,}", text):
            text = f"{float(text) * 100:.12g}%" if is_percent else f"{float(text):.12g}"
        points.setdefault(whole_number(point, 0, "idx"), text)
    return points
