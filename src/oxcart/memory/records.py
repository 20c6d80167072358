"""One memory, and the Markdown file that holds it."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from typing import Any, Literal

import yaml

from oxcart.core.errors import InputError, StorageError
from oxcart.core.text import shorten, size_of, well_formed

VERSION = 1
MOST_BYTES = 2_000_000

MemoryType = Literal["global", "conversation"]

_LONGEST_ID = 500
_MARK = "oxcart_memory"
_FRONT_MATTER = re.compile(r"---[ \t]*\n(.*?\n)---[ \t]*(?:\n|\Z)", re.DOTALL)
_IS_OWN = re.compile(rf"---[ \t]*\n(?:.+\n){{0,20}}?{_MARK}:")
_FIELDS = ("id", "title", "workspace", "conversation_id", "created_at", "updated_at", "summary")
_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)  # which takes every value for text


@dataclass(frozen=True)
class Record:
    id: str
    text: str
    type: MemoryType = "global"
    path: str = ""
    """Within the memory's folder."""
    title: str = ""
    summary: str = ""
    """This and `title` are empty unless they were given."""
    workspace: str = ""
    """The folder that it belongs to. Without one it is seen from all."""
    conversation_id: str = ""
    """If it is a saved conversation."""
    created_at: str = ""
    updated_at: str = ""
    extra: Mapping[str, Any] = field(default_factory=dict)
    """The other keys of its front matter."""
    has_front_matter: bool = True

    @property
    def headline(self) -> str:
        return self.title or shorten(self.text.strip().partition("\n")[0].lstrip("# "))


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="microseconds")


def seconds_of(moment: str) -> float:
    """0 if it is no ISO date."""
    try:
        return datetime.fromisoformat(moment).timestamp()
    except (ValueError, OverflowError, OSError):
        return 0.0


def day_of(moment: str) -> str:
    return f"{datetime.fromtimestamp(seconds_of(moment)):%Y-%m-%d}"


def as_markdown(record: Record) -> str:
    fields = {name: value for name in _FIELDS if (value := getattr(record, name))}
    front = {_MARK: VERSION, **fields, **record.extra}
    lines = [f"{name}: {_in_yaml(value)}" for name, value in front.items()]
    return "\n".join(["---", *lines, "---", record.text, ""])


def _in_yaml(value: object) -> str:
    """JSON is YAML too, but for the few characters that YAML takes only as escapes."""
    written = json.dumps(value, ensure_ascii=False)
    return re.sub("[\x7f-\x9f\u2028\u2029\ufeff-\uffff]", lambda found: f"\\u{ord(found[0]):04x}", written)


def from_markdown(markdown: str, by_its_place: Record) -> Record:
    """A file without Oxcart's front matter is all text, and goes by what its place says of it."""
    if not _IS_OWN.match(markdown):
        return replace(by_its_place, text=markdown.removesuffix("\n"), has_front_matter=False)
    front = _FRONT_MATTER.match(markdown)
    try:
        given: Any = yaml.load(front[1], _LOADER) if front else None
        if int(given[_MARK]) > VERSION:
            raise StorageError("it was written by a newer Oxcart")
        fields: dict[str, Any] = {name: given[name].strip("\n") for name in _FIELDS if given.get(name)}
    except (yaml.YAMLError, ValueError, LookupError, TypeError, AttributeError):
        raise StorageError("its front matter is damaged") from None
    assert front is not None
    extra = {name: given[name] for name in given if name not in (_MARK, *_FIELDS)}
    untitled = replace(by_its_place, title="", summary="", extra=extra)
    return replace(untitled, **fields, text=markdown[front.end() :].removesuffix("\n"))


def checked_text(text: str) -> str:
    if not isinstance(text, str) or not text.strip():
        raise InputError("A memory needs some text.")
    text = well_formed(text)
    if len(text.encode()) > MOST_BYTES:
        raise InputError(
            f"A memory may have {size_of(MOST_BYTES)} at most. Keep a larger text in the workspace."
        )
    return text


def checked_id(memory_id: str) -> str:
    is_one_line = isinstance(memory_id, str) and memory_id.strip() and memory_id.isprintable()
    if not is_one_line or len(memory_id) > _LONGEST_ID:
        raise InputError(
            f"{shorten(repr(memory_id))} cannot be an id. Give one line of up to {_LONGEST_ID} characters."
        )
    return memory_id
