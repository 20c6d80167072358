"""Markdown as a flat list of pieces, from which the page builds elements. It is never sent HTML."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from markdown_it import MarkdownIt
from markdown_it.token import Token

_PARSER = MarkdownIt("js-default", {"breaks": True})
_LINK = re.compile(r"(?i)https?://|mailto:")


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


def pieces_of(markdown: str, unverified: Sequence[str] = ()) -> list[Piece]:
    figures = "|".join(re.escape(each) for each in sorted(filter(None, unverified), key=len, reverse=True))
    marked = re.compile(rf"(?<![0-9])(?<![0-9][.,])({figures or '(?!)'})(?![0-9]|[.,][0-9])")
    pieces = []
    for piece in _pieces(_PARSER.parse(markdown)):
        if piece.kind == "text":
            parts = enumerate(marked.split(piece.text))
            pieces += [Piece("unverified" if at % 2 else "text", part) for at, part in parts if part]
        else:
            pieces.append(piece)
    return pieces


def _pieces(tokens: Sequence[Token]) -> Iterator[Piece]:
    closers: list[Piece] = []
    for at, token in enumerate(tokens):
        if token.hidden:
            continue
        if token.nesting == 1 and _is_arithmetic(tokens, at):
            closers.append(Piece("text", token.markup))
            yield closers[-1]
        elif token.nesting == 1:
            closers.append(_CLOSE)
            yield _opening(token)
        elif token.nesting == -1:
            yield closers.pop()
        elif token.type == "image":  # fetching it would tell its host what the address says
            yield Piece("text", f"[{token.content}] {token.attrs['src']}")
        elif token.type == "inline":
            yield from _pieces(token.children or ())
        elif token.type in ("fence", "code_block", "code_inline"):
            tag = "code" if token.type == "code_inline" else "pre"
            yield from (Piece("open", tag), Piece("text", token.content), _CLOSE)
        elif token.tag in ("br", "hr"):
            yield from (Piece("open", token.tag), _CLOSE)
        else:
            yield Piece("text", token.content)


def _is_arithmetic(tokens: Sequence[Token], at: int) -> bool:
    """`12*7*3` must not come out as 1273 with a slanted 7."""
    before = tokens[at - 1].content[-1:] if at else ""
    return tokens[at].type in ("em_open", "strong_open") and re.fullmatch("[A-Za-z0-9)]", before) is not None


def _opening(token: Token) -> Piece:
    href = str(token.attrs.get("href", ""))
    return Piece(
        "open",
        token.tag,
        href=href if _LINK.match(href) else None,
        number=int(token.info) if token.info.isdecimal() else None,
        align=str(token.attrs.get("style", "")).partition(":")[2] or None,
    )
