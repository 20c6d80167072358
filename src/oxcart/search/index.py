"""A workspace's passages in SQLite FTS5. It is derived from the files, and rebuilt when in doubt."""

import hashlib
import json
import os
import sqlite3
import time
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal, NamedTuple

from oxcart.core.cancellation import current_cancellation
from oxcart.core.errors import StorageError, ToolError
from oxcart.core.limits import Limits
from oxcart.core.text import count_of, listed_names, size_of
from oxcart.files.documents import Reader
from oxcart.files.encoding import BinaryFile
from oxcart.files.file import File
from oxcart.files.listing import UNEXPECTED, Gap
from oxcart.files.passages import Passage
from oxcart.files.readers import FROM_OCR, PICTURE, edition_of, listed_format
from oxcart.files.workspace import Workspace
from oxcart.search.ranking import Hit, close_to_best
from oxcart.search.terms import content_terms, query_terms, terms
from oxcart.search.unread import notes_on
from oxcart.system.storage import keep_private, private_folder

VERSION = 2
"""Part of the file's name. Raise it when passages or terms change."""
INDEXED_BYTES = 4_000_000

_SCHEMA = """
CREATE TABLE IF NOT EXISTS files (
    name TEXT PRIMARY KEY, version TEXT, state TEXT, problem TEXT, caution TEXT
) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS passages (
    id INTEGER PRIMARY KEY, path TEXT, text TEXT, heading TEXT, line INT, end_line INT, page INT, sheet TEXT
);
CREATE INDEX IF NOT EXISTS passages_by_path ON passages (path);
CREATE VIRTUAL TABLE IF NOT EXISTS words USING fts5(body, name, tokenize = 'ascii');
"""
_PICTURES_SHARE = 0.2
"""Of the time for indexing. OCR is slow, and most photos have no text."""
_COMMIT_SECONDS = 1.0


@dataclass(frozen=True)
class Findings:
    hits: list[Hit]
    searched: int = 0
    unreadable: int = 0
    notes: tuple[str, ...] = ()
    unread: tuple[str, ...] = ()
    """On the files that were not read, but show no link to the query. They matter if it finds no answer."""
    other_gaps: str = ""
    """What is always passed over. It is worth telling only if nothing was found."""

    names: tuple[str, ...] = ()
    """Of all the files that were listed for it."""
    holders: Mapping[str, frozenset[str]] = field(default_factory=dict)
    """For each of the query's terms, the files that have it. This and `around` come from `survey`."""
    around: Mapping[Passage, tuple[Passage | None, Passage | None]] = field(default_factory=dict)
    """The passages before and after each hit."""

    @property
    def nothing(self) -> str:
        return f"Nothing found in {count_of(self.searched, 'file')}. {self.other_gaps}".strip()


class _State(NamedTuple):
    kind: Literal["read", "cut", "unreadable", "binary"]
    problem: str = ""
    """What was not read, with the cause and the remedy."""
    caution: str = ""
    """To be told with any passage of the file."""


_Work = Callable[[sqlite3.Connection, list[str] | None], Findings]
_Done = tuple[Findings, dict[str, _State]]
"""With each indexed file's state."""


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
        found = self._using(
            query,
            within,
            lambda database, names: Findings(list(_matches(database, query, top_k, names).values())),
        )
        is_weak = 2 * max((len(hit.matched) for hit in found.hits), default=0) <= len(query_terms(query))
        return replace(found, notes=(*found.notes, *found.unread)) if is_weak else found

    def survey(self, query: str, top_k: int, within: Callable[[File], bool]) -> Findings:
        """A search that also tells where each term is, in any file, and what stands around each hit."""

        def work(database: sqlite3.Connection, names: list[str] | None) -> Findings:
            hits = _matches(database, query, top_k, names)
            around = {
                hit.passage: (_beside(database, hit, rowid - 1), _beside(database, hit, rowid + 1))
                for rowid, hit in hits.items()
            }
            holders = {term: _holders(database, term) for term in query_terms(query)}
            return Findings(list(hits.values()), holders=holders, around=around)

        return self._using(query, within, work, tells_of_all=True)

    def _using(
        self, query: str, within: Callable[[File], bool] | None, work: _Work, *, tells_of_all: bool = False
    ) -> Findings:
        listing = self._workspace.listing()
        files = [
            each for each in listing.searched if not f"{each.location}{os.sep}".startswith(self._unsearched)
        ]
        names = tuple(file.name for file in files)
        chosen = None if within is None else [file.name for file in files if within(file)]
        chosen = None if chosen is None or len(chosen) == len(names) else chosen
        found, states = self._on_disk(files, chosen, work) or self._in_memory(files, chosen, work)
        concerned = names if chosen is None or tells_of_all else chosen
        kinds = Counter(states[name].kind for name in concerned if name in states)
        problems = {
            name: states[name].problem for name in concerned if name in states and states[name].problem
        }
        wanted, best = (
            set(query_terms(query)),
            [hit.passage.path for hit in close_to_best(found.hits, 0.5)[:3]],
        )
        linked = {
            name: each
            for name, each in problems.items()
            if name in best or states[name].kind == "cut" or wanted & content_terms(name.rpartition(".")[0])
        }
        notes = [
            *found.notes,
            *notes_on(linked),
            *dict.fromkeys(states[name].caution for name in best if name in states),
        ]
        if waiting := [name for name in concerned if name not in states]:
            notes.append(
                f"{count_of(len(waiting), 'file')} not indexed yet (search again to go on):"
                f" {listed_names(waiting)}."
            )
        return replace(
            found,
            searched=kinds["read"] + kinds["cut"],
            unreadable=kinds["unreadable"],
            notes=tuple(filter(None, [*notes, listing.not_looked_in(*UNEXPECTED)])),
            unread=notes_on({name: each for name, each in problems.items() if name not in linked}),
            other_gaps=listing.not_looked_in(*(gap for gap in Gap if gap not in UNEXPECTED)),
            names=names,
        )

    def _on_disk(self, files: Sequence[File], chosen: list[str] | None, work: _Work) -> _Done | None:
        for _ in range(2):
            try:
                private_folder(self._path.parent)
                _remove_older(self._path)
                return self._worked(self._path, files, chosen, work)
            except (sqlite3.OperationalError, StorageError):
                break  # a full or read-only disk
            except sqlite3.DatabaseError:
                with suppress(OSError):
                    self._path.unlink()
        return None

    def _in_memory(self, files: Sequence[File], chosen: list[str] | None, work: _Work) -> _Done:
        found, states = self._worked(":memory:", files, chosen, work)
        note = f"The search index cannot be saved in {self._path.parent}, so every search reads all files."
        return replace(found, notes=(note,)), states

    def _worked(
        self, location: Path | str, files: Sequence[File], chosen: list[str] | None, work: _Work
    ) -> _Done:
        with closing(sqlite3.connect(location, timeout=self._limits.indexing_seconds)) as database:
            keep_private(location)
            database.executescript(_SCHEMA)
            states = self._refresh(database, files)
            return work(database, chosen), states

    def _refresh(self, database: sqlite3.Connection, files: Sequence[File]) -> dict[str, _State]:
        """Index what changed, small files first, and return each indexed file's state."""
        indexed = database.execute("SELECT * FROM files").fetchall()
        present = {(file.name, _version_of(file)) for file in files}
        states = {name: _State(*state) for name, version, *state in indexed if (name, version) in present}
        started = committed = time.monotonic()
        for name in {name for name, *_ in indexed} - states.keys():
            _forget(database, name)
        for file in sorted(
            (file for file in files if file.name not in states),
            key=lambda file: (_is_a_picture(file), file.size),
        ):
            current_cancellation().check()
            states[file.name] = self._add(database, file)
            if time.monotonic() - started > self._limits.indexing_seconds * (
                _PICTURES_SHARE if _is_a_picture(file) else 1
            ):
                break
            if time.monotonic() - committed > _COMMIT_SECONDS:
                database.commit()
                committed = time.monotonic()
        database.commit()
        return states

    def _add(self, database: sqlite3.Connection, file: File) -> _State:
        state, passages = self._passages_of(file)
        _forget(database, file.name)  # another process may have been quicker
        database.execute("INSERT INTO files VALUES (?, ?, ?, ?, ?)", (file.name, _version_of(file), *state))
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

    def _passages_of(self, file: File) -> tuple[_State, list[Passage]]:
        try:
            document = self._reader.read(file, at_most=INDEXED_BYTES)
        except BinaryFile:
            return _State("binary"), []
        except ToolError as error:
            return _State("unreadable", str(error)), []
        passages, size = [], 0
        for passage in document.passages():
            passages.append(passage)
            if (size := size + len(passage.text)) > INDEXED_BYTES:
                break
        gaps = list(document.gaps)
        is_cut = size > INDEXED_BYTES or (document.source_text is not None and file.size > INDEXED_BYTES)
        if is_cut:
            gaps.append(
                f"{file.name} was searched only in its first {size_of(INDEXED_BYTES)}. Name it for all."
            )
        caution = " ".join(note for note in document.notes if note.endswith(FROM_OCR))
        # A file without text can still be found by its name.
        return _State("cut" if is_cut else "read", " ".join(gaps), caution), passages or [
            Passage(file.name, "")
        ]


def _version_of(file: File) -> str:
    return f"{file.version}:{edition_of(file)}"


def _is_a_picture(file: File) -> bool:
    return listed_format(file.name) is PICTURE


def _remove_older(path: Path) -> None:
    """Or the text of a file that is deleted would stay in them."""
    for version in range(1, VERSION):
        with suppress(OSError):
            path.with_name(path.name.replace(f".v{VERSION}.", f".v{version}.")).unlink()


def _path_for(root: Path, home: Path) -> Path:
    return home / "indexes" / f"{hashlib.sha256(bytes(root)).hexdigest()[:24]}.v{VERSION}.sqlite"


def remove_from_index(name: str, root: Path, home: Path) -> None:
    """For good: SQLite and FTS5 would both keep deleted text in the file."""
    _remove_older(path := _path_for(root, home))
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


def _matches(database: sqlite3.Connection, query: str, top_k: int, names: list[str] | None) -> dict[int, Hit]:
    """By row, the best first."""
    hits: dict[int, Hit] = {}
    if not (wanted := query_terms(query)):
        return hits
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
        hits[rowid] = Hit(Passage(*fields), score, frozenset(wanted).intersection(words.split()))
    return hits


def _beside(database: sqlite3.Connection, hit: Hit, rowid: int) -> Passage | None:
    row = database.execute(
        "SELECT * FROM passages WHERE id = ? AND path = ?", (rowid, hit.passage.path)
    ).fetchone()
    return Passage(*row[1:]) if row else None


def _holders(database: sqlite3.Connection, term: str) -> frozenset[str]:
    query = "SELECT DISTINCT path FROM passages WHERE id IN (SELECT rowid FROM words WHERE words MATCH ?)"
    return frozenset(path for (path,) in database.execute(query, (f'"{term}"',)))
