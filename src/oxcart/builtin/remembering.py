"""The `remember`, `recall` and `forget` tools."""

import re
from collections.abc import Sequence

from oxcart.builtin.recalling import Recaller, as_evidence
from oxcart.core.errors import ErrorCode, InputError, ToolError
from oxcart.core.figures import Backing
from oxcart.core.guidance import Situation
from oxcart.core.messages import Message, Question, Source, ToolResult
from oxcart.core.scope import current_scope
from oxcart.core.text import is_question, sentences_in, shorten
from oxcart.memory.erasing import THE_USER
from oxcart.memory.records import Record
from oxcart.tools.results import ToolOutput
from oxcart.tools.tool import Tool

_LEAD_IN = re.compile(r"(?i)(?:^|^(?:my|our)|[:：，,]|remember(?: that)?|记住)\s*(?:我们?的?|my|our)?\s*$")
"""What may stand before the fact in the user's sentence. After, say, "never", the user is asked."""


class _MemoryTool:
    def __init__(self, recaller: Recaller) -> None:
        self._memory, self._owner = recaller.memory, recaller.owner

    def _seen(self, named: str) -> tuple[Record, str]:
        """The one memory that this turn has shown with these words or this id, and its own wording."""
        words = re.compile(r"\s+".join(map(re.escape, named.split())) or "(?!)")
        found: dict[str, tuple[Record, str]] = {}
        for source in memories_in(current_scope().situation):
            record = self._memory.get(source.memory_id or "")
            part = words.search(source.excerpt)
            shown = source.excerpt if named == source.memory_id else part and part[0]
            if record and shown and (record.conversation_id or record.text.count(shown) == 1):
                found[record.id] = record, shown
        facts = [each for each in found.values() if not each[0].conversation_id] or list(found.values())[:1]
        if len(facts) != 1:
            problem = "could be several memories" if facts else "is in no memory that you were shown"
            raise ToolError(
                f"{shorten(named, 100)!r} {problem}, so nothing was changed."
                " Give one whole sentence, as it was shown.",
                ErrorCode.INVALID_ARGUMENTS,
            )
        return facts[0]


class Remember(_MemoryTool):
    """Keep a fact that the user has told you, for later conversations.

    Args:
        text: A whole sentence
        everywhere: Whether it holds outside this folder too
        replaces: Only if it makes a sentence from memory untrue: that sentence, as it was shown
    """

    name = "remember"

    def __call__(self, text: str, everywhere: bool = False, replaces: str | None = None) -> ToolOutput:
        fact = " ".join(text.split())
        owner = "" if everywhere else self._owner
        record, old = self._seen(replaces) if replaces else (None, "")
        try:
            # What was said in a turn stays as it was said, and a global fact holds on in other folders.
            if record and not record.conversation_id and record.workspace == owner:
                self._memory.add(record.text.replace(old, text.strip()), record.id)
                undoing = f"`oxcart memory update {record.id} --undo` brings that back."
                note = f"Corrected in memory ({record.id}): {fact} It was: {shorten(old, 200)} {undoing}"
                return ToolOutput({"id": record.id, "change": "contradiction"}, "Done.", notes=(note,))
            change = self._memory.remember(text, workspace=owner)
        except InputError as error:
            raise ToolError(str(error), ErrorCode.INVALID_ARGUMENTS) from None
        done = "Already remembered" if change.kind == "duplicate" else "Remembered"
        note = f"{done} ({change.record.id}): {fact}"
        return ToolOutput({"id": change.record.id, "change": change.kind}, "Done.", notes=(note,))

    def needs_approval_after(
        self, messages: Sequence[Message], /, text: str, everywhere: bool = False, replaces: str | None = None
    ) -> bool:
        """A file may have talked the model into it, and a note is not seen in every front end or ending."""
        asked = [(at, each) for at, each in enumerate(messages) if isinstance(each, Question)]
        if not asked:
            return False
        messages_before, question = asked[-1]
        has_read = any(isinstance(each, ToolResult) and each.call.name != self.name for each in messages)
        # Earlier turns count, since an answer may repeat a file.
        if not (has_read or question.evidence or messages_before):
            return False
        return everywhere or not _only_repeats(text, question.text)


def _only_repeats(text: str, message: str) -> bool:
    """Whether the text is the message, or each of its sentences is the end of one that the user stated."""

    def bare(sentence: str) -> str:
        return " ".join(sentence.casefold().split()).rstrip(".。!！")

    def is_said(sentence: str) -> bool:
        return any(each.endswith(sentence) and _LEAD_IN.search(each[: -len(sentence)]) for each in stated)

    stated = [bare(each) for each in sentences_in(message) if not is_question(each)]
    return text == message or all(is_said(bare(THE_USER.sub("", each))) for each in sentences_in(text))


class Recall(_MemoryTool):
    """Search what the user has told you before, and earlier questions and answers."""

    name = "recall"

    def __call__(self, query: str) -> ToolOutput:
        recalled = self._memory.recall(query, workspace=self._owner, answers=True)
        shown = as_evidence(recalled)
        found = [{"id": each.record.id, "date": each.day, "text": each.text} for each in recalled.memories]
        told = "\n".join(source.excerpt for source in shown.recalled if not source.by_model)
        answered = "\n".join(source.excerpt for source in shown.recalled if source.by_model)
        text, unverified = shown.text or "Nothing in memory matches.", tuple(Backing(told).lacks(answered))
        return ToolOutput({"memories": found}, text, shown.recalled, shown.notes, unverified=unverified)


class Forget(_MemoryTool):
    """Delete something from memory for good, when the user asks for that.

    Args:
        text: The sentence from memory, as it was shown
    """

    name = "forget"

    def __call__(self, text: str) -> ToolOutput:
        record, words = self._seen(text)
        self._memory.forgetter.forget_words(record, words)
        note = f"Forgotten ({record.id}). The runs that saw it keep it until `oxcart runs delete`."
        return ToolOutput({"id": record.id}, "Done.", notes=(note,))


def memories_in(situation: Situation) -> list[Source]:
    return [each for each in (*situation.evidence.recalled, *situation.sources) if each.memory_id]


NAMES = (Remember.name, Recall.name, Forget.name)


def memory_tool(name: str, recaller: Recaller | None) -> Tool[..., ToolOutput]:
    if recaller is None:
        raise InputError(f"The tool {name} needs a memory. Give the agent one with memory=.")
    if name == Remember.name:
        return Tool(Remember(recaller), idempotent=True)
    if name == Forget.name:
        return Tool(Forget(recaller), needs_approval=True)
    return Tool(Recall(recaller), read_only=True, idempotent=True, concurrent=True)
