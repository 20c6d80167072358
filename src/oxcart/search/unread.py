"""Telling of the files that a search could not read, where that may matter."""

from collections.abc import Mapping

from oxcart.core.text import count_of, listed_names

_MOST_CAUSES = 4


def notes_on(problems: Mapping[str, str]) -> tuple[str, ...]:
    """`problems` has each file's cause and remedy. Files with the same one share a note."""
    by_cause: dict[str, list[str]] = {}
    for name, problem in problems.items():
        by_cause.setdefault(problem.replace(name, ""), []).append(name)
    notes = [problems[first] + _likewise(others) for first, *others in by_cause.values()]
    rest = [name for names in [*by_cause.values()][_MOST_CAUSES:] for name in names]
    more = f"{count_of(len(rest), 'more file')} could not be read in full: {listed_names(rest)}."
    return (*notes[:_MOST_CAUSES], *[more] * bool(rest))


def _likewise(names: list[str]) -> str:
    return f" Likewise {listed_names(names)}." if names else ""
