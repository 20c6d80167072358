"""What a web page shows, without its markup. Line numbers are the source's."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from lxml import etree

from oxcart.files.formats.notation import box, merged_down, raised, struck
from oxcart.files.passages import Line, Outline, row_line

_UNSEEN = ("script", "style", "template", "noscript", "svg", "rt", "rp", "annotation")
_STRUCK = ("del", "s", "strike")
_INLINE = {"a", "abbr", "b", "bdi", "big", "cite", "code", "data", "em", "font", "i", "input", "ins", "kbd"}
_INLINE |= {"label", "mark", "nobr", "q", "ruby", "select", "small", "span", "strong", "sub", "sup", "time"}
_INLINE |= {"tt", "u", "var", "wbr", *_STRUCK}
_HEADINGS = {"title": 0} | {f"h{level}": level for level in range(1, 7)}
_HIDES = re.compile(r"(?i)(?<![\w-])(?:display:\s*none|visibility:\s*hidden|mso-hide:\s*all)")
_STYLE_RULE = re.compile(r"@[^{};]*\{(?:[^{}]*+\{[^{}]*+\})*+[^{}]*+\}|([^{}]++)\{([^{}]*+)\}")


def read(text: str) -> Iterator[Line]:
    parser = etree.HTMLParser(encoding="utf-8", remove_comments=True, remove_pis=True, huge_tree=True)
    root = etree.fromstring(re.sub("[\x00-\x08\x0b-\x1f\ufffe\uffff]", " ", text).encode(), parser)
    if root is None:
        return
    _show_as_seen(root)
    outline, walk = Outline(), etree.iterwalk(root, events=("start", "end"))
    pending, number = "", 1
    first_row: Line | None = None
    for event, element in walk:
        tag = element.tag
        if tag not in _INLINE:
            if content := " ".join(pending.split()):
                yield outline.place(Line(content, number), _HEADINGS.get(tag) if event == "end" else None)
            pending, first_row = "", None if tag == "table" else first_row
        if event == "start" and tag == "tr" and element.find(".//table") is None:
            walk.skip_subtree()
            if any(cells := [_text_of(cell) for cell in element.xpath(".//td | .//th")]):
                line = row_line(cells, first_row)._replace(number=element.sourceline)
                first_row = first_row or line
                yield outline.place(line)
            continue
        if event == "start" and (not pending or pending.isspace()):
            number = element.sourceline or number
        pending += (element.text if event == "start" else element.tail) or ""


def _show_as_seen(root: Any) -> None:
    """Drop what is hidden, and write out what only the markup tells."""
    styles: dict[str, str] = defaultdict(str)
    for sheet in root.iter("style"):
        rules = re.sub(r"(?s)/\*.*?(?:\*/|$)|<!--|-->", "", sheet.text or "")
        for selectors, body in _STYLE_RULE.findall(rules):
            for selector in selectors.split(","):
                styles[selector.strip()] += f";{body}"
    for element in reversed(list(root.iterdescendants("*"))):
        names = [*(f".{name}" for name in element.get("class", "").split()), f"#{element.get('id')}"]
        by_name = (styles.get(tag + name, "") for name in names for tag in ("", element.tag))
        style = ";".join([*by_name, element.get("style", "")])
        shows_again = re.search(r"display:(?!\s*none)", style.rpartition("none")[2])
        is_hidden = element.get("hidden") is not None or (_HIDES.search(style) and not shows_again)
        if is_hidden and element.tag != "body":  # a script shows the page once it is loaded
            element.tag = "template"
        elif element.tag in ("input", "select"):
            _replace_text(element, f" {_value_of(element)} ")
        elif element.tag == "sup" or re.search(r"vertical-align:\s*super", style):
            _replace_text(element, raised(_text_of(element)))
        elif element.tag in _STRUCK or "line-through" in style:
            for each in element.xpath("td | th") or [element]:
                _replace_text(each, struck(_text_of(each)))
        elif element.tag == "mfrac":
            _replace_text(element, "/".join(map(_text_of, element)))
    etree.strip_elements(root, *_UNSEEN, with_tail=False)
    for table in root.iter("table"):
        _unmerge(table)


def _value_of(field: Any) -> str:
    if field.tag == "select":
        return ", ".join(map(_text_of, field.xpath(".//option[@selected]") or field.xpath(".//option")[:1]))
    kind = field.get("type", "").lower()
    if kind in ("checkbox", "radio"):
        return box(field.get("checked") is not None)
    return "" if kind in ("hidden", "password") else str(field.get("value", ""))


def _replace_text(element: Any, text: str) -> None:
    element[:], element.text = [], "".join(filter(str.isprintable, text))


def _text_of(element: Any) -> str:
    parts, walk = [], etree.iterwalk(element, events=("start", "end"))
    for event, each in walk:
        if event == "start" and each.tag in _UNSEEN:
            walk.skip_subtree()
        elif event == "start" or each is not element:
            gap = "" if each.tag in _INLINE or each.tag in _UNSEEN else " "
            parts += [gap, (each.text if event == "start" else each.tail) or ""]
    return " ".join("".join(parts).split())


def _unmerge(table: Any) -> None:
    """Put a cell in every place that a merged one covers, so that the others stay under their columns."""
    above: dict[int, tuple[int, str]] = {}  # by column: how many more rows a cell covers, and its text
    for row in table.xpath("tr | thead/tr | tbody/tr | tfoot/tr"):
        covered = above
        above = {column: (left - 1, text) for column, (left, text) in covered.items() if left > 1}
        column = 0
        for cell in row.xpath("td | th"):
            while column in covered:
                cell.addprevious(_cell(covered[column][1]))
                column += 1
            more_rows = _span(cell, "rowspan") - 1
            for extra in range(_span(cell, "colspan")):
                if extra:
                    cell.addnext(_cell(""))
                if more_rows:
                    above[column] = more_rows, "" if extra else merged_down(_text_of(cell), column)
                column += 1
        for rest in range(column, max(covered, default=-1) + 1):
            row.append(_cell(covered[rest][1] if rest in covered else ""))


def _span(cell: Any, name: str) -> int:
    written = cell.get(name, "").strip()[:4]
    return min(max(int(written), 1), 1000) if written.isdecimal() else 1


def _cell(text: str) -> Any:
    cell = etree.Element("td")
    _replace_text(cell, text)
    return cell
