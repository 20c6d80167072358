"""Events as lines of JSON. Stored journals depend on the names of the events' classes and fields."""

import json
from datetime import UTC, datetime
from functools import cache
from typing import Any, get_args

from pydantic import TypeAdapter
from pydantic.alias_generators import to_snake

from oxcart.core.events import Record, RunFinished

VERSION = 1
HEADER = json.dumps({"format": "oxcart-journal", "version": VERSION}).encode() + b"\n"

TYPES: dict[str, type[Record]] = {to_snake(kind.__name__): kind for kind in get_args(Record)}
_NAMES = {kind: name for name, kind in TYPES.items()}


def encode(record: Record, at: str = "", *, resumed: bool = False) -> bytes:
    """`resumed`: the run stood still for some of the time since the record before."""
    name = _NAMES[type(record)]
    stamp: dict[str, Any] = {"type": name, "at": at or datetime.now(UTC).isoformat(timespec="milliseconds")}
    stamp |= {"resumed": True} if resumed else {}
    left_out = {"result": {"messages"}} if isinstance(record, RunFinished) else None
    line = json.dumps(stamp | _adapter(name).dump_python(record, exclude=left_out), ensure_ascii=False)
    return line.encode(errors="replace") + b"\n"


def decode(line: bytes) -> Record:
    fields = json.loads(line)
    if "at" not in fields:
        raise ValueError("a record has no time")
    record: Record = _adapter(fields["type"]).validate_python(fields)
    return record


@cache
def _adapter(name: str) -> TypeAdapter[Any]:
    return TypeAdapter(TYPES[name])
