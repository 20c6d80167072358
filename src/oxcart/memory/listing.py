"""`memory_index.json`. It is derived, but it also holds the ids and dates of files without front matter."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from oxcart.core.errors import ToolError
from oxcart.core.text import shorten
from oxcart.files.encoding import decode
from oxcart.memory.folder import write_whole
from oxcart.memory.records import Record

_KEPT = ("title", "summary", "conversation_id", "created_at", "updated_at")


def entry_of(record: Record) -> dict[str, Any]:
    return {
        "memory_id": record.id,
        "memory_type": record.type,
        "title": record.headline,
        "summary": record.summary or shorten(record.text, 200),
        "path": record.path,
        "conversation_id": record.conversation_id or None,
        "created_at": record.created_at,
        "updated_at": record.updated_at,
    }


def write_listing(file: Path, records: Iterable[Record]) -> None:
    """Keys that another program put in an entry stay."""
    before = _entries_in(file)
    entries = {record.id: before.get(record.id, {}) | entry_of(record) for record in records}
    write_whole(file, json.dumps(entries, ensure_ascii=False, indent=2) + "\n")


def fields_by_path(file: Path) -> dict[str, dict[str, str]]:
    """As a `Record` names them."""
    return {
        str(entry.get("path")).replace("\\", "/").removeprefix("./"): {"id": memory_id}
        | {name: entry[name] for name in _KEPT if isinstance(entry.get(name), str)}
        for memory_id, entry in _entries_in(file).items()
    }


def _entries_in(file: Path) -> dict[str, dict[str, Any]]:
    try:
        entries = json.loads(decode(file.read_bytes(), file.name).text)
        return {memory_id: entry for memory_id, entry in entries.items() if isinstance(entry, dict)}
    except (OSError, ValueError, AttributeError, RecursionError, ToolError):
        return {}
