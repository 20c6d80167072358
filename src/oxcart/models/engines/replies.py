"""Reading a reply and showing it as it grows, the same way for every kind of model."""

from collections.abc import Iterator

from oxcart.core.events import TextDelta
from oxcart.core.messages import Generated, Reply
from oxcart.core.model import Request
from oxcart.models.dialects.base import Dialect, after_thinking

_LOOPED_CHARS, _LONGEST_LOOP = 1200, 300


def is_looping(text: str) -> bool:
    """Whether a reply has ended in the same words, over and over, for longer than anyone would ask for."""
    if len(text) < _LOOPED_CHARS:
        return False
    end = text[-_LOOPED_CHARS:]
    return end.find(end[:-_LONGEST_LOOP], 1) > 0


def as_generated(reply: Reply, writer: str) -> Generated | None:
    """The reply exactly as it was written, if this model and dialect wrote it and all of it was kept.

    Rendering it again would change its tokens, and the engine would have to read on from the change.
    """
    is_own = reply.generated and reply.generated.writer == writer and not reply.overran
    return reply.generated if is_own else None


class ReplyReader:
    """Reads one reply, and shows the user its text as it grows: never its thinking, nor its calls."""

    def __init__(self, request: Request, dialect: Dialect | None, *, thinking: bool = False) -> None:
        # A plan or a typed result is not written in the dialect, and is not shown.
        self._dialect = dialect if dialect and not request.form else Dialect()
        self._shows = not request.form
        self._tools = request.preamble.tools
        self._thinking = thinking
        self._shown = ""

    def parse(self, text: str) -> Reply:
        return self._dialect.parse(text, self._tools, thinking=self._thinking)

    def show(self, written: str) -> Iterator[TextDelta]:
        """What can newly be shown, given all that the model has written so far."""
        if self._shows:
            yield from self._grown_to(self._dialect.visible(after_thinking(written, thinking=self._thinking)))

    def show_rest(self, reply: Reply) -> Iterator[TextDelta]:
        """What was held back because it might have been a call."""
        if self._shows and not (reply.calls or reply.problem):
            yield from self._grown_to(reply.text)

    def _grown_to(self, text: str) -> Iterator[TextDelta]:
        if len(text) > len(self._shown) and text.startswith(self._shown):
            yield TextDelta(text[len(self._shown) :])
            self._shown = text
