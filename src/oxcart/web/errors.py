"""Errors as HTTP answers, all in the form that OpenAI's clients read."""

from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel
from starlette.exceptions import HTTPException

from oxcart.core.errors import ErrorCode, OxcartError, StorageError, ToolError
from oxcart.core.text import shorten, well_formed

_RETRY_SECONDS = 5
_OF_TOOLS = {ErrorCode.NOT_FOUND: 404, ErrorCode.TOO_LARGE: 413, ErrorCode.WRITE_FAILED: 507}


class Problem(BaseModel):
    message: str
    type: str
    """The status in words, such as `not_found`."""
    code: str | None = None


class ErrorBody(BaseModel):
    error: Problem


class Refusal(OxcartError):
    def __init__(self, status: int, message: str, code: str | None = None) -> None:
        super().__init__(message)
        self.status = status
        self.code = code

    @property
    def body(self) -> ErrorBody:
        kind = HTTPStatus(self.status).phrase.lower().replace(" ", "_")
        return ErrorBody(error=Problem(message=well_formed(str(self)), type=kind, code=self.code))

    def response(self) -> JSONResponse:
        headers = {
            401: {"WWW-Authenticate": "Bearer"},
            429: {"Retry-After": str(_RETRY_SECONDS)},
            # A run has retried already, and its tools may have had effects.
            502: {"X-Should-Retry": "false"},
        }
        return JSONResponse(self.body.model_dump(), self.status, headers.get(self.status))


def refusal_for(error: Exception) -> Refusal:
    match error:
        case Refusal():
            return error
        case RequestValidationError():
            first = error.errors()[0]
            if isinstance(first.get("input"), bytes):
                return Refusal(415, "Send the body with the header Content-Type: application/json.")
            return Refusal(422, _in_words(first))
        case HTTPException():
            return Refusal(error.status_code, f"{error.detail}. /openapi.json lists the routes.")
        case ToolError():
            return Refusal(_OF_TOOLS.get(error.code, 400), str(error), error.code)
    return Refusal(507 if isinstance(error, StorageError | OSError) else 400, str(error))


def _in_words(error: Mapping[str, Any]) -> str:
    name = shorten(".".join(map(str, error["loc"][1:]))) or "The body"
    kind, limit = error["type"], next(iter(error.get("ctx", {}).values()), "")
    if kind == "missing" or kind.endswith("too_short"):
        return f"{name} is empty. Fill it in."
    if kind.endswith("too_long"):
        return f"{name} is too long. The most is {limit}."
    if kind == "greater_than_equal":
        return f"{name} is too small. The least is {limit}."
    if kind == "less_than_equal":
        return f"{name} is too large. The most is {limit}."
    if kind == "extra_forbidden":
        return f"{name} is not known here. Leave it out."
    return f"{name} cannot have that value. Give another."


def answer_errors(app: FastAPI) -> None:
    async def answer(_: Request, error: Exception) -> JSONResponse:
        response = refusal_for(error).response()
        response.headers.update(getattr(error, "headers", None) or {})
        return response

    for kind in (OxcartError, OSError, RequestValidationError, HTTPException):
        app.add_exception_handler(kind, answer)
