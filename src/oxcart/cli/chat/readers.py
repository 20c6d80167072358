"""Where lines come from: a line editor, a terminal that cannot hold one, or a pipe."""

import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Protocol

from oxcart.cli.answering import is_attended
from oxcart.cli.chat.state import Chat
from oxcart.cli.keyboard import typed_line
from oxcart.core.errors import InputError
from oxcart.core.text import well_formed


class LineReader(Protocol):
    """Both methods raise `EOFError` at the end of the input."""

    def question(self) -> str:
        """The next question or command. It is never blank."""

    def ask(self, label: str) -> str: ...


@contextmanager
def opened_reader(chat: Chat) -> Iterator[LineReader]:
    """The reader that suits the input. A bad flag is raised before it gives its first line."""
    if is_attended() and os.environ.get("TERM", "").lower() not in ("dumb", "unknown"):
        from oxcart.cli.chat.editor import opened_editor

        with opened_editor(chat) as editor:
            yield editor
        return
    chat.loader.check()
    if isinstance(sys.stdin, io.TextIOWrapper):
        # As for output, whatever the locale. PowerShell starts a pipe with a byte order mark.
        sys.stdin.reconfigure(encoding="utf-8-sig", errors="surrogateescape")
    yield PlainTerminal() if is_attended() else Pipe()


class PlainTerminal:
    def question(self) -> str:
        text = ""
        while not text.strip():
            text = self.ask("> ")
        while text.endswith("\\"):
            text = f"{text[:-1]}\n{self.ask('  ')}"
        return text

    def ask(self, label: str) -> str:
        return typed_line(label)


class Pipe:
    def question(self) -> str:
        for line in sys.stdin or ():
            if "\0" in line or line != well_formed(line):
                raise InputError("The input is not UTF-8 text. Convert it, with one question a line.")
            if line.strip():
                return line.rstrip("\r\n")
        raise EOFError

    def ask(self, label: str) -> str:
        raise EOFError
