"""Files that are made when they are asked for."""

from collections.abc import Mapping
from typing import Any, Literal
from urllib.parse import quote

from fastapi import Response

from oxcart.files.conversion.data import Rows
from oxcart.files.conversion.exporting import export, workbook

TableFormat = Literal["csv", "xlsx"]
BYTES = {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}
GIVES_A_FILE: dict[str, Any] = {"response_class": Response, "responses": {200: {"content": BYTES}}}


def attachment(name: str, content: bytes) -> Response:
    headers = {"Content-Disposition": f"attachment; filename*=utf-8''{quote(name, safe='')}"}
    return Response(content, media_type="application/octet-stream", headers=headers)


def table_file(stem: str, sheets: Mapping[str, Rows], kind: TableFormat) -> Response:
    """A CSV file has only the first sheet."""
    content = workbook(sheets) if kind == "xlsx" else export(next(iter(sheets.values())), kind).content
    return attachment(f"{stem}.{kind}", content)
