"""Whether a statement repeats a sentence of a note, corrects it, or adds to the note. A model decides."""

import re
from typing import Literal

from oxcart.core.errors import OxcartError
from oxcart.core.text import sentences_in
from oxcart.memory.conversations import Ask
from oxcart.search.terms import content_terms

Relation = Literal["duplicate", "addition", "contradiction"]

_MOST_COMPARED = 3
_BULLET = re.compile(r"\A[-*+] ")
# Made to name what each is about first, a small model far less often takes a like fact for a changed one.
_PROMPT = """Compare a new statement with an old one. Say what each tells, then end with one word: \
"same" if the new one says nothing new, "changed" if it gives the very same thing another value, \
or "both" if the two can be true together.

Old: The library is closed on Tuesdays. New: The library is closed on Fridays.
Reply: a closing day; a closing day; there can be several: both
Old: The alarm code is 1590. New: The alarm code is now 2264.
Reply: the alarm code; the alarm code; there is only one: changed
Old: Room 3 has 20 seats. New: Room 5 has 45 seats.
Reply: room 3's seats; room 5's seats; different things: both
Old: Our accountant is Ms Okafor. New: Ms Okafor does our accounts.
Reply: our accountant; our accountant; nothing new: same
Old: 仓库在二楼。 New: 仓库搬到五楼了。
Reply: 仓库的位置; 仓库的位置; there is only one: changed
Old: My brother's bank is Nordbank. New: My bank is now Lloyds.
Reply: my brother's bank; my bank; different things: both
Old: My car is green. New: My car is silver.
Reply: my car's colour; my car's colour; there is only one: changed
Old: 我会弹钢琴。 New: 我会拉小提琴。
Reply: 我会的一种乐器; 我会的一种乐器; there can be several: both

Old: {old} New: {new}
Reply:"""


def is_the_same(one: str, other: str) -> bool:
    """To the letter, since the case of a password counts."""
    return one.rstrip(".。 \n").split() == other.rstrip(".。 \n").split()


def merged(note: str, statement: str, ask: Ask | None) -> tuple[Relation, str, str]:
    """What the statement is, the note with it worked in, and the sentences that gave way."""
    overall: Relation = "duplicate"
    replaced = []
    for new in _sentences_of(statement) or [statement]:
        kind, old = _compared(_sentences_of(note), new, ask)
        if kind == "contradiction":
            note = note.replace(old, new)
            replaced.append(old)
        elif kind == "addition":
            overall, note = kind, f"{note.rstrip()}\n{new}"
    return "contradiction" if replaced else overall, note, " ".join(replaced)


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
        words = re.findall(r"[a-z]+", ask(_PROMPT.format(old=old, new=new)).partition("\n")[0].lower())
    except OxcartError:
        return ""
    return words[-1] if words else ""
