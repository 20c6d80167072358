"""Stored runs as a user manages them: listed, exported and deleted."""

import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from oxcart.core.errors import InputError, StorageError
from oxcart.core.journal.conversations import Conversation, conversation_names
from oxcart.core.journal.store import Runs, still_going_on
from oxcart.core.journal.transcript import Transcript
from oxcart.core.text import fenced

EXPORT_VERSION = 1


@dataclass(frozen=True)
class Overview:
    run_id: str
    status: str
    """A run's own, or "running", "interrupted" or "unreadable"."""
    started_at: str = ""
    conversation: str | None = None
    model: str = ""
    prompt: str = ""
    answer: str = ""


class Archive:
    def __init__(self, home: Path) -> None:
        self.runs = Runs(home)
        self._home = home

    def turns_of(self, name: str, folder: Path | None = None) -> list[str]:
        """Without a folder: the only conversation of that name, or else the current folder's."""
        conversation = Conversation(self._home, name)
        folders = sorted(set(filter(None, conversation.folders().values())))
        if folder is None and len(folders) > 1 and str(folder := Path.cwd()) not in folders:
            raise InputError(f"{', '.join(folders)} each have a conversation {name!r}. Choose with --dir.")
        turns = conversation.turns_in(str(folder.expanduser().resolve()) if folder else None)
        if not turns:
            raise InputError(f"There is no conversation {name!r}. `oxcart runs` lists them.")
        return turns

    def overview(self, run_id: str) -> Overview:
        try:
            return self.overview_of(self.runs.transcript(run_id), run_id)
        except StorageError:
            return Overview(run_id, "unreadable")

    def overview_of(self, transcript: Transcript, run_id: str) -> Overview:
        started, at = transcript.started, next(transcript.times())
        if result := transcript.result:
            status, answer = result.status.value, result.answer
        else:
            status, answer = "running" if self.runs.is_going_on(run_id) else "interrupted", ""
        return Overview(run_id, status, at, started.conversation, started.model, started.prompt, answer)

    def as_json(self, run_ids: Sequence[str]) -> dict[str, Any]:
        def one(run_id: str) -> dict[str, Any]:
            transcript = self.runs.transcript(run_id)
            return asdict(self.overview_of(transcript, run_id)) | {
                "events": list(map(json.loads, transcript.lines))
            }

        return {"format": "oxcart-export", "version": EXPORT_VERSION, "runs": list(map(one, run_ids))}

    def as_markdown(self, run_ids: Sequence[str]) -> str:
        return "\n\n".join(block for run_id in run_ids for block in self._blocks(run_id)) + "\n"

    def _blocks(self, run_id: str) -> Iterator[str]:
        overview = self.overview_of(transcript := self.runs.transcript(run_id), run_id)
        entries = [("question", overview.prompt), *transcript.entries()]
        if result := transcript.result:
            entries += [
                ("answer", result.answer),
                ("rests on", result.basis or ""),
                ("doubts", "\n".join(result.doubts or result.unverified)),
                ("sources", "\n".join(map(str, result.sources))),
            ]
        yield f"# Run {run_id}\n\n{overview.started_at}, {overview.status}"
        yield from (f"## {kind.capitalize()}\n\n{fenced(text)}" for kind, text in entries if text)

    def check_idle(self, run_ids: Iterable[str]) -> None:
        for run_id in run_ids:
            self.runs.check_exists(run_id)
            if self.runs.is_going_on(run_id):
                raise still_going_on(run_id)

    def delete(self, run_ids: Sequence[str]) -> None:
        """Only their journals. `runtime.deleting` also takes their text from where it has spread."""
        for run_id in run_ids:
            self.runs.delete(run_id)
        gone = set(run_ids)
        for name in conversation_names(self._home):
            with suppress(StorageError):  # a damaged list is no reason to keep a run
                conversation = Conversation(self._home, name)
                if not gone.isdisjoint(conversation.runs()):
                    conversation.remove(gone)
