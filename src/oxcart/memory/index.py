"""The records of a memory's folder, beside their passages. It can be thrown away at any time."""

import json
import re
import sqlite3
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from oxcart.core.text import estimate_tokens, sentences_in
from oxcart.memory.conversations import sections_in
from oxcart.memory.records import Record, seconds_of
from oxcart.search.passage_index import IndexEntry, PassageIndex

FILE_NAME = "search.v3.sqlite"
"""Raise the version when passages or words change."""

_SCHEMA = """
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
CREATE TABLE IF NOT EXISTS documents (path TEXT PRIMARY KEY, version TEXT, id TEXT UNIQUE, record, problem);
"""
_LONGEST = 1200
_SHORT_TOKENS = 120
_SECTION = re.compile(r"\n+(?=#{1,3} )")
_LABEL = re.compile(r"([^\W\d_]{2,20}(?: [A-Z][a-z]{1,20})?)(?:: |：)")


class Details(NamedTuple):
    """What ranking needs of a passage."""

    label: str = ""
    """Who says it or what it is about, as in "Ida: the gate sticks"."""
    workspace: str = ""
    asks: bool = False
    short: bool = False
    """A long passage explains itself, and a short one may need those around it."""
    told: bool = False
    """False for the questions and answers of a saved conversation, kept apart from what was told."""
    created: float = 0.0


class Index(PassageIndex):
    def __init__(self, location: Path | str) -> None:
        super().__init__(location, _SCHEMA)

    def versions(self) -> dict[str, str]:
        return dict(self.db.execute("SELECT path, version FROM documents"))

    def version_of(self, path: str) -> object:
        return self.value("SELECT version FROM documents WHERE path = ?", path)

    def problems(self) -> dict[str, str]:
        return dict(self.db.execute("SELECT path, problem FROM documents WHERE id IS NULL"))

    def record(self, memory_id: str) -> Record | None:
        return next(self._records("WHERE id = ?", memory_id), None)

    def record_at(self, path: str) -> Record | None:
        return next(self._records("WHERE path = ? AND id IS NOT NULL", path), None)

    def records(self) -> list[Record]:
        return sorted(self._records("WHERE id IS NOT NULL"), key=lambda each: seconds_of(each.created_at))

    def put(self, record: Record, version: str) -> None:
        stored = json.dumps(vars(record), ensure_ascii=False)
        self.db.execute(
            "REPLACE INTO documents VALUES (?, ?, ?, ?, NULL)", (record.path, version, record.id, stored)
        )
        self.set_passages(record.path, _entries_of(record))

    def put_damaged(self, path: str, version: str, problem: str) -> None:
        self.db.execute("REPLACE INTO documents VALUES (?, ?, NULL, NULL, ?)", (path, version, problem))
        self.set_passages(path, [])

    def drop(self, path: str) -> None:
        self.db.execute("DELETE FROM documents WHERE path = ?", (path,))
        self.set_passages(path, [])

    def _records(self, where: str, *values: str) -> Iterator[Record]:
        for (stored,) in self.db.execute(f"SELECT record FROM documents {where}", values).fetchall():
            try:
                yield Record(**json.loads(stored))
            except (ValueError, TypeError) as error:
                raise sqlite3.DatabaseError("A record is damaged.") from error


def _entries_of(record: Record) -> Iterator[IndexEntry]:
    """A memory as the search sees it: passages that an embedding model can read whole."""

    def entry(text: str, created: float, *, told: bool) -> IndexEntry:
        label = found[1] if (found := _LABEL.match(text)) else ""
        asks, short = "?" in text or "？" in text, estimate_tokens(text) <= _SHORT_TOKENS
        return IndexEntry(text, Details(label, record.workspace, asks, short, told, created))

    created = seconds_of(record.created_at)
    if not record.conversation_id:
        text = record.text if record.title in record.text else f"{record.title}\n{record.text}"
        yield from (entry(each, created, told=True) for each in _by_section(text))
        return
    for section in sections_in(record.text):
        moment = max(created, seconds_of(section.heading))
        yield from (entry(each, moment, told=True) for each in _packed("\n".join(section.told)))
        yield from (entry(each, moment, told=False) for each in _packed_lines(section.exchange))


def _by_section(text: str) -> list[str]:
    passages: list[str] = []
    for section in _SECTION.split(text.strip()):
        if passages and "\n" not in passages[-1] and passages[-1].startswith("#"):
            section = f"{passages.pop()}\n{section}"  # a heading with nothing under it
        passages += _packed(section)
    return passages


def _packed(section: str) -> Iterator[str]:
    pieces: list[str] = []
    for line in section.split("\n"):
        pieces += sentences_in(line) if len(line) > _LONGEST else [line]
    return _packed_lines(pieces)


def _packed_lines(pieces: list[str]) -> Iterator[str]:
    passage = ""
    for piece in pieces:
        if passage and len(passage) + len(piece) > _LONGEST:
            yield passage.rstrip()
            passage = ""
        passage += f"{piece}\n"
    if passage.strip():
        yield passage.rstrip()
