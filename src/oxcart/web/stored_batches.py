"""A batch as the server keeps it from the moment that it is accepted: a record, and a log of its rows."""

import json
import threading
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from oxcart.batch.answers import UNFINISHED, Answer
from oxcart.batch.runfiles.batch import read_results
from oxcart.builtin.jobs.extract import cross_check
from oxcart.core.errors import OxcartError
from oxcart.core.events import Progress
from oxcart.core.journal.store import Runs
from oxcart.core.system.storage import (
    PRIVATE,
    private_folder,
    read_versioned,
    replacing,
    storing,
)

VERSION = 1
_RECORD, _ROWS = "batch.json", "rows.jsonl"

BatchState = Literal["queued", "running", "finished", "stopped", "failed"]


class Batch(BaseModel):
    id: str
    name: str
    state: BatchState = "queued"
    fields: list[str] = []
    """If it is an extraction."""
    total: int = 0
    done: int = 0
    succeeded: int = 0
    can_go_on: bool = False
    """Whether a task is left, or failed in a way that may pass."""
    error: str | None = None
    warnings: list[str] = []
    progress: Progress | None = None
    under_way: list[str] = []
    """The tasks that are being worked on."""

    @property
    def is_live(self) -> bool:
        return self.state in ("queued", "running")


class StoredBatch:
    def __init__(self, folder: Path, batch: Batch, results: Path, tasks: str | None) -> None:
        """`tasks` is the name of its task file, in `inputs`."""
        self.folder, self.batch, self.results, self.tasks = folder, batch, results, tasks
        self.inputs = folder / "input"
        self._lock = threading.RLock()

    @cached_property
    def rows(self) -> dict[str, Answer]:
        """By task, in the input's order. A later line of the log replaces an earlier one."""
        rows = {}
        with suppress(FileNotFoundError), (self.folder / _ROWS).open("rb") as lines:
            for line in lines:
                with suppress(ValueError):  # torn by a crash
                    row = Answer.model_validate_json(line)
                    rows[row.conversation_id] = row
        return rows

    def rows_shown(self, start: int = 0, stop: int | None = None) -> list[Answer]:
        """An extraction's rows are checked against each other, as far as they have come."""
        rows = list(self.rows.values())
        checked = cross_check(row.extracted for row in rows if row.extracted)
        return [
            row.model_copy(update={"extracted": checked(row.extracted)}) if row.extracted else row
            for row in rows[start:stop]
        ]

    def put(self, rows: Iterable[Answer]) -> None:
        with self._lock, storing(private_folder(self.folder)):
            known, batch = self.rows, self.batch
            (self.folder / _ROWS).touch(PRIVATE)
            with (self.folder / _ROWS).open("a") as log:
                for row in rows:
                    log.write(_line_of(row))
                    before = known.get(row.conversation_id) or Answer(conversation_id="", question="")
                    batch.done += (row.status != UNFINISHED) - (before.status != UNFINISHED)
                    batch.succeeded += (row.status == "success") - (before.status == "success")
                    known[row.conversation_id] = row
            batch.total = len(known)
            self.save()

    def forget_file(self, name: str) -> None:
        """The rows that rest on it keep only their questions."""
        with self._lock:
            rows = list(self.rows.values())
            resting = {
                row.conversation_id
                for row in rows
                if (row.extracted and row.question == name)
                or any(f"{each},".startswith(f"{name},") for each in row.sources)
            }
            if not resting:
                return
            for row in map(self.rows.__getitem__, resting):
                row.answer, row.doubts, row.extracted, row.error = "", [], None, f"{name} has been removed."
            with storing(self.folder), replacing(self.folder / _ROWS, private=True) as temporary:
                temporary.write_text("".join(map(_line_of, self.rows.values())))

    def save(self) -> None:
        """As it is to be found after a crash."""
        with self._lock, storing(self.folder), replacing(self.folder / _RECORD, private=True) as temporary:
            cut_short = {"state": "stopped", "can_go_on": True} if self.batch.is_live else {}
            stored = {"format": "oxcart-page-batch", "version": VERSION, "tasks": self.tasks}
            batch = self.batch.model_dump(exclude={"progress", "under_way"}) | cut_short
            temporary.write_text(json.dumps(stored | {"results": str(self.results), "batch": batch}))


def _line_of(row: Answer) -> str:
    """The line break comes first, to end a line that a crash tore."""
    return f"\n{json.dumps(row.model_dump(exclude_defaults=True))}"


def stored_in(folder: Path) -> Iterator[StoredBatch]:
    for record in folder.glob(f"*/{_RECORD}"):
        with suppress(OSError, ValueError, LookupError, TypeError, OxcartError):
            stored = read_versioned(record, VERSION)
            batch = Batch.model_validate(stored["batch"])
            yield StoredBatch(record.parent, batch, Path(stored["results"]), stored["tasks"])


def adopt_unrecorded(results: Path, folder: Path, workspace: Path, runs: Runs) -> None:
    """Make a record for each batch that has only its results, unless its runs were in another folder."""
    recorded = {each.parent.name for each in folder.parents[1].glob(f"*/{folder.name}/*/{_RECORD}")}
    for outdir in results.glob("*"):
        if (name := outdir.name) in recorded:
            continue
        with suppress(OSError, ValueError, LookupError, TypeError, OxcartError):
            title, rows = read_results(outdir, runs)
            if all(runs.start_of(each).workspace == str(workspace) for row in rows for each in row.run_ids):
                is_cut_short = any(row.status == UNFINISHED for row in rows)
                batch = Batch(id=name, name=title, state="stopped" if is_cut_short else "finished")
                StoredBatch(folder / name, batch, outdir, None).put(rows)
