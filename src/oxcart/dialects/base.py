"""What every dialect provides, and the pieces that a prompt is made of."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from oxcart.core.messages import Message, Reply
from oxcart.core.model import Constraint, Preamble, Request, ToolSpec


@dataclass(frozen=True)
class Marker:
    """Markup, which may become a special token. A plain string in a prompt never does."""

    text: str


Piece = str | Marker

TURN_START = Marker("<|im_start|>")
TURN_END = Marker("<|im_end|>")


class Dialect(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def markers(self) -> Sequence[str]:
        """The markers that a reply may contain."""

    def prefix(self, preamble: Preamble) -> list[Piece]: ...

    def turn(self, messages: Sequence[Message], tools: Sequence[ToolSpec]) -> list[Piece]:
        """What stands between two replies: a question, results, hints."""

    def reply_start(self) -> list[Piece]: ...

    def reply_end(self) -> list[Piece]: ...

    def reply_body(self, reply: Reply, tools: Sequence[ToolSpec]) -> list[Piece]:
        """A reply for which no tokens are on record, such as another model's."""

    def constraint(self, request: Request) -> Constraint | None: ...

    def forbidden(self, request: Request) -> Sequence[str]:
        """Markers that the model must not write."""

    def parse(self, text: str, tools: Sequence[ToolSpec]) -> Reply: ...

    def visible(self, text: str) -> str:
        """The part of an unfinished reply that the user may see. It only grows as the reply grows."""


def chatml(role: str, *content: Piece) -> list[Piece]:
    return [TURN_START, f"{role}\n", *content, TURN_END, "\n"]


_MARKER_START = re.compile(r"(?<=<)(?=[|｜/]?[^\s<>]{1,40}>)|(?<=\[)(?=/?[A-Z_]{3,20}\])")


def split_markers(text: str) -> list[str]:
    """Cut inside everything that looks like a marker, so that no part can be tokenized as one.

    Asking for no special tokens is not enough: llama.cpp still matches "user-defined" ones, which is
    what `<tool_call>`, `</tool_response>` and `<think>` are in Qwen's vocabulary.
    """
    return _MARKER_START.split(text)


def defuse_markers(text: str) -> str:
    """The same protection where a server does the tokenizing: a zero-width space in each cut."""
    return "\u200b".join(split_markers(text))
