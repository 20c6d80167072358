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
    """The indexes of the sentences that match the task, the best first.

    A name in the task says which of many like things is meant, however common it is in the text.
    A code is often what is sought.
    """
    names = set(terms(" ".join([*_NAME.findall(task), *quoted_in(task)])))
    hits = rank((Passage("", sentence, line=at) for at, sentence in enumerate(sentences)), task)
    names &= {term for hit in hits for term in hit.matched}
    scores: dict[int, float] = {}
    for hit in hits:
        score = hit.score / hits[0].score + 2 * len(hit.matched & names) / (len(names) or 1)
        scores[hit.passage.line or 0] = 2 * score if _CODE.search(hit.passage.text) else score
    least = max(scores.values(), default=0) * close_to_best
    return sorted((at for at in scores if scores[at] >= least), key=lambda at: -scores[at])


def standing_out(sentences: Sequence[str]) -> list[int]:
    """The indexes of sentences that have a code of a rare shape, then of those made of rare words."""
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
    """The indexes of matching sentences and of those that stand out, one of each in turn."""
    pairs = zip_longest(matching(sentences, task), standing_out(sentences))
    return list(dict.fromkeys(at for pair in pairs for at in pair if at is not None))


def with_neighbours(places: Sequence[int], sentences: Sequence[str]) -> list[int]:
    """Add the lines around the best one, which may be only a heading or one field of a record."""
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
    """Take sentences in the order of `places` while there is room. Returns their indexes, ascending."""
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
    """A word in lower case; anything else as its pattern, so that AB-12 and XY-34 are both AA-00."""
    return word.lower() if word.replace("-", "").isalpha() else word.translate(_SHAPES)
