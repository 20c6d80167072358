"""How passages and tables are shown to a model: in as few tokens as keep them clear."""

import re
from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import Any

from oxcart.core.messages import Source
from oxcart.core.text import common_prefix_length, count_of, shorten
from oxcart.files.passages import Passage
from oxcart.files.tables.kinds import Column, Shape, Table
from oxcart.files.tables.quoting import sql_string

_MOST_COLUMNS = 40
_CATEGORY_BYTES = 28


def show_passages(passages: Iterable[Passage]) -> str:
    """Under their files and headings, none of which is repeated."""
    lines = []
    for path, in_file in groupby(passages, key=lambda passage: passage.path):
        lines.append(f"[{path}]")
        above: list[str] = []
        for passage in in_file:
            titles = re.split(r" > |\n", passage.heading)
            shared = common_prefix_length(above, titles)
            first_line = passage.text.partition("\n")[0].strip("#[]: ")
            new = [title for title in titles[shared:] if title != first_line]
            lines += filter(None, [" > ".join(new), passage.text])
            above = titles
    return "\n".join(lines)


def show_shape(shape: Shape, *, samples: int = 2) -> str:
    """The same for every question, so that an engine can keep it in its cache."""
    columns = "; ".join(_show_column(each, samples) for each in shape.columns[:_MOST_COLUMNS])
    left_out = len(shape.columns) - _MOST_COLUMNS
    more = f" and {left_out} more columns" if left_out > 0 else ""
    return f"Table {shape.sql} ({count_of(shape.num_rows, 'row')}): {columns}{more}"


def _show_column(column: Column, samples: int) -> str:
    if column.kind != "text":
        is_telling = samples > 1 and column.samples and not column.name.lower().endswith("id")
        return f"{column.sql} {column.kind}" + (f" e.g. {column.samples[0][:10]}" if is_telling else "")
    every = [show_value(value) for value in column.categories]
    if samples and every and len("".join(every).encode()) <= _CATEGORY_BYTES * samples:
        return f"{column.sql} one of {', '.join(every)}{', NULL' * column.has_gaps}"
    listed = [show_value(value) for value in column.samples[:samples]]
    listed = listed[:1] if len("".join(listed).encode()) > _CATEGORY_BYTES * 1.5 else listed
    return f"{column.sql} text" + (f" e.g. {', '.join(listed)}" if listed else "")


def show_value(value: str, width: int = 32) -> str:
    return sql_string(shorten(value, width))


def show_cell(cell: Any) -> str:
    if cell is None:
        return "NULL"
    return show_number(cell) if isinstance(cell, float) else str(cell)


def show_rows(columns: Sequence[str], rows: Sequence[Sequence[Any]]) -> str:
    if not rows:
        return "No rows."
    if len(rows) == 1 and len(columns) == 1:
        return show_cell(rows[0][0])
    return "\n".join(" | ".join(map(show_cell, row)) for row in [columns, *rows])


def show_number(value: float) -> str:
    """Each digit is a token, and a small model copies a long tail badly."""
    return f"{round(value, 4):.15g}" if abs(value) >= 1 else f"{value:.6g}"


def sources_of(table: Table, excerpt: str = "") -> tuple[Source, ...]:
    """Only the first of several files has the excerpt."""
    return tuple(
        Source(part.file.name, part.line, page=part.page, sheet=part.sheet, excerpt="" if at else excerpt)
        for at, part in enumerate(table.parts or [table])
    )
