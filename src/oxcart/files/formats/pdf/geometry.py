"""Words and rules on a page, and the phrases and lines that words make. The y axis points down."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from oxcart.files.formats.notation import CJK, raised
from oxcart.files.tables.dates import parse_date
from oxcart.files.tables.numbers import parse_number

_WORD_GAP, _OVERLAP = 0.11, 0.35
"""In ems. Text overlaps where it has run out of its cell and into the next."""
_LEADS_IN = re.compile(r"[A-Z]{0,2}[$€£¥￥]|[•●○■▪◦‣·➢]")
_LIST_MARK = re.compile(r"[-–*o]|\(?(?:\.?\d{1,2}|[a-zA-Z]|[ivx]+)[.)、]|\.\d+")


class Word(NamedTuple):
    text: str
    left: float
    right: float
    base: float
    size: float


class Rule(NamedTuple):
    """A straight line, level or upright."""

    at: float
    start: float
    end: float

    def covers(self, place: float, slack: float = 0) -> bool:
        return self.start - slack <= place <= self.end + slack


class Rules(NamedTuple):
    level: Sequence[Rule] = ()
    upright: Sequence[Rule] = ()


class Phrase(NamedTuple):
    text: str
    left: float
    right: float
    base: float
    size: float
    words: Sequence[Word]


Phrases = Sequence[Phrase]
"""Those of one line, from the left."""
Span = tuple[float, float]
"""From left to right."""


class Block(NamedTuple):
    """A line of text, or a table."""

    base: float
    size: float
    text: str = ""
    left: float = 0
    right: float = 0
    rows: Sequence[Sequence[str]] = ()
    columns: Sequence[Span] = ()


def lines_of(words: Iterable[Word]) -> list[Phrases]:
    lines: list[list[Word]] = []
    main = None
    for word in sorted(words, key=lambda each: each.base):
        if main and _is_on_the_line_of(word, main):
            lines[-1].append(word)
            main = word if main.size < word.size < 2 * main.size else main
        else:
            lines.append([main := word])
    return [_phrases_of(sorted(line, key=lambda each: each.left)) for line in lines]


def _is_on_the_line_of(word: Word, main: Word) -> bool:
    """A raised or lowered mark is on its neighbour's line, but the line beside a large initial is not."""
    return word.base - main.base <= min(0.5 * max(word.size, main.size), 0.9 * min(word.size, main.size))


def phrase_of(words: Sequence[Word]) -> Phrase:
    text, last, anchor = words[0].text, words[0], words[0]
    if len(words) > 1 and _is_raised(last, words[1]) and last.size < 0.85 * words[1].size:
        text = raised(text).rstrip() + " "  # a footnote's own mark
    for word in words[1:]:
        gap = (word.left - last.right) / max(word.size, last.size)
        is_unspaced = re.fullmatch(f"[{CJK}]{{2}}", text[-1] + word.text[0]) is not None
        is_apart = gap > _WORD_GAP or gap < -_OVERLAP
        text += " " * (is_apart and not is_unspaced and not text.endswith(" "))
        is_raised = _is_raised(word, anchor) and -_OVERLAP < gap < 0.4
        is_lowered = word.base > anchor.base and word.size < 0.85 * anchor.size
        text += raised(word.text) if is_raised and last is anchor else word.text
        last, anchor = word, anchor if is_raised or is_lowered else word
    text = text.replace("~~ ~~", " ")
    text = re.sub(r" ?\^(\d+) ?[⁄/]", r" \1/", text).strip()  # a fraction's top is no mark
    main = max(words, key=lambda each: len(each.text) * each.size**3)
    return Phrase(text, words[0].left, max(each.right for each in words), main.base, main.size, words)


def _is_raised(word: Word, beside: Word) -> bool:
    return beside.base - word.base > 0.17 * beside.size and word.size <= beside.size * 1.02


def is_figure(text: str) -> bool:
    text = text.partition("^")[0].strip("~* ")
    return bool(re.search(r"\d", text) and len(text) < 30 and (parse_number(text) or parse_date(text)))


def has_figures(line: Phrases) -> bool:
    return any(is_figure(each.text) for each in line)


def _phrases_of(words: Sequence[Word]) -> Phrases:
    groups = [[words[0]]]
    for word in words[1:]:
        last = groups[-1][-1]
        if word.text.strip() == last.text.strip() and word.left - last.left < 0.1 * word.size:
            continue  # printed twice, to look bold
        leads_in = len(groups[-1]) == 1 and _LEADS_IN.fullmatch(last.text.strip())
        if leads_in or word.left - last.right < _widest_gap(last, word) * max(word.size, last.size):
            groups[-1].append(word)
        else:
            groups.append([word])
    if len(groups) == 2 and _LIST_MARK.fullmatch("".join(each.text for each in groups[0]).strip()):
        groups = [groups[0] + groups[1]]
    return [phrase_of(group) for group in groups]


def _widest_gap(before: Word, after: Word) -> float:
    """Within a phrase, in ems. A typewriter's space is 0.6."""
    return 0.65 if before.text.rstrip()[-1] in "0123456789)%" and after.text[0] in "0123456789($" else 0.9
