"""Data into each target format. Text stays text: never a formula, a link or HTML."""

import csv
import io
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from typing import Any, Literal

import yaml

from oxcart.core.errors import ErrorCode, ToolError
from oxcart.core.text import count_of, well_formed
from oxcart.files.conversion.data import Rows, Tree, cell_text
from oxcart.files.tables.numbers import parse_number

Format = Literal["json", "jsonl", "yaml", "csv", "markdown", "xlsx"]
SUFFIXES: dict[Format, tuple[str, ...]] = {
    "json": (".json",),
    "jsonl": (".jsonl", ".ndjson"),
    "yaml": (".yaml", ".yml"),
    "csv": (".csv",),
    "markdown": (".md", ".markdown"),
    "xlsx": (".xlsx",),
}
FORMAT_OF_TARGET = {suffix: name for name, suffixes in SUFFIXES.items() for suffix in suffixes}


@dataclass(frozen=True)
class Exported:
    content: bytes
    text: str
    """The content or, for a workbook, its rows in Markdown."""
    notes: tuple[str, ...]


def export(data: Rows | Tree, target: Format, columns: Sequence[str] | None = None) -> Exported:
    if columns or target in ("csv", "xlsx"):
        data = data.as_rows() if isinstance(data, Tree) else data
        data = data.with_columns(columns) if columns else data
        if target == "csv":
            return csv_for_spreadsheets([data.columns, *data.rows], data.notes)
        if target == "xlsx":
            typed = data.typed()
            return Exported(workbook({"Sheet1": typed}), _markdown(data), typed.notes)
    if target == "markdown":
        return _as_utf8(_markdown(data), data.notes)
    if isinstance(data, Rows):
        typed = data.typed()
        data = Tree([dict(zip(typed.columns, row, strict=True)) for row in typed.rows], typed.notes)
    return _as_utf8(_serialized(data.value, target), data.notes)


def csv_for_spreadsheets(
    rows: Sequence[Sequence[Any]], notes: tuple[str, ...] = (), separator: str = ","
) -> Exported:
    cells = [list(map(cell_text, row)) for row in rows]
    if guarded := sum(_is_formula(cell) for row in cells for cell in row):
        notes += (f"{count_of(guarded, 'cell')} that a spreadsheet would run as a formula got a leading '.",)
    text = "".join(csv_line(row, separator) for row in cells)
    # Without the byte order mark, Chinese Excel takes the file for GBK.
    return Exported(text.encode("utf-8-sig"), text.replace("\r\n", "\n"), notes)


def csv_line(cells: Sequence[str], separator: str = ",") -> str:
    """No cell of it is run as a formula."""
    stream = io.StringIO()
    guarded = (f"'{cell}" if _is_formula(cell) else cell for cell in cells)
    csv.writer(stream, delimiter=separator).writerow(guarded)
    return well_formed(stream.getvalue())


def _is_formula(cell: str) -> bool:
    start = cell.lstrip()
    harmless = re.fullmatch(r"[-+][-\d .,]*", start)
    return start.startswith(("=", "+", "-", "@", "＝")) and not harmless and not parse_number(start)


def _as_utf8(text: str, notes: tuple[str, ...]) -> Exported:
    text = well_formed(text)
    return Exported(f"{text}\n".encode(), text, notes)


class _Dumper(yaml.SafeDumper):
    """Also quotes the strings that only YAML 1.2 would take for numbers, such as 089 and 1e3."""


_Dumper.add_implicit_resolver("tag:yaml.org,2002:int", re.compile(r"[-+]?0[0-9]+$|0o[0-7]+$"), None)
_Dumper.add_implicit_resolver(
    "tag:yaml.org,2002:float", re.compile(r"[-+]?[0-9.]+[eE][-+]?[0-9]+$|-\.[0-9]+$"), None
)


def _serialized(value: Any, target: Format) -> str:
    if target == "yaml":
        plain = json.loads(json.dumps(value, default=str))  # without aliases, or types that YAML lacks
        return yaml.dump(plain, Dumper=_Dumper, allow_unicode=True, sort_keys=False).removesuffix("\n")
    if target == "json":
        return json.dumps(value, ensure_ascii=False, indent=2, default=str)
    items = value if isinstance(value, list) else [value]
    return "\n".join(json.dumps(item, ensure_ascii=False, default=str) for item in items)


def _markdown(data: Rows | Tree) -> str:
    if isinstance(data, Tree):
        records = data.records() if isinstance(data.value, list) else None
        return _markdown(records) if records else "\n".join(_bullets(data.value, ""))
    rows = [data.columns, ["---"] * len(data.columns), *data.rows]
    cells = ([markdown_cell(cell) for cell in row] for row in rows)
    return "\n".join(f"| {' | '.join(row)} |" for row in cells)


def _bullets(value: Any, indent: str) -> Iterator[str]:
    if not isinstance(value, dict | list):
        yield f"{indent}- {markdown_text(value)}"
        return
    for key, member in value.items() if isinstance(value, dict) else enumerate(value, start=1):
        if isinstance(member, dict | list) and member:
            yield f"{indent}- {markdown_text(key)}:"
            yield from _bullets(member, indent + "  ")
        elif isinstance(value, dict):
            yield f"{indent}- {markdown_text(key)}: {markdown_text(member)}"
        else:
            yield f"{indent}- {markdown_text(member)}"


def markdown_cell(cell: Any) -> str:
    return markdown_text(cell).replace("|", "\\|")


def markdown_text(cell: Any) -> str:
    text = re.sub(r"&(?=#?\w+;)", "&amp;", cell_text(cell).replace("\\", "\\\\"))
    text = re.sub(r"<(?=[A-Za-z/!?])", "&lt;", text)
    return re.sub(r"\r\n?|\n", "<br>", text.replace("[", "\\[") if "](" in text else text)


def workbook(sheets: Mapping[str, Rows]) -> bytes:
    import xlsxwriter

    stream = io.BytesIO()
    with xlsxwriter.Workbook(stream, {"in_memory": True, "default_date_format": "yyyy-mm-dd"}) as book:
        bold = book.add_format({"bold": True})
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for row_index, row in enumerate([rows.columns, *rows.rows]):
                for column_index, cell in enumerate(row):
                    is_a_date = type(cell) is date and cell.year > 1900  # Excel has no earlier ones
                    if is_a_date or (isinstance(cell, int | float) and abs(cell) < 1e15):
                        failed = sheet.write(row_index, column_index, cell)
                    else:
                        text, look = well_formed(cell_text(cell)), None if row_index else bold
                        failed = text and sheet.write_string(row_index, column_index, text, look)
                    if failed:
                        message = (
                            f"Row {row_index + 1:,} is beyond what xlsx can hold. Convert to CSV instead."
                        )
                        raise ToolError(message, ErrorCode.TOO_LARGE)
            sheet.freeze_panes(1, 0)
            sheet.autofit()
    return stream.getvalue()
