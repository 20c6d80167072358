"""The same fields from many files, as one table."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from datetime import date
from itertools import islice
from pathlib import Path
from typing import Annotated, Any

import pydantic

from oxcart.builtin.jobs.asking import (
    Asker,
    JobTool,
    asked_in_chinese,
    first_rows,
    job_output,
    with_files,
    with_suffix_among,
    worded,
)
from oxcart.builtin.jobs.fields import Cell, Field, Row, checked_fields, fields_named, row_of, with_kinds
from oxcart.core.errors import ErrorCode, ToolError
from oxcart.core.messages import Source
from oxcart.core.text import listed_names
from oxcart.files.conversion.data import Rows
from oxcart.files.conversion.exporting import FORMAT_OF_TARGET, export, workbook
from oxcart.files.file import fold
from oxcart.tools.results import ToolOutput

TABLE_SUFFIXES = (".xlsx", ".csv", ".md", ".json", ".jsonl", ".yaml")
MOST_FIELDS = 40
_ROWS_SHOWN = 10
_ROWS_COMPARED = 20
_MARKS = {
    "not_given": ("not found", "未找到"),
    "not_in_file": ("the model's value is not in the file", "模型给出的值不在文件里"),
    "not_typed": ("kept as text", "无法按类型读取，保留原文"),
    "guessed": ("can be read in two ways", "有两种读法"),
    "a_part": ("only a part of the total", "只是总额的一部分"),
    "in_most": ("most files name it as something else", "多数文件里它另有所指"),
    "corrected": ("corrected by you", "已手动更正"),
}


class ExtractRows(JobTool):
    """Read fields from files, and give the rows with their sources."""

    name = "extract_rows"

    def __call__(
        self, files: str, fields: Annotated[list[Field], pydantic.Field(min_length=1, max_length=MOST_FIELDS)]
    ) -> ToolOutput:
        found, asker = self._resources.workspace.matching(files), Asker(self._resources)
        if not (typed := list(with_kinds(checked_fields(fields), asker))):
            raise ToolError("Name a field to extract.", ErrorCode.INVALID_ARGUMENTS)
        rows = [row_of(file, typed, self._resources, asker) for file in asker.each(found, "Reading files")]
        rows = list(map(cross_check(rows), rows))
        output = described(rows, [each.name for each in typed])
        value = output.value | {"rows": [row.model_dump() for row in rows]}
        return replace(output, value=value, usage=asker.usage)


class ExtractFields(JobTool):
    """Put the same fields of many documents in one table. It has a row a file, and each value's source.

    Args:
        files: A folder, or a pattern such as letters/*.pdf
        fields: The names of the columns
    """

    name = "extract_fields"

    def __call__(
        self,
        files: str,
        fields: Annotated[list[str], pydantic.Field(min_length=1, max_length=MOST_FIELDS)],
        output_filename: str = "extracted.xlsx",
    ) -> ToolOutput:
        resources, name = self._resources, with_suffix_among(output_filename, TABLE_SUFFIXES)
        resources.output.locate(name)  # before the long part
        wanted = fields_named(fields)
        output = ExtractRows(resources)(files, wanted)
        rows, names = [Row(**each) for each in output.value["rows"]], [each.name for each in wanted]
        paths = save_rows(rows, names, name, lambda name, data: resources.save(name, data, by_model=False))
        return with_files(output, *paths)


def cross_check(rows: Iterable[Row]) -> Callable[[Row], Row]:
    """Marks a name that most files have, but not in that column: the customer, taken for a supplier."""
    sample = list(islice((row for row in rows if row.cells), _ROWS_COMPARED))

    def is_misplaced(field: str, text: str) -> bool:
        others = [(fold(row.about), fold(str(row.cells[field].value or ""))) for row in sample]
        count = sum(text in about and text not in own and own not in text for about, own in others)
        return len(text) > 2 and count > max(1, len(sample) / 2)

    def checked(row: Row) -> Row:
        marked = {
            field: cell.model_copy(update={"mark": "in_most"})
            for field, cell in row.cells.items()
            if isinstance(cell.value, str) and not cell.mark and is_misplaced(field, fold(cell.value))
        }
        return row.model_copy(update={"cells": row.cells | marked}) if marked else row

    return checked


def described(rows: Sequence[Row], names: Sequence[str]) -> ToolOutput:
    """The first rows, how much was read, and what is missing."""
    table = _table(rows[:_ROWS_SHOWN], names, in_chinese=asked_in_chinese())
    read = [row for row in rows if not row.error]
    share = sum(row.tokens_read for row in read) / max(1, sum(row.tokens for row in read))
    text = export(Rows(table.columns[:-1], [row[:-1] for row in table.rows]), "markdown").text + "\n\n"
    if len(rows) > _ROWS_SHOWN:
        text += first_rows(_ROWS_SHOWN, len(rows)) + worded(" ", "")
    text += worded(
        "Read {:,} of {:,} files, and {:.0%} of their text.",
        "{1:,} 个文件中读取了 {0:,} 个，读到其文字的 {2:.0%}。",
        *(len(read), len(rows), share),
    )
    doubts = [row.error for row in rows if row.error]
    if len(doubts) > 3:
        doubts[3:] = [worded("{:,} more files were not read.", "另有 {:,} 个文件未能读取。", len(doubts) - 3)]
    for name in names:
        for mark, said in _MARKS.items():
            if files := [row.file for row in read if row.cells[name].mark == mark]:
                doubts.append(
                    worded("{}: {}, in {}.", "{}：{}（{}）。", name, worded(*said), listed_names(files))
                )
    notes = tuple(dict.fromkeys(note for row in rows for note in row.notes))[:10]
    return job_output(text, {}, doubts, sources=tuple(Source(row.file) for row in read), notes=notes)


def save_rows(
    rows: Sequence[Row], names: Sequence[str], name: str, save: Callable[[str, bytes], Path]
) -> list[Path]:
    """A workbook has the sources on its second sheet. Any other format has them in a file beside it."""
    sheets = sheets_of(rows, names, in_chinese=asked_in_chinese())
    target = FORMAT_OF_TARGET[Path(name).suffix.lower()]
    if target == "xlsx":
        return [save(name, workbook(sheets))]
    first = save(name, export(sheets["values"], target).content)
    beside = str(Path(name).with_stem(f"{first.stem}_sources"))
    return [first, save(beside, export(sheets["sources"], target).content)]


def sheets_of(rows: Sequence[Row], names: Sequence[str], *, in_chinese: bool) -> dict[str, Rows]:
    sources = [
        [row.file, field, _value_of(cell), cell.page, cell.line, cell.words]
        for row in rows
        for field, cell in row.cells.items()
        if cell.value is not None and cell.mark != "corrected"
    ]
    headings = ["file", "field", "value", "page", "line", "words"]
    return {"values": _table(rows, names, in_chinese=in_chinese), "sources": Rows(headings, sources)}


def _table(rows: Sequence[Row], names: Sequence[str], *, in_chinese: bool) -> Rows:
    def cells_of(row: Row) -> list[Any]:
        marks = [f"{name}: {_MARKS[cell.mark][in_chinese]}" for name, cell in row.cells.items() if cell.mark]
        values = (_value_of(row.cells.get(name) or Cell()) for name in names)
        return [row.file, *values, row.error or "; ".join(marks) or None]

    first, last = (f"{own}_" if own in map(str.lower, names) else own for own in ("file", "problems"))
    return Rows([first, *names, last], list(map(cells_of, rows)))


def _value_of(cell: Cell) -> Any:
    return date.fromisoformat(str(cell.value)) if cell.kind == "date" and cell.value else cell.value
