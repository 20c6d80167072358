"""The entries of an input file, one at a time: JSON, JSON Lines, CSV or a workbook."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from oxcart.batch.runfiles.checking import InputModel, Problems
from oxcart.batch.runfiles.task import Id, TaskFile
from oxcart.core.errors import ToolError
from oxcart.core.limits import Limits
from oxcart.files.file import File
from oxcart.files.readers import WORKBOOK, listed_format
from oxcart.files.tables.delimited import Delimited

_NESTED = ("user_inputs", "system_prompt_switches", "selected_memory_ids", "fixtures")
_Entries = Iterable[tuple[str, Any]]


class _Batch(InputModel):
    batch_id: Id = ""
    tasks: list[Any] = []


@dataclass(frozen=True)
class TaskList:
    entries: _Entries
    """Each with its place in the file."""
    batch_id: str | None
    """`None` for a single task."""
    is_typed: bool = True
    """False for a table, whose every cell is text."""
    is_a_list: bool = False
    """False for the JSON form."""


def task_list(file: Path, problems: Problems) -> TaskList:
    suffix = file.suffix.lower()
    if suffix in (".csv", ".tsv") or listed_format(file.name) is WORKBOOK:
        return TaskList(_table_rows(file, problems), file.stem, is_typed=False, is_a_list=True)
    if suffix in (".jsonl", ".ndjson"):
        return TaskList(_json_lines(file, problems), file.stem, is_a_list=True)
    value, batch_id = problems.value_of(file), file.stem
    if value is None:
        return TaskList((), None)
    if isinstance(value, dict) and value.keys() & {"tasks", "batch_id"} and "conversation_id" not in value:
        batch = problems.checked(value, _Batch, str(file), file.parent) or _Batch()
        value, batch_id = batch.tasks, batch.batch_id or batch_id
    if not isinstance(value, list):
        return TaskList([(str(file), value)], None)
    return TaskList(((f"{file}, task {at}", each) for at, each in enumerate(value, start=1)), batch_id)


def _json_lines(file: Path, problems: Problems) -> _Entries:
    for number, line in enumerate(re.finditer(r"(?m)^.*$", problems.text_of(file) or ""), start=1):
        place = f"{file}, line {number}"
        if line[0].strip() and (value := problems.parsed(line[0], "json", place)) is not None:
            yield place, value


def _table_rows(file: Path, problems: Problems) -> _Entries:
    """Of the first sheet that has a column of inputs."""
    is_found = False
    try:
        for name, rows in _sheets(file, problems):
            numbered = enumerate(rows, start=1)
            names = ([_field_of(cell) for cell in row] for _, row in numbered)
            header = next((row for row in names if {"user_input", "user_inputs"} & set(row)), None)
            if header and is_found:
                problems.warn(file, f"{name} is ignored. Only the first sheet with tasks is run.")
            elif header:
                is_found = True
                yield from _entries_under(header, numbered, name, problems)
    except ToolError as error:
        problems.add("", str(error))
    else:
        if not is_found and file.is_file():
            problems.add(file, "it should have a header row with the column user_input.")


def _sheets(file: Path, problems: Problems) -> Iterator[tuple[str, Iterable[list[str]]]]:
    if listed_format(file.name) is WORKBOOK and file.is_file():
        from oxcart.files.formats.sheets.workbook import Workbook

        book = Workbook(File(str(file), str(file), file.stat().st_size, ""), Limits())
        yield from ((f"{file}, sheet {name}", book.cells(name).rows) for name in book.sheet_names)
    elif text := problems.text_of(file):
        # The header tells the separator, since the inputs are prose and may hold any of them.
        header = re.search(r"(?im)^.*user[_ ]inputs?.*$", text)
        separator = re.search(r"[\t;|,，]", header[0]) if header else None
        is_declared = re.match(r'(?i)"?sep=', text)
        rows = Delimited(
            text if is_declared else f"sep={separator[0] if separator else ','}\n{text}", str(file)
        ).rows()
        if not is_declared:
            next(rows)
        yield str(file), rows


def _field_of(heading: str) -> str:
    name = re.sub(r"[\s-]+", "_", heading.strip().lower())
    return name if name in TaskFile.model_fields else heading.strip()


def _entries_under(
    header: list[str], rows: Iterable[tuple[int, list[str]]], name: str, problems: Problems
) -> _Entries:
    for twice in {each for each in header if each and header.count(each) > 1}:
        problems.add(name, f"the column {twice} should be there once.")
    for number, row in rows:
        place = f"{name}, row {number}"
        if any(cell.strip() for cell in row[len(header) :]):
            problems.add(place, "it has more cells than the header. Put text with a comma in double quotes.")
        cells = {key: cell.strip() for key, cell in zip(header, row, strict=False) if cell.strip()}
        if cells:
            named = {} if "conversation_id" in header else {"conversation_id": f"row_{number}"}
            yield place, named | {key: _value_of(key, cell) for key, cell in cells.items()}


def _value_of(field: str, cell: str) -> Any:
    """A list is JSON, or has an item a line."""
    if field not in _NESTED:
        return cell
    with suppress(ValueError):
        if isinstance(value := json.loads(cell), list | dict):
            return value
    items = re.split(r"[\n,;，；]" if field == "selected_memory_ids" else r"\n", cell)
    return cell if re.match(r'[\[{]\s*["\'{]', cell) else [each.strip() for each in items if each.strip()]
