"""Which sentences of a long text matter: those that match the task, and those unlike all the rest.

The second kind is for what is worded unlike the task, such as the one error in a log.
"""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import zip_longest
from statistics import median

from oxcart.core.text import HAN, estimate_tokens, quoted_in
from oxcart.files.passages import Passage
from oxcart.search.ranking import rank
from oxcart.search.terms import terms

_FRAGMENT = re.compile(r".{0,60}[^.!?。！？]")
_NAME = re.compile(r"(?<=[^.!?\s] )[A-Z][a-z]+|[A-Za-z]+-?\d[\w-]*")
_CODE = re.compile(r"[A-Z]{2}-?\d\d|\d-?[A-Z]{2}|[A-Z]\d[A-Z\d]{2}")
_WORD = re.compile(rf"[{HAN}]|[A-Za-z0-9-]+")
_SHAPES = str.maketrans("123456789BCDEFGHIJKLMNOPQRSTUVWXYZ", "0" * 9 + "A" * 25)
_MOST_COMPARED = 20_000


def matching(sentences: Sequence[str], task: str, *, close_to_best: float = 0.4) -> list[int]:
    """Their places, the best first.

    A name in the task says which of many like things is meant, however common it is in the text.
    A code is often what is sought.
    """
    names = set(terms(" ".join([*_NAME.findall(task), *quoted_in(task)])))
    hits = rank((Passage("", sentence, line=at) for at, sentence in enumerate(sentences)), task)
    names &= {term for hit in hits for term in hit.matched}
    scores = {
        hit.passage.line or 0: (hit.score / hits[0].score + 2 * len(hit.matched & names) / (len(names) or 1))
        * (2 if _CODE.search(hit.passage.text) else 1)
        for hit in hits
    }
    least = max(scores.values(), default=0) * close_to_best
    return sorted((at for at in scores if scores[at] >= least), key=lambda at: -scores[at])


def standing_out(sentences: Sequence[str]) -> list[int]:
    """Those with a code of a rare shape, then those made of rare words."""
    words = [set(map(_shape, _WORD.findall(sentence))) for sentence in sentences[:_MOST_COMPARED]]
    spread = Counter(word for each in words for word in each)
    rarity = [sum(1 / spread[word] for word in each) / (len(each) + 2) for each in words]
    usual = median(rarity or [0])
    coded = {
        at for at, each in enumerate(words) if any(spread[word] <= 2 and _CODE.search(word) for word in each)
    }
    rare = (at for at in range(len(words)) if at in coded or rarity[at] > 2 * usual)
    return sorted(rare, key=lambda at: (at not in coded, -rarity[at]))


def salient(sentences: Sequence[str], task: str) -> list[int]:
    """Of both kinds in turn."""
    pairs = zip_longest(matching(sentences, task), standing_out(sentences))
    return list(dict.fromkeys(at for pair in pairs for at in pair if at is not None))


def with_neighbours(places: Sequence[int], sentences: Sequence[str]) -> list[int]:
    """The best line may be only a heading, or one field of a record."""
    if not places:
        return []
    best, steps = places[0], []
    if _FRAGMENT.fullmatch(sentences[best]):
        steps = [1, -1, 2, -2, 3]
    elif not any(map(str.isdigit, sentences[best])):
        steps = [1]
    near = [best + step for step in steps if 0 <= best + step < len(sentences)]
    return [*places[:2], *near, *places[2:]]


def first_that_fit(places: Iterable[int], sentences: Sequence[str], room: int) -> list[int]:
    """In the text's order."""
    chosen: dict[str, int] = {}
    for at in places:
        size = estimate_tokens(sentences[at]) + 2
        if size <= room and sentences[at] not in chosen:
            chosen[sentences[at]] = at
            room -= size
        elif room < 10:
            break
    return sorted(chosen.values())


def _shape(word: str) -> str:
    """All dates are alike, and so are all codes of one pattern."""
    return word.lower() if word.replace("-", "").isalpha() else word.translate(_SHAPES)
