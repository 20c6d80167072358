"""Taking look-alikes out of the evidence.

Shown three phone numbers or three rates, a small model picks one at random. So where one entry of a list fits
the question better than its neighbours, it sees only that one.
"""

import re
from collections.abc import Sequence
from dataclasses import replace

from oxcart.files.passages import Passage
from oxcart.search.terms import query_terms, terms
from oxcart.skills import cues

_LIST_MARK = re.compile(r"\s*(?:[-*•]|\d{1,2}[.)、]|[一二三四五六七八九十]{1,3}、)\s*")
_STANDS_ALONE = re.compile(r".*(?:[.!?。！？；]|[|=].*|: \S+)\s*")
_CLAUSE_END = re.compile(r"(?<=[,;]) |(?<=[，；。])|(?<=[a-z0-9]\.) (?=[A-Z])")
_LABEL = re.compile(r"[^:：]{1,30}(?:: |：|:(?!\d))")
_PART = re.compile(r"，其中[^。；]*|, of which (?:[^.;]|\.\d)*")
_MONEY = re.compile("[元块钱$€£¥]")
_UNITS = {"元"}
_FIGURE = re.compile(r"(?:([$€£¥]|\b[A-Z]{3} )|\b([A-Z]+-?))?(\d+(?:[.,]\d+)*) ?([a-z%]+|[\u4e00-\u9fff])?")


def focused(passages: Sequence[Passage], question: str) -> list[Passage]:
    wanted = frozenset(term for term in query_terms(question) if not term.isdigit())
    entries = [(passage, line) for passage in passages for line in _entries(passage.text)]
    matches = [wanted.intersection(terms(f"{passage.heading} {line}")) for passage, line in entries]
    dropped = {entries[at] for at in _outranked([line for _, line in entries], matches)}
    if cues.MONEY_IN_CHINESE.search(question) and not cues.asks_for_a_calculation(question):
        others = {(passage, line) for passage, line in entries if not _MONEY.search(line)}
        if set(entries) - dropped - others:  # unless no entry would be left
            dropped |= others
    narrowed = []
    for passage in passages:
        lines = [line for line in passage.text.split("\n") if (passage, line) not in dropped]
        if any(map(_has_figure, lines)) or not _entries(passage.text):
            lines = [_best_clauses(_without_parts(line, wanted), wanted) for line in lines]
            narrowed.append(replace(passage, text="\n".join(lines)))
    return narrowed


def _has_figure(line: str) -> bool:
    return re.search(r"\d", _without_list_mark(line)) is not None


def _without_list_mark(line: str) -> str:
    mark = _LIST_MARK.match(line)
    return line[mark.end() :] if mark else line


def _entries(text: str) -> list[str]:
    """The lines with a figure that are whole in themselves, and not part of a wrapped paragraph."""
    lines = text.split("\n")
    is_whole = [bool(_LIST_MARK.match(line) or _STANDS_ALONE.fullmatch(line)) for line in lines]
    runs_on = [not whole and len(line) > 50 for line, whole in zip(lines, is_whole, strict=True)]
    return [
        line
        for at, line in enumerate(lines)
        if is_whole[at] and not (at and runs_on[at - 1]) and _has_figure(line)
    ]


def _outranked(entries: Sequence[str], matches: Sequence[frozenset[str]]) -> list[int]:
    """Those that match less than another with the same kinds of figure. A price never displaces a weight."""
    judged = list(zip(matches, map(_kinds_of_figure, entries), strict=True))
    return [
        at
        for at, (matched, kinds) in enumerate(judged)
        if kinds and any(matched < better and kinds <= same for better, same in judged)
    ]


def _kinds_of_figure(entry: str) -> set[str]:
    """Each figure's unit or currency or, lacking both, its shape."""
    return {
        currency or unit or ("code" if prefix else "0" * len(digits))
        for currency, prefix, digits, unit in _FIGURE.findall(_without_list_mark(entry))
    }


def _without_parts(line: str, wanted: frozenset[str]) -> str:
    """In "900 euros, of which 200 for nets", the part is taken for the whole unless the question names it."""
    return _PART.sub(lambda part: part[0] if wanted.intersection(terms(part[0])) - _UNITS else "", line)


def _best_clauses(line: str, wanted: frozenset[str]) -> str:
    """Of a labelled list in one unit, as in "Drinks: tea 2 euros, coffee 3 euros".

    Without a label the first clause holds the subject, and the later ones may well be about it.
    """
    label = _LABEL.match(line)
    if label is None:
        return line
    clauses = [each for each in _CLAUSE_END.split(line[label.end() :]) if each]
    shared = label[0]
    if any(map(_LABEL.match, clauses[1:])):  # then the first label is only the first clause's
        shared, clauses[0] = "", shared + clauses[0]
    dropped = _outranked(clauses, [wanted.intersection(terms(clause)) for clause in clauses])
    kept = " ".join(clause for at, clause in enumerate(clauses) if at not in dropped)
    return shared + kept if dropped else line
