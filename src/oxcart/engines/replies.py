"""Reading a reply and showing it as it grows, the same way for every kind of model."""

from collections.abc import Iterator

from oxcart.core.events import TextDelta
from oxcart.core.messages import Reply
from oxcart.core.model import Request
from oxcart.dialects.base import Dialect

_PLAIN = Dialect()


def reader_for(request: Request, dialect: Dialect | None) -> Dialect:
    """A plan or a typed result is not written in the dialect."""
    return dialect if dialect and not request.form else _PLAIN


class Shown:
    """What the user has seen of a reply: never its thinking, nor its calls."""

    def __init__(self, request: Request, dialect: Dialect | None, *, thinking: bool) -> None:
        self._dialect = None if request.form else dialect or _PLAIN
        self._thinking = thinking
        self._text = ""

    def up_to(self, written: str) -> Iterator[TextDelta]:
        if self._thinking or written.lstrip().startswith("<think>"):
            written = written.partition("</think>")[2]
        if self._dialect:
            yield from self._grown_to(self._dialect.visible(written))

    def rest_of(self, reply: Reply) -> Iterator[TextDelta]:
        """What was held back because it might have been a call."""
        if self._dialect and not (reply.calls or reply.problem):
            yield from self._grown_to(reply.text)

    def _grown_to(self, text: str) -> Iterator[TextDelta]:
        if len(text) > len(self._text) and text.startswith(self._text):
            yield TextDelta(text[len(self._text) :])
            self._text = text
