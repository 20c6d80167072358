"""What an answer rests on, going by the calls that were made and by where its words are found."""

from collections.abc import Iterable

from oxcart.answering.messages import is_not_found
from oxcart.answering.results import COMPUTING
from oxcart.context.state import RunState
from oxcart.core.events import Basis, RunResult
from oxcart.core.figures import Backing, figures_in, trusted_text
from oxcart.core.messages import Source
from oxcart.core.text import is_chinese
from oxcart.search.terms import content_terms, is_found_in

_SEARCHING = ("local_file_search", "recall")
_EMPTY_WORDS = frozenset(["yes", "不", "不是", "是的"])
_ENOUGH = 0.34
"""Of an answer's new words, the share that a text must have to be what it rests on."""


def basis_of(result: RunResult, state: RunState) -> Basis:
    worked = [each for each in state.results if not each.error]
    if is_not_found(result.answer):
        return "not found"
    if any(each.call.name in COMPUTING for each in state.results):
        return "computation"
    if any(each.files or not (each.sources or each.call.name in _SEARCHING) for each in worked):
        return "tool"
    files = text_of(each for each in result.sources if not each.memory_id)
    texts: dict[Basis, str] = {
        "memory": text_of(each for each in result.sources if each.memory_id),
        "quotation": files and "\n".join([files, *map(trusted_text, worked)]),
        "conversation": "\n".join(map(trusted_text, state.history)),
    }
    words = content_terms(result.answer) - content_terms(state.started.prompt) - _EMPTY_WORDS
    shares = {basis: _share_backed(words, text, result.answer) for basis, text in texts.items() if text}
    best = max(shares, key=shares.__getitem__, default=None)
    return best if best and shares[best] >= _ENOUGH else "general knowledge"


def text_of(sources: Iterable[Source]) -> str:
    return "\n".join(f"{each.path}\n{each.excerpt}" for each in sources)


def _share_backed(words: set[str], text: str, answer: str) -> float:
    """A figure that is there counts for all. Words cannot be compared across languages."""
    figures = [each for each in figures_in(answer) if content_terms(each) <= words]
    if not words or (figures and not Backing(text).lacks(" ".join(figures))):
        return 1.0
    known = content_terms(text)
    share = sum(is_found_in(word, known) for word in words) / len(words)
    is_translated = is_chinese(answer) != is_chinese(text) and not figures and len(words) > 3
    return max(share, _ENOUGH) if is_translated else share
