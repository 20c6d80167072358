"""Searching a workspace, by keyword and by meaning. Its index is derived, and rebuilt when in doubt."""

import math
import os
import sqlite3
import threading
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from oxcart.core.errors import StorageError
from oxcart.core.limits import Limits
from oxcart.core.system.storage import private_folder
from oxcart.files.documents import Reader
from oxcart.files.file import File
from oxcart.files.listing import UNEXPECTED, Gap
from oxcart.files.passages import Passage
from oxcart.files.workspace import Workspace
from oxcart.models.embedding_models import chosen_model
from oxcart.search import indexing
from oxcart.search.corpus import Corpus, Scores
from oxcart.search.embeddings import embedder_named
from oxcart.search.findings import Findings, with_gaps
from oxcart.search.meaning import Meaning
from oxcart.search.ranking import RELATED, Hit, worth_of
from oxcart.search.terms import query_terms

Within = Callable[[File], bool]

_WEAK = 0.5
_OTHER_FILES = 20


class FolderIndex:
    def __init__(self, workspace: Workspace, reader: Reader, limits: Limits, home: Path) -> None:
        self._workspace = workspace
        self._reader = reader
        self._limits = limits
        self._path = indexing.index_path(workspace.root, home)
        paths = (Path(each).resolve() for each in limits.unsearched)
        inside = (path for path in paths if not workspace.root.is_relative_to(path))
        self._unsearched = tuple(f"{path}{os.sep}" for path in inside)
        self._corpus: Corpus | None = None
        self._lock = threading.Lock()
        embedder = embedder_named(chosen_model())
        self._meaning = Meaning(embedder, self._path) if embedder else None

    def search(self, query: str, top_k: int, within: Within | None = None) -> Findings:
        """Only the files `within` are indexed for it."""
        found = self._found(query, top_k, within, is_survey=False)
        return replace(found, notes=(*found.notes, *found.unread)) if found.is_weak else found

    def survey(self, query: str, top_k: int, within: Within, all_taken: int) -> Findings:
        """A search that also tells how the other files fit, and what stands around each hit.

        If the folder has only others, and at most `all_taken`, there is no choice for meaning to make.
        """
        return self._found(query, top_k, within, is_survey=True, all_taken=all_taken)

    def complete(self) -> Findings:
        """Index every file, however long that takes."""
        files = self._searched(self._workspace.listing().searched)

        def work(corpus: Corpus) -> Findings:
            states = indexing.update(corpus.index, self._reader, files, files, math.inf)
            corpus.refresh()
            if self._meaning:
                self._meaning.embed_all(corpus)
            return with_gaps(Findings([]), "", [file.name for file in files], states)

        if (found := self._on_disk(work)) is None:
            raise StorageError(f"The search index cannot be saved in {self._path.parent}.")
        return found

    def close(self) -> None:
        if self._meaning:
            self._meaning.close()
        self._meaning = None
        if self._lock.acquire(timeout=1):  # a search that is still running keeps its connection
            self._disconnect()
            self._lock.release()

    def _searched(self, files: Sequence[File]) -> list[File]:
        return [each for each in files if not f"{each.location}{os.sep}".startswith(self._unsearched)]

    def _found(
        self, query: str, top_k: int, within: Within | None, *, is_survey: bool, all_taken: int = 0
    ) -> Findings:
        listing = self._workspace.listing()
        files = self._searched(listing.searched)
        chosen = list(filter(within, files))
        concerned = files if is_survey else chosen
        meaning = self._meaning if chosen or len(concerned) > all_taken else None

        def work(corpus: Corpus) -> Findings:
            seconds = self._limits.indexing_seconds
            states = indexing.update(corpus.index, self._reader, files, concerned, seconds)
            if not concerned:
                return Findings([], is_weak=True)
            corpus.refresh()
            # A file that has changed, and is not indexed yet, has its old passages.
            in_reach, is_chosen = (
                _among(corpus, [file.name for file in group if file.name in states], len(files))
                for group in (concerned, chosen)
            )
            found = _ranked(corpus, meaning, query, top_k, in_reach, is_chosen, is_survey=is_survey)
            return with_gaps(found, query, [file.name for file in concerned], states)

        found = self._on_disk(work)
        if found is None:
            with closing(indexing.open_index(":memory:")) as index:
                found = work(Corpus(index))
            note = (
                f"The search index cannot be saved in {self._path.parent}, so every search reads all files."
            )
            found = replace(found, notes=(note, *found.notes))
        return replace(
            found,
            notes=tuple(filter(None, [*found.notes, listing.not_looked_in(*UNEXPECTED)])),
            other_gaps=listing.not_looked_in(*(gap for gap in Gap if gap not in UNEXPECTED)),
            names=tuple(file.name for file in files),
        )

    def _on_disk(self, work: Callable[[Corpus], Findings]) -> Findings | None:
        with self._lock:
            for _ in range(2):
                try:
                    return work(self._connected())
                except (sqlite3.OperationalError, StorageError):
                    self._disconnect()
                    break  # a full or read-only disk
                except sqlite3.DatabaseError:
                    self._disconnect()
                    with suppress(OSError):
                        self._path.unlink()
        return None

    def _connected(self) -> Corpus:
        if self._corpus is None or self._identity != _identity_of(self._path):
            self._disconnect()
            private_folder(self._path.parent)
            indexing.remove_older(self._path)
            self._corpus = Corpus(indexing.open_index(self._path))
            self._identity: int | None = _identity_of(self._path)
        return self._corpus

    def _disconnect(self) -> None:
        if self._corpus:
            self._corpus.index.close()
        self._corpus = None


def _ranked(
    corpus: Corpus,
    meaning: Meaning | None,
    query: str,
    top_k: int,
    in_reach: NDArray[np.bool_],
    is_chosen: NDArray[np.bool_],
    *,
    is_survey: bool,
) -> Findings:
    words, held = np.zeros((2, len(in_reach)), np.float32)
    total = 0.0
    for _, places, scores, weight in corpus.by_words(query):
        words[places] += scores
        held[places] += weight
        total += weight
    is_weak = bool(held[in_reach].max(initial=0) <= _WEAK * total)
    likeness, note = None, ""
    if meaning and total:
        likeness, note = meaning.scores(corpus, query, in_reach, is_needed=is_weak)
    likeness = np.zeros_like(words) if likeness is None else np.nan_to_num(likeness)
    fused = words / (total or 1) + np.maximum(0, worth_of(likeness))
    wanted, hits, around = frozenset(query_terms(query)), [], {}
    for place in _best(fused, is_chosen & ((words > 0) | (likeness >= RELATED)), top_k):
        number = int(corpus.numbers[place])
        if stored := corpus.index.passage(number):
            matched = wanted.intersection(corpus.index.terms_of(number))
            passage = indexing.passage_of(stored)
            hits.append(Hit(passage, float(fused[place]), matched, float(likeness[place])))
            if is_survey:
                before, after = (_beside(corpus, stored.path, stored.place + step) for step in (-1, 1))
                around[passage] = before, after
    found = Findings(hits, is_weak, unread=(note,) * bool(note))
    if not is_survey:
        return found
    others: dict[str, float] = {}
    for place in _best(likeness, in_reach & ~is_chosen & (likeness >= RELATED), _OTHER_FILES):
        if stored := corpus.index.passage(int(corpus.numbers[place])):
            others.setdefault(stored.path, float(likeness[place]))
    holders = {term: corpus.index.paths_with(term) for term in wanted}
    return replace(found, holders=holders, around=around, likeness=others)


def _identity_of(path: Path) -> int | None:
    """The index is safe to delete, and another process may have made a new one."""
    with suppress(OSError):
        return path.stat().st_ino
    return None


def _among(corpus: Corpus, names: Sequence[str], all_files: int) -> NDArray[np.bool_]:
    if len(names) == all_files:
        return np.ones(len(corpus.numbers), bool)
    return np.isin(corpus.numbers, corpus.index.numbers_in(names))


def _best(scores: Scores, among: NDArray[np.bool_], count: int) -> list[int]:
    places = np.flatnonzero(among)
    best: list[int] = places[np.argsort(-scores[places], kind="stable")[:count]].tolist()
    return best


def _beside(corpus: Corpus, path: str, place: int) -> Passage | None:
    stored = corpus.index.passage_at(path, place)
    return stored and indexing.passage_of(stored)
