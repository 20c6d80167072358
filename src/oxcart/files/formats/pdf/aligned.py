"""Tables that show only by the alignment of their cells."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, pairwise
from statistics import median

from oxcart.files.formats.notation import joined
from oxcart.files.formats.pdf.geometry import (
    Block,
    Phrase,
    Phrases,
    Rules,
    Span,
    has_figures,
    is_figure,
    phrase_of,
)
from oxcart.files.formats.pdf.rows import PrintedRow, rows_of

_FURTHEST_ROW, _WIDE_GAP = 4.0, 1.6
"""In ems."""
_MOST_LONE_LINES = 6


def blocks_of(lines: Sequence[Phrases], rules: Rules) -> Iterator[Block]:
    at = 0
    while at < len(lines):
        run = _run_from(lines, at)
        columns = _columns_of(run) if sum(len(line) > 1 for line in run) > 1 else []
        if len(columns) > 1 and not _is_justified(run):
            yield _table(run, columns, rules)
        else:
            yield from map(_text, run)
        at += len(run)


def _text(line: Phrases) -> Block:
    text = line[0].text
    for before, after in pairwise(line):
        text += (" | " if after.left - before.right > _WIDE_GAP * after.size else " ") + after.text
    main = max(line, key=lambda phrase: len(phrase.text))
    return Block(main.base, main.size, text, line[0].left, line[-1].right)


def _is_justified(run: Sequence[Phrases]) -> bool:
    is_tight = all(
        after.left - before.right < _WIDE_GAP * after.size for line in run for before, after in pairwise(line)
    )
    return is_tight and sum(len(line) > 1 for line in run) < 4 and not any(map(has_figures, run))


def _run_from(lines: Sequence[Phrases], start: int) -> Sequence[Phrases]:
    """Lines of several phrases, with the lone phrases among them, and those after them that run over."""
    if len(lines[start]) < 2:
        return lines[start : start + 1]
    end, widest, gaps = start + 1, lines[start], list[float]()
    had_figures, was_crossed = has_figures(widest), False
    for at in range(start + 1, len(lines)):
        line, size = lines[at], lines[at - 1][0].size
        gap = line[0].base - lines[at - 1][0].base
        if gap > _FURTHEST_ROW * size or at - end >= _MOST_LONE_LINES:
            break
        if len(line) == 1:
            was_crossed |= len(_under(line[0], _spans_of(widest))) > 1
            is_close = gap < 0.9 * max(gaps, default=0)
            is_run_over = is_close or line[0].left > widest[0].right or line[0].text[0].islower()
            end += at == end and gap <= 1.5 * size and is_run_over and not was_crossed
            if line[0].size > 1.15 * size:
                break
        else:
            is_far = gap > (1.4 * median(gaps) if gaps else 2.4 * size)
            is_apart = is_far or (at > end and (had_figures or len(gaps) > 3))
            is_another_header = not _is_like(line, widest) or (had_figures and len(line) == len(widest))
            is_a_row_again = len(line) >= max(3, len(widest) - 1) and has_figures(line) and at - end < 3
            starts_another = is_apart and is_another_header and not has_figures(line)
            if starts_another or (was_crossed and not is_a_row_again):
                break
            end, widest = at + 1, max(widest, line, key=len)
            had_figures, was_crossed = had_figures or has_figures(line), False
        gaps = [*gaps[-20:], gap]
    return lines[start:end]


def _spans_of(line: Phrases) -> list[Span]:
    return [(each.left, each.right) for each in line]


def _is_like(line: Phrases, other: Phrases) -> bool:
    """Whether each of its phrases is under one of the other's, and no two under the same."""
    places = [_under(phrase, _spans_of(other)) for phrase in line]
    return all(len(each) == 1 for each in places) and len({each[0] for each in places}) == len(line)


def _under(phrase: Phrase, columns: Sequence[Span]) -> list[int]:
    return [at for at, (left, right) in enumerate(columns) if phrase.left < right and left < phrase.right]


def _filled_by(phrases: Iterable[Phrase], columns: Sequence[Span]) -> set[int]:
    return {at for phrase in phrases for at in _under(phrase, columns)}


def _columns_of(run: Sequence[Phrases]) -> list[Span]:
    """From the narrow phrases, so that one over two columns does not join them."""
    columns: list[Span] = []
    phrases = (each for line in run if len(line) > 1 for each in line)
    for phrase in sorted(phrases, key=lambda each: each.right - each.left):
        under = _under(phrase, columns)
        if len(under) < 2 or _joins(phrase, [columns[at] for at in under], run):
            spans = [(phrase.left, phrase.right), *(columns[at] for at in under)]
            whole = min(spans)[0], max(right for _, right in spans)
            columns = sorted([whole, *(each for each in columns if each not in spans)])
    return _with_their_headers(columns, run)


def _joins(phrase: Phrase, columns: Sequence[Span], run: Sequence[Phrases]) -> bool:
    """Whether the columns under it are one, since no other line fills two of them."""
    others = (line for line in run[:200] if phrase not in line)
    if is_figure(phrase.text) or any(len(_filled_by(line, columns)) > 1 for line in others):
        return False
    # Money in and money out are two, though no row has both.
    figures = (each for line in run for each in line if is_figure(each.text))
    return len(_filled_by(figures, columns)) < 2


def _with_their_headers(columns: list[Span], run: Sequence[Phrases]) -> list[Span]:
    """A header at the left of its column may not reach the figures at the right of it."""
    heads = _filled_by(run[0], columns)
    bodies = _filled_by(chain(*run[1:]), columns)
    merged: list[Span] = []
    for at, column in enumerate(columns):
        is_its_body = at - 1 in heads - bodies and at in bodies - heads
        is_its_head = at - 1 in bodies - heads and at in heads - bodies and at + 1 not in bodies - heads
        if (is_its_body or is_its_head) and merged[-1] == columns[at - 1]:
            merged[-1] = (merged[-1][0], column[1])
        else:
            merged.append(column)
    return merged


def _table(run: Sequence[Phrases], columns: Sequence[Span], rules: Rules) -> Block:
    printed = []
    for line in run:
        cells: list[list[str]] = [[] for _ in columns]
        for part in (part for phrase in line for part in _split(phrase, columns)):
            under = _under(part, columns) or [
                min(range(len(columns)), key=lambda at: abs(columns[at][0] - part.left))
            ]
            cells[under[-1] if is_figure(part.text) and len(line) > 2 else under[0]].append(part.text)
        printed.append(PrintedRow(line[0].base, line[0].size, [joined(cell) for cell in cells]))
    left, right = columns[0][0], columns[-1][1]
    across = [
        rule.at for rule in rules.level if min(rule.end, right) - max(rule.start, left) > 0.8 * (right - left)
    ]
    ruled = [
        at for at in range(1, len(run)) if any(printed[at - 1].base < y < printed[at].base for y in across)
    ]
    return Block(printed[0].base, 0, "", left, right, rows_of(printed, ruled), columns)


def _split(phrase: Phrase, columns: Sequence[Span]) -> list[Phrase]:
    """Two cells that nearly touch."""
    if len(_under(phrase, columns)) < 2:
        return [phrase]
    groups = [[phrase.words[0]]]
    for before, word in pairwise(phrase.words):
        is_between = any(
            before.right <= after[0] + 1 and word.left >= this[1] - 1 for this, after in pairwise(columns)
        )
        starts_a_column = any(abs(word.left - left) < 1 for left, _ in columns)
        if is_between and (starts_a_column or word.left - before.right > 0.4 * word.size):
            groups.append([])
        groups[-1].append(word)
    return [phrase_of(group) for group in groups]
