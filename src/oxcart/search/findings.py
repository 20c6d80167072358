"""What a search of a folder found, and what it tells of the files that it could not read."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

from oxcart.core.text import count_of, listed_names
from oxcart.files.passages import Passage
from oxcart.search.ranking import Hit, close_to_best
from oxcart.search.terms import content_terms, query_terms

_MOST_CAUSES = 4


@dataclass(frozen=True)
class Findings:
    hits: list[Hit]
    is_weak: bool = False
    """No passage has more than half of the query's words, by their weight."""
    searched: int = 0
    unreadable: int = 0
    notes: tuple[str, ...] = ()
    unread: tuple[str, ...] = ()
    """On what was not searched, but shows no link to the query. It matters if that finds no answer."""
    other_gaps: str = ""
    """What is always passed over. It is worth telling only if nothing was found."""

    names: tuple[str, ...] = ()
    """Of all the files that were listed for it."""
    holders: Mapping[str, frozenset[str]] = field(default_factory=dict)
    """For each of the query's terms, the files that have it. This and the rest come from `survey`."""
    around: Mapping[Passage, tuple[Passage | None, Passage | None]] = field(default_factory=dict)
    """The passages before and after each hit."""
    likeness: Mapping[str, float] = field(default_factory=dict)
    """For the other files that are nearest in meaning, that of their best passage."""

    @property
    def nothing(self) -> str:
        return f"Nothing found in {count_of(self.searched, 'file')}. {self.other_gaps}".strip()


class FileState(NamedTuple):
    kind: Literal["read", "cut", "unreadable", "binary"]
    problem: str = ""
    """What was not read, with the cause and the remedy."""
    caution: str = ""
    """To be told with any passage of the file."""


def with_gaps(
    found: Findings, query: str, names: Sequence[str], indexed: Mapping[str, FileState]
) -> Findings:
    """A file's problem is a note if its name or its text has a link to the query."""
    states = {name: indexed[name] for name in names if name in indexed}
    wanted = set(query_terms(query))
    best = [hit.passage.path for hit in close_to_best(found.hits, 0.5)[:3]]
    problems = {name: state.problem for name, state in states.items() if state.problem}
    linked = {
        name: problem
        for name, problem in problems.items()
        if name in best or states[name].kind == "cut" or wanted & content_terms(name.rpartition(".")[0])
    }
    cautions = dict.fromkeys(states[name].caution for name in best if name in states)
    notes = [*found.notes, *_notes_on(linked), *filter(None, cautions)]
    if waiting := [name for name in names if name not in states]:
        count, remedy = count_of(len(waiting), "file"), "search again, or run `oxcart index`"
        notes.append(f"{count} not indexed yet ({remedy}): {listed_names(waiting)}.")
    kinds = Counter(state.kind for state in states.values())
    unlinked = {name: problem for name, problem in problems.items() if name not in linked}
    return replace(
        found,
        searched=kinds["read"] + kinds["cut"],
        unreadable=kinds["unreadable"],
        notes=tuple(notes),
        unread=(*_notes_on(unlinked), *found.unread),
    )


def _notes_on(problems: Mapping[str, str]) -> list[str]:
    """Files with the same cause and remedy share a note."""
    by_cause: dict[str, list[str]] = {}
    for name, problem in problems.items():
        by_cause.setdefault(problem.replace(name, ""), []).append(name)
    groups = list(by_cause.values())
    notes = [
        problems[first] + (f" Likewise {listed_names(others)}." if others else "")
        for first, *others in groups[:_MOST_CAUSES]
    ]
    if rest := [name for names in groups[_MOST_CAUSES:] for name in names]:
        notes.append(f"{count_of(len(rest), 'more file')} could not be read in full: {listed_names(rest)}.")
    return notes
