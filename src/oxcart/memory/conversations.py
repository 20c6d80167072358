"""A conversation as a memory: a dated section for each turn, with the user's words apart from the model's."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from oxcart.core.errors import OxcartError
from oxcart.core.figures import Backing
from oxcart.core.text import estimate_tokens, is_question, sentences_in, whole_words

Summarise = Callable[[str], str]
"""From a prompt to a model's reply."""

ASKED, SAID, FOUND, ANSWERED, SUMMARY = "Asked: ", "Said: ", "Found: ", "Answered: ", "Summary: "
# The last two are in stored conversations.
_LABEL = re.compile(
    "|".join((ASKED, SAID, FOUND, ANSWERED, SUMMARY, "Answered, without a source: ", "Not kept: "))
)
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


@dataclass(frozen=True)
class Section:
    heading: str
    """When the turn was, if that is known."""
    lines: tuple[str, ...]

    @property
    def told(self) -> list[str]:
        """The user's own words, but for questions. A line without a label was written by hand."""
        return [text for label, text in map(parts_of, self.lines) if is_told(label)]

    @property
    def exchange(self) -> list[str]:
        """The rest, with its labels. It backs nothing."""
        return [line for line in self.lines if not is_told(parts_of(line)[0])]


def is_told(label: str) -> bool:
    return label in ("", SAID)


def parts_of(line: str) -> tuple[str, str]:
    """Its label, if it has one, and the rest."""
    label = _LABEL.match(line)
    return (label[0], line[label.end() :]) if label else ("", line)


def sections_in(text: str) -> list[Section]:
    found: list[tuple[str, list[str]]] = [("", [])]
    for line in text.split("\n"):
        if heading := _HEADING.fullmatch(line):
            found.append((heading[1], []))
        elif line.strip():
            found[-1][1].append(line)
    return [Section(heading, tuple(lines)) for heading, lines in found if lines]


def text_of(sections: Iterable[Section]) -> str:
    headed = (
        [f"## {each.heading}"] * bool(each.heading) + list(each.lines) for each in sections if each.lines
    )
    return "\n\n".join(map("\n".join, headed))


def with_turns(text: str, turns: Sequence[Turn], summarise: Summarise | None) -> str:
    text = "\n\n".join(filter(None, [text.rstrip(), text_of(map(section_of, turns))]))
    sections = sections_in(text)
    is_long = estimate_tokens("\n".join(line for each in sections for line in each.exchange)) > _LONG_TOKENS
    return text_of(_compressed(sections, summarise)) if is_long else text


def gist_of(text: str) -> str:
    """Without a saved conversation's dates and findings. Any other text stays as it is."""
    sections = sections_in(text)
    if not any(each.heading for each in sections):
        return text
    lines = (parts_of(line) for each in sections for line in each.lines)
    return " ".join(rest for label, rest in lines if label != FOUND)


def section_of(turn: Turn) -> Section:
    sentences = sentences_in(whole_words(turn.asked, _MESSAGE_TOKENS))
    is_a_request = turn.was_carried_out and len(sentences) == 1
    lines = [
        *((ASKED if is_a_request or is_question(each) else SAID, each) for each in sentences),
        *((FOUND, each) for each in turn.found[:_MOST_FOUND]),
        (ANSWERED, turn.answer),
    ]
    moment = datetime.now().astimezone().isoformat(timespec="milliseconds")
    return Section(moment, tuple(label + on_one_line(text) for label, text in lines if text.strip()))


def on_one_line(text: str) -> str:
    start = whole_words(text, _LINE_TOKENS)
    line = " ".join(start.split())
    return f"{line} …" if len(start) < len(text) else line


def _compressed(sections: Sequence[Section], summarise: Summarise | None) -> list[Section]:
    """The latest turns stay whole. Of the rest, all that the user told stays, with its date."""
    whole = max(1, len(_last_that_fit(["\n".join(each.lines) for each in sections], _LATEST_TOKENS)))
    old = sections[:-whole]
    # Nobody sees the summary, so its writer is shown no excerpt, whose orders it might obey.
    summary = _summary_of(
        [line for each in old for line in each.lines if not line.startswith(FOUND)], summarise
    )
    exchanges = [line for each in old for line in each.exchange if not line.startswith(FOUND)]
    rest = [SUMMARY + summary] if summary else _last_that_fit(exchanges, _LATEST_TOKENS)
    told = [
        replace(each, lines=tuple(line for line in each.lines if is_told(parts_of(line)[0]))) for each in old
    ]
    return [*told, Section(EARLIER, tuple(rest)), *sections[-whole:]]


def _summary_of(lines: Sequence[str], summarise: Summarise | None) -> str:
    """Without a sentence whose figure the lines lack. Empty if there is no model, or it failed."""
    shown = "\n".join(_last_that_fit(lines, _LONG_TOKENS))
    try:
        summary = summarise(_PROMPT.format(shown)) if summarise and shown else ""
    except OxcartError:
        return ""
    return on_one_line(" ".join(each for each in sentences_in(summary) if not Backing(shown).lacks(each)))


def _last_that_fit(texts: Sequence[str], room: int) -> list[str]:
    kept: list[str] = []
    for text in reversed(texts):
        room -= estimate_tokens(text)
        if room < 0:
            break
        kept.append(text)
    return kept[::-1]
