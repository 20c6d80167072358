"""A model's summary of old messages, for a context strategy."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from oxcart.context.excerpts import ends_of
from oxcart.context.notes import RESTATED_TASK_TOKENS
from oxcart.context.rounds import fitted
from oxcart.context.state import RunState
from oxcart.core.errors import OxcartError
from oxcart.core.events import ModelReplied
from oxcart.core.figures import Backing, trusted_text
from oxcart.core.grammar import Grammar
from oxcart.core.messages import Hint, Message, Reply, Usage
from oxcart.core.model import Form, Preamble, Request

_REQUEST = (
    "Call no tool now. Summarise the messages above in a few sentences: the user's rules, what was done, and"
    " what was found, with exact figures. Keep what is needed for this task: {}"
)
_LABEL = "Summary: "
_FORM = Form(grammar=_LABEL + Grammar(r"[^\n]+"))
_MOST_TOKENS = 400
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|(?<=[。！？])|\n")


@dataclass
class Summariser:
    ask: Callable[[Request], ModelReplied]
    preamble: Preamble
    state: RunState
    budget_tokens: int
    usage: Usage = field(default_factory=Usage)
    failure: str | None = None

    def __call__(self, messages: Sequence[Message]) -> str:
        """The request goes after the messages, so that an engine that has them cached reads little."""
        asking = Hint(_REQUEST.format(ends_of(self.state.started.prompt, RESTATED_TASK_TOKENS)), asks=True)
        shown = tuple(fitted([*messages, asking], self.budget_tokens))
        longest = max(32, min(_MOST_TOKENS, self.budget_tokens // 15))
        try:
            replied = self.ask(Request(self.preamble, shown, form=_FORM, most_tokens=longest))
        except OxcartError as error:
            self.failure = str(error)
            return ""
        self.usage += replied.usage
        summary = _backed_part(replied.reply, messages)
        self.failure = None if summary else "The model gave none that could be used."
        return summary


def _backed_part(reply: Reply, messages: Sequence[Message]) -> str:
    """The summary, without any sentence that was cut off or has a figure which the messages lack."""
    if reply.calls or reply.problem:
        return ""
    sentences = [each for each in _SENTENCE_END.split(reply.text.removeprefix(_LABEL)) if each.strip()]
    seen = Backing("\n".join(each.text if each.kind == "notes" else trusted_text(each) for each in messages))
    finished = sentences[:-1] if reply.cut_off else sentences
    return " ".join(each for each in finished if not seen.lacks(each))
