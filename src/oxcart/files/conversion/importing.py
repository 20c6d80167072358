"""Data out of a file or a piece of text."""

import csv
import io
import re
from contextlib import suppress
from dataclasses import replace

from oxcart.core.errors import ErrorCode, ToolError
from oxcart.core.limits import Limits
from oxcart.files.conversion import structured
from oxcart.files.conversion.data import Rows, Tree, rows_of_grid
from oxcart.files.conversion.exporting import FORMAT_OF_TARGET
from oxcart.files.encoding import decode
from oxcart.files.file import File
from oxcart.files.formats.plain import markdown_cells
from oxcart.files.tables.grid import grid_of_rows, grid_of_text, open_grid
from oxcart.files.tables.kinds import Table

FORMAT_OF_SUFFIX = {".toml": "toml"} | {
    suffix: name for suffix, name in FORMAT_OF_TARGET.items() if name not in ("csv", "xlsx")
}

_FENCED = re.compile(r"\s*```\w*\n(.*?)\n?```\s*", re.DOTALL)
_MARKDOWN_TABLE = re.compile(r"^(.*\|.*)\n(?=.*\|)[ |:]*-[ |:-]*$((?:\n.*\|.*)*)", re.MULTILINE)
_KEY_AND_VALUE = re.compile(r"(?:[-*] )?([^:：]{1,80}?)\s*(?!(?<=\d):\d\d)[:：](?!//)\s*(.*)")


def read_table(table: Table, limits: Limits) -> Rows:
    rows = rows_of_grid(open_grid(table, limits))
    return replace(rows, notes=(*table.notes, *rows.notes))


def read_structured(file: File, limits: Limits) -> Rows | Tree:
    file.check_size(limits.text_bytes)
    decoded = decode(file.read_bytes(), file.name)
    data = read_text(decoded.text, FORMAT_OF_SUFFIX[file.suffix], file.name)
    return replace(data, notes=(*decoded.notes, *data.notes))


def read_text(text: str, format_name: str | None, name: str = "The text") -> Rows | Tree:
    """Without a format, whatever the text turns out to be; at the least, a list of its lines."""
    if fenced := _FENCED.fullmatch(text):
        text = fenced[1]
    if not text.strip():
        raise ToolError(f"{name} is empty.", ErrorCode.UNREADABLE_FILE)
    format_name = format_name or _sniff(text)
    if format_name == "csv":
        return rows_of_grid(grid_of_text(text, name))
    if format_name in ("markdown", "text"):
        return _markdown_table(text) or _lines(text)
    notes: list[str] = []
    value = structured.parse(text, format_name, name, notes)
    return Tree(value, tuple(notes))


def is_lines_of_prose(text: str) -> bool:
    """Lines with as many commas each could be a table too, but one of those has figures or no spaces."""
    is_spaced = not re.search(r"[,;](?! |$)|\t", text, re.MULTILINE)
    has_figures = re.search(r"(?m)(?:^|[,;] )-?[\d.]+ *(?:[,;]|$)", text)
    return is_spaced and not has_figures and _sniff(text) == "csv"


def _sniff(text: str) -> str:
    lines = [line for line in text.strip().split("\n") if line.strip()]
    if re.match(r'\s*(\{\s*["\'}]|\[\s*([\[\]{"]|-?[\d.]+\s*[,\]]))', text):
        return "json"
    if _MARKDOWN_TABLE.search(text):
        return "markdown"
    if re.search(r"^ *[\w-]+: *\n\s*(-|\s\w)|^- [\w-]+: .*\n  \w", text, re.MULTILINE):
        with suppress(ToolError):
            structured.parse(text, "yaml", "", [])
            return "yaml"
    if len(lines) > 1 and not all(map(_KEY_AND_VALUE.fullmatch, lines)):
        for separator in "\t;,":
            with suppress(csv.Error):
                header, *rows = csv.reader(io.StringIO(text.strip()), delimiter=separator)
                is_prose = any(len(cell.split()) > 4 or cell.endswith(".") for cell in header)
                if len(header) > 1 and not is_prose and all(len(row) in (0, len(header)) for row in rows):
                    return "csv"
    return "text"


def _markdown_table(text: str) -> Rows | None:
    if not (table := _MARKDOWN_TABLE.search(text)):
        return None
    cells = [list(markdown_cells(line)) for line in (table[1] + table[2]).split("\n")]
    is_alone = text.strip() == table[0].strip()
    notes = () if is_alone else ("Only the first table was converted, not the text around it.",)
    return rows_of_grid(grid_of_rows("The table", cells, cells, None, notes))


def _lines(text: str) -> Tree:
    lines = [line.strip() for line in text.split("\n") if line.strip()]
    pairs = {pair[1]: pair[2] for pair in map(_KEY_AND_VALUE.fullmatch, lines) if pair}
    if len(pairs) == len(lines):
        return Tree(pairs)
    return Tree([re.sub(r"^[-*•] +", "", line) for line in lines])
