"""Errors as HTTP answers, all in the form that OpenAI's clients read."""

from collections.abc import Mapping, Sequence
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
_WANTED = {"string": "a text", "int": "a whole number", "float": "a number", "list": "a list"}
_FAULTS = {
    "missing": "is empty. Fill it in.",
    "too_short": "is too short. The least is {min_length}.",
    "too_long": "has too many items. The most is {max_length}.",
    "string_too_long": "is too long. The most is {max_length} characters.",
    "greater_than_equal": "is too small. The least is {ge}.",
    "less_than_equal": "is too large. The most is {le}.",
    "extra_forbidden": "is not known here. Leave it out.",
}


class Problem(BaseModel):
    message: str
    type: str
    """The status in words, such as `not_found`."""
    code: str | None = None
    param: str | None = None
    """The field that is at fault, as the message calls it."""


class ErrorBody(BaseModel):
    error: Problem


class Refusal(OxcartError):
    def __init__(self, status: int, message: str, code: str | None = None, param: str | None = None) -> None:
        super().__init__(message)
        self.status = status
        self.code = code
        self.param = param

    @property
    def body(self) -> ErrorBody:
        kind = HTTPStatus(self.status).phrase.lower().replace(" ", "_")
        message, param = well_formed(str(self)), self.param and well_formed(self.param)
        return ErrorBody(error=Problem(message=message, type=kind, code=self.code, param=param))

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
            place = first["loc"][1:]
            return Refusal(422, in_words(first, place), param=_field_at(place) or None)
        case HTTPException():
            return Refusal(error.status_code, f"{error.detail}. /openapi.json lists the routes.")
        case ToolError():
            return Refusal(_OF_TOOLS.get(error.code, 400), str(error), error.code)
    return Refusal(507 if isinstance(error, StorageError | OSError) else 400, str(error))


def _field_at(place: Sequence[int | str]) -> str:
    """For an item of a list, the list."""
    return shorten(".".join(map(str, place[:-1] if place and isinstance(place[-1], int) else place)))


def in_words(error: Mapping[str, Any], place: Sequence[int | str]) -> str:
    """One of pydantic's errors, for a person."""
    name, kind = _field_at(place) or "The body", error["type"]
    if place and isinstance(place[-1], int):
        name = f"Item {place[-1] + 1} of {name}"
    if kind.endswith("too_short"):
        kind = "too_short" if error["input"] else "missing"
    if kind in _FAULTS:
        return f"{name} {_FAULTS[kind].format_map(error.get('ctx', {}))}"
    wanted = _WANTED.get(kind.partition("_")[0])
    if wanted and kind.endswith(("_type", "_parsing", "_from_float")):
        return f"{name} must be {wanted}."
    return f"{name} cannot have that value. Give another."


def answer_errors(app: FastAPI) -> None:
    async def answer(_: Request, error: Exception) -> JSONResponse:
        response = refusal_for(error).response()
        response.headers.update(getattr(error, "headers", None) or {})
        return response

    for kind in (OxcartError, OSError, RequestValidationError, HTTPException):
        app.add_exception_handler(kind, answer)
