"""A result as the answer. Code carries it, so no digit is retyped."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from oxcart.answering import messages
from oxcart.answering.messages import say
from oxcart.core.messages import ToolResult
from oxcart.files.conversion.exporting import markdown_cell
from oxcart.skills.presenting import show_cell
from oxcart.skills.steps import steps_in
from oxcart.tools.results import without_notes

COMPUTING = ("table_query", "calculator", "code_executor")
_WRITING = ("read_and_convert", "format_converter", "file_writer")
_MOST_ROWS = 30
_LONGEST_LABEL = 60


def as_answer(result: ToolResult, question: str) -> str | None:
    """`None` if the result is only a step toward one."""
    if result.error:
        return None
    if result.call.name in _WRITING:
        return say(messages.SAVED, question, Path(result.files[0]).name)
    if result.call.name == "table_query":
        return _table(result.output["columns"], result.output["rows"], result.output["num_rows"], question)
    if result.call.name == "calculator":
        name = steps_in(str(result.call.args.get("expression")))[-1][0]
        return _labelled(name.replace("_", " ").capitalize(), result.gist[0], question)
    if result.call.name == "code_executor" and not is_empty(result) and not result.whole_text:
        return _labelled("", result.gist[0], question) if result.gist else without_notes(result)
    return None


def is_empty(result: ToolResult) -> bool:
    if result.call.name == "table_query" and not result.error:
        return all(cell is None for row in result.output["rows"] for cell in row)
    return result.call.name == "code_executor" and not (
        result.error or result.output["stdout"] or result.files
    )


def _table(columns: Sequence[str], rows: Sequence[Sequence[Any]], num_rows: int, question: str) -> str:
    if all(cell is None for row in rows for cell in row):
        return say(messages.NO_ROWS, question)
    shown = [tuple("" if cell is None else show_cell(cell) for cell in row) for row in rows]
    if num_rows == len(rows):
        shown = [row for row in shown if any(row)] or shown
        if len(columns) == 1 and all(isinstance(row[0], str | None) for row in rows):
            shown = list(dict.fromkeys(shown))  # a join repeats a name for each row that matches
        num_rows = len(shown)
    labels = [name.replace("count_star()", "count").replace('"', "") for name in columns]
    if len(labels) == 1 and (len(labels[0]) > _LONGEST_LABEL or labels[0].count("(") > 1):
        labels = [say(messages.RESULT, question)]  # the formula is in the working
    if len(shown) == 1:
        return "\n".join(
            _labelled(label, cell, question) for label, cell in zip(labels, shown[0], strict=True)
        )
    lines = [f"| {' | '.join(map(markdown_cell, row))} |" for row in (labels, *shown[:_MOST_ROWS])]
    lines.insert(1, "|" + "---|" * len(labels))
    more = (
        ["", say(messages.MORE_ROWS, question, _MOST_ROWS, f"{num_rows:,}")] if num_rows > _MOST_ROWS else []
    )
    return "\n".join([*lines, *more])


def _labelled(label: str, value: str, question: str) -> str:
    return say(messages.LABELLED, question, label or say(messages.RESULT, question), value)
