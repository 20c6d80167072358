"""A workspace's passages in SQLite FTS5. It is derived from the files, and rebuilt when in doubt."""

import hashlib
import json
import os
import sqlite3
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from oxcart.core.cancellation import current_cancellation
from oxcart.core.errors import StorageError, ToolError
from oxcart.core.limits import Limits
from oxcart.core.text import count_of, size_of
from oxcart.files.documents import Reader
from oxcart.files.encoding import BinaryFile
from oxcart.files.file import File
from oxcart.files.listing import UNEXPECTED, Gap
from oxcart.files.passages import Passage
from oxcart.files.workspace import Workspace
from oxcart.search.ranking import Hit
from oxcart.search.terms import query_terms, terms
from oxcart.system.storage import keep_private, private_folder

VERSION = 1
"""Part of the file's name. Raise it when passages or terms change."""
INDEXED_BYTES = 4_000_000

_SCHEMA = """
CREATE TABLE IF NOT EXISTS files (name TEXT PRIMARY KEY, version TEXT, state TEXT) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS passages (
    id INTEGER PRIMARY KEY, path TEXT, text TEXT, heading TEXT, line INT, end_line INT, page INT, sheet TEXT
);
CREATE INDEX IF NOT EXISTS passages_by_path ON passages (path);
CREATE VIRTUAL TABLE IF NOT EXISTS words USING fts5(body, name, tokenize = 'ascii');
"""
_STATE_NOTES = {
    "unreadable": "could not be read",
    "partial": f"searched only in the first {size_of(INDEXED_BYTES)}",
    "waiting": "not indexed yet (search again to go on)",
}
_COMMIT_SECONDS = 1.0


@dataclass(frozen=True)
class Findings:
    hits: list[Hit]
    searched: int
    unreadable: int
    notes: tuple[str, ...]
    other_gaps: str = ""
    """What is always passed over. It is worth telling only if nothing was found."""

    @property
    def nothing(self) -> str:
        return f"Nothing found in {count_of(self.searched, 'file')}. {self.other_gaps}".strip()


class Index:
    def __init__(self, workspace: Workspace, reader: Reader, limits: Limits, home: Path) -> None:
        self._workspace = workspace
        self._reader = reader
        self._limits = limits
        self._path = _path_for(workspace.root, home)
        paths = (Path(each).resolve() for each in limits.unsearched)
        inside = (path for path in paths if not workspace.root.is_relative_to(path))
        self._unsearched = tuple(f"{path}{os.sep}" for path in inside)

    def search(self, query: str, top_k: int, within: Callable[[File], bool] | None = None) -> Findings:
        listing = self._workspace.listing()
        files = [
            each for each in listing.searched if not f"{each.location}{os.sep}".startswith(self._unsearched)
        ]
        found = self._search_among(files, query, top_k, within)
        gaps = listing.not_looked_in(*UNEXPECTED)
        others = listing.not_looked_in(*(gap for gap in Gap if gap not in UNEXPECTED))
        return replace(found, notes=(*found.notes, *filter(None, [gaps])), other_gaps=others)

    def _search_among(
        self, files: Sequence[File], query: str, top_k: int, within: Callable[[File], bool] | None
    ) -> Findings:
        notes: list[str] = []
        for _ in range(2):
            try:
                private_folder(self._path.parent)
                return self._search_in(self._path, files, query, top_k, within, notes)
            except (sqlite3.OperationalError, StorageError):
                break  # a full or read-only disk
            except sqlite3.DatabaseError:
                with suppress(OSError):
                    self._path.unlink()
        notes.append(
            f"The search index cannot be saved in {self._path.parent}, so every search reads all files."
        )
        return self._search_in(":memory:", files, query, top_k, within, notes)

    def _search_in(
        self,
        location: Path | str,
        files: Sequence[File],
        query: str,
        top_k: int,
        within: Callable[[File], bool] | None,
        notes: list[str],
    ) -> Findings:
        with closing(sqlite3.connect(location, timeout=self._limits.indexing_seconds)) as database:
            keep_private(location)
            database.executescript(_SCHEMA)
            states = self._refresh(database, files)
            chosen = [file.name for file in files if within is None or within(file)]
            hits = list(_matches(database, query_terms(query), top_k, None if within is None else chosen))
        by_state: dict[str, list[str]] = {}
        for name in chosen:
            by_state.setdefault(states.get(name, "waiting"), []).append(name)
        for state, outcome in _STATE_NOTES.items():
            if names := by_state.get(state):
                more = " and others" if len(names) > 3 else ""
                notes = [*notes, f"{count_of(len(names), 'file')} {outcome}: {', '.join(names[:3])}{more}."]
        searched = len(by_state.get("read", ())) + len(by_state.get("partial", ()))
        return Findings(hits, searched, len(by_state.get("unreadable", ())), tuple(notes))

    def _refresh(self, database: sqlite3.Connection, files: Sequence[File]) -> dict[str, str]:
        """Index what changed, small files first, and return each indexed file's state."""
        indexed = database.execute("SELECT * FROM files").fetchall()
        present = {(file.name, file.version) for file in files}
        states = {name: state for name, version, state in indexed if (name, version) in present}
        started = committed = time.monotonic()
        for name in {name for name, _, _ in indexed} - states.keys():
            _forget(database, name)
        for file in sorted((file for file in files if file.name not in states), key=lambda file: file.size):
            current_cancellation().check()
            states[file.name] = self._add(database, file)
            if time.monotonic() - started > self._limits.indexing_seconds:
                break
            if time.monotonic() - committed > _COMMIT_SECONDS:
                database.commit()
                committed = time.monotonic()
        database.commit()
        return states

    def _add(self, database: sqlite3.Connection, file: File) -> str:
        state, passages = self._passages_of(file)
        _forget(database, file.name)  # another process may have been quicker
        database.execute("INSERT INTO files VALUES (?, ?, ?)", (file.name, file.version, state))
        name_terms = " ".join(terms(file.name))
        for passage in passages:
            row = database.execute(
                "INSERT INTO passages VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)",
                (
                    file.name,
                    passage.text,
                    passage.heading,
                    passage.line,
                    passage.end_line,
                    passage.page,
                    passage.sheet,
                ),
            )
            body = " ".join(terms(f"{passage.sheet or ''} {passage.with_heading}"))
            database.execute(
                "INSERT INTO words (rowid, body, name) VALUES (?, ?, ?)", (row.lastrowid, body, name_terms)
            )
        return state

    def _passages_of(self, file: File) -> tuple[str, list[Passage]]:
        # A file without text can still be found by its name.
        by_name = [Passage(file.name, "")]
        try:
            document = self._reader.read(file, at_most=INDEXED_BYTES)
        except BinaryFile:
            return "binary", []
        except ToolError as error:
            return "unreadable", [Passage(file.name, f"({error})")]
        passages = []
        size = 0
        for passage in document.passages():
            passages.append(passage)
            if (size := size + len(passage.text)) > INDEXED_BYTES:
                return "partial", passages
        cut = document.source_text is not None and file.size > INDEXED_BYTES
        return "partial" if cut else "read", passages or by_name


def _path_for(root: Path, home: Path) -> Path:
    return home / "indexes" / f"{hashlib.sha256(bytes(root)).hexdigest()[:24]}.v{VERSION}.sqlite"


def remove_from_index(name: str, root: Path, home: Path) -> None:
    """For good: SQLite and FTS5 would both keep deleted text in the file."""
    path = _path_for(root, home)
    if not path.exists():
        return
    try:
        with closing(sqlite3.connect(path, timeout=30)) as database:
            _forget(database, name)
            database.execute("INSERT INTO words (words) VALUES ('rebuild')")
            database.commit()
            database.execute("VACUUM")
    except sqlite3.Error:
        path.unlink(missing_ok=True)


def _forget(database: sqlite3.Connection, name: str) -> None:
    database.execute("DELETE FROM words WHERE rowid IN (SELECT id FROM passages WHERE path = ?)", (name,))
    database.execute("DELETE FROM passages WHERE path = ?", (name,))
    database.execute("DELETE FROM files WHERE name = ?", (name,))


def _matches(
    database: sqlite3.Connection, wanted: list[str], top_k: int, names: list[str] | None
) -> Iterator[Hit]:
    if not wanted:
        return
    in_files = (
        "AND +words.rowid IN (SELECT id FROM passages WHERE path IN (SELECT value FROM json_each(:names)))"
    )
    best = database.execute(
        f"""SELECT rowid, -bm25(words, 1.0, 0.5) AS score FROM words WHERE words MATCH :match
            {"" if names is None else in_files} ORDER BY score DESC, rowid LIMIT :limit""",
        {"match": " OR ".join(f'"{term}"' for term in wanted), "names": json.dumps(names), "limit": top_k},
    )
    for rowid, score in best.fetchall():
        (words,) = database.execute(
            "SELECT body || ' ' || name FROM words WHERE rowid = ?", (rowid,)
        ).fetchone()
        _, *fields = database.execute("SELECT * FROM passages WHERE id = ?", (rowid,)).fetchone()
        yield Hit(Passage(*fields), score, frozenset(wanted).intersection(words.split()))
