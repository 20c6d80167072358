"""`memory_index.json`. It is derived, but it also holds the ids and dates of files without front matter."""

import json
import os
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from oxcart.core.errors import ToolError
from oxcart.core.text import shorten
from oxcart.files.encoding import decode
from oxcart.memory.conversations import gist_of
from oxcart.memory.folder import write_whole
from oxcart.memory.records import Record

_DERIVED = "derived"
_KEPT = ("title", "summary", "conversation_id", "created_at", "updated_at")


def entry_of(record: Record) -> dict[str, Any]:
    return {
        "memory_id": record.id,
        "memory_type": record.type,
        "title": record.headline,
        "summary": record.summary or shorten(gist_of(record.text), 200),
        "path": record.path,
        "conversation_id": record.conversation_id or None,
        "created_at": record.created_at,
        "updated_at": record.updated_at,
    }


def write_listing(file: Path, root: Path, records: Sequence[Record], note: Callable[[str], None]) -> None:
    """What another program put there stays: keys of its own, and entries for files that are not read."""
    before = _entries_in(file)
    if before is None and file.exists() and any(not each.has_front_matter for each in records):
        backup = file.replace(backup_of(file))
        note(f"{file} could not be read. It was kept as {backup.name}, and made afresh.")
    before = before or {}
    read = {record.path for record in records}
    entries = {}
    for memory_id, entry in before.items():
        if (path := _path_in(entry)) not in read and os.path.lexists(root / path):
            note(f"{root / path} is in {file.name}, but was not read as a memory.")
            entries[memory_id] = entry
    for record in records:
        kept = {name: value for name, value in before.get(record.id, {}).items() if name != _DERIVED}
        entries[record.id] = kept | _marked(record)
    write_whole(file, json.dumps(entries, ensure_ascii=False, indent=2) + "\n")


def backup_of(file: Path) -> Path:
    return file.with_name(f"{file.name}.damaged")


def fields_by_path(file: Path) -> dict[str, dict[str, str]]:
    """For each listed file, the fields of its `Record` that the listing gives."""
    entries = _entries_in(file) or {}
    return {_path_in(entry): {"id": memory_id, **_given_in(entry)} for memory_id, entry in entries.items()}


def _given_in(entry: dict[str, Any]) -> dict[str, str]:
    texts = {name: entry[name] for name in _KEPT if isinstance(entry.get(name), str)}
    return {name: text for name, text in texts.items() if name not in entry.get(_DERIVED, ())}


def _marked(record: Record) -> dict[str, Any]:
    """What was taken from a plain file's text must not be read back as if someone had given it."""
    derived = [name for name, given in (("title", record.title), ("summary", record.summary)) if not given]
    is_plain = derived and not record.has_front_matter
    return entry_of(record) | ({_DERIVED: [*derived, "updated_at"]} if is_plain else {})


def _path_in(entry: dict[str, Any]) -> str:
    return str(entry.get("path")).replace("\\", "/").removeprefix("./")


def _entries_in(file: Path) -> dict[str, dict[str, Any]] | None:
    try:
        text = decode(file.read_bytes(), file.name).text
        try:
            entries = json.loads(text)
        except ValueError:
            entries = json.loads(re.sub(r",(?=\s*\n\s*\}|\s*\}\s*\Z)", "", text))  # as a hand edit leaves it
        return {memory_id: entry for memory_id, entry in entries.items() if isinstance(entry, dict)}
    except (OSError, ValueError, AttributeError, RecursionError, ToolError):
        return None
