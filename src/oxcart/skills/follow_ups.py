"""A follow-up such as "and only March?", completed with what it leaves unsaid from the question before."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

from oxcart.core.errors import ToolError
from oxcart.core.guidance import Situation
from oxcart.files.file import File
from oxcart.files.mentions import named_files, without_names
from oxcart.files.tables.kinds import Column, Shape
from oxcart.search.ranking import rank
from oxcart.search.terms import content_terms, terms
from oxcart.skills import cues
from oxcart.skills.resources import Resources
from oxcart.skills.sql_grammar import as_said, named_in

_YEAR = re.compile(r"(?<!\d)(?:19|20)\d\d(?!\d)")
_ALL_YEAR = re.compile(
    r"(?i)\b(?:all|every|any|whole|full) (?:the )?(?:months?|quarters?|year)\b|全年|所有月份?"
)
_ALL = re.compile(r"(?i)\b(?:all|every\w*|overall)\b|所有|全部|整体|总体")
_IN_TOTAL = re.compile(r"(?i)\b(?:in total|altogether)\b|[总一]共")
_OF_THE_TABLE = re.compile(r"(?i)\bin it\W*$|\bdoes it have\b")
_ONE_OF_A_KIND = (
    (cues.MOST, cues.LEAST),
    (cues.AVERAGE, cues.MEDIAN, cues.TOTAL, cues.HOW_MANY),
    (cues.MONTH, cues.QUARTER),
    (cues.BOUND,),
    (_YEAR,),
)
"""Where both questions have one of a kind, the follow-up's takes the other's place."""
_FILLER = frozenset(
    terms("only now again still same instead right correct check try ok okay")
    + "那么 只 只看 只算 看 算 再 再算 再查 一次 一遍 现在 还有 那 呢 份".split()
)
_FRAGMENT_WORDS = 4


@dataclass(frozen=True)
class Lookup:
    """What evidence is looked for."""

    text: str
    files: Sequence[File] = ()
    """Shown as if the text named them."""
    focus: str = ""
    must_match: frozenset[str] = frozenset()
    """The new words of a follow-up. A passage without one of them answers only the question before."""


class FollowUps:
    def __init__(self, resources: Resources, table_suffixes: tuple[str, ...]) -> None:
        self._resources = resources
        self._table_suffixes = table_suffixes

    def lookup_for(self, question: str, earlier: Situation) -> Lookup:
        named = named_files(question, self._resources.workspace)
        leans_back = cues.FOLLOW_UP.search(question)
        if named.missing or named.to_write or earlier.evidence.to_write or (named.found and not leans_back):
            return Lookup(question)
        if named.found:
            is_only_a_name = not own_words(without_names(question, [file.name for file in named.found]))
            before = without_names(earlier.question, (*earlier.evidence.named, *earlier.evidence.missing))
            return Lookup(f"{before} {question}" if is_only_a_name else question)
        in_view = self._resources.files_in_view(earlier)
        with suppress(ToolError):  # the file's fault will show if the question leads to it
            return self._in_tables(question, earlier, in_view) or (
                self._in_documents(question, earlier, in_view) if leans_back else Lookup(question)
            )
        return Lookup(question)

    def _in_tables(self, question: str, earlier: Situation, in_view: Sequence[File]) -> Lookup | None:
        tables = [file for file in in_view if file.suffix in self._table_suffixes]
        shapes, before = (self._resources.shapes_of(tables, each) for each in (question, earlier.question))
        whole = _completed(question, earlier.question, shapes, before) if shapes else None
        return Lookup(whole, tables) if whole else None

    def _in_documents(self, question: str, earlier: Situation, in_view: Sequence[File]) -> Lookup:
        words = own_words(question)
        if not words:
            return Lookup(f"{earlier.question} {question}")
        named = [file for file in in_view if file.name in earlier.evidence.named]
        documents = [file for file in named if file.suffix not in self._table_suffixes]
        holding = [file for file in documents if rank(self._resources.reader.read(file).passages(), question)]
        if holding or named or not in_view:
            return Lookup(question, holding)
        return Lookup(f"{earlier.question} {question}", focus=question, must_match=frozenset(words))


def own_words(question: str) -> set[str]:
    return content_terms(question) - _FILLER


def _completed(
    question: str, earlier: str, shapes: Sequence[Shape], earlier_shapes: Sequence[Shape]
) -> str | None:
    """`None` if it is not about the tables. Each list of shapes knows the values that its question has."""
    if _OF_THE_TABLE.search(question):
        return question
    columns, before = _columns_of(shapes), _columns_of(earlier_shapes)
    widening = [cue for cue in (_ALL_YEAR, _ALL) if cue.search(question)]
    said = f" {_without(question, [*widening, cues.EXCLUDING])}"  # a first word is taken for no month
    kinds = [cue for kind in _ONE_OF_A_KIND if any(cue.search(said) for cue in kind) for cue in kind]
    values = [each.name if each.is_a_flag else value for each in columns for value in each.mentioned]
    its_words = set(terms(" ".join([*values, *(each.name for each in named_in(question, columns))])))
    is_understood = bool(its_words or kinds or widening)
    other_words = own_words(_without(said, kinds)) - its_words
    if len(other_words) > (1 if is_understood else 0):
        return None
    is_fragment = is_understood and len(terms(question)) <= _FRAGMENT_WORDS
    if not (is_fragment or cues.FOLLOW_UP.search(question)):
        return question if its_words else None
    asks_for_everything = not (its_words or _ALL_YEAR.search(question)) and _is_for_everything(
        question, earlier
    )
    if asks_for_everything:
        replaced = [*kinds, cues.MONTH, cues.QUARTER, cues.BOUND, _YEAR, *_values_of(before)]
    else:
        replaced = [*kinds, *_replaced(question, columns, before)]
    return f"{_without(earlier, replaced)} {question}"


def _columns_of(shapes: Sequence[Shape]) -> list[Column]:
    return [column for shape in shapes for column in shape.columns]


def _is_for_everything(question: str, earlier: str) -> bool:
    """After an average, "and in total?" asks for another statistic of the same rows."""
    was_no_total = any(cue.search(earlier) for cue in (cues.AVERAGE, cues.MEDIAN, cues.MOST, cues.LEAST))
    return bool(_ALL.search(question) or (_IN_TOTAL.search(question) and not was_no_total))


def _replaced(
    question: str, columns: Sequence[Column], before: Sequence[Column]
) -> Iterator[re.Pattern[str]]:
    """The earlier values of each column that the follow-up speaks of, and the earlier amount."""
    renewed = {each.name for each in columns if each.mentioned or named_in(question, [each])}
    yield from _values_of([each for each in before if each.name in renewed])
    if _ALL_YEAR.search(question):
        yield from (cues.MONTH, cues.QUARTER)
    numeric = [each for each in columns if each.kind == "number"]
    if named_in(question, numeric) and not cues.BOUND.search(question):
        yield from (re.compile(rf"(?i)(?<![a-z]){as_said(each)}(?![a-z.])") for each in numeric)


def _values_of(columns: Sequence[Column]) -> list[re.Pattern[str]]:
    values = (value for column in columns if not column.is_a_flag for value in column.mentioned)
    return [re.compile(rf"(?i)(?<![a-z0-9]){re.escape(value)}(?:e?s)?(?![a-z0-9])") for value in values]


def _without(text: str, patterns: Sequence[re.Pattern[str]]) -> str:
    for pattern in patterns:
        text = pattern.sub(" ", text)
    return " ".join(text.split())
