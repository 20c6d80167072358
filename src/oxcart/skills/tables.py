"""The `table_query` and `table_analyzer` tools."""

from typing import Annotated, Any

from pydantic import Field

from oxcart.core.errors import ErrorCode, ToolError
from oxcart.core.guidance import Example, Offer, Situation
from oxcart.core.messages import ToolCall
from oxcart.core.text import count_of
from oxcart.files.tables.kinds import Shape
from oxcart.files.tables.quoting import quoted
from oxcart.files.tables.suffixes import TABLE_SUFFIXES
from oxcart.skills.cues import asks_for_a_statistic
from oxcart.skills.presenting import show_cell, show_number, show_rows, show_shape, source_of
from oxcart.skills.resources import Resources, is_settled
from oxcart.skills.sql_grammar import select_grammar
from oxcart.tools.results import ToolOutput

_ROWS_SHOWN = 30
_GIST_CELLS = 6
_STATISTICS = {"count": "count", "min": "min", "max": "max", "mean": "avg"}


def _shapes_in_view(resources: Resources, situation: Situation) -> list[Shape]:
    if is_settled(situation):
        return []
    try:
        return resources.shapes_of(resources.files_in_view(situation), situation.question)
    except ToolError:
        return []


def _is_about_a_table(situation: Situation) -> bool:
    evidence = situation.evidence
    found = [source.path for source in situation.sources] if asks_for_a_statistic(situation.question) else []
    return not evidence.to_write and any(
        name.lower().endswith(TABLE_SUFFIXES) for name in (*evidence.named, *found)
    )


class TableQuery:
    """Run one SQL SELECT over the user's tables. Each is named by its file's stem, a sheet as stem_sheet.

    Args:
        sql: In DuckDB's dialect
    """

    name = "table_query"
    examples = (
        Example(
            evidence="Table rides: day, station ('Pier', …), bike ('cargo', …), minutes, fare",
            question="In rides.csv, what did cargo bikes from the Pier bring in?",
            call=ToolCall(
                name, {"sql": "SELECT sum(fare) FROM rides WHERE station = 'Pier' AND bike = 'cargo'"}
            ),
            result="5310.5",
            answer="They brought in 5310.5.",
        ),
        Example(
            evidence="Table harvest: field, crop ('oats', 'rye', 'flax'), tonnes, price",
            question="Which crop gave the most tonnes in harvest.xlsx, and how many?",
            call=ToolCall(
                name,
                {
                    "sql": "SELECT crop, sum(tonnes) FROM harvest"
                    " GROUP BY crop ORDER BY sum(tonnes) DESC LIMIT 1"
                },
            ),
            result="crop | sum(tonnes)\nrye | 812",
            answer="Rye, with 812 tonnes.",
        ),
        Example(
            evidence="Table 考试: 姓名, 班级 ('二班', …), 分数",
            question="考试.csv 里二班的平均分是多少？",
            call=ToolCall(name, {"sql": "SELECT avg(分数) FROM 考试 WHERE 班级 = '二班'"}),
            result="78.4167",
            answer="平均分是 78.42。",
        ),
    )

    def __init__(self, resources: Resources) -> None:
        self._resources = resources

    def __call__(self, sql: str) -> ToolOutput:
        result = self._resources.catalog.query(sql)
        text = show_rows(result.columns, result.rows[:_ROWS_SHOWN])
        if result.num_rows > _ROWS_SHOWN:
            text += f"\n({_ROWS_SHOWN} of {result.num_rows:,} rows shown.)"
        value = {"columns": result.columns, "rows": result.rows, "num_rows": result.num_rows}
        cells = [
            show_cell(cell) for row in result.rows[: _GIST_CELLS + 1] for cell in row if cell is not None
        ]
        gist = tuple(cells) if len(cells) <= _GIST_CELLS else ()
        return ToolOutput(value, text, tuple(map(source_of, result.tables)), tuple(result.notes), gist=gist)

    def offer(self, situation: Situation) -> Offer | None:
        shapes = _shapes_in_view(self._resources, situation)
        if not shapes:
            return None
        return Offer(text=select_grammar(shapes, situation.question), needed=_is_about_a_table(situation))


class TableAnalyzer:
    """Describe a table's columns and size. Gives its first rows and statistics too."""

    name = "table_analyzer"
    examples = ()

    def __init__(self, resources: Resources) -> None:
        self._resources = resources

    def __call__(
        self,
        path: str,
        max_rows_preview: Annotated[int, Field(ge=0, le=1000)] = 5,
        describe: bool = True,
        sheet: str | None = None,
    ) -> ToolOutput:
        file = self._resources.workspace.resolve(path)
        if file.suffix not in TABLE_SUFFIXES:
            message = f"{file.name} is not a table ({', '.join(TABLE_SUFFIXES)}). Read it with file_reader."
            raise ToolError(message, ErrorCode.UNSUPPORTED_FORMAT)
        catalog = self._resources.catalog
        table = catalog.table_of(file, sheet)
        (shape,) = catalog.shapes((table,), "")
        names = [column.name for column in shape.columns]
        first_rows = catalog.query_one(table, f"SELECT COLUMNS(*)::VARCHAR FROM t LIMIT {max_rows_preview}")
        preview = [["" if cell is None else cell for cell in row] for row in first_rows]
        statistics = self._statistics(shape) if describe else {}
        value = {
            "path": file.name,
            "table": table.name,
            "num_rows": shape.num_rows,
            "num_columns": len(names),
            "columns": names,
            "preview": [dict(zip(names, row, strict=True)) for row in preview],
            "describe": statistics,
        }
        lines = [show_shape(shape), f"{count_of(shape.num_rows, 'row')}, {count_of(len(names), 'column')}."]
        lines += [
            f"{name}: " + ", ".join(f"{key} {show_number(each[key])}" for key in ("min", "max", "mean"))
            for name, each in statistics.items()
            if each["count"]
        ]
        if preview:
            lines.append(show_rows(names, preview))
        return ToolOutput(value, "\n".join(lines), (source_of(table),), shape.notes)

    def _statistics(self, shape: Shape) -> dict[str, dict[str, Any]]:
        numeric = [column.name for column in shape.columns if column.kind == "number"]
        if not numeric:
            return {}
        items = ", ".join(
            f"{function}({quoted(name)})" for name in numeric for function in _STATISTICS.values()
        )
        cells = iter(self._resources.catalog.query_one(shape.table, f"SELECT {items} FROM t")[0])
        return {name: {key: next(cells) for key in _STATISTICS} for name in numeric}

    def offer(self, situation: Situation) -> Offer | None:
        paths = [shape.table.file.name for shape in _shapes_in_view(self._resources, situation)]
        if not paths or asks_for_a_statistic(situation.question):
            return None
        return Offer(arguments={"path": {"enum": paths}}, needed=_is_about_a_table(situation))
