"""Submitting batches and extractions, following them, and taking their tables away."""

import json
from dataclasses import dataclass
from typing import Annotated, Literal

from fastapi import APIRouter, Query, Response
from pydantic import BaseModel, Field

from oxcart.batch.answers import COLUMNS, Answer
from oxcart.builtin.jobs.extract import MOST_FIELDS, sheets_of
from oxcart.builtin.jobs.fields import Cell, Row, fields_named, read_typed
from oxcart.builtin.jobs.values import Kind
from oxcart.core.errors import InputError
from oxcart.core.text import shorten, well_formed
from oxcart.files.conversion.data import Rows
from oxcart.web.downloads import GIVES_A_FILE, TableFormat, table_file
from oxcart.web.errors import Refusal
from oxcart.web.routes.files import TAKES_A_FILE, Content, portable
from oxcart.web.state import TheServer
from oxcart.web.stored_batches import Batch

router = APIRouter(prefix="/api/batches", tags=["batches"])

Name = Annotated[str, Field(max_length=200)]


class Questions(BaseModel):
    questions: list[str] = Field(min_length=1)
    name: Name = ""


class FilesAndFields(BaseModel):
    pattern: str
    left_out: list[str] = []
    fields: list[Annotated[str, Field(max_length=100)]] = Field(min_length=1, max_length=MOST_FIELDS)
    name: Name = ""


class NewName(BaseModel):
    name: Name = Field(min_length=1)


class Correction(BaseModel):
    task: str
    field: str
    value: str = Field(max_length=2000)


@dataclass(frozen=True)
class BatchReport:
    batch: Batch
    tasks: list[Answer]


@router.post("", status_code=202)
def submit_questions(body: Questions, server: TheServer) -> Batch:
    """A task for each. Without a name, the batch is called after its first question."""
    tasks = (
        {"conversation_id": f"q{number}", "user_input": text}
        for number, text in enumerate(body.questions, start=1)
    )
    name = body.name.strip() or shorten(well_formed(body.questions[0]))
    return server.batches.submit("questions.jsonl", "\n".join(map(json.dumps, tasks)).encode(), name)


@router.post("/files/{name}", status_code=202, openapi_extra=TAKES_A_FILE)
def submit_file(name: str, content: Content, server: TheServer, title: Name = "") -> Batch:
    """A task list as `oxcart run --input` takes it. The name's ending tells its format."""
    return server.batches.submit(portable(name), content, title.strip())


@router.post("/extractions", status_code=202)
def submit_extraction(body: FilesAndFields, server: TheServer) -> Batch:
    """A task for each file."""
    left_out, fields = set(body.left_out), [each.name for each in fields_named(body.fields)]
    files = [file.name for file in server.files.workspace.matching(body.pattern) if file.name not in left_out]
    if not (files and fields):
        raise InputError("Choose at least one file, and name at least one field.")
    return server.batches.extract(files, fields, body.name.strip())


@router.get("")
def list_batches(server: TheServer) -> list[Batch]:
    """This folder's, the latest first."""
    return server.batches.all()


@router.get("/{batch_id}")
def read_batch(
    batch_id: str,
    server: TheServer,
    offset: Annotated[int, Query(ge=0)] = 0,
    limit: Annotated[int, Query(ge=1)] = 200,
) -> BatchReport:
    stored = server.batches[batch_id]
    return BatchReport(stored.batch.model_copy(), stored.rows_shown(offset, offset + limit))


@router.get("/{batch_id}/table", **GIVES_A_FILE)
def download_batch(
    batch_id: str, format: TableFormat, server: TheServer, language: Literal["en", "zh"] = "en"
) -> Response:
    """Every row as it stands now. `language` is that of the remarks on an extraction's cells."""
    stored = server.batches[batch_id]
    batch, rows = stored.batch, stored.rows_shown()
    if batch.fields:
        unread = "尚未读取。" if language == "zh" else "Not read yet."
        found = [row.extracted or Row(file=row.question, error=row.error or unread) for row in rows]
        return table_file(batch.name, sheets_of(found, batch.fields, in_chinese=language == "zh"), format)
    return table_file(batch.name, {"answers": Rows(COLUMNS, [row.cells() for row in rows])}, format)


@router.put("/{batch_id}", status_code=204)
def rename_batch(batch_id: str, body: NewName, server: TheServer) -> None:
    stored = server.batches[batch_id]
    stored.batch.name = body.name.strip() or stored.batch.name
    stored.save()


@router.put("/{batch_id}/cell", status_code=204)
def correct_cell(batch_id: str, body: Correction, server: TheServer) -> None:
    """A number or a date is read as in a document. A value that is as it was keeps its source."""
    stored = server.batches[batch_id]
    row = stored.rows.get(body.task)
    if not (row and row.extracted and (cell := row.extracted.cells.get(body.field))):
        raise Refusal(404, "There is no such cell.")
    text = body.value.strip()
    if text == str(cell.value) or (new := _corrected(cell, text)).value == cell.value:
        return
    cells = row.extracted.cells | {body.field: new}
    stored.put([row.model_copy(update={"extracted": row.extracted.model_copy(update={"cells": cells})})])


def _corrected(cell: Cell, text: str) -> Cell:
    """In a column of text, a code such as 1042 stays text."""
    if not text:
        return cell.model_copy(update={"value": None, "mark": "corrected"})
    kinds: list[Kind] = ["number", "date", "text"] if cell.mark == "not_typed" else [cell.kind]
    for kind in kinds:
        if (value := read_typed(text, kind)) is not None:
            return cell.model_copy(update={"value": value, "kind": kind, "mark": "corrected"})
    if cell.kind == "date":
        raise Refusal(400, f"{shorten(text)!r} is not clearly one date. Write it as in 2025-03-01.")
    raise Refusal(400, f"{shorten(text)!r} is not clearly one number. Write it as in 1234.5.")


@router.post("/{batch_id}/stop", status_code=204)
def stop_batch(batch_id: str, server: TheServer) -> None:
    server.batches.stop(server.batches[batch_id].batch.id)


@router.post("/{batch_id}/resume", status_code=202)
def resume_batch(batch_id: str, server: TheServer) -> Batch:
    """No finished task is run again."""
    return server.batches.resume(batch_id)


@router.delete("/{batch_id}", status_code=204)
def delete_batch(batch_id: str, server: TheServer) -> None:
    """With its runs and its results."""
    server.batches.delete(batch_id)
