"""An answer's table, to copy or to download."""

from functools import partial
from typing import Any

from fastapi import APIRouter, Response
from pydantic import BaseModel

from oxcart.builtin.jobs.saving import whole_result
from oxcart.files.conversion.data import Rows
from oxcart.loop.changes import changed_files
from oxcart.web.downloads import GIVES_A_FILE, TableFormat, table_file
from oxcart.web.errors import Refusal
from oxcart.web.state import TheServer

router = APIRouter(prefix="/api", tags=["tables"])


class TableBody(BaseModel):
    columns: list[str]
    rows: list[list[Any]]


@router.get("/runs/{run_id}/rows")
def read_rows(run_id: str, call: str, server: TheServer) -> TableBody:
    """All the rows that a call gave. Where the journal has only the first, its query is run again."""
    calls = (each for each in server.history.calls_of(run_id) if each.result.call.id == call)
    done = next((each for each in calls if isinstance(each.result.output, dict)), None)
    if done is None or not (output := done.result.output).keys() >= {"columns", "rows", "num_rows"}:
        raise Refusal(404, "That step gave no table.")
    if output["num_rows"] == len(output["rows"]):
        return TableBody.model_construct(columns=output["columns"], rows=output["rows"])
    if server.history.run(run_id).other_folder is not None:
        raise Refusal(409, "The whole table can be had only in the folder that it is from.")
    changed = Refusal(409, "The files have changed since this answer, so its rows are gone. Ask again.")
    if changed_files(done.versions, server.files.workspace.version_of):
        raise changed
    whole = whole_result(partial(server.files.catalog.query, str(done.result.call.args.get("sql"))))
    if whole.num_rows != output["num_rows"]:  # a table of several files may have gained one
        raise changed
    return TableBody.model_construct(columns=output["columns"], rows=whole.rows)


@router.get("/runs/{run_id}/table", **GIVES_A_FILE)
def download_table(run_id: str, call: str, format: TableFormat, server: TheServer) -> Response:
    """The same rows as a file."""
    return write_table(read_rows(run_id, call, server), format)


@router.post("/table", **GIVES_A_FILE)
def write_table(table: TableBody, format: TableFormat) -> Response:
    """Any rows as a file, such as those that a model wrote."""
    return table_file("table", {"Sheet1": Rows(table.columns, table.rows)}, format)
