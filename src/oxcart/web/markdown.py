"""Markdown as a flat list of pieces, from which the page builds elements. It is never sent HTML.

Where the standard would drop or change what a model wrote, the text is kept as written.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from markdown_it import MarkdownIt
from markdown_it.rules_core import StateCore
from markdown_it.token import Token

_WEB_LINK = re.compile(r"(?i)https?://|mailto:")
_CELL_BORDER = re.compile(r"(?<!\\)\|")
_PATH_OR_PATTERN = re.compile(r"\\[A-Za-z]")

# `**总计：**100` is not bold by the standard, which expects a space after punctuation. With a character
# between the two that is neither, it is.
_SPACER = "\ufdd0"
_WIDE_MARK = "[，。、：；！？（）【】《》「」“”]"
_NEEDS_A_SPACER = re.compile(rf"(?<={_WIDE_MARK})(?=\*\*\w)|(?<=\w\*\*)(?={_WIDE_MARK})")


@dataclass(frozen=True)
class Piece:
    kind: Literal["open", "close", "text", "unverified"]
    text: str = ""
    """The tag of an element that opens."""
    href: str | None = None
    number: int | None = None
    """Of a list's item, as it was written."""
    align: str | None = None


_CLOSE = Piece("close")


def _keep_surplus_cells(state: StateCore) -> None:
    """Those beyond the header's go into the row's last."""
    lines, line, count = state.src.split("\n"), "", 0
    for at, token in enumerate(state.tokens):
        if token.type == "tr_open" and token.map:
            line, count = lines[token.map[0]], 0
        elif token.type == "td_open":
            count += 1
        elif token.type == "tr_close" and count:
            cells = _CELL_BORDER.split(line.lstrip("> \t").removeprefix("|"))
            if any(cell.strip() for cell in cells[count:]):
                state.tokens[at - 2].content = "|".join(cells[count - 1 :]).strip("| ")


# A reference, such as `[1]: handbook.md`, would vanish. Unjoined, an escape still has its backslash.
_PARSER = MarkdownIt("js-default", {"breaks": True}).disable(["reference", "text_join"])
_PARSER.core.ruler.after("block", "surplus_cells", _keep_surplus_cells)


def pieces_of(markdown: str, unverified: Sequence[str] = ()) -> list[Piece]:
    figures = "|".join(re.escape(each) for each in sorted(filter(None, unverified), key=len, reverse=True))
    marked = re.compile(rf"(?<![0-9])(?<![0-9][.,])({figures or '(?!)'})(?![0-9]|[.,][0-9])")
    pieces = []
    for piece in _pieces(_PARSER.parse(_NEEDS_A_SPACER.sub(_SPACER, markdown))):
        if piece.kind == "text":
            parts = enumerate(marked.split(piece.text.replace(_SPACER, "")))
            pieces += [Piece("unverified" if at % 2 else "text", part) for at, part in parts if part]
        else:
            pieces.append(piece)
    return pieces


def _pieces(tokens: Sequence[Token], *, keeps_backslashes: bool = False) -> Iterator[Piece]:
    closers: list[Piece] = []
    for at, token in enumerate(tokens):
        if token.hidden:
            continue
        if token.nesting == 1:
            opener, closer = _ends_of(
                token, tokens[at - 1].content[-1:] if at else "", tokens[at + 1].content[:1]
            )
            closers.append(closer)
            yield opener
        elif token.nesting == -1:
            yield closers.pop()
        elif token.type == "image":  # fetching it would tell its host what the address says
            yield Piece("text", f"[{token.content}] {token.attrs['src']}")
        elif token.type == "inline":
            is_literal = _PATH_OR_PATTERN.search(token.content) is not None
            yield from _pieces(token.children or (), keeps_backslashes=is_literal)
        elif token.type == "code_inline":
            yield from (Piece("open", "code"), Piece("text", token.content), _CLOSE)
        elif token.type in ("fence", "code_block"):
            first_line = f"{token.info}\n" if len(token.info.split()) > 1 else ""  # one word is a language
            yield from (Piece("open", "pre"), Piece("text", first_line + token.content), _CLOSE)
        elif token.tag in ("br", "hr"):
            yield from (Piece("open", token.tag), _CLOSE)
        else:
            yield Piece(
                "text", token.markup if keeps_backslashes and token.info == "escape" else token.content
            )


def _ends_of(token: Token, before: str, after: str) -> tuple[Piece, Piece]:
    if token.tag in ("em", "strong", "s") and _is_no_emphasis(token.markup, before, after):
        return Piece("text", token.markup), Piece("text", token.markup)
    if token.tag == "a":
        href = str(token.attrs["href"])
        if _WEB_LINK.match(href):
            return Piece("open", "a", href=href), _CLOSE
        return Piece("text", "["), Piece("text", f"]({_PARSER.normalizeLinkText(href)})")
    number = int(token.info) if token.info.isdecimal() else None
    align = str(token.attrs.get("style", "")).partition(":")[2] or None
    return Piece("open", token.tag, number=number, align=align), _CLOSE


def _is_no_emphasis(mark: str, before: str, after: str) -> bool:
    """`12*7*3` must not come out as 1273, nor `count(*)` without its star, nor `__init__` as init."""
    if mark == "*":
        return bool(re.match(r"[\w)）%]", before) or (after and not after.isalpha()))
    return mark == "__" or bool(re.match("[A-Za-z0-9)]", before))  # Chinese has no space before its bold
