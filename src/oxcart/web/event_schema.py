"""The stream's events as types, for OpenAPI. They are made from the journal's, and so cannot differ."""

import operator
from dataclasses import fields
from functools import reduce
from typing import Annotated, Any, Literal

from pydantic import ConfigDict, Json, create_model

from oxcart.core.events import Progress, TextDelta
from oxcart.journal.codec import TYPES


def _model(name: str, kind: Any, **more: Any) -> Any:
    members: dict[str, Any] = {"type": (Literal[name], ...), **more}
    members |= {each.name: (each.type, ...) for each in fields(kind)} if kind else {}
    title = f"{name.title().replace('_', '')}Event"
    return create_model(title, **members)


_MODELS = [
    *(_model(name, kind, at=(str, ...)) for name, kind in TYPES.items()),
    _model("text_delta", TextDelta),
    _model("progress", Progress),
    _model("end", None, status=(str, ...), error=(str | None, ...)),
]
_EVENT: Any = reduce(operator.or_, _MODELS)

# In that mode the schema says that `data` is a text, and what JSON it holds.
SentEvent = create_model(
    "SentEvent",
    data=(Annotated[_EVENT, Json], ...),
    __config__=ConfigDict(json_schema_mode_override="validation"),
)
