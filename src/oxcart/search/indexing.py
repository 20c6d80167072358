"""Keeping a folder's passage index in step with its files."""

import hashlib
import sqlite3
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, suppress
from pathlib import Path

from oxcart.core.cancellation import current_cancellation
from oxcart.core.errors import ToolError
from oxcart.core.events import Progress
from oxcart.core.generators import report
from oxcart.core.text import size_of
from oxcart.files.documents import Reader
from oxcart.files.encoding import BinaryFile
from oxcart.files.file import File
from oxcart.files.passages import Passage
from oxcart.files.readers import FROM_OCR, PICTURE, edition_of, is_data, listed_format
from oxcart.search.findings import FileState
from oxcart.search.passage_index import IndexEntry, PassageIndex, Stored

VERSION = 3
"""Part of the file's name. Raise it when passages or terms change."""
INDEXED_BYTES = 4_000_000

_SCHEMA = (
    "CREATE TABLE IF NOT EXISTS files (name TEXT PRIMARY KEY, version, kind, problem, caution) WITHOUT ROWID;"
)
_PICTURES_SHARE = 0.2
"""Of the time for indexing. OCR is slow, and most photos have no text."""
_SAVE_SECONDS = 0.5

_Read = tuple[File, FileState, list[Passage]]


def index_path(root: Path, home: Path) -> Path:
    return home / "indexes" / f"{hashlib.sha256(bytes(root)).hexdigest()[:24]}.v{VERSION}.sqlite"


def remove_older(path: Path) -> None:
    """Or the text of a file that is deleted would stay in them."""
    for version in range(1, VERSION):
        with suppress(OSError):
            path.with_name(path.name.replace(f".v{VERSION}.", f".v{version}.")).unlink()


def open_index(location: Path | str) -> PassageIndex:
    return PassageIndex(location, _SCHEMA)


def remove_from_index(name: str, root: Path, home: Path) -> None:
    """For good, with no trace of its text."""
    remove_older(path := index_path(root, home))
    if not path.exists():
        return
    try:
        with closing(open_index(path)) as index:
            _drop(index, [name])
            index.scrub()
    except sqlite3.Error:
        path.unlink(missing_ok=True)


def update(
    index: PassageIndex, reader: Reader, files: Sequence[File], wanted: Sequence[File], seconds: float
) -> dict[str, FileState]:
    """Index the `wanted` among `files` that have changed, small ones first. Returns what is up to date."""
    versions = {file.name: _version_of(file) for file in files}
    indexed = index.db.execute("SELECT * FROM files").fetchall()
    states = {name: FileState(*state) for name, version, *state in indexed if versions.get(name) == version}
    if gone := [name for name, *_ in indexed if name not in versions]:
        _drop(index, gone)
    waiting = sorted(
        (file for file in wanted if file.name not in states),
        key=lambda file: (_is_a_picture(file), file.size),
    )
    unsaved: list[_Read] = []
    started = saved = time.monotonic()
    for done, file in enumerate(waiting, 1):
        current_cancellation().check()
        unsaved.append((file, *_read(reader, file)))
        states[file.name] = unsaved[-1][1]
        if time.monotonic() - started > seconds * (_PICTURES_SHARE if _is_a_picture(file) else 1):
            break
        if time.monotonic() - saved > _SAVE_SECONDS:
            _save(index, unsaved)
            unsaved, saved = [], time.monotonic()
            report(Progress("Indexing the folder", done, len(waiting)))
    if unsaved:
        _save(index, unsaved)
    return states


def passage_of(stored: Stored) -> Passage:
    return Passage(stored.path, stored.entry.text, *stored.entry.details)


def _save(index: PassageIndex, read: Sequence[_Read]) -> None:
    with index.transaction():
        for file, state, passages in read:
            row = (file.name, _version_of(file), *state)
            index.db.execute("REPLACE INTO files VALUES (?, ?, ?, ?, ?)", row)
            index.set_passages(file.name, _entries(file.name, passages))


def _drop(index: PassageIndex, names: Iterable[str]) -> None:
    with index.transaction():
        for name in names:
            index.db.execute("DELETE FROM files WHERE name = ?", (name,))
            index.set_passages(name, [])


def _entries(name: str, passages: Iterable[Passage]) -> Iterator[IndexEntry]:
    """A table's first rows say what it is about. Vectors for the rest would cost hours and add nothing."""
    is_table, sheets = is_data(name), set()
    for each in passages:
        details = (each.heading, each.line, each.end_line, each.page, each.sheet)
        context = "\n".join(filter(None, (name, each.sheet, each.heading)))
        yield IndexEntry(
            each.text, details, context, bool(each.text) and not (is_table and each.sheet in sheets)
        )
        sheets.add(each.sheet)


def _read(reader: Reader, file: File) -> tuple[FileState, list[Passage]]:
    try:
        document = reader.read(file, at_most=INDEXED_BYTES)
    except BinaryFile:
        return FileState("binary"), []
    except ToolError as error:
        return FileState("unreadable", str(error)), []
    passages, size = [], 0
    for passage in document.passages():
        passages.append(passage)
        if (size := size + len(passage.text)) > INDEXED_BYTES:
            break
    gaps = list(document.gaps)
    is_cut = size > INDEXED_BYTES or (document.source_text is not None and file.size > INDEXED_BYTES)
    if is_cut:
        gaps.append(f"{file.name} was searched only in its first {size_of(INDEXED_BYTES)}. Name it for all.")
    caution = " ".join(note for note in document.notes if note.endswith(FROM_OCR))
    state = FileState("cut" if is_cut else "read", " ".join(gaps), caution)
    return state, passages or [Passage(file.name, "")]  # a file without text can still be found by its name


def _version_of(file: File) -> str:
    return f"{file.version}:{edition_of(file)}"


def _is_a_picture(file: File) -> bool:
    return listed_format(file.name) is PICTURE
