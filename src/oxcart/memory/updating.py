"""Whether a statement repeats a sentence of a note, corrects it, or adds to the note. A model decides."""

import re
from collections.abc import Callable
from typing import Literal

from oxcart.core.errors import OxcartError
from oxcart.core.sentences import sentences_in
from oxcart.search.terms import content_terms

Relation = Literal["duplicate", "addition", "contradiction"]
Ask = Callable[[str], str]
"""From a prompt to a model's reply."""

_MOST_COMPARED = 3
_BULLET = re.compile(r"\A[-*+] ")
_PROMPT = """Compare a new statement with an old one. Reply with one word: "same" if it says nothing new, \
"changed" if the old one can no longer be true, or "both" if the two can be true together.

Old: The library is closed on Tuesdays. New: The library is closed on Fridays. Reply: both
Old: The alarm code is 1590. New: The alarm code is now 2264. Reply: changed
Old: Our accountant is Ms Okafor. New: Ms Okafor does our accounts. Reply: same
Old: Invoice 310 was sent. New: Invoice 311 was sent. Reply: both
Old: 仓库在二楼。 New: 仓库搬到五楼了。 Reply: changed
Old: My brother is a nurse. New: My brother is in Oslo. Reply: both
Old: My car is green. New: My car is silver. Reply: changed
Old: 我会弹钢琴。 New: 我会拉小提琴。 Reply: both

Old: {old} New: {new} Reply:"""


def is_the_same(one: str, other: str) -> bool:
    """To the letter, since the case of a password counts."""
    return one.rstrip(".。 \n").split() == other.rstrip(".。 \n").split()


def merged(note: str, statement: str, ask: Ask | None) -> tuple[Relation, str, str]:
    """What the statement is, the note with it worked in, and the sentences that gave way."""
    kinds: set[Relation] = set()
    replaced = []
    for new in _sentences_of(statement) or [statement]:
        kind, old = _compared(_sentences_of(note), new, ask)
        kinds.add(kind)
        if kind == "contradiction":
            note = note.replace(old, new)
            replaced.append(old)
        elif kind == "addition":
            note = f"{note.rstrip()}\n{new}"
    overall: Relation = "contradiction" if replaced else "addition" if "addition" in kinds else "duplicate"
    return overall, note, " ".join(replaced)


def _sentences_of(text: str) -> list[str]:
    return [_BULLET.sub("", each) for each in sentences_in(text) if not each.startswith("#")]


def _compared(sentences: list[str], new: str, ask: Ask | None) -> tuple[Relation, str]:
    """In doubt it is an addition, which loses nothing. So it is if it contradicts several sentences."""
    if any(is_the_same(old, new) for old in sentences):
        return "duplicate", ""
    if ask is None:
        return "addition", ""
    words = content_terms(new)
    nearest = sorted(sentences, key=lambda old: -len(words & content_terms(old)))[:_MOST_COMPARED]
    verdicts = [_verdict(old, new, ask) for old in nearest]
    if "same" in verdicts:
        return "duplicate", ""
    changed = [old for old, verdict in zip(nearest, verdicts, strict=True) if verdict == "changed"]
    is_clear = len(changed) == 1 and sum(changed[0] in each for each in sentences) == 1
    return ("contradiction", changed[0]) if is_clear else ("addition", "")


def _verdict(old: str, new: str, ask: Ask) -> str:
    try:
        words = re.findall(r"[a-z]+", ask(_PROMPT.format(old=old, new=new)).lower())
    except OxcartError:
        return ""
    return words[0] if words else ""
