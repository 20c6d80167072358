"""The `format_converter`, `read_and_convert` and `file_writer` tools."""

import csv
import io
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator

from oxcart.builtin.resources import BuiltinTool, Resources
from oxcart.core.errors import ErrorCode, ToolError
from oxcart.core.messages import Message, Source, ToolResult
from oxcart.core.scope import scope_if_any
from oxcart.core.text import well_formed
from oxcart.files.conversion.data import Rows, Tree
from oxcart.files.conversion.exporting import FORMAT_OF_TARGET, SUFFIXES, Format, csv_for_spreadsheets, export
from oxcart.files.conversion.importing import (
    FORMAT_OF_SUFFIX,
    is_lines_of_prose,
    read_structured,
    read_table,
    read_text,
)
from oxcart.files.file import File
from oxcart.files.readers import DELIMITED, WORKBOOK, format_of, listed_format
from oxcart.files.written import is_as_written
from oxcart.tools.results import ToolOutput

_RETURNED_CHARS = 100_000


def _format_name(written: Any) -> Any:
    word = str(written).strip().lower().lstrip(".")
    return FORMAT_OF_TARGET.get(f".{word}", {"excel": "xlsx", "json lines": "jsonl"}.get(word, word))


Target = Annotated[Format, BeforeValidator(_format_name)]


def _convert(
    resources: Resources,
    data: Rows | Tree,
    target: Format,
    name: str,
    columns: Sequence[str] | None,
    by_model: bool = True,
) -> ToolOutput:
    resources.output.locate(name)
    suffix = PurePosixPath(name).suffix.lower()
    if suffix not in (*SUFFIXES[target], ".txt"):
        name = (name[: -len(suffix)] if suffix in FORMAT_OF_TARGET else name) + SUFFIXES[target][0]
    exported = export(data, target, columns)
    path = resources.save(name, exported.content, by_model=by_model)
    notes = exported.notes
    if len(exported.text) > _RETURNED_CHARS:
        notes = (*notes, f"formatted_text has the first {_RETURNED_CHARS:,} characters; the file has all.")
    value = {"formatted_text": exported.text[:_RETURNED_CHARS], "generated_file_path": str(path)}
    text = resources.output.saved_as(path)
    return ToolOutput(value, text, notes=notes, files=(str(path),), gist=(path.name,))


class FormatConverter(BuiltinTool):
    """Convert text to another format and save it.

    Args:
        columns: Keep only these
    """

    name = "format_converter"

    def __call__(
        self,
        text: str,
        target_format: Target,
        output_filename: str | None = None,
        columns: list[str] | None = None,
        source_format: Literal["json", "jsonl", "yaml", "toml", "csv", "markdown", "text"] | None = None,
    ) -> ToolOutput:
        text = text.replace("\r\n", "\n")
        as_bullets = target_format == "markdown" and is_lines_of_prose(text)
        data = read_text(text, source_format or ("text" if as_bullets else None))
        return _convert(self._resources, data, target_format, output_filename or "converted", columns)


class ReadAndConvert(BuiltinTool):
    """Convert a file to another format and save it.

    Args:
        columns: Keep only these
    """

    name = "read_and_convert"

    def __call__(
        self,
        path: str,
        target_format: Target,
        output_filename: str | None = None,
        columns: list[str] | None = None,
        sheet: str | None = None,
    ) -> ToolOutput:
        file = self._resources.workspace.resolve(path)
        name = output_filename or PurePosixPath(file.name).stem + SUFFIXES[target_format][0]
        by_model = self._resources.workspace.is_by_model(file.name)
        converted = _convert(self._resources, self._read(file, sheet), target_format, name, columns, by_model)
        return replace(converted, sources=(Source(file.name, sheet=sheet),))

    def _read(self, file: File, sheet: str | None) -> Rows | Tree:
        resources, limits = self._resources, self._resources.limits
        if file.suffix in FORMAT_OF_SUFFIX and sheet is None:
            return read_structured(file, limits)
        if format_of(file).is_data or resources.tables.within(file):
            file.check_size(limits.text_bytes)
            table = resources.tables.one_of(file, sheet)
            if table.cells:
                note = "Only the table was converted, not the text around it."
                table = replace(table, notes=(*table.notes, note))
            what = f"Reading {file.name}"
            return resources.worker.call(read_table, table, limits, what=what, seconds=limits.reading_seconds)
        document = resources.reader.read(file)
        data = read_text(document.text(), None, file.name)
        return replace(data, notes=(*document.notes, *data.notes))


class FileWriter(BuiltinTool):
    """Save text as a new file in the output folder.

    Args:
        overwrite: Replace a file that you wrote earlier
    """

    name = "file_writer"

    def __call__(self, path: str, content: str, overwrite: bool = False) -> ToolOutput:
        data, notes = file_content(path, content)
        resources, scope, target = self._resources, scope_if_any(), self._resources.output.locate(path)
        if overwrite and target.is_file() and not (scope and _was_written_in(scope.messages, target)):
            if scope:
                overwrite = False
                notes += (f"{target.name} was not replaced, since it is not as this conversation wrote it.",)
            else:  # whoever calls the tool directly means it, but may be another program's model
                before = File.of(path, str(target), target.stat(), may_hold_a_key=True).read_bytes()
                old = resources.output.write(path, before)
                notes += (f"What {target.name} held before is kept as {old.name}.",)
        written = resources.save(path, data, overwrite=overwrite)
        value = {"generated_file_path": str(written), "num_chars": len(content)}
        return ToolOutput(value, self._resources.output.saved_as(written), notes=notes, files=(str(written),))


def _was_written_in(messages: Sequence[Message], path: Path) -> bool:
    """And nobody has edited it since."""
    is_own = any(isinstance(each, ToolResult) and str(path) in each.files for each in messages)
    return is_own and is_as_written(path)


def file_content(name: str, text: str) -> tuple[bytes, tuple[str, ...]]:
    """A model's text as the bytes of a file of that name, with notes on what was changed."""
    suffix = PurePosixPath(name.strip()).suffix.lower()
    kind = listed_format(name.strip())
    if kind and kind.parser not in ("", "mail") and suffix != ".rtf":
        advice = "Use format_converter." if kind is WORKBOOK else "Write a .md file instead."
        raise ToolError(f"Text cannot be saved as {suffix}. {advice}", ErrorCode.UNSUPPORTED_FORMAT)
    if kind is not DELIMITED:
        return well_formed(text).encode(), ()
    first_line = text.partition("\n")[0]
    separator = max(",;\t", key=first_line.count) if suffix == ".csv" else "\t"
    rows = list(csv.reader(io.StringIO(text.removeprefix("\ufeff"), newline=""), delimiter=separator))
    exported = csv_for_spreadsheets(rows, separator=separator)
    return exported.content, exported.notes
