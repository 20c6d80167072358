"""What a web page says, without its markup. Line numbers are the source's."""

from collections.abc import Iterator
from typing import Any

from lxml import etree

from oxcart.files.passages import Line, Outline

_UNSEEN = {"script", "style", "template", "noscript", "svg"}
_INLINE = {"a", "abbr", "b", "big", "cite", "code", "del", "em", "font", "i", "ins", "kbd", "label", "mark"}
_INLINE |= {"q", "s", "small", "span", "strong", "sub", "sup", "time", "tt", "u", "var", "wbr"}
_HEADINGS = {"title": 0} | {f"h{level}": level for level in range(1, 7)}


def read(text: str) -> Iterator[Line]:
    root = etree.fromstring(
        text.encode(), etree.HTMLParser(encoding="utf-8", remove_comments=True, huge_tree=True)
    )
    if root is None:
        return
    etree.strip_elements(root, *_UNSEEN, with_tail=False)
    outline = Outline()
    columns = ""
    pending: list[str] = []
    number = 1
    flat_row = None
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
        pending.append(f"^{addition}" if event == "start" and tag == "sup" else addition)


def _is_header(row: Any) -> bool:
    return row.find("td") is None or row.getprevious() is None
