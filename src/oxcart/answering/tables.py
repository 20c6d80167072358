"""Which tables a model is shown beyond the plain ones: several files as one, and those within documents."""

from collections.abc import Sequence
from contextlib import suppress

from oxcart.builtin.resources import Resources
from oxcart.core.errors import ToolError
from oxcart.files.passages import Passage
from oxcart.files.readers import format_of
from oxcart.files.tables.kinds import Table
from oxcart.search.terms import content_terms

_LONG_TABLE = 10
"""Rows. A document's table that is shorter, or is all in view, is read as text."""
_MOST_WITHIN = 2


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
                found += [
                    shape.table
                    for shape in resources.catalog.shapes(tuple(tables), "")
                    if shape.num_rows >= _LONG_TABLE
                ]
            elif "|" in text:
                for table in resources.tables.within(file):
                    seen = sum(all(cell in text for cell in row) for row in table.cells)
                    found += [table] * (len(table.cells) > _LONG_TABLE and 1 < seen < 0.7 * len(table.cells))
    return found[-_MOST_WITHIN:]
