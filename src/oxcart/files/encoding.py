"""Bytes to text, whichever way the file was saved.

General detectors take a short GBK file for Korean, so the likely encodings are judged first, by whether they
give everyday characters.
"""

import codecs
import re
from dataclasses import dataclass
from itertools import islice

from oxcart.core.errors import ErrorCode, ToolError

_BOMS = (
    (codecs.BOM_UTF8, "utf-8-sig"),
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_GUESSES = {
    "gb18030": "GB18030",
    "cp950": "Big5",
    "cp1252": "Windows-1252",
    "cp932": "Shift JIS",
    "cp949": "EUC-KR",
    "cp1251": "Windows-1251",
}
# For each double-byte encoding: the codes of punctuation and everyday characters, then of rarer ones.
_CODE_RANGES = {
    "gb18030": ([(0xA1A1, 0xA3FE), (0xB0A1, 0xD7F9)], (0xD8A1, 0xF7FE)),
    "cp950": ([(0xA140, 0xA3BF), (0xA440, 0xC67E)], (0xC940, 0xF9D5)),
    "cp932": ([(0x8140, 0x8396), (0x889F, 0x9872)], (0x989F, 0xEAA4)),
    "cp949": ([(0xA1A1, 0xA3FE), (0xB0A1, 0xC8FE)], (0, 0)),
}
_SAMPLE = 1 << 16
_CONTROL = re.compile("[\x00-\x08\x0e-\x19\x1c-\x1f]")
_NON_ASCII_LINE = re.compile(rb"[^\r\n\x80-\xff]{0,2}[\x80-\xff][^\r\n]{0,2000}")


@dataclass(frozen=True)
class Decoded:
    text: str
    """With `\\n` for every line end."""
    notes: tuple[str, ...] = ()


class BinaryFile(ToolError):
    pass


def decode(data: bytes, name: str) -> Decoded:
    encoding = _declared(data) or _bare_utf16(data[:_SAMPLE])
    if encoding is None:
        head = data[:_SAMPLE].decode("latin-1").rstrip("\x00")
        if len(_CONTROL.findall(head)) > 2 + len(head) // 50:
            raise BinaryFile(f"{name} is a binary file, not text.", ErrorCode.UNSUPPORTED_FORMAT)
        encoding = "utf-8" if _is_utf8(data) else _legacy(data)
    notes = [f"{name} was read as {_GUESSES[encoding]}."] if encoding in _GUESSES else []
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError:
        text = data.decode(encoding, errors="replace")
        line = text.count("\n", 0, text.index("\ufffd")) + 1
        notes.append(f"{name} has bytes that are not valid text, first on line {line}; they show as \ufffd.")
    text = (
        re.sub("\r+\n?", _line_ends, text)
        if "\r\r" in text
        else text.replace("\r\n", "\n").replace("\r", "\n")
    )
    return Decoded(text.replace("\x00", "").replace("\ufeff", "").removesuffix("\x1a"), tuple(notes))


def _line_ends(run: re.Match[str]) -> str:
    # Python's csv module on Windows doubles the carriage return unless told not to.
    return "\n" if run[0].endswith("\n") else "\n" * len(run[0])


def _declared(data: bytes) -> str | None:
    return next((encoding for mark, encoding in _BOMS if data.startswith(mark)), None)


def _bare_utf16(head: bytes) -> str | None:
    """Without a mark, UTF-16 shows in the zero halves of its line ends, spaces and digits."""
    for encoding, high, low in (("utf-16-le", head[1::2], head[::2]), ("utf-16-be", head[::2], head[1::2])):
        if high.count(0) > max(1, len(high) // 50, 3 * low.count(0)):
            text = head[: len(head) // 2 * 2].decode(encoding, errors="replace")
            ascii_is_common = high.count(0) > len(high) // 4 or "\n" in text
            if ascii_is_common and not _CONTROL.search(text.rstrip("\x00")) and text.count("\ufffd") < 2:
                return encoding
    return None


def _is_utf8(data: bytes) -> bool:
    """Also true of UTF-8 with a few stray bytes, such as a log that was cut inside a character."""
    if data.isascii():
        return True
    try:
        data.decode()
    except UnicodeDecodeError:
        text = data.decode(errors="replace")
        invalid = text.count("\ufffd")
        return len(text) - len(text.encode("ascii", errors="ignore")) - invalid > 3 * invalid
    return True


def _legacy(data: bytes) -> str:
    lines = (line[0] for line in islice(_NON_ASCII_LINE.finditer(data), 300))
    sample = b"\n".join(dict.fromkeys(lines))
    scores = {encoding: _plausibility(sample, encoding) for encoding in _CODE_RANGES}
    # Korean uses only the first half of GB2312's everyday codes; Chinese of any length uses both.
    if scores["cp949"] > 0.98 and len(set(re.findall("[가-힣]", sample.decode("cp949", "replace")))) >= 12:
        return "cp949"
    del scores["cp949"]
    best = max(scores, key=scores.__getitem__)
    if scores[best] >= 0.55:
        return best
    if not re.search(rb"[\x80-\xff]{4}", sample):
        return "cp1252"

    from charset_normalizer import from_bytes

    guess = from_bytes(sample, cp_isolation=list(_GUESSES)).best()
    if guess and guess.encoding in _GUESSES:
        return guess.encoding
    return best if scores[best] else "cp1252"


def _plausibility(sample: bytes, encoding: str) -> float:
    """From 0 to 1: how ordinary the characters are that this double-byte encoding makes of the sample."""
    text = f" {sample.decode(encoding, errors='replace')} "
    everyday, (rare_first, rare_last) = _CODE_RANGES[encoding]
    scores = []
    for before, char, after in zip(text, text[1:], text[2:], strict=False):
        if char.isascii():
            continue
        code = int.from_bytes(char.encode(encoding, errors="ignore"))
        low_half_is_ascii = code & 0xFF < 0x80
        alone = before.isascii() and after.isascii()
        if char == "\ufffd":
            scores.append(-3.0)
        elif alone and (low_half_is_ascii or (before.isalpha() and after.isalpha() and before.islower())):
            scores.append(0.0)  # an accented letter or a degree sign that swallowed its neighbour
        elif encoding in ("gb18030", "cp949") and code & 0xFF < 0xA1:
            scores.append(0.3)
        elif any(first <= code <= last for first, last in everyday):
            scores.append(1.0)
        else:
            scores.append(0.6 if rare_first <= code <= rare_last else 0.1)
    return max(0.0, sum(scores) / len(scores)) if scores else 0.0
