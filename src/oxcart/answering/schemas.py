"""Tables as evidence: their columns, how they join, and the cells that the question speaks of."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from oxcart.answering.linking import likely_tables
from oxcart.core.messages import Source
from oxcart.core.text import estimate_tokens, mentions
from oxcart.files.file import File
from oxcart.files.tables.catalog import Catalog
from oxcart.files.tables.kinds import Join, Shape, Table
from oxcart.skills.presenting import MOST_COLUMNS, show_shape, show_value, source_of

MOST_TABLES = 6
_MOST_SIMILAR = 3


@dataclass
class Schemas:
    columns: str = ""
    """The same for every question on these tables."""
    cells: str = ""
    """With the keys between the tables that the question likely needs."""
    sources: list[Source] = field(default_factory=list)
    names: list[str] = field(default_factory=list)
    values: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def schemas_of(catalog: Catalog, files: Sequence[File], question: str, budget: int) -> Schemas:
    tables: list[Table] = [table for file in files for table in catalog.tables_in(file)]
    if not tables:
        return Schemas()
    notes = []
    if len(tables) > MOST_TABLES:  # of many sheets, those that the question names
        tables.sort(key=lambda table: not mentions(question, table.sheet or table.name))
        notes.append(f"More tables: {', '.join(table.name for table in tables[MOST_TABLES:][:20])}.")
    shapes = catalog.shapes(chosen := tuple(tables[:MOST_TABLES]), question)
    for samples in (2, 1, 0):
        lines = [show_shape(shape, samples=samples) for shape in shapes]
        if estimate_tokens("\n".join(lines)) <= budget:
            break
    joins = catalog.joins(chosen) if len(chosen) > 1 else []
    likely = set(likely_tables(shapes, joins, question) or chosen)
    return Schemas(
        "\n".join(lines),
        "\n".join([*_keys(shapes, joins, likely), *_cells_in(shapes, likely, question)]),
        [source_of(shape.table, line) for shape, line in zip(shapes, lines, strict=True)],
        [name for shape in shapes for name in (shape.sql, *(each.sql for each in shape.columns))],
        [value for shape in shapes for column in shape.columns for value in column.mentioned],
        notes,
    )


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
    for shape in shapes:
        if named := [each.sql for each in shape.columns[MOST_COLUMNS:] if mentions(question, each.name)]:
            yield f"{shape.sql} also has: {', '.join(named)}"
