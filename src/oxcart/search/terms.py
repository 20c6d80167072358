"""The words of a text, as the index and the query both see them."""

import re
import threading
import unicodedata
from collections.abc import Callable
from functools import cache

import Stemmer

from oxcart.core.text import HAN, well_formed

MAX_QUERY_TERMS = 32
_MOST_PAIRS = 48
_A_PAIR, _A_NAME = 0.5, 2.0

_WORD = re.compile(rf"([{HAN}]+)|[^\W_{HAN}]+")
_HAN = re.compile(f"[{HAN}]")
_ACCENT = re.compile("[\u0300-\u036f]")
_CAMEL_HUMP = re.compile(r"(?<=[a-z]{2})(?=[A-Z][a-z])")
_NAME_AND_NUMBER = re.compile(r"([a-z]{3,})([0-9]+)")
_STOP_WORDS = frozenset(
    """a about after all also am an and any are as at be been before being but by can could d did do does
    doing for from give had has have he her here him his how i if in into is it its just know let like ll m
    many me much my need no not of on one or our out please re s say says she should show so some t tell than
    that the their them then there these they this those to up us ve want was we were what when where which
    who whom whose why will with would you your
    的 了 是 在 和 与 及 或 我 你 他 她 它 我们 你们 他们 这 那 这个 那个 这些 哪 哪个 哪些 哪里 哪儿
    什么 怎么 怎样 如何 为什么 多少 几 吗 呢 吧 啊 请 请问 帮 帮我 一下 有 没有 里 中 里面 把 被 给 对
    从 到 就 都 也 还 要 该 应该 可以 能 会 过 个 为 告诉""".split()
)
_stemmers = threading.local()


def terms(text: str) -> list[str]:
    """Stems of English words, and Chinese words with the shorter words inside them."""
    return _stemmed(_words(text))


def query_terms(query: str) -> list[str]:
    """Without stop words, which make a search slow and its ranking worse, unless there is nothing else."""
    words = _words(query[:4000])
    telling = [word for word in words if word not in _STOP_WORDS] or words
    return list(dict.fromkeys(_stemmed(telling)))[:MAX_QUERY_TERMS]


def index_terms(text: str) -> list[str]:
    """With every pair of Chinese characters, since a name that the dictionary lacks is cut in many ways.

    A run's last character is added, so that each character starts some term.
    """
    words, runs = terms(text), [] if text.isascii() else _WORD.findall(folded(text))
    pairs = [pair for run in runs for pair in _pairs(run)]
    are_pairs = set(pairs)
    return [*(word for word in words if word not in are_pairs), *pairs, *(run[-1] for run in runs if run[1:])]


def weighted_terms(query: str) -> dict[str, float]:
    """What to look for among `index_terms`. A Chinese name is short, and so needs more weight."""
    weights = dict.fromkeys(query_terms(query), 1.0)
    for run in filter(None, _WORD.findall(folded(query[:4000]))):
        import rjieba

        tagged = rjieba.tag(run)
        telling = "".join(" " if word in _STOP_WORDS else word for word, _ in tagged)
        for pair in (pair for part in telling.split() for pair in _pairs(part)):
            if len(weights) < MAX_QUERY_TERMS + _MOST_PAIRS:
                weights.setdefault(pair, _A_PAIR)
        weights |= {word: _A_NAME for word, kind in tagged if kind.startswith("nr") and word in weights}
    return weights


def content_terms(text: str) -> set[str]:
    return set(_stemmed([word for word in _words(text) if word not in _STOP_WORDS]))


def is_found_in(word: str, words: set[str]) -> bool:
    """Whole, as the start of a word, or in Chinese as any part of one."""
    if word in words or not can_be_a_part(word):
        return word in words
    return any(each.startswith(word) if word.isascii() else word in each for each in words)


def can_be_a_part(word: str) -> bool:
    return word.isalpha() and (len(word) >= 3 or _HAN.match(word) is not None)


def folded(text: str) -> str:
    """Without case or accents, and in simplified Chinese."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", _ACCENT.sub("", unicodedata.normalize("NFKD", text)))
        text = _simplifier()(well_formed(text)) if _HAN.search(text) else text
    return text.casefold()


@cache
def _simplifier() -> Callable[[str], str]:
    import opencc

    convert: Callable[[str], str] = opencc.OpenCC("t2s").convert
    return convert


def _pairs(run: str) -> list[str]:
    return [run[at : at + 2] for at in range(len(run) - 1)]


def _words(text: str) -> list[str]:
    words = []
    for word in _WORD.finditer(folded(_CAMEL_HUMP.sub(" ", text))):
        if word[1]:
            import rjieba  # loads its dictionary, which English text should not wait for

            words += rjieba.cut_for_search(word[1])
        else:
            words.append(word[0])
            if glued := _NAME_AND_NUMBER.fullmatch(word[0]):
                words += glued.groups()
    return words


def _stemmed(words: list[str]) -> list[str]:
    if not hasattr(_stemmers, "english"):
        _stemmers.english = Stemmer.Stemmer("english")
    stems: list[str] = _stemmers.english.stemWords(words)
    return stems
