"""A Word paragraph's text as it is seen: with its symbols, marks and fields, and without what is hidden."""

import re
from collections.abc import Iterator
from itertools import groupby
from typing import Any

from oxcart.files.formats.archive import attribute, is_on, tag_of, whole_number
from oxcart.files.formats.drawing import equation
from oxcart.files.formats.notation import box, in_font, raised, struck
from oxcart.files.formats.word.numbering import Numbering, Styles, style_of

_CHARACTERS = {"tab": "\t", "ptab": "\t", "br": " ", "cr": " ", "noBreakHyphen": "-"}
_SKIPPED = ("pPr", "rPr", "sdtPr", "rt", "drawing", "pict", "object")
"""Settings, the reading aid over a character, and what holds text boxes, which are read on their own."""
_NOTES = {"footnoteReference": "footnote", "endnoteReference": "endnote"}

_Piece = tuple[str, str]
"""Text, and whether it is "raised" or "struck"."""


class Text:
    def __init__(self, styles: Styles, numbering: Numbering) -> None:
        self._styles = styles
        self._numbering = numbering
        self.marks: dict[tuple[str, str], int] = {}
        """By kind and id, the number of each note that has been referred to."""

    def of(self, paragraph: Any, links: dict[str, str]) -> str:
        """To be called once, and in order, since it counts."""
        pieces = self._pieces(paragraph, style_of(paragraph), links)
        runs = (
            (look, "".join(text for text, _ in run)) for look, run in groupby(pieces, lambda piece: piece[1])
        )
        text = "".join({"raised": raised, "struck": struck}.get(look, str)(run) for look, run in runs).strip()
        mark = paragraph.find("{*}pPr/{*}rPr")
        is_gone = (
            mark is not None
            and not text
            and any(map(is_on, mark.iterchildren("{*}vanish", "{*}del", "{*}moveFrom")))
        )
        label = "" if is_gone else self._numbering.next_label(paragraph)
        return f"{label} {text}".strip() if text else ""

    def _pieces(self, parent: Any, style: str, links: dict[str, str]) -> Iterator[_Piece]:
        for node in parent:
            tag = tag_of(node)
            if tag == "r":
                yield from self._of_run(node, style, links)
            elif tag == "oMath":
                text = equation(node)
                yield " " * (text[:1].isdigit() and _follows_a_digit(node)) + text, ""
            elif tag not in (*_SKIPPED, "del", "moveFrom"):
                pieces = list(self._pieces(node, style, links))
                yield from pieces
                address = links.get(attribute(node, "id"), "") if tag == "hyperlink" else ""
                if pieces and address.removeprefix("mailto:") not in "".join(text for text, _ in pieces):
                    yield f" ({address})", ""

    def _of_run(self, run: Any, paragraph_style: str, links: dict[str, str]) -> Iterator[_Piece]:
        own = {tag_of(each): each for each in run.iterfind("{*}rPr/*")}

        def setting(name: str) -> Any:
            by_style = (
                self._styles.find(each, f"{{*}}rPr/{{*}}{name}")
                for each in (attribute(own.get("rStyle")), paragraph_style)
            )
            return next((each for each in (own.get(name), *by_style) if each is not None), None)

        if is_on(setting("vanish")):
            return
        is_raised = attribute(setting("vertAlign")) == "superscript"
        look = "struck" if is_on(setting("strike")) or is_on(setting("dstrike")) else "raised" * is_raised
        for node in run:
            tag = tag_of(node)
            if tag == "t" and node.text:
                yield in_font(node.text, attribute(setting("rFonts"), "ascii")), look
            elif tag == "sym" and re.fullmatch("[0-9a-cA-CeEfF][0-9a-fA-F]{1,3}", attribute(node, "char")):
                yield in_font(chr(int(attribute(node, "char"), 16)), attribute(node, "font")), look
            elif tag in _NOTES:
                key = _NOTES[tag], attribute(node, "id")
                yield f"^{self.marks.setdefault(key, len(self.marks) + 1)}", ""
            elif tag == "fldChar":
                yield _value_of_field(node), ""
            elif tag in _CHARACTERS:
                yield _CHARACTERS[tag], ""
            elif tag == "ruby":
                yield from self._pieces(node, paragraph_style, links)


def _follows_a_digit(node: Any) -> bool:
    before = node.getprevious()
    return before is not None and "".join(before.itertext())[-1:].isdigit()


def _value_of_field(start: Any) -> str:
    """Of an old kind of check box or drop-down list. What is typed in a field is ordinary text."""
    if (tick := start.find("{*}ffData/{*}checkBox")) is not None:
        chosen = tick.find("{*}checked")
        return box(is_on(tick.find("{*}default") if chosen is None else chosen))
    entries = start.findall("{*}ffData/{*}ddList/{*}listEntry")
    at = whole_number(
        start.find(".//{*}ddList/{*}result"), whole_number(start.find(".//{*}ddList/{*}default"), 0)
    )
    return attribute(entries[at]) if at < len(entries) else ""
