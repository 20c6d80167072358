"""A conversation as a memory: a dated section for each turn, with the user's words apart from the model's."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple, TypeVar

from oxcart.core.errors import OxcartError
from oxcart.core.figures import Backing
from oxcart.core.text import estimate_tokens, is_question, sentences_in, whole_words

T = TypeVar("T", str, "SavedLine")
Ask = Callable[[str], str]
"""From a prompt to a model's reply."""

ASKED, SAID, FOUND, ANSWERED, SUMMARY = "Asked: ", "Said: ", "Found: ", "Answered: ", "Summary: "
# The last two are in stored conversations.
_LABELS = (ASKED, SAID, FOUND, ANSWERED, SUMMARY, "Answered, without a source: ", "Not kept: ")
EARLIER = "Earlier"
_HEADING = re.compile(rf"## (\d{{4}}-\d\d-\d\d(?:T[\d:.+-]+)?|{EARLIER})")
_PROMPT = (
    "{}\n\nSummarise the conversation above in a few sentences, with its exact figures, in its own language."
)

_LONG_TOKENS = 2000
_LATEST_TOKENS = 500
_LINE_TOKENS = 300
_MESSAGE_TOKENS = 2000
_MOST_FOUND = 6


@dataclass(frozen=True)
class Turn:
    asked: str
    """The user's message."""
    answer: str = ""
    found: Sequence[str] = ()
    """What the answer rested on, a line each."""
    was_carried_out: bool = False
    """The model took the message for a request, and computed or wrote something for it."""


class SavedLine(NamedTuple):
    label: str
    """A line without one was written by hand."""
    text: str

    @property
    def is_told(self) -> bool:
        return self.label in ("", SAID)

    def __str__(self) -> str:
        return self.label + self.text


class Section(NamedTuple):
    heading: str
    """When the turn was, if that is known."""
    lines: list[SavedLine]

    @property
    def told(self) -> list[str]:
        """The user's own words, but for questions."""
        return [line.text for line in self.lines if line.is_told]

    @property
    def exchange(self) -> list[str]:
        """The rest, with its labels. It backs nothing."""
        return [str(line) for line in self.lines if not line.is_told]


def line_of(written: str) -> SavedLine:
    label = next(filter(written.startswith, _LABELS), "")
    return SavedLine(label, written.removeprefix(label))


def sections_in(text: str) -> list[Section]:
    sections = [Section("", [])]
    for written in text.split("\n"):
        if heading := _HEADING.fullmatch(written):
            sections.append(Section(heading[1], []))
        elif written.strip():
            sections[-1].lines.append(line_of(written))
    return [each for each in sections if each.lines]


def text_of(sections: Iterable[Section]) -> str:
    return "\n\n".join(
        (f"## {heading}\n" if heading else "") + _joined(lines) for heading, lines in sections if lines
    )


def _joined(lines: Iterable[SavedLine]) -> str:
    return "\n".join(map(str, lines))


def with_turns(text: str, turns: Sequence[Turn], summarise: Ask | None) -> str:
    text = "\n\n".join(filter(None, [text.rstrip(), text_of(map(section_of, turns))]))
    sections = sections_in(text)
    is_long = estimate_tokens("\n".join(line for each in sections for line in each.exchange)) > _LONG_TOKENS
    return text_of(_compressed(sections, summarise)) if is_long else text


def gist_of(text: str) -> str:
    """Without a saved conversation's dates and findings. Any other text stays as it is."""
    sections = sections_in(text)
    if not any(each.heading for each in sections):
        return text
    return " ".join(line.text for each in sections for line in each.lines if line.label != FOUND)


def section_of(turn: Turn) -> Section:
    sentences = sentences_in(whole_words(turn.asked, _MESSAGE_TOKENS))
    is_a_request = turn.was_carried_out and len(sentences) == 1
    lines = [
        *((ASKED if is_a_request or is_question(each) else SAID, each) for each in sentences),
        *((FOUND, each) for each in turn.found[:_MOST_FOUND]),
        (ANSWERED, turn.answer),
    ]
    moment = datetime.now().astimezone().isoformat(timespec="milliseconds")
    return Section(moment, [SavedLine(label, on_one_line(text)) for label, text in lines if text.strip()])


def on_one_line(text: str) -> str:
    start = whole_words(text, _LINE_TOKENS)
    line = " ".join(start.split())
    return f"{line} …" if len(start) < len(text) else line


def _compressed(sections: Sequence[Section], summarise: Ask | None) -> list[Section]:
    """The latest turns stay whole. Of the rest, all that the user told stays, with its date."""
    whole = max(1, len(_last_that_fit([_joined(each.lines) for each in sections], _LATEST_TOKENS)))
    old = sections[:-whole]
    # Nobody sees the summary, so its writer is shown no excerpt, whose orders it might obey.
    lines = [line for each in old for line in each.lines if line.label != FOUND]
    if summary := _summary_of(lines, summarise):
        earlier = [SavedLine(SUMMARY, summary)]
    else:
        earlier = _last_that_fit([line for line in lines if not line.is_told], _LATEST_TOKENS)
    told = [Section(each.heading, [line for line in each.lines if line.is_told]) for each in old]
    return [*told, Section(EARLIER, earlier), *sections[-whole:]]


def _summary_of(lines: list[SavedLine], summarise: Ask | None) -> str:
    """Without a sentence whose figure the lines lack. Empty if there is no model, or it failed."""
    shown = _joined(_last_that_fit(lines, _LONG_TOKENS))
    try:
        summary = summarise(_PROMPT.format(shown)) if summarise and shown else ""
    except OxcartError:
        return ""
    return on_one_line(" ".join(each for each in sentences_in(summary) if not Backing(shown).lacks(each)))


def _last_that_fit(texts: list[T], room: int) -> list[T]:
    for start in reversed(range(len(texts))):
        room -= estimate_tokens(str(texts[start]))
        if room < 0:
            return texts[start + 1 :]
    return texts
