"""Tables as evidence: their columns, how they join, and the cells that the question speaks of."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress

from oxcart.builtin.presenting import show_shape, show_value, sources_of
from oxcart.builtin.resources import Resources
from oxcart.core.errors import ToolError
from oxcart.core.messages import Evidence
from oxcart.core.text import estimate_tokens, mentions
from oxcart.files.mentions import without_names
from oxcart.files.passages import Passage
from oxcart.files.readers import format_of
from oxcart.files.tables.catalog import Catalog
from oxcart.files.tables.kinds import Column, Join, Shape, Table
from oxcart.search.terms import content_terms

_LONG_TABLE = 10
"""Rows. A document's table that is shorter, or is all in view, is read as text."""
_MOST_WITHIN = 2
_BY_NAME = 1.5
"""What a table's name counts for, against one word of its columns or cells."""
MOST_TABLES = 6
_MOST_SIMILAR = 3
_MOST_ROWS, _WIDEST_ROW = 2, 13
_FEW_COLUMNS = 8
"""Among more, a small model needs help to find the one that is meant."""


def schemas_of(catalog: Catalog, tables: list[Table], question: str, budget: int) -> Evidence:
    """Its `columns` are the same for every question on these tables. Its `text` is for this one."""
    if not tables:
        return Evidence()
    notes = []
    if len(tables) > MOST_TABLES:  # of many sheets, those that the question names
        tables.sort(key=lambda table: not mentions(question, table.sheet or table.name))
        notes.append(f"More tables: {', '.join(table.name for table in tables[MOST_TABLES:][:20])}.")
    shapes = catalog.shapes(chosen := tuple(tables[:MOST_TABLES]), question)
    for samples in (2, 1, 0):
        lines = [show_shape(shape, samples=samples) for shape in shapes]
        if estimate_tokens("\n".join(lines)) <= budget:
            break
    # A part beside its whole is a choice for the model, and no table to join.
    parts = {(part.file.name, part.sheet) for table in chosen for part in table.parts}
    apart = tuple(table for table in chosen if table.parts or (table.file.name, table.sheet) not in parts)
    joins = catalog.joins(apart) if len(apart) > 1 else []
    likely = set((likely_tables(shapes, joins, question) if apart == chosen else ()) or chosen)
    rows = _rows_of(shapes[0]) if len(shapes) == 1 else []
    return Evidence(
        columns="\n".join(lines),
        text="\n".join([*_keys(shapes, joins, likely), *_cells_in(shapes, likely, question), *rows]),
        sources=tuple(
            each
            for shape, line in zip(shapes, lines, strict=True)
            for each in sources_of(shape.table, "\n".join([line, *rows]))
        ),
        names=tuple(name for shape in shapes for name in (shape.sql, *(each.sql for each in shape.columns))),
        values=tuple(value for shape in shapes for column in shape.columns for value in column.mentioned),
        notes=tuple(notes),
    )


def _rows_of(shape: Shape) -> list[str]:
    """With its rowid and its other cells, the row after it or one like it takes no subquery."""
    if len(shape.columns) > _WIDEST_ROW or len(shape.rows) > _MOST_ROWS:
        return []
    return [
        f"rowid {place}: "
        + "; ".join(
            f"{column.sql} {cell if column.kind == 'number' else show_value(cell)}"
            for column, cell in zip(shape.columns, row, strict=True)
            if cell is not None
        )
        for place, row in shape.rows.items()
    ]


def _keys(shapes: Sequence[Shape], joins: Sequence[Join], likely: set[Table]) -> Iterator[str]:
    if len(likely) < len(shapes):
        yield f"Likely needed: {', '.join(shape.sql for shape in shapes if shape.table in likely)}"
    if keys := [join.sql for join in joins if join.tables <= likely]:
        yield f"Keys: {'; '.join(keys)}"


def _cells_in(shapes: Sequence[Shape], likely: set[Table], question: str) -> Iterator[str]:
    columns = [
        (f"{shape.sql}." * (len(shapes) > 1) + column.sql, column)
        for shape in shapes
        for column in shape.columns
        if column.mentioned or shape.table in likely
    ]
    exact = [(name, column.mentioned) for name, column in columns if column.mentioned]
    similar = [(name, column.similar) for name, column in columns if column.similar and not exact]
    if listed := [
        f"{name} {', '.join(show_value(each, 60) for each in cells)}"
        for name, cells in exact + similar[:_MOST_SIMILAR]
    ]:
        yield f"Mentioned: {'; '.join(listed)}"
    if named := [
        f"{shape.sql}." * (len(shapes) > 1) + column.sql
        for shape in shapes
        if shape.table in likely and len(shape.columns) > _FEW_COLUMNS
        for column in named_columns(shape, question)
    ]:
        yield f"Columns like its words: {', '.join(named[:_FEW_COLUMNS])}"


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
    by_a_word = [each for each in words if any(uses[word] == 1 for word in words[each] & asked)]
    return list(dict.fromkeys([*whole, *by_a_word]))


def _worth_of_words(shape: Shape, asked: set[str], keys: set[str]) -> dict[str, float]:
    """A column that only refers to another table has that table's words, and does not count."""
    names = [column.name for column in shape.columns if f"{shape.sql}.{column.sql}" not in keys]
    cells = [cell for column in shape.columns for cell in column.mentioned]
    within = dict.fromkeys(content_terms(" ".join([*names, *cells])) & asked, 1.0)
    name = content_terms(shape.table.name)
    if name <= asked:
        return within | dict.fromkeys(name, _BY_NAME)
    return dict.fromkeys(name & asked, 0.5) | within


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


def with_like_ones_joined(
    resources: Resources, tables: Sequence[Table], question: str, singled_out: Sequence[str]
) -> list[Table]:
    """All files with a table's columns, as one table. One that the question may name follows it."""
    files = resources.workspace.listing().searched if tables else []
    asked, chosen = content_terms(question), []
    for table in tables:
        whole = None if table.file.name in singled_out else resources.tables.joined(table, files)
        parts = whole.parts if whole else ()
        named = [
            content_terms(f"{part.file.name.rpartition('.')[0]} {part.sheet or ''}") & asked for part in parts
        ]
        meant = [
            part
            for part, words in zip(parts, named, strict=True)
            if words and not any(words < each for each in named)
        ]
        chosen.append(whole or table)
        if len(meant) == 1:
            chosen.append(resources.tables.one_of(meant[0].file, meant[0].sheet))
    return list(dict.fromkeys(chosen))


def worth_querying(resources: Resources, passages: Sequence[Passage]) -> list[Table]:
    """The tables of which these passages show a part, where reading that would not do."""
    found = []
    for path in list(dict.fromkeys(passage.path for passage in passages))[-_MOST_WITHIN:]:
        own = [passage for passage in passages if passage.path == path]
        text = "\n".join(passage.with_heading for passage in own)
        with suppress(ToolError):
            file = resources.workspace.resolve(path)
            if format_of(file).tables:
                tables = resources.tables.within(file)[:_MOST_WITHIN]
                shapes = resources.catalog.shapes(tuple(tables), "")
                found += [shape.table for shape in shapes if shape.num_rows >= _LONG_TABLE]
            elif "|" in text:
                for table in resources.tables.within(file):
                    seen = sum(all(cell in text for cell in row) for row in table.cells)
                    found += [table] * (len(table.cells) > _LONG_TABLE and 1 < seen < 0.7 * len(table.cells))
    return found[-_MOST_WITHIN:]
