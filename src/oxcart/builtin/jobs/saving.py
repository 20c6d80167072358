"""A query's result as a file: a table, a chart or a report. No figure passes through the model."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import date
from pathlib import PurePosixPath
from typing import Any

from oxcart.builtin.invention import typed_in
from oxcart.builtin.jobs.asking import (
    REPORT_SUFFIXES,
    JobTool,
    first_rows,
    job_output,
    with_files,
    with_suffix_among,
    worded,
)
from oxcart.builtin.jobs.extract import TABLE_SUFFIXES
from oxcart.builtin.presenting import show_cell, show_rows, sources_of
from oxcart.core.errors import ErrorCode, ToolError
from oxcart.core.text import listed_names
from oxcart.files.conversion.charts import Chart, Kind, draw
from oxcart.files.conversion.data import Rows
from oxcart.files.conversion.exporting import FORMAT_OF_TARGET, export
from oxcart.files.conversion.reports import Block, Paragraph, Picture, shown_column
from oxcart.files.tables.kinds import QueryResult
from oxcart.tools.results import ToolOutput

MOST_ROWS = 5_000_000
_ROWS_SHOWN, _ROWS_IN_A_REPORT = 12, 200
_EXTREMES = (
    "{} is highest for {}, at {}, and lowest for {}, at {}.",
    "{}最高的是 {}（{}），最低的是 {}（{}）。",
)
_AGGREGATE = re.compile(r"(?i)sum\((?:\w+\.)?([^()*/+-]+)\)")


def whole_result(query: Callable[[int], QueryResult]) -> QueryResult:
    if (result := query(MOST_ROWS)).num_rows > len(result.rows):
        raise ToolError(
            f"The result is over the limit of {MOST_ROWS:,} rows. Narrow it.", ErrorCode.TOO_LARGE
        )
    return result


class _FromQuery(JobTool):
    def _query(self, sql: str) -> tuple[QueryResult, Rows]:
        result = whole_result(lambda most: self._resources.catalog.query(sql, most))
        if all(cell is None for row in result.rows for cell in row):
            raise ToolError(
                " ".join(["No rows match, so nothing was saved.", *result.notes]), ErrorCode.INVALID_SQL
            )
        names = [name.replace("count_star()", "count").replace('"', "") for name in result.columns]
        names = [
            found[1] if (found := _AGGREGATE.fullmatch(name)) and found[1] not in names else name
            for name in names
        ]
        # Without ORDER BY, groups come in no order, and may come in another the next time.
        if re.search(r"(?i)\bgroup by\b", sql) and not re.search(r"(?i)\border by\b", sql):
            return result, Rows(names, sorted(result.rows, key=_sort_key))
        return result, Rows(names, result.rows)

    def _chart(self, rows: Rows, kind: Kind | None, title: str, file_format: str) -> Chart:
        seconds = self._resources.limits.reading_seconds
        return self._resources.worker.call(
            draw, rows, kind, title, file_format, what="The chart", seconds=seconds
        )

    def _output(self, sql: str, result: QueryResult, rows: Rows, *notes: str) -> ToolOutput:
        first = [["" if cell is None else show_cell(cell) for cell in row] for row in rows.rows[:_ROWS_SHOWN]]
        text = export(Rows(rows.columns, first), "markdown").text
        if result.num_rows > _ROWS_SHOWN:
            text += f"\n\n{first_rows(_ROWS_SHOWN, result.num_rows)}"
        value: dict[str, Any] = {
            "columns": rows.columns,
            "rows": rows.rows[: self._resources.limits.result_rows],
            "num_rows": result.num_rows,
        }
        if result.otherwise:
            value["otherwise"] = result.otherwise._replace(rows=result.otherwise.rows[:_ROWS_SHOWN])._asdict()
        return job_output(
            text,
            value,
            sources=tuple(source for table in result.tables for source in sources_of(table)),
            notes=(*result.notes, *notes),
            unverified=typed_in(sql, show_rows([], rows.rows[:_ROWS_SHOWN])),
        )


class SaveTable(_FromQuery):
    """Save a query's result as .xlsx or .csv. All its rows are saved; .md, .json and .yaml work too."""

    name = "save_table"

    def __call__(self, sql: str, output_filename: str) -> ToolOutput:
        name = with_suffix_among(output_filename, TABLE_SUFFIXES)
        result, rows = self._query(sql)
        target = FORMAT_OF_TARGET[PurePosixPath(name).suffix.lower()]
        exported = export(_with_dates(rows) if target == "xlsx" else rows, target)
        output = self._output(sql, result, rows, *exported.notes)
        by_model = (
            bool(output.unverified)
            or not result.tables
            or any(self._resources.workspace.is_by_model(each.path) for each in output.sources)
        )
        return with_files(output, self._resources.save(name, exported.content, by_model=by_model))


class DrawChart(_FromQuery):
    """Draw a chart of a query's result. Select the labels first, and then the figures.

    Args:
        kind: By the data, unless given
        output_filename: A .png or .svg
    """

    name = "draw_chart"

    def __call__(
        self, sql: str, title: str, kind: Kind | None = None, output_filename: str = "chart.png"
    ) -> ToolOutput:
        name = with_suffix_among(output_filename, (".png", ".svg"))
        result, rows = self._query(sql)
        chart = self._chart(rows, kind, title, name[-3:].lower())
        path = self._resources.save(name[:-3] + chart.format, chart.content)
        return with_files(self._output(sql, result, rows, *chart.notes), path)


class WriteReport(_FromQuery):
    """Write a Word report on a query's result. Code places its table, chart and sources.

    Args:
        sql: A query, or several with a semicolon and a line break between them
        output_filename: A .docx or .md
    """

    name = "write_report"

    def __call__(self, sql: str, title: str, output_filename: str = "report.docx") -> ToolOutput:
        name = with_suffix_among(output_filename, REPORT_SUFFIXES)
        blocks: list[Block] = [Paragraph(title, "Title")]
        outputs = []
        for query in filter(str.strip, re.split(r";[ \t]*\n", sql)):
            result, rows = self._query(query)
            outputs.append(self._output(query, result, rows))
            blocks += self._section(query, result, rows, listed_names(list(map(str, outputs[-1].sources))))
        if not outputs:
            raise ToolError("Give a query for the report.", ErrorCode.INVALID_SQL)
        whole = job_output(
            "\n\n".join(each.text for each in outputs),
            outputs[0].value,
            **{
                part: tuple(dict.fromkeys(item for each in outputs for item in getattr(each, part)))
                for part in ("sources", "notes", "unverified")
            },
        )
        return self._with_report(whole, name, blocks)

    def _section(self, sql: str, result: QueryResult, rows: Rows, sources: str) -> Iterator[Block]:
        yield from map(Paragraph, _extremes(rows))
        yield Rows(rows.columns, rows.rows[:_ROWS_IN_A_REPORT])
        notes = list(result.notes)
        if result.num_rows > _ROWS_IN_A_REPORT:
            notes.append(first_rows(_ROWS_IN_A_REPORT, result.num_rows))
        has_figures = any(type(cell) in (int, float) for cell in rows.rows[0])
        if has_figures and result.num_rows > 1 and len(rows.columns) <= 4:
            chart = self._chart(rows, None, "", "png")
            if chart.format == "png":
                yield Picture(chart.content)
                notes += chart.notes
            else:
                english = "There is no chart, since no font here has all of its letters."
                notes.append(worded(english, "本机缺少所需字体，因此没有图表。"))
        yield Paragraph(
            worded("Source: {}. Query: {}", "来源：{}。查询：{}", sources or "–", sql.strip()), "Caption"
        )
        yield from (Paragraph(note, "Caption") for note in notes)


def _sort_key(row: list[Any]) -> list[tuple[bool, float, str]]:
    return [(cell is None, cell if isinstance(cell, int | float) else 0, str(cell)) for cell in row]


def _extremes(rows: Rows) -> Iterator[str]:
    """A sentence for each column of figures, where the first column names the rows."""
    labels = [str(row[0]) for row in rows.rows]
    if len(labels) < 2 or len(set(labels)) < len(labels):
        return
    for at, name in enumerate(rows.columns[1:4], start=1):
        cells = [row[at] for row in rows.rows]
        if all(type(cell) in (int, float) for cell in cells) and max(cells) != min(cells):
            shown, ends = shown_column(cells), []
            for end in (max(cells), min(cells)):
                holders = [label for label, cell in zip(labels, cells, strict=True) if cell == end]
                ends += [listed_names(holders), shown[cells.index(end)]]
            yield worded(*_EXTREMES, name[:1].upper() + name[1:], *ends)


def _with_dates(rows: Rows) -> Rows:
    """A query gives its dates as text."""
    columns: list[Any] = list(zip(*rows.rows, strict=True))
    for at, column in enumerate(columns):
        with suppress(ValueError, TypeError):
            if all(cell is None or re.fullmatch(r"\d{4}-\d\d-\d\d", cell) for cell in column):
                columns[at] = [cell and date.fromisoformat(cell) for cell in column]
    return Rows(rows.columns, list(zip(*columns, strict=True)))
