"""Reading other files as memories: Markdown, text, JSON lines, or another memory's folder."""

import hashlib
import json
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from oxcart.core.errors import InputError, StorageError, ToolError
from oxcart.core.text import well_formed
from oxcart.files.encoding import decode
from oxcart.memory.folder import text_of
from oxcart.memory.listing import fields_by_path
from oxcart.memory.records import Record, checked_id, checked_text, from_markdown

_DOCUMENTS = (".md", ".markdown", ".txt")


class ImportedEntry(NamedTuple):
    text: str
    id: str | None
    title: str
    workspace: str | None = None
    """If the source is a memory's folder, and says."""


def entries_in(source: Path) -> list[ImportedEntry]:
    """All are read before any is stored. A document's id is its own, or else follows from its path."""
    if source.is_dir():
        listed = fields_by_path(source / "memory_index.json")
        names = [file.relative_to(source).as_posix() for file in sorted(source.rglob("*")) if file.is_file()]
        is_a_memory = bool(listed) or (source / ".index").is_dir()
        passed_over = ("history/",) if is_a_memory else ()
        names = [name for name in names if not ("/." in f"/{name}" or name.startswith(passed_over))]
        documents = (name for name in names if name.lower().endswith(_DOCUMENTS))
        entries = [_document(source / name, name, listed.get(name, {})) for name in documents]
    elif not source.is_file():
        raise InputError(f"There is no file or folder {source}. Check the path.")
    elif source.suffix.lower() == ".jsonl":
        entries = list(_lines(source))
    elif source.name.lower().endswith(_DOCUMENTS):
        entries = [_document(source, source.name, {})]
    else:
        raise InputError(f"{source} cannot be imported. Give .md, .txt or .jsonl files, or a folder.")
    entries = [each for each in entries if each.text.strip()]
    for entry in entries:
        checked_text(entry.text)
        if entry.id is not None:
            checked_id(entry.id)
    return entries


def _document(file: Path, name: str, listed: dict[str, str]) -> ImportedEntry:
    """Importing it again updates it, and a file of the same name from elsewhere does not."""
    by_path = f"{well_formed(name)}-{hashlib.sha256(bytes(file.resolve())).hexdigest()[:6]}"
    blank = Record(listed.get("id", by_path), "", title=listed.get("title", ""))
    try:
        record = from_markdown(text_of(file), blank)
    except StorageError as error:
        raise InputError(f"{file} cannot be imported: {error}. Nothing was stored.") from None
    workspace = record.workspace if record.has_front_matter or listed else None
    return ImportedEntry(record.text, record.id, record.title, workspace)


def _lines(file: Path) -> Iterator[ImportedEntry]:
    try:
        lines = decode(file.read_bytes(), str(file)).text.split("\n")
    except ToolError as error:
        raise InputError(str(error)) from None
    for number, line in enumerate(lines, 1):
        try:
            given = json.loads(line) if line.strip() else {"text": ""}
            memory_id = None if given.get("id") is None else str(given["id"])
            yield ImportedEntry(given["text"].strip("\n"), memory_id, str(given.get("title") or ""))
        except (ValueError, LookupError, AttributeError):
            message = f'Line {number} of {file} is not like {{"text": "…", "id": "…"}}. Nothing was stored.'
            raise InputError(message) from None
