"""How passages and tables are shown to a model: in as few tokens as keep them clear."""

import re
from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import Any

from oxcart.core.messages import Source
from oxcart.core.text import common_prefix_length, shorten
from oxcart.files.passages import Passage
from oxcart.files.tables.kinds import Column, Shape, Table
from oxcart.files.tables.quoting import sql_string
from oxcart.files.tables.values import BLANK

_MOST_COLUMNS = 40
_CATEGORY_BYTES = 48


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


def show_shape(shape: Shape) -> str:
    columns = ", ".join(map(_show_column, shape.columns[:_MOST_COLUMNS]))
    left_out = len(shape.columns) - _MOST_COLUMNS
    more = f" and {left_out} more columns" if left_out > 0 else ""
    return f"Table {shape.sql}: {columns}{more}"


def _show_column(column: Column) -> str:
    values = column.mentioned or column.categories
    if not values:
        return column.sql
    if values == (BLANK,):
        return f"{column.sql} (NULL, …)"
    listed = [sql_string(shorten(value, 40)) for value in values]
    while len(listed) > 1 and not column.mentioned and len("".join(listed).encode()) > _CATEGORY_BYTES:
        listed.pop()
    if len(listed) != len(column.categories):
        listed.append("…")
    return f"{column.sql} ({', '.join(listed)})"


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


def source_of(table: Table, excerpt: str = "") -> Source:
    return Source(table.file.name, sheet=table.sheet, excerpt=excerpt)
