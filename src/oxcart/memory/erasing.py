"""Taking a fact, or a deleted turn, out of a memory's text."""

import re
from collections.abc import Callable, Iterable, Sequence
from functools import partial

from oxcart.core.figures import figures_in
from oxcart.core.text import sentences_in
from oxcart.memory import conversations
from oxcart.memory.conversations import ASKED, EARLIER, SAID, SUMMARY, SavedLine, Section, Turn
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
        # As "my locker code is 4821" does with "the locker number is 4821", but not "order 4821 is late".
        shares_codes = bool(self.codes) and self.codes <= other.codes and len(self.words - other.words) <= 1
        return shared == self.words or (is_most and shared == other.words) or shares_codes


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

    def lines_left(section: Section) -> list[SavedLine]:
        told = [line for line in section.lines if line.is_told and not repeats(line.text)]
        # A question and its answer may repeat a fact only together. An answer may echo what was told.
        is_in_exchange = repeats(" ".join(line.text for line in section.lines if not line.is_told))
        return told if is_in_exchange or len(told) < len(section.told) else section.lines

    return partial(_leaving, lines_left)


def without_turns(turns: Sequence[Turn], *, only_answers: bool = False) -> Eraser:
    """A summary goes too, since nothing tells which turns it rests on."""
    said = {line.text for turn in turns for line in conversations.section_of(Turn(turn.asked)).lines}
    answers = {conversations.on_one_line(turn.answer) for turn in turns}

    def lines_left(section: Section) -> list[SavedLine]:
        own = [text for label, text in section.lines if label in (ASKED, SAID)]
        is_theirs = bool(own) and said.issuperset(own)
        if own and not is_theirs and section.heading != EARLIER:
            return section.lines

        def stays(label: str, text: str) -> bool:
            if label in (ASKED, SAID):
                return only_answers or text not in said
            return not (label and (is_theirs or label == SUMMARY or text in answers))

        return [line for line in section.lines if stays(*line)]

    return partial(_leaving, lines_left)


def _leaving(lines_left: Callable[[Section], list[SavedLine]], text: str) -> str:
    sections = conversations.sections_in(text)
    left = [Section(each.heading, lines_left(each)) for each in sections]
    return text if left == sections else conversations.text_of(left)
