"""Which of the tools that bring no guide a question is about, judged by the words that they share with it."""

from collections.abc import Iterable, Sequence

from oxcart.core.guidance import Situation
from oxcart.core.specs import ToolSpec
from oxcart.core.text import QUOTED
from oxcart.files.passages import Passage
from oxcart.search.ranking import rank
from oxcart.search.terms import query_terms, terms
from oxcart.tools.toolbox import Toolbox

MOST_LISTED = 8
_SHORTLIST = 4

_VAGUE = frozenset(
    terms(
        "get find fetch look lookup check query compute calculate calc return retrieve current tool info data"
        " of by to for a str string text word number num value given"
    )
    + "计算 返回 获取 查询 一个 给定 输入 工具".split()  # as they are: `terms` would load a dictionary
)


def unguided(toolbox: Toolbox) -> dict[str, ToolSpec]:
    return {tool.name: tool.spec for tool in toolbox if tool.guide is None}


def too_many_to_list(toolbox: Toolbox) -> list[str]:
    names = list(unguided(toolbox))
    return names if len(names) > MOST_LISTED else []


def shortlist(toolbox: Toolbox, situation: Situation) -> tuple[ToolSpec, ...]:
    """The best few matches, the best last, where a small model looks first."""
    tools = unguided(toolbox)
    passages = [Passage(name, f"{name} {name} {_all_about(tool)}") for name, tool in tools.items()]
    hits = rank(passages, _asked(situation))[:_SHORTLIST]
    return tuple(tools[hit.passage.path] for hit in reversed(hits) if hit.score >= hits[0].score / 2)


def asked_for(tools: Iterable[ToolSpec], situation: Situation) -> list[ToolSpec]:
    """The tools whose whole name is in the question, or most of the first sentence of their description."""
    asked = set(terms(_asked(situation)))
    return [
        tool
        for tool in tools
        if _share_asked(tool.name, asked) == 1 or _share_asked(tool.summary, asked) > 0.6
    ]


def touches(tool: ToolSpec, situation: Situation) -> bool:
    """Whether the question has half of the tool's name, or two words of what is said about it."""
    return _has_half_the_name(tool, situation) or words_shared(tool, situation) >= 2


def fits(tool: ToolSpec, situation: Situation) -> bool:
    """Stricter than `touches`: two shared words and, where files may hold the answer, half the name too."""
    is_named = _has_half_the_name(tool, situation)
    return words_shared(tool, situation) >= 2 and (is_named or not situation.sources)


def without_outdone(tools: Sequence[ToolSpec], situation: Situation) -> list[ToolSpec]:
    """Leaves out a look-alike: another tool has every word that it shares with the question, and more.

    One that the question names stays, since it may be a step toward the other.
    """
    asked = set(terms(_asked(situation)))
    shared = [_shared(tool, situation) for tool in tools]
    return [
        tool
        for tool, words in zip(tools, shared, strict=True)
        if _share_asked(tool.name, asked) == 1 or not any(words < other for other in shared)
    ]


def words_shared(tool: ToolSpec, situation: Situation) -> int:
    return len(_shared(tool, situation))


def telling_words(text: str) -> set[str]:
    return {word for word in query_terms(text) if not word.isdigit()} - _VAGUE


def _shared(tool: ToolSpec, situation: Situation) -> set[str]:
    return _roots(telling_words(_all_about(tool))) & _roots(terms(_asked(situation)))


def _roots(stems: Iterable[str]) -> set[str]:
    """Five letters each, since a stemmer would keep "convert" and "conversion" apart."""
    return {stem[:5] for stem in stems}


def _has_half_the_name(tool: ToolSpec, situation: Situation) -> bool:
    return _share_asked(tool.name, set(terms(_asked(situation)))) >= 0.5


def _asked(situation: Situation) -> str:
    """The question without its quoted text, which is a tool's input and says nothing about which tool."""
    return QUOTED.sub(" ", f"{situation.question}\n{situation.in_english}")


def _all_about(tool: ToolSpec) -> str:
    return " ".join([tool.name, tool.description, *tool.properties])


def _share_asked(text: str, asked: set[str]) -> float:
    words = telling_words(text)
    return len(words & asked) / (len(words) or 1)
