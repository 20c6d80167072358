"""Which tables and columns a question likely needs. Shown the keys of all, a small model joins all."""

from collections import Counter
from collections.abc import Sequence

from oxcart.core.text import mentions
from oxcart.files.mentions import without_names
from oxcart.files.tables.kinds import Column, Join, Shape, Table
from oxcart.search.terms import content_terms

_BY_NAME = 1.5
"""What a table's name counts for, against one word of its columns or cells."""


def likely_tables(shapes: Sequence[Shape], joins: Sequence[Join], question: str) -> list[Table]:
    """The fewest that have the question's words, and those between them. None if no word tells."""
    asked = content_terms(question)
    keys = {side for join in joins for side in join.sql.split(" = ")}
    worth = {shape.table: _worth_of_words(shape, asked, keys) for shape in shapes}
    chosen: list[Table] = []
    while True:
        gains = {table: _gain(worth[table], [worth[each] for each in chosen]) for table in worth}
        best = max(gains, key=gains.__getitem__)
        if not gains[best]:
            return [shape.table for shape in shapes if shape.table in chosen]
        chosen += _path(best, chosen, joins)


def named_columns(shape: Shape, question: str) -> list[Column]:
    """Those whose whole name is in the question, and then those with a word of it that no other has."""
    asked = content_terms(without_names(question, [shape.table.file.name]))
    words = {column: content_terms(column.name) for column in shape.columns}
    uses = Counter(word for each in words.values() for word in each)
    whole = [each for each in words if mentions(question, each.name) or set() < words[each] <= asked]
    return [
        *dict.fromkeys(
            [*whole, *(each for each in words if any(uses[word] == 1 for word in words[each] & asked))]
        )
    ]


def _worth_of_words(shape: Shape, asked: set[str], keys: set[str]) -> dict[str, float]:
    """A column that only refers to another table has that table's words, and does not count."""
    names = [column.name for column in shape.columns if f"{shape.sql}.{column.sql}" not in keys]
    cells = [cell for column in shape.columns for cell in column.mentioned]
    within = dict.fromkeys(content_terms(" ".join([*names, *cells])) & asked, 1.0)
    name = content_terms(shape.table.name)
    return (
        within | dict.fromkeys(name, _BY_NAME) if name <= asked else dict.fromkeys(name & asked, 0.5) | within
    )


def _gain(words: dict[str, float], chosen: Sequence[dict[str, float]]) -> float:
    return sum(
        max(0, worth - max([0, *(each.get(word, 0) for each in chosen)])) for word, worth in words.items()
    )


def _path(start: Table, ends: Sequence[Table], joins: Sequence[Join]) -> list[Table]:
    """The tables on the shortest way to one of `ends`, or only the start."""
    paths, seen = [[start]], {start}
    for path in paths:
        beside = [table for join in joins if path[-1] in join.tables for table in join.tables - seen]
        if any(table in ends for table in beside):
            return path
        seen.update(beside)
        paths += [[*path, table] for table in beside]
    return [start]
