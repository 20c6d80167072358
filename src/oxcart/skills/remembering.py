"""The `remember` and `recall` tools."""

import re

from oxcart.core.errors import ErrorCode, InputError, ToolError
from oxcart.core.guidance import Offer, Situation
from oxcart.core.sentences import is_question, sentences_in
from oxcart.core.text import shorten
from oxcart.memory.recalling import current
from oxcart.memory.statements import CHANGE, REQUEST
from oxcart.skills import cues
from oxcart.skills.recalling import Recaller, shown, within
from oxcart.tools.results import ToolOutput
from oxcart.tools.tool import Tool

_MOST_RECALLED = 5
_RECALLED_CHARS = 1500
_LONGEST_FACT = 300
_IS = r"(?:[\w'’-]+ ){1,5}(?:is|are|(?:has )?(?:changed|moved)|lives?|works?)\b"
_ABOUT_THE_USER = re.compile(
    rf"(?i)(?:my|our) {_IS}|I (?:live|work|(?:have )?moved|prefer|am allergic)\b"
    r"|我们?的[^，。]{1,12}(?:是|叫|改[成为])|我(?:叫|住在|搬到)"
)
_ABOUT_ANYTHING = re.compile(rf"(?i){_IS}|[^，。]{{2,12}}(?:是|叫|改[成为])")
_ASKING = re.compile(
    r"(?i)\b(?:what|which|how|(?:tell|show|give|get) me|calculate|compute|work out|find|help|wrong|missing)\b"
    r"|什么|多少|哪|谁|几[个点号]|吗|怎[么样]|请|帮我|计算|算一下"
)
_SAID = {"addition": "Remembered", "duplicate": "Already remembered", "contradiction": "Corrected in memory"}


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
        # In full and as a note, since a file may have talked the model into it.
        note = f"{_SAID[change.kind]} ({change.record.id}): {' '.join(text.split())}"
        note += f" It was: {shorten(change.before, 200)}" if change.kind == "contradiction" else ""
        return ToolOutput({"id": change.record.id, "change": change.kind}, "Done.", notes=(note,))

    def offer(self, situation: Situation) -> Offer | None:
        fact = None if situation.results else fact_told_in(situation.question)
        return Offer(arguments={"text": {"const": fact}}, needed=True) if fact else None


class Recall:
    """Search what the user has told you before, and earlier conversations."""

    name = "recall"
    examples = ()

    def __init__(self, recaller: Recaller) -> None:
        self._recaller = recaller

    def __call__(self, query: str) -> ToolOutput:
        memories = within(
            current(self._recaller.hits(query), unsourced=True)[:_MOST_RECALLED], _RECALLED_CHARS
        )
        found = [{"id": each.record.id, "date": each.day, "text": each.text} for each in memories]
        text = shown(memories) if memories else "Nothing in memory matches."
        return ToolOutput({"memories": found}, text, self._recaller.sources_of(memories))

    def offer(self, situation: Situation) -> Offer | None:
        if situation.results or situation.evidence.recalled or not cues.THE_PAST.search(situation.question):
            return None
        return Offer(arguments={"query": {"const": situation.question[:200]}}, needed=True)


NAMES = (Remember.name, Recall.name)


def memory_tool(name: str, recaller: Recaller | None) -> Tool[..., ToolOutput]:
    if recaller is None:
        raise InputError(f"The tool {name} needs a memory. Give the agent one with memory=.")
    if name == Remember.name:
        return Tool(Remember(recaller), idempotent=True)
    return Tool(Recall(recaller), idempotent=True, concurrent=True)


def fact_told_in(message: str) -> str | None:
    """What a message that asks nothing wants remembered, corrects, or states of the user's own affairs."""
    fact = REQUEST.sub("", message).strip()
    sentences = sentences_in(fact)
    if not sentences or any(map(is_question, sentences)) or len(fact) > _LONGEST_FACT:
        return None
    if REQUEST.match(message):
        return None if _ASKING.search(" ".join(sentences[1:])) else fact
    plain = " ".join(CHANGE.sub(" ", fact).split()).strip(",，")
    if len(sentences) > 1 or _ASKING.search(plain) or cues.MAKING.search(plain):
        return None
    is_correction = (
        CHANGE.match(fact) and _ABOUT_ANYTHING.match(plain) and not re.match(r"(?i)(?:it|that|this)\b", plain)
    )
    return fact if is_correction or _ABOUT_THE_USER.match(plain) else None
