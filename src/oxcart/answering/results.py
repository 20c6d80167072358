"""A result as the answer. Code carries it, so no digit is retyped."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from oxcart.answering import messages
from oxcart.answering.messages import say
from oxcart.builtin.calculator import steps_in
from oxcart.builtin.jobs.extract import ExtractRows
from oxcart.builtin.presenting import show_cell
from oxcart.builtin.registry import JOBS
from oxcart.core.messages import ToolResult
from oxcart.files.conversion.exporting import markdown_cell
from oxcart.files.tables.kinds import MOST_TIED
from oxcart.tools.results import without_notes

QUERYING = ("table_query", "save_table", "draw_chart", "write_report")
COMPUTING = (*QUERYING, "calculator", "code_executor")
_WRITING = ("read_and_convert", "format_converter", "file_writer")
_MOST_ROWS = 30
_LONGEST_LABEL = 60


def as_answer(result: ToolResult, question: str) -> str | None:
    """`None` if the result is only a step toward one."""
    if result.error:
        return None
    if is_of_a_job(result):
        return str(result.output["text"])
    if result.call.name in _WRITING:
        return say(messages.SAVED, question, Path(result.files[0]).name)
    if is_of_a_query(result):
        answer = _of_a_query(result.output, question)
        if other := result.output.get("otherwise"):
            table = other | {"columns": result.output["columns"], "num_rows": len(other["rows"])}
            condition = say(messages.OTHERWISE, question, other["cell"], other["column"], other["means"])
            answer += f"\n\n{condition}\n\n{_of_a_query(table, question)}"
        return answer
    if result.call.name == "calculator":
        name = steps_in(str(result.call.args.get("expression")))[-1][0]
        return _labelled(name.replace("_", " ").capitalize(), result.gist[0], question)
    if result.call.name == "code_executor" and not is_empty(result) and not result.whole_text:
        return _labelled("", result.gist[0], question) if result.gist else without_notes(result)
    return None


def is_of_a_job(result: ToolResult) -> bool:
    return _is_of(result, [*JOBS, ExtractRows.name], {"text", "doubts"})


def is_of_a_query(result: ToolResult) -> bool:
    return _is_of(result, ["table_query"], {"columns", "rows", "num_rows"})


def is_empty(result: ToolResult) -> bool:
    if is_of_a_query(result):
        return all(cell is None for row in result.output["rows"] for cell in row)
    return _is_of(result, ["code_executor"], {"stdout"}) and not (result.output["stdout"] or result.files)


def _is_of(result: ToolResult, tools: Sequence[str], keys: set[str]) -> bool:
    """A programmer's tool may have a built-in one's name, so its output must have the form too."""
    has_the_form = isinstance(result.output, dict) and result.output.keys() >= keys
    return result.call.name in tools and has_the_form and not result.error


def tied_rows(output: Mapping[str, Any]) -> int:
    """How many rows are known to share the place that LIMIT 1 gave to one of them."""
    return len(output["in_context"]["rows"]) if "in_context" in output and output["num_rows"] == 1 else 1


def _of_a_query(output: Mapping[str, Any], question: str) -> str:
    if all(cell is None for row in output["rows"] for cell in row):
        return say(messages.NO_ROWS, question)
    table, asked_for = output.get("in_context", output), len(output["columns"])
    labels = [
        _label(name, question, is_alone=asked_for == 1 > at) for at, name in enumerate(table["columns"])
    ]
    rows = [tuple("" if cell is None else show_cell(cell) for cell in row) for row in table["rows"]]
    num_rows, tied = output["num_rows"], tied_rows(output)
    if num_rows == len(output["rows"]):
        rows = rows[:1] if tied > MOST_TIED else [row for row in rows if any(row[:asked_for])] or rows
        if len(labels) == 1 and all(isinstance(row[0], str | None) for row in table["rows"]):
            rows = list(dict.fromkeys(rows))  # a join repeats a name for each row that matches
        num_rows = len(rows)
    if len(rows) == 1 or tied > 1:
        columns = [column[:1] if len(set(column)) == 1 else column for column in zip(*rows, strict=True)]
        cells = [
            _labelled(label, ", ".join(each), question) for label, each in zip(labels, columns, strict=True)
        ]
        beside = [
            cell for cell, each in zip(cells[asked_for:], columns[asked_for:], strict=True) if any(each)
        ]
        beside = [say(messages.TIED, question)] * (len(rows) > 1) + beside
        return "\n".join(cells[:asked_for]) + f" ({' · '.join(beside)})" * bool(beside)
    lines = [f"| {' | '.join(map(markdown_cell, row))} |" for row in (labels, *rows[:_MOST_ROWS])]
    lines.insert(1, "|" + "---|" * len(labels))
    if num_rows > _MOST_ROWS:
        lines += ["", say(messages.MORE_ROWS, question, _MOST_ROWS, f"{num_rows:,}")]
    return "\n".join(lines)


def _label(name: str, question: str, *, is_alone: bool) -> str:
    label = name.replace("count_star()", "count").replace('"', "")
    is_a_formula = len(label) > _LONGEST_LABEL or label.count("(") > 1  # which is in the working
    return say(messages.RESULT, question) if is_a_formula and is_alone else label


def _labelled(label: str, value: str, question: str) -> str:
    return say(messages.LABELLED, question, label or say(messages.RESULT, question), value)
