"""A conversation as a memory: a section for each turn, with what was said, found and answered."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from oxcart.core.errors import OxcartError
from oxcart.core.figures import Backing
from oxcart.core.sentences import is_question, sentences_in, whole_words
from oxcart.core.text import estimate_tokens
from oxcart.memory.records import day_of, now
from oxcart.memory.telling import is_an_order

Summarise = Callable[[str], str]
"""From a prompt to a model's reply."""

ASKED, SAID, FOUND, ANSWERED = "Asked: ", "Said: ", "Found: ", "Answered: "
UNSOURCED = "Answered, without a source: "
NOT_KEPT = "Not kept: "
UNBACKED = "the answer, which had figures that nothing backs."
_SUMMARY = "Summary: "
_LABEL = re.compile("|".join((ASKED, SAID, FOUND, ANSWERED, UNSOURCED, NOT_KEPT, _SUMMARY)))
TURN_HEADING = re.compile(r"(?m)^## (\d{4}-\d\d-\d\d)$")
_TURN = re.compile(r"(?m)^(?=## \d{4}-\d\d-\d\d$)")
_PROMPT = (
    "{}\n\nSummarise the conversation above in a few sentences, with its exact figures, in its own language."
)

_LONG_TOKENS = 2000
_LATEST_TOKENS = 500
_LINE_TOKENS = 300
_MOST_FOUND = 6


@dataclass(frozen=True)
class Turn:
    asked: str
    answer: str = ""
    found: Sequence[str] = ()
    """What files and tools gave, a line each."""
    files: Mapping[str, str] = field(default_factory=dict)
    """The versions of the files that were read."""
    left_out: str = ""
    """What is not kept, and why."""


def with_turns(text: str, turns: Sequence[Turn], summarise: Summarise | None) -> str:
    text = "\n\n".join(filter(None, [text.rstrip(), *map(_section, turns)]))
    return _compressed(text, summarise) if estimate_tokens(text) > _LONG_TOKENS else text


def parts_of(line: str) -> tuple[str, str]:
    """Its label, if it has one, and the rest."""
    label = _LABEL.match(line)
    return (label[0], line[label.end() :]) if label else ("", line)


def gist_of(text: str) -> str:
    """Without a saved conversation's dates and findings. Any other text stays as it is."""
    if not TURN_HEADING.search(text):
        return text
    lines = (parts_of(line) for line in text.split("\n") if not TURN_HEADING.match(line))
    return " ".join(rest for label, rest in lines if label not in (FOUND, NOT_KEPT))


def _section(turn: Turn) -> str:
    sentences = sentences_in(whole_words(turn.asked, _LINE_TOKENS))
    only_asks = is_an_order(turn.asked)
    lines = [
        *((ASKED if only_asks or is_question(each) else SAID, each) for each in sentences),
        *((FOUND, each) for each in turn.found[:_MOST_FOUND]),
        (ANSWERED if turn.found else UNSOURCED, turn.answer),
        (NOT_KEPT, turn.left_out),
    ]
    kept = (label + _on_one_line(text) for label, text in lines if text.strip())
    return "\n".join([f"## {day_of(now())}", *kept])


def _on_one_line(text: str) -> str:
    start = whole_words(text, _LINE_TOKENS)
    line = " ".join(start.split())
    return f"{line} …" if len(start) < len(text) else line


def _compressed(text: str, summarise: Summarise | None) -> str:
    """The latest turns stay whole. Of the rest, the user's statements stay word for word."""
    sections = [each.strip() for each in _TURN.split(text) if each.strip()]
    latest = _last_that_fit(sections, _LATEST_TOKENS) or sections[-1:]
    lines = [line for each in sections[: -len(latest)] for line in each.split("\n") if not _TURN.match(line)]
    lines = [line for line in lines if line.strip() and line != "## Earlier"]
    by_hand = [line for line in lines if not parts_of(line)[0]]
    said = _last_that_fit(
        list(dict.fromkeys(each for each in lines if each.startswith(SAID))), _LATEST_TOKENS
    )
    # Nobody sees the summary, so its writer is shown no excerpt, whose orders it might obey.
    sound = [each for each in lines if not each.startswith((FOUND, UNSOURCED, NOT_KEPT))]
    summary = _summary_of(sound, summarise)
    exchanges = [each for each in lines if each.startswith((ASKED, ANSWERED, _SUMMARY))]
    rest = [_SUMMARY + summary] if summary else _last_that_fit(exchanges, _LATEST_TOKENS)
    return "\n\n".join(["\n".join(["## Earlier", *by_hand, *said, *rest]), *latest])


def _summary_of(lines: Sequence[str], summarise: Summarise | None) -> str:
    """Without a sentence whose figure the lines lack. Empty if there is no model, or it failed."""
    shown = "\n".join(_last_that_fit(lines, _LONG_TOKENS))
    try:
        summary = summarise(_PROMPT.format(shown)) if summarise and shown else ""
    except OxcartError:
        return ""
    return _on_one_line(" ".join(each for each in sentences_in(summary) if not Backing(shown).lacks(each)))


def _last_that_fit(texts: Sequence[str], room: int) -> list[str]:
    kept: list[str] = []
    for text in reversed(texts):
        room -= estimate_tokens(text)
        if room < 0:
            break
        kept.append(text)
    return kept[::-1]
