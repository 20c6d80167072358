"""Taking a fact, or a deleted turn, out of a memory's text."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from oxcart.core.figures import figures_in
from oxcart.core.text import sentences_in
from oxcart.memory.conversations import (
    ASKED,
    EARLIER,
    SAID,
    SUMMARY,
    Section,
    Turn,
    is_told,
    on_one_line,
    parts_of,
    section_of,
    sections_in,
    text_of,
)
from oxcart.search.terms import content_terms

Eraser = Callable[[str], str]
"""From a memory's text to what is left of it."""

THE_USER = re.compile(r"(?i)\b(?:the )?user(?:['’]s)?\b|用户的?")
"""How a model may write "I" and "my" in a fact."""
_YEAR = re.compile(r"(?:19|20)\d\d")
_MOSTLY = 0.7


class _ErasedText:
    def __init__(self, text: str) -> None:
        self.words = content_terms(THE_USER.sub(" ", text))
        self.codes = {each for each in figures_in(text) if len(each) >= 4 and not _YEAR.fullmatch(each)}

    def is_repeated_in(self, other: "_ErasedText") -> bool:
        """Strict, since "closed on Mondays" must not take "closed on Sundays" with it."""
        shared = self.words & other.words
        if len(shared) < 2:
            return bool(shared) and self.words == other.words
        is_most = len(shared) >= _MOSTLY * len(self.words)
        return shared == self.words or (is_most and shared == other.words) or self._shares_its_codes(other)

    def _shares_its_codes(self, other: "_ErasedText") -> bool:
        """As "my locker code is 4821" does with "the locker number is 4821", but not "order 4821 is late"."""
        return bool(self.codes) and self.codes <= other.codes and len(self.words - other.words) <= 1


def without_words(*sentences: str) -> Eraser:
    """For a note. A line that held nothing else goes too."""
    found = "|".join(map(re.escape, sentences))
    pattern = re.compile(rf"(?m)^(?:[-*+] )?(?:{found})$\n?|(?:{found}) ?")
    return lambda text: pattern.sub("", text).strip() if pattern.search(text) else text


def without_facts(texts: Iterable[str]) -> Eraser:
    facts = list(map(_ErasedText, {each for text in texts for each in sentences_in(text)}))

    def repeats(text: str) -> bool:
        wording = _ErasedText(text)
        return any(fact.is_repeated_in(wording) for fact in facts)

    def cleared(section: Section) -> Section:
        parts = [parts_of(line) for line in section.lines]
        told = [
            line
            for line, (label, text) in zip(section.lines, parts, strict=True)
            if is_told(label) and not repeats(text)
        ]
        # A question and its answer may repeat a fact only together. An answer may echo what was told.
        is_in_exchange = repeats(" ".join(text for label, text in parts if not is_told(label)))
        return (
            replace(section, lines=tuple(told))
            if is_in_exchange or len(told) < len(section.told)
            else section
        )

    return lambda text: _changed(text, cleared)


def without_turns(turns: Sequence[Turn], *, only_answers: bool = False) -> Eraser:
    """A summary goes too, since nothing tells which turns it rests on."""
    said = {parts_of(line)[1] for turn in turns for line in section_of(Turn(turn.asked)).lines}
    answers = {on_one_line(turn.answer) for turn in turns}

    def cleared(section: Section) -> Section:
        parts = [parts_of(line) for line in section.lines]
        own = [text for label, text in parts if label in (ASKED, SAID)]
        is_theirs = bool(own) and said.issuperset(own)
        if own and not is_theirs and section.heading != EARLIER:
            return section

        def stays(label: str, text: str) -> bool:
            if label in (ASKED, SAID):
                return only_answers or text not in said
            return not (label and (is_theirs or label == SUMMARY or text in answers))

        return replace(section, lines=tuple(label + text for label, text in parts if stays(label, text)))

    return lambda text: _changed(text, cleared)


def _changed(text: str, cleared: Callable[[Section], Section]) -> str:
    sections = sections_in(text)
    left = list(map(cleared, sections))
    return text if left == sections else text_of(left)
