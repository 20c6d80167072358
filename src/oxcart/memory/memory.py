"""`Memory`: the public face of a memory's folder."""

import logging
import os
import secrets
import weakref
from collections import ChainMap
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Self, get_args

from oxcart.core.errors import InputError
from oxcart.core.text import shorten, well_formed
from oxcart.memory.conversations import Summarise, Turn, with_turns
from oxcart.memory.folder import Folder
from oxcart.memory.ranking import Mode
from oxcart.memory.recalling import (
    Hit,
    Recalled,
    Recollection,
    is_relevant,
    within_budget,
    without_superseded,
)
from oxcart.memory.records import (
    MemoryType,
    Record,
    checked_id,
    checked_text,
    day_of,
    now,
    seconds_of,
)
from oxcart.memory.searching import DEFAULT_MODEL, Searcher
from oxcart.memory.statements import Relation, clauses_in, merged, query_for, strongest
from oxcart.memory.store import Store
from oxcart.system.storage import home_folder

StrPath = str | os.PathLike[str]

_COMPARED = 20
_log = logging.getLogger("oxcart")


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
        embedding_model: A repository or a folder with an ONNX model, or "none". By default
            `OXCART_EMBEDDING_MODEL`, or all-MiniLM-L6-v2.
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
        model = embedding_model or os.environ.get("OXCART_EMBEDDING_MODEL") or DEFAULT_MODEL
        self.embedding_model = os.fspath(model)
        self.notes: list[str] = []
        """What was skipped, rebuilt or done without. Each is also logged as a warning."""
        note = partial(_note, self.notes)
        files = Folder(
            self.folder, {"global": _inside(global_dir), "conversation": _inside(conversation_dir)}
        )
        self._store = Store(files, self.folder / _inside(index_path), rescan_seconds, note)
        self._searcher = Searcher(self.embedding_model, note)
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
            return self._saved(replace(before, text=text, title=title or before.title), before)

    def get(self, id: str) -> Record | None:
        return self._store.get(well_formed(id))

    def __getitem__(self, id: str) -> Record:
        if record := self.get(id):
            return record
        raise InputError(f"There is no memory {shorten(id)!r}. `oxcart memory list` lists them.")

    def all(self, *, type: MemoryType | None = None, workspace: StrPath | None = None) -> list[Record]:
        """The oldest first."""
        records, owner = self._store.using(lambda corpus: corpus.index.records()), _owner(workspace)
        seen = (each for each in records if owner is None or each.workspace in ("", owner))
        return [each for each in seen if type in (None, each.type)]

    def search(
        self, query: str, top_k: int = 10, *, mode: Mode = "fused", workspace: StrPath | None = None
    ) -> list[Hit]:
        """The best first: by "keyword", by "vector", or by both."""
        if mode not in get_args(Mode):
            raise InputError(f"There is no search mode {mode!r}. Choose among {', '.join(get_args(Mode))}.")
        if top_k < 0:
            raise InputError(f"top_k is {top_k}. It cannot be negative.")
        query, owner = well_formed(query), _owner(workspace)
        return self._store.using(lambda corpus: self._searcher.search(corpus, query, top_k, mode, owner))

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
        keep: Callable[[Hit], bool] = bool,
        unsourced: bool = True,
    ) -> Recalled:
        """Those named, and those relevant to the query, sharing the budget evenly with the global ones.

        `keep` may turn a relevant one down. `unsourced`: with saved answers that rested on no file or tool.
        """
        named = {memory_id: self.get(memory_id) for memory_id in ([ids] if isinstance(ids, str) else ids)}
        whole = [*filter(None, named.values()), *(self.all(type="global") if all_global else ())]
        chosen = {record.id: Recollection(record, record.text, day_of(record.updated_at)) for record in whole}
        hits = self.search(query, max(_COMPARED, top_k), mode=mode, workspace=workspace)
        relevant = [hit for hit in hits if is_relevant(hit, query) and keep(hit)]
        for each in without_superseded(relevant, unsourced=unsourced)[:top_k]:
            chosen.setdefault(each.record.id, each)
        everywhere = [
            each for name, each in chosen.items() if each.record.type == "global" and name not in named
        ]
        selected = [each for each in chosen.values() if each not in everywhere]
        unknown = [memory_id for memory_id in named if named[memory_id] is None]
        shown = within_budget([everywhere, selected], max(0, max_chars))
        left_out = sorted(chosen.keys() - {each.record.id for each in shown})
        return Recalled(shown, unknown, self.folder, left_out)

    def remember(self, text: str, *, workspace: StrPath | None = None) -> Change:
        """Add a fact, unless it is known. Each clause that contradicts a memory takes its place there.

        In a workspace, a global memory is overruled and not changed.
        """
        text, owner = checked_text(text).strip(), _owner(workspace) or ""
        with self._store.writing():
            outcomes = [(each.text, self._correction(each.text, owner)) for each in clauses_in(text)]
            changes = [change for _, change in outcomes if change]
            new = [clause for clause, change in outcomes if not change or _overrules(change, owner)]
            kind = strongest({change.kind if change else "addition" for _, change in outcomes})
            before = " ".join(change.before for change in changes if change.before)
            if new or not outcomes:
                rest = text if len(new) == len(outcomes) else "\n".join(new)
                return Change(kind, self.add(rest, workspace=owner), before)
            return Change(kind, next(change.record for change in changes if change.kind == kind), before)

    def update(self, id: str, text: str) -> Change:
        """Work a statement into one memory: in place of what it contradicts, or at its end."""
        with self._store.writing():
            before = self[id]
            kind, whole = merged(before.text, checked_text(text))
            if kind == "duplicate":
                return Change(kind, before)
            return Change(kind, self._saved(replace(before, text=checked_text(whole)), before), before.text)

    def history(self, id: str) -> list[Record]:
        """Its earlier versions, the oldest first."""
        return self._store.folder.history(self[id])

    def undo(self, id: str) -> Record:
        """Bring back the version before. The present one goes into the history in turn."""
        with self._store.writing():
            if not (earlier := self.history(id)):
                raise InputError(f"The memory {shorten(id)!r} has no earlier version.")
            return self.add(earlier[-1].text, id)

    def forget(self, id: str) -> None:
        """Remove it from the files, the history and the indexes."""
        with self._store.writing():
            was_deleted_by_hand = self.get(id) is None and self._store.folder.has_history(well_formed(id))
            self._store.delete(well_formed(id), None if was_deleted_by_hand else self[id].path)

    def save_conversation(
        self,
        conversation_id: str,
        turns: Sequence[Turn],
        *,
        type: MemoryType = "conversation",
        workspace: StrPath | None = None,
        summarise: Summarise | None = None,
        afresh: bool = False,
    ) -> Record:
        """Add turns to it. Once it is long, `summarise` or else extraction shortens the old ones.

        `afresh`: they are the whole conversation, and what was saved of it before goes into the history.
        """
        memory_id = checked_id(f"mem_{type}_{conversation_id}")
        owner = "" if type == "global" else _owner(workspace) or ""
        while True:
            before = self.get(memory_id)
            blank = Record(memory_id, "", type, workspace=owner, conversation_id=conversation_id)
            record = before if before and not afresh else blank
            text = well_formed(with_turns(record.text, turns, summarise))  # slow, so outside the lock
            # A file's first version stays, since the earliest turn rests on that.
            files = dict(ChainMap(dict(record.files), *(dict(turn.files) for turn in turns)))
            title = record.title or well_formed(shorten(turns[0].asked if turns else "")) or conversation_id
            with self._store.writing():
                if self.get(memory_id) == before:
                    is_compressed = not text.startswith(record.text.rstrip())
                    saved = replace(record, text=text, files=files, title=title)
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
        self._store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _correction(self, clause: str, owner: str) -> Change | None:
        """Made in the newest memory that it contradicts. `None` if the clause is news to all."""
        hits = self.search(query_for(clause), _COMPARED, mode="keyword", workspace=owner)
        facts = [hit for hit in hits if not hit.record.conversation_id and self.get(hit.id)]
        facts = [hit for hit in facts if merged(hit.passage, clause)[0] != "addition"]  # which is quick
        kinds = {hit.id: merged(hit.text, clause)[0] for hit in facts}
        bearing = [hit for hit in facts if kinds[hit.id] != "addition"]
        if not bearing or len({hit.heading for hit in bearing}) > 1:
            return None
        newest = max(bearing, key=lambda hit: seconds_of(hit.record.updated_at))
        if kinds[newest.id] == "contradiction" and newest.record.workspace != owner:
            return Change("contradiction", newest.record, newest.passage)
        return self.update(newest.id, clause)

    def _saved(self, record: Record, before: Record | None, *, keep_history: bool = True) -> Record:
        if before is None:
            return self._store.put(replace(record, created_at=(moment := now()), updated_at=moment))
        if keep_history and record.text != before.text:
            self._store.folder.keep_as_history(before)
        return self._store.put(
            replace(record, path=before.path, created_at=before.created_at, updated_at=now(), summary="")
        )


def _overrules(change: Change, owner: str) -> bool:
    return change.kind == "contradiction" and change.record.workspace != owner


def _note(notes: list[str], text: str) -> None:
    if text not in notes:
        notes.append(text)
        _log.warning("%s", text)


def _owner(workspace: StrPath | None) -> str | None:
    if workspace is None:
        return None
    return well_formed(str(Path(workspace).expanduser().resolve())) if workspace else ""


def _inside(name: str) -> str:
    path = Path(name)
    if path.anchor or ".." in path.parts or not path.parts:
        raise InputError(f"{name!r} is not a place inside the memory's folder.")
    return path.as_posix()
