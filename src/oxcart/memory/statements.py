"""Whether a new statement repeats an old one, adds to it or contradicts it.

In doubt it is an addition, which loses nothing: both are then recalled, with their dates.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from oxcart.core.sentences import is_question, sentences_in
from oxcart.memory.claims import MOVED, ONE_AT_A_TIME, Claim, claim_in

Relation = Literal["duplicate", "addition", "contradiction"]

_NEXT_CLAUSE = re.compile(
    r",? and (?=(?:the|my|our|I|we) (?:\S+ ){0,4}(?:is|are|lives?|works?) )|; |[，；](?=.+[是叫])"
)
_BULLET = re.compile(r"(?:[-*+] )?")
_SINGLE = frozenset("favourit favorit prefer default 最".split())
"""A subject with one of these has one value, whatever its kind."""
_MOST_OTHER_WORDS = 2
"""An old clause with more words beyond the new one's says something else too."""


@dataclass(frozen=True)
class Clause:
    text: str
    start: int
    heading: str


def clauses_in(text: str) -> Iterator[Clause]:
    heading, at = "", 0
    for sentence in sentences_in(text):
        if sentence.startswith("#"):
            heading = sentence
            continue
        for part in _NEXT_CLAUSE.split(_BULLET.sub("", sentence, count=1)):
            start = text.index(part, at)
            at = start + len(part)
            yield Clause(part, start, heading)


def relation(new: str, old: str) -> Relation:
    """Of two clauses."""
    if is_question(new) or is_question(old):
        return "duplicate" if new == old else "addition"
    later, earlier = claim_in(new), claim_in(old)
    if not later.words or later.owners - earlier.words - earlier.owners:
        return "addition"
    if _says_no_more(later, earlier):
        return "duplicate" if later.is_negated == earlier.is_negated else "contradiction"
    if later.is_negated or earlier.is_negated or not _is_on_the_same_point(later, earlier):
        return "addition"
    return "contradiction" if _excludes(later, earlier) else "addition"


def merged(old: str, new: str) -> tuple[Relation, str]:
    """The old text with each clause of the new one in place of what it contradicts, or at its end."""
    kinds: set[Relation] = set()
    for clause in clauses_in(new):
        kind, old = _with_clause(old, clause.text)
        kinds.add(kind)
    return strongest(kinds), old


def strongest(kinds: set[Relation]) -> Relation:
    if "contradiction" in kinds:
        return "contradiction"
    return "duplicate" if kinds == {"duplicate"} else "addition"


def query_for(statement: str) -> str:
    """Finds what it may contradict, which after a move shares no word with it."""
    return f"{statement} lives 住在" if MOVED.search(statement) else statement


def _with_clause(text: str, new: str) -> tuple[Relation, str]:
    relations = {each: relation(new, each.text) for each in clauses_in(text)}
    rivals = [each for each in relations if relations[each] == "contradiction"]
    if len({each.heading for each in rivals}) == 1:  # under two headings, nobody can tell which is meant
        for rival in reversed(rivals):
            ending = re.search(r"[.。!！]?$", rival.text)
            worded = new.rstrip(".。!！") + (ending[0] if ending else "")
            text = text[: rival.start] + worded + text[rival.start + len(rival.text) :]
        return "contradiction", text
    if "duplicate" in relations.values():
        return "duplicate", text
    return "addition", f"{text.rstrip()}\n{new}"


def _says_no_more(later: Claim, earlier: Claim) -> bool:
    if not (later.verb or earlier.verb):  # "Ida owes Tom" is not "Tom owes Ida"
        return later.value == earlier.value
    is_same_point = (later.subject, later.verb) == (earlier.subject, earlier.verb)
    return later.words == earlier.words or (
        is_same_point and later.words < earlier.words and bool(later.value)
    )


def _is_on_the_same_point(later: Claim, earlier: Claim) -> bool:
    """One who tells of a change may name its subject more briefly than before."""
    is_briefer = later.is_a_change and bool(later.subject) and later.subject < earlier.subject
    is_same_subject = later.subject == earlier.subject or is_briefer
    is_same_verb = bool(later.verb) and later.verb == earlier.verb
    return is_same_subject and is_same_verb and later.owners == earlier.owners


def _excludes(later: Claim, earlier: Claim) -> bool:
    """Whether two values of one point cannot both hold."""
    if earlier.words <= later.words or len(earlier.value) > len(later.value) + _MOST_OTHER_WORDS:
        return False
    if later.verb == "prefers":  # window seats, and aisle seats
        return len(later.value) > 1 and later.value[1:] == earlier.value[1:]
    if later.verb in ONE_AT_A_TIME:  # but one may live in Leeds, and on the third floor
        return later.is_a_change or later.kind == earlier.kind
    if later.kind != earlier.kind:
        return False
    if later.kind == "figure":  # 3 years and 12 kilos can
        mine, theirs = ({word for word in each.value if word.isalpha()} for each in (later, earlier))
        return bool(later.subject or mine) and (mine <= theirs or theirs <= mine)
    if later.verb == "label" or not later.subject:  # "To do: …" and "I am …" take many
        return False
    return bool(later.kind or later.is_a_change or later.subject & _SINGLE)
