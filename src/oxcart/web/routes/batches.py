"""Submitting batches and extractions, following them, and taking their tables away."""

import json
import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from typing import Annotated

from fastapi import APIRouter, Query, Response
from pydantic import BaseModel, Field

from oxcart.batch.runfiles.outputs.batch_files import ANSWER_COLUMNS
from oxcart.builtin.jobs.extract import MOST_FIELDS, sheets_of
from oxcart.builtin.jobs.fields import Cell, Row, fields_named
from oxcart.core.errors import InputError
from oxcart.files.conversion.data import Rows
from oxcart.web.downloads import GIVES_A_FILE, TableFormat, table_file
from oxcart.web.errors import Refusal
from oxcart.web.routes.files import TAKES_A_FILE, Content, portable
from oxcart.web.state import TheServer
from oxcart.web.stored_batches import Batch, TaskRow

router = APIRouter(prefix="/api/batches", tags=["batches"])

Name = Annotated[str, Field(max_length=200)]


class Questions(BaseModel):
    questions: list[str] = Field(min_length=1)
    name: Name = ""


class Extraction(BaseModel):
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
    tasks: list[TaskRow]


@router.post("", status_code=202)
def submit_questions(body: Questions, server: TheServer) -> Batch:
    """A task for each."""
    tasks = (
        {"conversation_id": f"q{number}", "user_input": text}
        for number, text in enumerate(body.questions, start=1)
    )
    return server.batches.submit(
        "questions.jsonl", "\n".join(map(json.dumps, tasks)).encode(), body.name.strip()
    )


@router.post("/files/{name}", status_code=202, openapi_extra=TAKES_A_FILE)
def submit_file(name: str, content: Content, server: TheServer, title: Name = "") -> Batch:
    """A task list as `oxcart run --input` takes it. The name's ending tells its format."""
    return server.batches.submit(portable(name), content, title.strip())


@router.post("/extractions", status_code=202)
def submit_extraction(body: Extraction, server: TheServer) -> Batch:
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
def download_batch(batch_id: str, format: TableFormat, server: TheServer) -> Response:
    """Every row as it stands now."""
    stored = server.batches[batch_id]
    batch, rows = stored.batch, stored.rows_shown()
    if batch.fields:
        found = [row.extracted or Row(file=row.question, error=row.error or "Not read yet.") for row in rows]
        return table_file(batch.name, sheets_of(found, batch.fields), format)
    cells = [
        [
            row.conversation_id,
            row.question,
            row.answer,
            row.status,
            *map("\n".join, (row.sources, row.doubts)),
            row.error,
        ]
        for row in rows
    ]
    return table_file(batch.name, {"answers": Rows(ANSWER_COLUMNS, cells)}, format)


@router.put("/{batch_id}", status_code=204)
def rename_batch(batch_id: str, body: NewName, server: TheServer) -> None:
    stored = server.batches[batch_id]
    stored.batch.name = body.name.strip() or stored.batch.name
    stored.save()


@router.put("/{batch_id}/cell", status_code=204)
def correct_cell(batch_id: str, body: Correction, server: TheServer) -> None:
    """A number is written as 1234.5, and a date as 2025-03-01. Anything else is kept as text."""
    stored = server.batches[batch_id]
    row = stored.rows.get(body.task)
    if not (row and row.extracted and body.field in row.extracted.cells):
        raise Refusal(404, "There is no such cell.")
    cells = row.extracted.cells | {
        body.field: _corrected(row.extracted.cells[body.field], body.value.strip())
    }
    stored.put([row.model_copy(update={"extracted": row.extracted.model_copy(update={"cells": cells})})])


def _corrected(cell: Cell, text: str) -> Cell:
    """In a column of text, a code such as 1042 stays text."""
    cell, is_typed = cell.model_copy(), cell.kind != "text" or cell.mark == "not_typed"
    cell.value, cell.kind, cell.mark = text or None, "text" if text else cell.kind, "corrected"
    if is_typed and re.fullmatch(r"-?(0|[1-9][0-9]{0,14})(\.[0-9]+)?", text):
        cell.value, cell.kind = json.loads(text), "number"
    elif is_typed:
        with suppress(ValueError):
            cell.value, cell.kind = date.fromisoformat(text).isoformat(), "date"
    return cell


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
