"""`Memory`: the public face of a memory's folder."""

import hashlib
import os
import secrets
import weakref
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Self

from oxcart.core.errors import InputError
from oxcart.core.system.storage import home_folder
from oxcart.core.text import shorten, well_formed
from oxcart.memory.conversations import Ask, Turn, with_turns
from oxcart.memory.folder import MemoryFolder
from oxcart.memory.forgetting import Forgetter, with_text
from oxcart.memory.ranking import Mode, Timeline
from oxcart.memory.recalling import MemoryHit, Recalled, Recollection, by_priority, is_relevant, within_budget
from oxcart.memory.records import MemoryType, Record, checked_id, checked_text, now, seconds_of
from oxcart.memory.searching import Searcher
from oxcart.memory.store import Store
from oxcart.memory.updating import Relation, is_the_same, merged
from oxcart.models.embedding_models import chosen_model

StrPath = str | os.PathLike[str]

_COMPARED = 50
_SECONDS_FOR_VECTORS = 3.0
"""An answer waits for a recall. What has no vector by then is found by keyword."""


@dataclass(frozen=True)
class Change:
    kind: Relation
    record: Record
    before: str = ""
    """The text that gave way, which `history` keeps."""


class Memory:
    """Markdown files, and a search over them. Many threads and processes may share a folder.

    A `workspace` is the folder that a memory belongs to; one without is global. Given to a search, it leaves
    out other workspaces' memories, and "" leaves out those of all.

    Args:
        folder: By default `OXCART_MEMORY`, or `memory` in Oxcart's home.
        embedding_model: A GGUF file, a sentence-transformers repository or folder, or "none". By default
            `OXCART_EMBEDDING_MODEL`, or one that reads Chinese and English.
        rescan_seconds: How soon, at best, a file that was changed by hand is noticed.
    """

    def __init__(
        self,
        folder: StrPath | None = None,
        *,
        embedding_model: StrPath | None = None,
        rescan_seconds: float = 5.0,
        global_dir: str = "global",
        conversation_dir: str = "conversations",
        index_path: str = "memory_index.json",
    ) -> None:
        given = folder or os.environ.get("OXCART_MEMORY") or home_folder() / "memory"
        self.folder = Path(given).expanduser().absolute()
        if self.folder.is_file():
            raise InputError(f"{self.folder} is a file. Give memory a folder.")
        self.embedding_model = os.fspath(embedding_model or chosen_model())
        files = MemoryFolder(
            self.folder, {"global": _inside(global_dir), "conversation": _inside(conversation_dir)}
        )
        self._store = Store(files, self.folder / _inside(index_path), rescan_seconds)
        self._searcher = Searcher(self.embedding_model, self._store.note)
        self.notes = self._store.notes
        """What was skipped, rebuilt or done without. Each is also logged as a warning."""
        self.forgetter = Forgetter(self._store)
        self.ask_model: Ask | None = None
        """For `update`. An agent with this memory sets it while its model is loaded."""
        weakref.finalize(self, self._store.close)

    def add(
        self, text: str, id: str | None = None, *, title: str = "", workspace: StrPath | None = None
    ) -> Record:
        """Store it as it is. Under an id that is taken, the earlier text goes into the history."""
        owner = _owner(workspace)
        kind: MemoryType = "conversation" if owner else "global"
        memory_id = f"mem_{kind}_{secrets.token_hex(6)}" if id is None else checked_id(id)
        text, title = checked_text(text), well_formed(title)
        with self._store.writing():
            before = self.get(memory_id)
            if before is None:
                return self._saved(Record(memory_id, text, kind, title=title, workspace=owner or ""), None)
            if owner not in (None, before.workspace):
                whose = before.workspace or "every workspace"
                raise InputError(f"The memory {shorten(memory_id)!r} belongs to {whose}. Use another id.")
            edited = with_text(before, text)
            return self._saved(replace(edited, title=title or edited.title), before)

    def get(self, id: str) -> Record | None:
        return self._store.get(well_formed(id))

    def __getitem__(self, id: str) -> Record:
        if record := self.get(id):
            return record
        raise InputError(f"There is no memory {shorten(id)!r}. `oxcart memory list` lists them.")

    def all(self, *, type: MemoryType | None = None, workspace: StrPath | None = None) -> list[Record]:
        """The oldest first."""
        records, owner = self._store.records(), _owner(workspace)
        seen = (each for each in records if owner is None or each.workspace in ("", owner))
        return [each for each in seen if type in (None, each.type)]

    def search(
        self, query: str, top_k: int = 10, *, mode: Mode = "fused", workspace: StrPath | None = None
    ) -> list[MemoryHit]:
        """The best first: by "keyword", by "vector", or by both."""
        if top_k < 0:
            raise InputError(f"top_k is {top_k}. It cannot be negative.")

        def best_of_each(timeline: Timeline) -> list[MemoryHit]:
            best: dict[str, MemoryHit] = {}
            for hit in self._searcher.search(timeline, query, mode, _owner(workspace)):
                if len(best) == top_k:
                    break
                best.setdefault(hit.id, hit)
            return list(best.values())

        return self._store.using(best_of_each)

    def recall(
        self,
        query: str = "",
        *,
        ids: Iterable[str] = (),
        all_global: bool = False,
        workspace: StrPath | None = None,
        top_k: int = 5,
        mode: Mode = "fused",
        max_chars: int = 2000,
        keep: Callable[[MemoryHit], bool] = bool,
        answers: bool = False,
    ) -> Recalled:
        """Those named and those relevant to the query, each whole, sharing the budget with the global ones.

        `keep` may turn a relevant one down. `answers`: with saved questions and answers, which back nothing.
        """
        named = {memory_id: self.get(memory_id) for memory_id in ([ids] if isinstance(ids, str) else ids)}
        selected = [_whole(record) for record in named.values() if record]
        global_ones = self.all(type="global") if all_global else []
        everywhere = [_whole(each) for each in global_ones if each.id not in named]
        everywhere.sort(key=lambda each: -each.moment)
        loaded = {each.record.id for each in (*selected, *everywhere)}

        def relevant(timeline: Timeline) -> list[MemoryHit]:
            hits = self._searcher.search(
                timeline, query, mode, _owner(workspace), only_told=not answers, seconds=_SECONDS_FOR_VECTORS
            )
            wanted = (hit for hit in hits if hit.id not in loaded and keep(hit))
            return [hit for hit in islice(wanted, _COMPARED + top_k) if is_relevant(hit, query)]

        found: dict[str, Recollection] = {}
        for hit in by_priority(self._store.using(relevant)):
            if hit.passage not in found or found[hit.passage].moment < hit.moment:  # said twice: the later
                found[hit.passage] = Recollection(hit.record, hit.passage, hit.moment)
        selected += list(found.values())[:top_k]
        shown = within_budget([everywhere, selected], max(0, max_chars))
        taken = set(map(id, shown))
        left_out = (
            each.record.id for each in (*everywhere, *selected, *found.values()) if id(each) not in taken
        )
        unknown = [memory_id for memory_id in named if named[memory_id] is None]
        return Recalled(shown, unknown, self.folder, list(dict.fromkeys(left_out)))

    def remember(self, text: str, *, workspace: StrPath | None = None) -> Change:
        """Add a fact, and change no other. One that is there already, to the letter, is dated anew."""
        text, owner = checked_text(text).strip(), _owner(workspace) or ""
        with self._store.writing():
            for hit in self.search(text, _COMPARED, mode="keyword", workspace=owner):
                known = self.get(hit.id) if hit.record.workspace == owner else None
                if known and not known.conversation_id and is_the_same(known.text, text):
                    return Change("duplicate", self._saved(known, known))
            return Change("addition", self.add(text, workspace=owner))

    def update(self, id: str, text: str) -> Change:
        """Work a statement into one memory. Only a model can tell that it contradicts a sentence there."""
        while True:
            before = self[id]
            # Slow, so outside the lock.
            kind, whole, replaced = merged(before.text, checked_text(text), self.ask_model)
            if kind == "duplicate":
                return Change(kind, before)
            with self._store.writing():
                if self.get(id) == before:
                    saved = self._saved(replace(before, text=checked_text(whole)), before)
                    return Change(kind, saved, replaced)

    def history(self, id: str) -> list[Record]:
        """Its earlier versions, the oldest first."""
        return self._store.folder.history(self[id])

    def undo(self, id: str) -> Record:
        """Bring back the version before. The present one goes into the history in turn."""
        with self._store.writing():
            if not (earlier := self.history(id)):
                raise InputError(f"The memory {shorten(id)!r} has no earlier version.")
            return self.add(earlier[-1].text, id)

    def forget(self, id: str, *more: str) -> None:
        """Remove them from the files, the history and the indexes, with the saved turns that repeat them.

        If one of them is not there, nothing is removed.
        """
        memory_ids = list(dict.fromkeys(map(well_formed, (id, *more))))
        with self._store.writing():
            # One that was deleted by hand leaves its history.
            has_history = self._store.folder.has_history
            records = [self[each] for each in memory_ids if self.get(each) or not has_history(each)]
            self.forgetter.forget(memory_ids, records)

    def save_conversation(
        self,
        conversation_id: str,
        turns: Sequence[Turn],
        *,
        type: MemoryType = "conversation",
        workspace: StrPath | None = None,
        summarise: Ask | None = None,
        afresh: bool = False,
    ) -> Record:
        """Add turns to it. Once it is long, `summarise` or else extraction shortens the old answers.

        `afresh`: they are the whole conversation, and what was saved of it before goes into the history.
        """
        owner = "" if type == "global" else _owner(workspace) or ""
        while True:
            memory_id = self._conversations_id(f"mem_{type}_{conversation_id}", owner)
            before = self.get(memory_id)
            blank = Record(memory_id, "", type, workspace=owner, conversation_id=conversation_id)
            record = before if before and not afresh else blank
            text = checked_text(with_turns(record.text, turns, summarise))  # slow, so outside the lock
            title = record.title or well_formed(shorten(turns[0].asked if turns else "")) or conversation_id
            with self._store.writing():
                if self.get(memory_id) == before:
                    is_compressed = not text.startswith(record.text.rstrip())
                    saved = replace(record, text=text, title=title)
                    return self._saved(saved, before, keep_history=afresh or is_compressed)

    def embed(self) -> None:
        """Make the vectors that new memories lack. Otherwise the next search does."""
        self._store.using(self._searcher.embed)

    def reindex(self) -> None:
        """Make the indexes afresh from the files, and try again to fetch a missing embedding model."""
        self._store.discard_index()
        self._searcher.fetch_again()
        self.embed()
        self.flush()

    def flush(self) -> None:
        """Notice hand edits now, and bring `memory_index.json` up to date."""
        self._store.flush()

    def close(self) -> None:
        """Flush and close the index. The end of the process does so too, and a later call opens it again."""
        self._searcher.close()
        self._store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _conversations_id(self, usual: str, owner: str) -> str:
        """One name in two folders is two conversations."""
        own = f"{usual}-{hashlib.sha256(owner.encode()).hexdigest()[:8]}"
        holder = self.get(checked_id(usual))
        return own if self.get(own) or (holder and holder.workspace != owner) else usual

    def _saved(self, record: Record, before: Record | None, *, keep_history: bool = True) -> Record:
        if before is None:
            return self._store.put(replace(record, created_at=(moment := now()), updated_at=moment))
        if keep_history and record.text != before.text:
            self._store.folder.keep_as_history(before)
        return self._store.put(
            replace(record, path=before.path, created_at=before.created_at, updated_at=now(), summary="")
        )


def _whole(record: Record) -> Recollection:
    return Recollection(record, record.text, seconds_of(record.updated_at))


def _owner(workspace: StrPath | None) -> str | None:
    if workspace is None:
        return None
    return well_formed(str(Path(workspace).expanduser().resolve())) if workspace else ""


def _inside(name: str) -> str:
    path = Path(name)
    if path.anchor or ".." in path.parts or not path.parts:
        raise InputError(f"{name!r} is not a place inside the memory's folder.")
    return path.as_posix()
