"""The `table_query` and `table_analyzer` tools."""

from typing import Annotated, Any

from pydantic import Field

from oxcart.builtin.invention import typed_in
from oxcart.builtin.presenting import show_cell, show_number, show_rows, show_shape, sources_of
from oxcart.builtin.resources import BuiltinTool
from oxcart.core.text import count_of
from oxcart.files.tables.kinds import Shape
from oxcart.files.tables.quoting import quoted
from oxcart.tools.results import ToolOutput

_ROWS_SHOWN = 30
_OTHER_ROWS_SHOWN = 12
_GIST_CELLS = 6
_STATISTICS = {"count": "count", "min": "min", "max": "max", "mean": "avg"}


class TableQuery(BuiltinTool):
    """Run one SQL SELECT over the user's tables. Each is named by its file's stem, a sheet as stem_sheet.

    Args:
        sql: In DuckDB's dialect. rowid is a row's place in its file
    """

    name = "table_query"

    def __call__(self, sql: str) -> ToolOutput:
        result = self._resources.catalog.query(sql)
        text = show_rows(*result.in_context or (result.columns, result.rows[:_ROWS_SHOWN]))
        if result.num_rows > _ROWS_SHOWN:
            text += f"\n({_ROWS_SHOWN} of {result.num_rows:,} rows shown.)"
        value: dict[str, Any] = {"columns": result.columns, "rows": result.rows, "num_rows": result.num_rows}
        if result.in_context:
            value["in_context"] = dict(zip(("columns", "rows"), result.in_context, strict=True))
        if other := result.otherwise:
            value["otherwise"] = other._asdict()
            rows = show_rows(result.columns, other.rows[:_OTHER_ROWS_SHOWN])
            more = "\n…" if len(other.rows) > _OTHER_ROWS_SHOWN else ""
            text += f"\nBut if {other.cell} in {other.column} means {other.means}:\n{rows}{more}"
        first_rows = result.rows[: _GIST_CELLS + 1]
        cells = [show_cell(cell) for row in first_rows for cell in row if cell is not None]
        gist = tuple(cells) if len(cells) <= _GIST_CELLS else ()
        return ToolOutput(
            value,
            text,
            tuple(source for table in result.tables for source in sources_of(table)),
            tuple(result.notes),
            gist=gist,
            unverified=typed_in(sql, show_rows([], result.rows[:_ROWS_SHOWN])),
        )


class TableAnalyzer(BuiltinTool):
    """Describe a table's columns and size. Gives its first rows and statistics too."""

    name = "table_analyzer"

    def __call__(
        self,
        path: str,
        max_rows_preview: Annotated[int, Field(ge=0, le=1000)] = 5,
        describe: bool = True,
        sheet: str | None = None,
    ) -> ToolOutput:
        file = self._resources.workspace.resolve(path)
        catalog, table = self._resources.catalog, self._resources.tables.one_of(file, sheet)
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
        return ToolOutput(value, "\n".join(lines), sources_of(table), shape.notes)

    def _statistics(self, shape: Shape) -> dict[str, dict[str, Any]]:
        numeric = [column.name for column in shape.columns if column.kind == "number"]
        if not numeric:
            return {}
        items = ", ".join(
            f"{function}({quoted(name)})" for name in numeric for function in _STATISTICS.values()
        )
        cells = iter(self._resources.catalog.query_one(shape.table, f"SELECT {items} FROM t")[0])
        return {name: {key: next(cells) for key in _STATISTICS} for name in numeric}
