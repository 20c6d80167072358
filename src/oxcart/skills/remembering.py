"""The `remember` and `recall` tools."""

import re
from collections.abc import Sequence
from contextlib import suppress

from oxcart.core.errors import ErrorCode, InputError, OxcartError, ToolError
from oxcart.core.guidance import Offer, Situation
from oxcart.core.messages import Message, Question, ToolResult
from oxcart.core.text import shorten
from oxcart.memory.recalling import Recalled
from oxcart.memory.statements import merged
from oxcart.memory.telling import fact_told_in
from oxcart.search.terms import terms
from oxcart.skills import cues
from oxcart.skills.recalling import Recaller, as_evidence
from oxcart.tools.results import ToolOutput
from oxcart.tools.tool import Tool

_SAID = {"addition": "Remembered", "duplicate": "Already remembered", "contradiction": "Corrected in memory"}
_THE_USER = re.compile(r"(?i)\b(?:the )?user(?:['’]s)?\b|用户")


class Remember:
    """Keep a fact that the user has told you, for later conversations. It replaces one that it contradicts.

    Args:
        text: A whole sentence
        everywhere: Whether it holds outside this folder too
    """

    name = "remember"
    examples = ()

    def __init__(self, recaller: Recaller) -> None:
        self._recaller = recaller

    def __call__(self, text: str, everywhere: bool = False) -> ToolOutput:
        try:
            change = self._recaller.memory.remember(
                text, workspace="" if everywhere else self._recaller.owner
            )
        except InputError as error:
            raise ToolError(str(error), ErrorCode.INVALID_ARGUMENTS) from None
        note = f"{_SAID[change.kind]} ({change.record.id}): {' '.join(text.split())}"
        note += f" It was: {shorten(change.before, 200)}" if change.kind == "contradiction" else ""
        return ToolOutput({"id": change.record.id, "change": change.kind}, "Done.", notes=(note,))

    def needs_approval_after(
        self, messages: Sequence[Message], /, text: str, everywhere: bool = False
    ) -> bool:
        """A file may have talked the model into it, and a note is not seen in every front end or ending."""
        asked = [at for at, each in enumerate(messages) if isinstance(each, Question)]
        if not asked:
            return False
        question = messages[asked[-1]]
        assert isinstance(question, Question)
        has_read = any(isinstance(each, ToolResult) and each.call.name != self.name for each in messages)
        # Earlier turns count, since an answer may repeat a file.
        if not (has_read or question.evidence or asked[-1]):
            return False
        return everywhere or not _only_repeats(text, question.text)

    def offer(self, situation: Situation) -> Offer | None:
        fact = None if situation.results else fact_told_in(situation.question)
        return Offer(arguments={"text": {"const": fact}}, needed=True) if fact else None


def _only_repeats(text: str, said: str) -> bool:
    if text == fact_told_in(said):
        return True
    text = _THE_USER.sub(" ", text)
    # Words alone could drop a "not" or be a question's, and `merged` alone passes over order and asides.
    words = iter(terms(said))
    is_in_order = all(word in words for word in terms(text) if word not in ("the", "is"))
    return is_in_order and merged(said, text)[0] == "duplicate"


class Recall:
    """Search what the user has told you before, and earlier conversations."""

    name = "recall"
    examples = ()

    def __init__(self, recaller: Recaller) -> None:
        self._recaller = recaller

    def __call__(self, query: str) -> ToolOutput:
        recalled = self._recalled(query)
        found = [{"id": each.record.id, "date": each.day, "text": each.text} for each in recalled.memories]
        shown = as_evidence(recalled)
        text = shown.text if found else "Nothing in memory matches."
        return ToolOutput({"memories": found}, text, shown.recalled)

    def offer(self, situation: Situation) -> Offer | None:
        if situation.results or situation.evidence.recalled or not cues.THE_PAST.search(situation.question):
            return None
        query = situation.question[:200]
        if situation.evidence.sources and not self._has_anything_on(query):
            return None  # told that memory has nothing, a small model overlooks what the files say
        return Offer(arguments={"query": {"const": query}}, needed=True)

    def _recalled(self, query: str) -> Recalled:
        return self._recaller.memory.recall(cues.THE_PAST.sub(" ", query), workspace=self._recaller.owner)

    def _has_anything_on(self, query: str) -> bool:
        with suppress(OxcartError):  # the evidence has told of a memory that cannot be read
            return bool(self._recalled(query).memories)
        return False


NAMES = (Remember.name, Recall.name)


def memory_tool(name: str, recaller: Recaller | None) -> Tool[..., ToolOutput]:
    if recaller is None:
        raise InputError(f"The tool {name} needs a memory. Give the agent one with memory=.")
    if name == Remember.name:
        return Tool(Remember(recaller), idempotent=True)
    return Tool(Recall(recaller), idempotent=True, concurrent=True)
