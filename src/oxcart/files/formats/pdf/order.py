"""A page's blocks in the order of reading: down the page, but a column of prose to its end."""

import re
from bisect import bisect
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise

from oxcart.files.formats.notation import CJK, struck
from oxcart.files.formats.pdf.aligned import blocks_of
from oxcart.files.formats.pdf.geometry import Block, Phrase, Phrases, Rules, Word, has_figures, lines_of
from oxcart.files.formats.pdf.ruled import ruled_tables

_FEWEST_LINES = 2
_MOST_COLUMNS = 6

_Band = tuple[bool, list[Phrases]]
"""Whether some lines are in two columns, and those lines."""


def blocks_in_order(words: Sequence[Word], rules: Rules) -> list[Block]:
    tables, rest = ruled_tables(_with_strikes(words, rules), rules)
    return list(_in_order(lines_of(rest), tables, rules, _MOST_COLUMNS))


def _with_strikes(words: Sequence[Word], rules: Rules) -> list[Word]:
    heights = [rule.at for rule in rules.level]

    def is_struck(word: Word) -> bool:
        top, bottom = word.base - 0.45 * word.size, word.base - 0.18 * word.size
        near = rules.level[bisect(heights, top) : bisect(heights, bottom)]
        # A rule that goes on to an upright one is a table's or a chart's.
        through = (rule for rule in near if rule.covers(word.left, 1) and rule.covers(word.right, 1))
        return any(
            not any(each.covers(rule.at, 1) and rule.covers(each.at, 1) for each in rules.upright)
            for rule in through
        )

    return [word._replace(text=struck(word.text.strip())) if is_struck(word) else word for word in words]


def _in_order(lines: Sequence[Phrases], tables: Sequence[Block], rules: Rules, depth: int) -> Iterator[Block]:
    for gutter in _gutters(lines) if depth else ():
        bands = _bands(lines, tables, gutter)
        if not any(is_split for is_split, _ in bands):
            continue
        tops = [band[0][0].base - band[0][0].size for _, band in bands[1:]]
        for at, (is_split, band) in enumerate(bands):
            own = [table for table in tables if bisect(tops, table.base) == at]
            if not is_split:
                yield from _in_order(band, own, rules, depth - 1)
                continue
            for is_right in (False, True):
                side = (each for line in band for each in line if (each.left >= gutter) == is_right)
                words = [word for phrase in side for word in phrase.words]
                beside = [table for table in own if (table.right > gutter) == is_right]
                yield from _in_order(lines_of(words), beside, rules, depth - 1)
        return
    tops = sorted(table.base for table in tables)
    between = (list(group) for _, group in groupby(lines, lambda line: bisect(tops, line[0].base)))
    blocks = [block for group in between for block in blocks_of(group, rules)]
    yield from sorted([*tables, *blocks], key=lambda block: block.base)


def _is_prose(phrase: Phrase) -> bool:
    words = len(phrase.text.split()) + len(re.findall(f"[{CJK}]", phrase.text)) / 2.5
    return words >= 4 and phrase.right - phrase.left > 8 * phrase.size


def _gutters(lines: Sequence[Phrases]) -> list[float]:
    """Just left of where several lines of prose start, with room for a column before it."""
    prose = [phrase for line in lines for phrase in line if _is_prose(phrase)]
    starts = Counter(round(phrase.left / 3) * 3 for phrase in prose)
    leftmost = min((phrase.right for phrase in prose), default=0)
    gutters = [at - 4 for at, count in starts.most_common(8) if count >= _FEWEST_LINES and at > leftmost]
    return sorted(gutters, key=lambda gutter: sum(_spans(line, gutter) for line in lines))


def _bands(lines: Sequence[Phrases], tables: Sequence[Block], gutter: float) -> list[_Band]:
    across = sorted(table.base for table in tables if table.left < gutter < table.right)
    bands: list[_Band] = []
    groups = groupby(lines, lambda line: (_spans(line, gutter), bisect(across, line[0].base)))
    for (spans, _), group in groups:
        band = list(group)
        sides = [_sides(line, gutter) for line in band]
        left, right = [each[-1] for each, _ in sides if each], [each[0] for _, each in sides if each]
        is_split = not spans and _flows(left) and _flows(right) and not _break_together(left, right)
        if bands and not (is_split or bands[-1][0]):
            bands[-1][1].extend(band)
        else:
            bands.append((is_split, band))
    return bands


def _sides(line: Phrases, gutter: float) -> tuple[Phrases, Phrases]:
    return [each for each in line if each.left < gutter], [each for each in line if each.left >= gutter]


def _spans(line: Phrases, gutter: float) -> bool:
    """Whether its text crosses the gutter, or it is a table's row with cells on both sides."""
    left, right = _sides(line, gutter)
    if not (left and right) or left[-1].right > gutter:
        return bool(left) and left[-1].right > gutter
    fills_the_left = _is_prose(left[-1]) and gutter - left[-1].right < 4 * left[-1].size
    is_beside_prose = fills_the_left or (len(right) == 1 and _is_prose(right[0]))
    is_a_row = has_figures(line) or (len(line) > 2 and not any(map(_is_prose, line)))
    return is_a_row and not is_beside_prose


def _flows(side: Sequence[Phrase]) -> bool:
    """Whether sentences go on from line to line, as a table's cells do not."""
    prose = [phrase for phrase in side if _is_prose(phrase)]
    widest = max((phrase.right - phrase.left for phrase in prose), default=0)

    def goes_on(above: Phrase, below: Phrase) -> bool:
        is_full = above.right - above.left > 0.85 * widest and not above.text.endswith(("。", "."))
        has_no_capitals = re.search("[\u3000-\ud7ff]", above.text)
        has_clauses = re.search("[，。,.]", above.text + below.text)
        is_unfinished = below.text[0].islower() or bool(is_full and has_no_capitals and has_clauses)
        return below.base - above.base < 2 * above.size and is_unfinished

    going_on = sum(_is_prose(above) and goes_on(above, below) for above, below in pairwise(side))
    return len(prose) >= _FEWEST_LINES and going_on >= max(1, len(prose) / 6)


def _break_together(left: Sequence[Phrase], right: Sequence[Phrase]) -> bool:
    """Paragraphs that always start side by side are the cells of a table."""
    starts = [
        {round(below.base) for above, below in pairwise(side) if below.base - above.base > 1.7 * below.size}
        for side in (left, right)
    ]
    is_only_spacing = 3 * len(starts[0]) > 2 * len(left)
    return len(starts[0] & starts[1]) >= max(2, 0.8 * len(starts[0] | starts[1])) and not is_only_spacing
