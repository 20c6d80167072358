"""What a web page says, without its markup. Line numbers are the source's."""

from collections.abc import Iterator
from typing import Any

from lxml import etree

from oxcart.files.passages import Line, Outline

_UNSEEN = {"script", "style", "template", "noscript", "svg"}
_INLINE = {"a", "abbr", "b", "big", "cite", "code", "em", "font", "i", "ins", "kbd", "label", "mark"}
_INLINE |= {"q", "small", "span", "strong", "sub", "sup", "time", "tt", "u", "var", "wbr"}
_STRUCK = ("del", "s", "strike")
_INLINE |= set(_STRUCK)
_HEADINGS = {"title": 0} | {f"h{level}": level for level in range(1, 7)}


def read(text: str) -> Iterator[Line]:
    root = etree.fromstring(
        text.encode(), etree.HTMLParser(encoding="utf-8", remove_comments=True, huge_tree=True)
    )
    if root is None:
        return
    etree.strip_elements(root, *_UNSEEN, with_tail=False)
    for table in root.iter("table"):
        _unmerge(table)
    outline = Outline()
    columns = ""
    pending: list[str] = []
    number = 1
    flat_row = None  # the open table row, if it holds no table: all of it becomes one line
    for event, element in etree.iterwalk(root, events=("start", "end")):
        tag = element.tag
        if event == "start" and tag == "tr" and element.find(".//table") is None:
            flat_row = element
        if tag not in _INLINE and flat_row in (None, element):
            content = " ".join("".join(pending).split()).removesuffix(" |")
            pending = []
            if content.strip("| "):
                yield outline.place(
                    Line(content, number, columns), _HEADINGS.get(tag) if event == "end" else None
                )
                if event == "end" and element is flat_row and not columns and _is_header(element):
                    columns = content
            if tag == "table":
                columns = ""
        elif tag not in _INLINE:
            pending.append(" | " if event == "end" and tag in ("td", "th") else " ")
        if event == "end" and element is flat_row:
            flat_row = None
        addition = (element.text if event == "start" else element.tail) or ""
        if event == "start" and not "".join(pending[-3:]).strip() and len(pending) < 4:
            number = element.sourceline or number
        pending.append(_mark_for(tag, event) + addition)


def _mark_for(tag: str, event: str) -> str:
    """Struck and raised text is marked, so that it does not run into the figure beside it."""
    if tag in _STRUCK:
        return "~~"
    return "^" if (event, tag) == ("start", "sup") else ""


def _is_header(row: Any) -> bool:
    return row.find("td") is None or row.getprevious() is None


def _unmerge(table: Any) -> None:
    """Put a cell in every place that a merged one covers, so that the others stay under their columns."""
    above: dict[int, tuple[int, str]] = {}  # by column: how many more rows a cell covers, and its text
    for row in table.xpath("tr | thead/tr | tbody/tr | tfoot/tr"):
        covered = above
        above = {column: (left - 1, text) for column, (left, text) in covered.items() if left > 1}
        column = 0
        for cell in row.xpath("td | th"):
            while column in covered:
                cell.addprevious(_cell(cell.tag, covered[column][1]))
                column += 1
            for extra in range(_span(cell, "colspan")):
                if extra:
                    cell.addnext(_cell(cell.tag, ""))
                if _span(cell, "rowspan") > 1:
                    above[column] = (_span(cell, "rowspan") - 1, "" if extra else "".join(cell.itertext()))
                column += 1


def _span(cell: Any, name: str) -> int:
    written = cell.get(name, "").strip()[:4]
    return min(max(int(written), 1), 100) if written.isdecimal() else 1


def _cell(tag: str, text: str) -> Any:
    cell = etree.Element(tag)
    cell.text = " ".join(filter(str.isprintable, text.split()))
    return cell
