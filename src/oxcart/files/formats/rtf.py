"""Rewrites RTF so that a reader which ignores how text looks still gets its figures right."""

import re
from typing import NamedTuple

from oxcart.files.formats.notation import in_font, is_symbol_font

_TOKEN = re.compile(rb"(?s)\\([a-z]+)(-?\d{1,9})? ?|\\'([0-9a-fA-F]{2})|\\.|[{}]|[\r\n]+|[^\\{}\r\n]+")
_FONT = re.compile(rb"\\f(\d{1,9})(?:\\[a-z]+-?\d* ?|\{[^{}]*\}| )*+([^\\{};]+)")
_NOT_TEXT = {b"fonttbl", b"colortbl", b"stylesheet", b"pict", b"info", b"listtext", b"pntext"}
_SIGNS = {b"endash", b"emdash", b"bullet", b"lquote", b"rquote", b"ldblquote", b"rdblquote"}


class _Look(NamedTuple):
    font: str = ""
    is_hidden: bool = False
    is_raised: bool = False
    is_text: bool = True
    stand_ins: int = 1
    """How many characters follow a Unicode one, for older readers."""


def as_seen(data: bytes) -> bytes:
    table = data[: max(data.find(b"\\pard"), 0) or None].partition(b"\\fonttbl")[2]
    fonts = {int(number): name.decode("latin-1") for number, name in reversed(_FONT.findall(table))}
    stack, out = [_Look()], []
    at = to_skip = 0
    is_marked = False
    while token := _TOKEN.search(data, at):
        piece, word, number, look, at = token[0], token[1], int(token[2] or 1), stack[-1], token.end()
        if piece in (b"{", b"}"):
            stack, to_skip = [*stack, look] if piece == b"{" else stack[:-1] or [look], 0
        elif word == b"bin":
            piece, at = piece + data[at : at + max(number, 0)], at + max(number, 0)
        elif piece == b"\\*" or (word and word != b"u" and word not in _SIGNS):
            stack[-1] = _after(look, word, number, fonts)
            piece += b" " * (word is not None and not piece.endswith(b" "))
        elif look.is_text and piece[0] not in b"\r\n":
            code = number % 65536 if word == b"u" else int(token[3], 16) if token[3] else None
            text = piece.decode("latin-1") if code is None else chr(code)
            is_literal = piece.startswith(b"\\") and code is None
            own, to_skip = text[to_skip:], look.stand_ins if word == b"u" else max(0, to_skip - len(text))
            if look.is_hidden:
                piece = b""
            elif is_symbol_font(look.font) and not is_literal:
                piece = b"{\\uc0 %b}" % b"".join(b"\\u%d " % ord(each) for each in in_font(own, look.font))
            if own.strip() and not look.is_hidden:
                piece = b"^" * (look.is_raised and not is_marked and not own.strip().isalpha()) + piece
                is_marked = look.is_raised
        out.append(piece)
    return b"".join(out)


def _after(look: _Look, word: bytes | None, number: int, fonts: dict[int, str]) -> _Look:
    match word:
        case b"plain":
            return look._replace(font="", is_hidden=False, is_raised=False)
        case b"f":
            return look._replace(font=fonts.get(number, ""))
        case b"v" | b"deleted":
            return look._replace(is_hidden=number != 0)
        case b"super" | b"up" | b"sub" | b"nosupersub":
            return look._replace(is_raised=word in (b"super", b"up") and number != 0)
        case b"uc":
            return look._replace(stand_ins=number)
    return look._replace(is_text=False) if word is None or word in _NOT_TEXT else look
