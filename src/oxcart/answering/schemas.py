"""Tables as evidence: their columns, how they join, and the cells that the question speaks of."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from oxcart.answering.linking import likely_tables, named_columns
from oxcart.builtin.presenting import show_shape, show_value, sources_of
from oxcart.core.messages import Source
from oxcart.core.text import estimate_tokens, mentions
from oxcart.files.tables.catalog import Catalog
from oxcart.files.tables.kinds import Join, Shape, Table

MOST_TABLES = 6
_MOST_SIMILAR = 3
_MOST_ROWS, _WIDEST_ROW = 2, 13
_FEW_COLUMNS = 8
"""Among more, a small model needs help to find the one that is meant."""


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


def schemas_of(catalog: Catalog, tables: list[Table], question: str, budget: int) -> Schemas:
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
    # A part beside its whole is a choice for the model, and no table to join.
    parts = {(part.file.name, part.sheet) for table in chosen for part in table.parts}
    apart = tuple(table for table in chosen if table.parts or (table.file.name, table.sheet) not in parts)
    joins = catalog.joins(apart) if len(apart) > 1 else []
    likely = set((likely_tables(shapes, joins, question) if apart == chosen else ()) or chosen)
    rows = _rows_of(shapes[0]) if len(shapes) == 1 else []
    return Schemas(
        "\n".join(lines),
        "\n".join([*_keys(shapes, joins, likely), *_cells_in(shapes, likely, question), *rows]),
        [
            each
            for shape, line in zip(shapes, lines, strict=True)
            for each in sources_of(shape.table, "\n".join([line, *rows]))
        ],
        [name for shape in shapes for name in (shape.sql, *(each.sql for each in shape.columns))],
        [value for shape in shapes for column in shape.columns for value in column.mentioned],
        notes,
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
