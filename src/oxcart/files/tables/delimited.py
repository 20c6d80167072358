"""CSV and its kin: finding the separator, and splitting the rows."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from oxcart.core.errors import ErrorCode, ToolError
from oxcart.files.passages import Line
from oxcart.files.tables.layout import SAMPLE_ROWS, find_layout
from oxcart.files.tables.numbers import parse_number

_SEPARATORS = ("\t", ";", "|", ",", "，")
_SEP_LINE = re.compile(r'"?sep=(.)"?[,;\t]*\n', re.IGNORECASE)
_TEXT_FORMULA = re.compile(r'="([^"]*)"\s*')
_FENCE = re.compile(r"\s*```\w*\n")
_LINE = re.compile(r"[^\n]*\n|[^\n]+")

csv.field_size_limit(max(csv.field_size_limit(), 10_000_000))


class Delimited:
    def __init__(self, text: str, name: str) -> None:
        self._name = name
        if re.match(r"\s*<(?:\?xml|!doctype|html|table)", text, re.IGNORECASE):
            message = (
                f"{name} is a web page or XML, not a table file. Open it in a spreadsheet and save as xlsx."
            )
            raise ToolError(message, ErrorCode.UNSUPPORTED_FORMAT)
        # Lines that are not data are blanked, not removed, so that line numbers hold.
        if fence := _FENCE.match(text):
            text = "\n" * fence[0].count("\n") + text[fence.end() :].rstrip().removesuffix("```")
        declared = _SEP_LINE.match(text)
        self._text = "\n" + text[declared.end() :] if declared else text
        self._has_formulas = '="' in text
        self.separator = declared[1] if declared else max(_SEPARATORS, key=self._evenness)
        if not declared and not self._evenness(self.separator)[0]:
            self.separator = ","
        if self.separator == "," and self._is_one_column_of_numbers():
            self.separator = "\t"

    def head(self) -> list[list[str]]:
        return self._sample(self.separator)

    def rows(self) -> Iterator[list[str]]:
        """One row a record. A quote that never closes would swallow the rows after it, so it is an error."""
        record: list[str] = []

        def recorded_lines() -> Iterator[str]:
            for line in _lines_of(self._text):
                record.append(line)
                yield line
            record.append("")  # a record that runs into the end is checked like one of several lines

        first_line, separator = 1, self.separator
        try:
            for row in csv.reader(recorded_lines(), delimiter=separator, skipinitialspace=True):
                if len(record) > 1:
                    unpadded = re.sub(rf'" +(?=[\n{re.escape(separator)}])', '"', "".join(record))
                    list(csv.reader([unpadded], delimiter=separator, skipinitialspace=True, strict=True))
                first_line += len(record)
                record.clear()
                yield _unwrapped(row) if self._has_formulas else row
        except csv.Error as error:
            problem = f'{self._name} has a quote (") on line {first_line} that is not closed.'
            raise ToolError(f"{problem} Close it or remove it.", ErrorCode.UNREADABLE_FILE) from error

    def _sample(self, separator: str) -> list[list[str]]:
        rows: list[list[str]] = []
        with suppress(csv.Error):
            reader = csv.reader(_lines_of(self._text[:500_000]), delimiter=separator, skipinitialspace=True)
            rows.extend(map(_unwrapped, islice(reader, SAMPLE_ROWS)))
        return rows

    def _evenness(self, separator: str) -> tuple[float, float]:
        """How many rows split into the same number of cells, and then how few quotes are left astray."""
        rows = [row for row in self._sample(separator) if "".join(row).strip()]
        is_padding = separator == "\t" and not re.search(
            r'(?<![,;\t])\t++(?! *"?[,;\n])', self._text[:20_000] + "\n"
        )
        widths = Counter(len(row) for row in rows if len(row) > 1 and not is_padding)
        if not widths or (separator != "," and len(rows[0]) == 1 and widths.total() * 2 <= len(rows)):
            return 0, 0
        return max(widths.values()) / len(rows), -sum('"' in cell for row in rows for cell in row)

    def _is_one_column_of_numbers(self) -> bool:
        """With commas in them, such a column looks like two under a single header."""
        header, *body = [row for row in self.head() if row] or [[]]
        split = [row for row in body if len(row) > 1]
        return len(header) == 1 and bool(split) and all(parse_number(",".join(row)) for row in split)


def _unwrapped(row: list[str]) -> list[str]:
    """An export writes ="007" so that a spreadsheet keeps the zeros."""
    return [found[1] if (found := _TEXT_FORMULA.fullmatch(cell)) else cell for cell in row]


def is_tab_separated(start: bytes) -> bool:
    """Going by the start of a text file. Tabs that indent are not separators."""
    rows = [row for row in start.split(b"\n")[: -1 if len(start) > 1500 else None] if row.strip()]
    tabs = Counter(row.count(b"\t") for row in rows if b"\t" in row.lstrip())
    return max(tabs.values(), default=0) >= max(2, 0.8 * len(rows))


def _lines_of(text: str) -> Iterator[str]:
    """Without a copy of the text."""
    return (match[0] for match in _LINE.finditer(text))


def lines(text: str) -> Iterator[Line]:
    """The file's lines as written, each under the column names."""
    try:
        table = Delimited(text, "")
        layout = find_layout(table.head())
        columns, first = table.separator.join(layout.columns)[:300], layout.first_data_row
    except ToolError:
        columns, first = "", 0
    for index, line in enumerate(text.split("\n")):
        yield Line(line, index + 1, columns if index >= first else "")
