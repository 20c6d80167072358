"""An answer of a declared type. The schema binds only the final reply, so tools stay free until then."""

import json
import re
from contextlib import suppress
from itertools import islice
from typing import Any

from pydantic import PydanticUserError, TypeAdapter, ValidationError

from oxcart.context.state import RunState
from oxcart.core.errors import InputError
from oxcart.core.events import HintGiven
from oxcart.core.literals import Malformed, Scanner, read_literal
from oxcart.core.model import Form
from oxcart.core.text import shorten
from oxcart.tools.schema import problems_of, simplified

_MOST_REQUESTS = 3


class OutputType:
    def __init__(self, annotation: Any) -> None:
        try:
            self._adapter: TypeAdapter[Any] = TypeAdapter(annotation)
            schema = self._adapter.json_schema()
        except PydanticUserError as error:
            raise InputError(f"output_type must be a pydantic model ({shorten(str(error), 100)}).") from error
        self.form = Form(schema=_without_patterns(schema))
        shown = simplified(schema)
        self._properties, self._schema = shown.get("properties"), json.dumps(shown, ensure_ascii=False)
        self.instructions = f"Give your final answer as JSON that fits this schema: {self._schema}"

    def read(self, answer: str) -> Any:
        """The one JSON value in the answer that fits. Raises `ValueError`, which says why there is none."""
        fitting, problems = [], []
        known = self._properties
        for value in _values_in(answer):
            if known and isinstance(value, dict) and value and not value.keys() & known.keys():
                continue  # defaults would make anything fit
            try:
                fitting.append(self._adapter.validate_json(json.dumps(value)))
            except Exception as error:  # a validator may raise whatever it likes
                problems.append(problems_of(error) if isinstance(error, ValidationError) else repr(error))
        if not fitting or any(each != fitting[0] for each in fitting):
            raise ValueError(problems[0] if problems else "")
        return fitting[0]

    def as_json(self, value: Any) -> str:
        return self._adapter.dump_json(value, by_alias=True).decode()

    def problem_with(self, answer: str) -> str | None:
        try:
            self.read(answer)
        except ValueError as error:
            return str(error)
        return None

    def next_event(self, state: RunState) -> HintGiven | None:
        reply = state.reply
        if reply is None or state.requests.count("format") >= _MOST_REQUESTS:
            return None
        if (reply.calls or reply.problem) and state.awaiting != "format":
            return None
        problem = self.problem_with(reply.text)
        if problem is None:
            return None
        request = f"Reply with the answer alone, as JSON that fits this schema: {self._schema}"
        return HintGiven(
            f"That does not fit ({problem}). {request}" if problem else request, asks_for="format"
        )


def _without_patterns(schema: Any) -> Any:
    """Engines refuse much of Python's syntax for them. They are checked afterwards."""
    if isinstance(schema, dict):
        kept = {
            key: value for key, value in schema.items() if not (key == "pattern" and isinstance(value, str))
        }
        return {key: _without_patterns(value) for key, value in kept.items()}
    return list(map(_without_patterns, schema)) if isinstance(schema, list) else schema


def _values_in(text: str) -> list[Any]:
    with suppress(Malformed):
        return [read_literal(text)]
    values, position = [], 0
    for start in islice(re.finditer(r"\{|^\[|(?<=: )\[", text, re.MULTILINE), 2000):
        if start.start() >= position:
            scanner = Scanner(text, start.start())
            with suppress(Malformed):
                values.append(scanner.value())
            position = scanner.position
    return values
