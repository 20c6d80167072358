"""Extraction into a programmer's pydantic model."""

import logging
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from pydantic import BaseModel, ValidationError

from oxcart.builtin.jobs.extract import ExtractRows
from oxcart.builtin.jobs.fields import Cell, Row
from oxcart.core.errors import InputError, OxcartError
from oxcart.core.events import RunResult
from oxcart.core.messages import ToolCall, ToolResult
from oxcart.core.text import listed_names
from oxcart.settings import RunOptions
from oxcart.tools.schema import problems_of

M = TypeVar("M", bound=BaseModel)


@dataclass(frozen=True)
class ExtractedRow(Generic[M]):
    file: str
    value: M | None
    cells: dict[str, Cell]
    """By the model's field names, each with its page and words."""
    error: str | None


class Extraction(list[M]):
    """An instance for each file that gave a valid one. `rows` has every file."""

    def __init__(self, rows: Iterable[ExtractedRow[M]]) -> None:
        self.rows = list(rows)
        super().__init__(row.value for row in self.rows if row.value is not None)


def options_for(model: type[BaseModel], pattern: str) -> RunOptions:
    if not (isinstance(model, type) and issubclass(model, BaseModel)):
        raise InputError(f"extract takes a pydantic model, and not {model!r}.")
    schemas = model.model_json_schema(by_alias=False)
    fields = [
        {
            "name": _label(name),
            "kind": _kind_of(name, schemas["properties"][name], schemas),
            "description": each.description or "",
        }
        for name, each in model.model_fields.items()
    ]
    call = ToolCall(ExtractRows.name, {"files": pattern, "fields": fields})
    return RunOptions(tools=[ExtractRows.name], call=call, history=())


def extraction_from(result: RunResult, model: type[M]) -> Extraction[M]:
    done = next((each for each in result.messages if isinstance(each, ToolResult)), None)
    if done is None or done.error:
        raise OxcartError(done.error.message if done and done.error else result.error)
    extraction = Extraction(_validated(Row(**each), model) for each in done.output["rows"])
    if failed := [row.file for row in extraction.rows if row.error]:
        logging.getLogger("oxcart").warning(
            "No %s from %s. `rows` says why.", model.__name__, listed_names(failed)
        )
    return extraction


def _validated(row: Row, model: type[M]) -> ExtractedRow[M]:
    cells = {name: row.cells[_label(name)] for name in model.model_fields if row.cells}
    if row.error:
        return ExtractedRow(row.file, None, cells, row.error)
    given = {
        name: cell.value
        for name, cell in cells.items()
        if cell.value is not None or model.model_fields[name].is_required()
    }
    try:
        return ExtractedRow(row.file, model.model_validate(given, strict=False, by_name=True), cells, None)
    except ValidationError as error:
        return ExtractedRow(row.file, None, cells, problems_of(error))


def _label(name: str) -> str:
    return " ".join(name.replace("_", " ").split())


def _kind_of(name: str, schema: dict[str, Any], whole: dict[str, Any]) -> str:
    first = next(each for each in schema.get("anyOf", [schema]) if each.get("type") != "null")
    first = whole["$defs"][first["$ref"].rpartition("/")[2]] if "$ref" in first else first
    if first.get("type") not in ("string", "number", "integer"):
        raise InputError(f"The field {name} cannot be extracted. Give it a text, number or date type.")
    if first.get("format") in ("date", "date-time"):
        return "date"
    return "text" if first["type"] == "string" else "number"
