"""DuckDB's errors as one short hint in terms of the user's own tables and columns."""

import difflib
import re
from collections.abc import Mapping

import duckdb

from oxcart.core.errors import ErrorCode, ToolError
from oxcart.core.text import shorten
from oxcart.files.tables.kinds import Column, Shape

MISSING_TABLE = re.compile(r'Referenced table "(.+?)" not found')
UNGROUPED_COLUMN = re.compile(r'column "?(.+?)"? must appear in the GROUP BY')
_MOST_COLUMNS = 25


def explain(error: duckdb.Error, sql: str, shapes: Mapping[str, Shape]) -> ToolError:
    message = re.sub(r"^[\w ]+ Error: ", "", str(error).partition("\n")[0])
    if isinstance(error, duckdb.PermissionException):
        hint = "SQL cannot open files or addresses outside the workspace's tables. Name a table after FROM."
        return ToolError(hint, ErrorCode.OUTSIDE_WORKSPACE)
    return ToolError(_hint(message, sql, shapes), ErrorCode.INVALID_SQL)


def missing_column(message: str) -> str | None:
    found = re.search(
        r'(?i)column "(.+?)" (?:not found|was not found|does not exist)|column named "(.+?)"', message
    )
    return found and (found[1] or found[2])


def _hint(message: str, sql: str, shapes: Mapping[str, Shape]) -> str:
    columns = [column for shape in shapes.values() for column in shape.columns]
    if name := missing_column(message):
        if any(name in column.categories for column in columns):
            return f"{name} is a value, so it needs single quotes: '{name}'."
        near = difflib.get_close_matches(name, [column.sql for column in columns], n=1)
        guess = f" Did you mean {near[0]}?" if near else ""
        return f"There is no column {name}.{guess} {' '.join(map(_columns_of, shapes.values()))}".strip()
    if table := MISSING_TABLE.search(message):
        return f"{table[1]} is not in FROM. JOIN it there."
    if twice := re.search(r"""Ambiguous reference to column name "(.+?)" \(use: ['"](.+?)['"]""", message):
        return f"Two tables have {twice[1]}. Write {twice[2]} wherever it stands alone, as after SELECT."
    if ungrouped := UNGROUPED_COLUMN.search(message):
        return f"Add {ungrouped[1]} to GROUP BY, or put it inside an aggregate such as sum()."
    if re.search("No function matches|Cannot compare|Could not convert|invalid .* format", message):
        used = [column for column in columns if column.name.casefold() in sql.casefold()]
        mismatch = shorten(message.partition(". You might")[0], 120).rstrip(".")
        return f"{mismatch}. {_kinds_of(used, shapes)}".strip()
    if keyword := re.search(
        r"(?i)\b(?:from|join)\s+(order|group|table|user|check|default|all|end|case|limit)\b", sql
    ):
        return f'{keyword[1]} is a word of SQL, so as a name it needs double quotes: "{keyword[1]}".'
    if "syntax error" in message:
        return f"{shorten(message, 120)}. Names with spaces or a leading digit need double quotes."
    return shorten(message, 200)


def _kinds_of(used: list[Column], shapes: Mapping[str, Shape]) -> str:
    """Why a column stayed text, where that is known, or else what each one holds."""
    names = tuple(f"{column.name} is kept as text" for column in used)
    if reasons := [note for shape in shapes.values() for note in shape.notes if note.startswith(names)]:
        return " ".join(reasons)
    if empty := [column.sql for column in used if column.kind == "text" and not column.samples]:
        causes = [note for shape in shapes.values() for note in shape.notes[:3]]
        return " ".join([f"{empty[0]} is empty.", *causes])
    kinds = [f"{column.sql} is {'' if column.kind == 'text' else 'a '}{column.kind}" for column in used[:6]]
    return f"Here {', '.join(kinds)}." if kinds else ""


def _columns_of(shape: Shape) -> str:
    more = ", …" if len(shape.columns) > _MOST_COLUMNS else ""
    return f"{shape.sql} has: {', '.join(column.sql for column in shape.columns[:_MOST_COLUMNS])}{more}."
