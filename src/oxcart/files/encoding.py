"""Bytes to text, whichever way the file was saved."""

import re
from dataclasses import dataclass

from oxcart.core.errors import ErrorCode, ToolError


@dataclass(frozen=True)
class Decoded:
    text: str
    """With `\\n` for every line end."""
    notes: tuple[str, ...] = ()


class BinaryFile(ToolError):
    pass


def decode(data: bytes, name: str) -> Decoded:
    import chardet

    # A log's colour codes, or padding at the end, would pass for binary.
    shown = data.rstrip(b"\0") if data.endswith(bytes(8)) else data.removesuffix(b"\x1a")
    shown, era = shown.replace(b"\x1b[", b""), chardet.EncodingEra.MODERN_WEB
    encoding = chardet.detect(shown, encoding_era=era, max_bytes=len(shown) or 1)["encoding"]
    if encoding is None:
        raise BinaryFile(f"{name} is a binary file, not text.", ErrorCode.UNSUPPORTED_FORMAT)
    notes = [] if encoding.lower().startswith(("utf", "ascii")) else [f"{name} was read as {encoding}."]
    text = data.decode(encoding, errors="replace")
    if (at := text.find("\ufffd")) >= 0:
        line = text.count("\n", 0, at) + 1
        notes.append(f"{name} has bytes that are not valid text, first on line {line}; they show as \ufffd.")
    # Python's csv module on Windows doubles the carriage return unless told not to.
    text = re.sub("(?<!\r)\r+\n", "\n", text) if "\r\r" in text else text.replace("\r\n", "\n")
    text = text.replace("\r", "\n").replace("\x00", "").replace("\ufeff", "")
    return Decoded(text.removesuffix("\x1a"), tuple(notes))
