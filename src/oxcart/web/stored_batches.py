"""A batch as the server keeps it from the moment that it is accepted: a record, and a log of its rows."""

import json
import threading
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from oxcart.batch.runfiles.outputs.batch_files import SUMMARY
from oxcart.batch.runfiles.outputs.outcome import FILE_NOT_FOUND, STATE, TO_REDO, UNFINISHED, Outcome, State
from oxcart.batch.runfiles.outputs.task_files import TRACE
from oxcart.builtin.jobs.extract import cross_check
from oxcart.builtin.jobs.fields import Row
from oxcart.core.errors import OxcartError
from oxcart.core.events import Progress, Status
from oxcart.core.journal.store import Runs
from oxcart.core.system.storage import PRIVATE, private_folder, refuse_if_newer, replacing, storing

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


class TaskRow(BaseModel):
    conversation_id: str
    question: str
    """Or, in an extraction, the file's name."""
    status: str = UNFINISHED
    answer: str = ""
    sources: list[str] = []
    doubts: list[str] = []
    error: str | None = None
    tools: list[str] = []
    elapsed_ms: float = 0.0
    run_ids: list[str] = []
    extracted: Row | None = None
    is_left: bool = True


class StoredBatch:
    def __init__(self, folder: Path, batch: Batch, results: Path, tasks: str | None) -> None:
        """`tasks` is the name of its task file, in `inputs`."""
        self.folder, self.batch, self.results, self.tasks = folder, batch, results, tasks
        self.inputs = folder / "input"
        self._lock = threading.RLock()

    @cached_property
    def rows(self) -> dict[str, TaskRow]:
        """By task, in the input's order. A later line of the log replaces an earlier one."""
        rows = {}
        with suppress(FileNotFoundError), (self.folder / _ROWS).open("rb") as lines:
            for line in lines:
                with suppress(ValueError):  # torn by a crash
                    row = TaskRow.model_validate_json(line)
                    rows[row.conversation_id] = row
        return rows

    def rows_shown(self, start: int = 0, stop: int | None = None) -> list[TaskRow]:
        """An extraction's rows are checked against each other, as far as they have come."""
        rows = list(self.rows.values())
        checked = cross_check(row.extracted for row in rows if row.extracted)
        return [
            row.model_copy(update={"extracted": checked(row.extracted)}) if row.extracted else row
            for row in rows[start:stop]
        ]

    def put(self, rows: Iterable[TaskRow]) -> None:
        with self._lock, storing(private_folder(self.folder)):
            known, batch = self.rows, self.batch
            (self.folder / _ROWS).touch(PRIVATE)
            with (self.folder / _ROWS).open("a") as log:
                for row in rows:
                    log.write(_line_of(row))
                    before = known.get(row.conversation_id) or TaskRow(conversation_id="", question="")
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

    def row_after(self, outcome: Outcome, question: str) -> TaskRow:
        trace = {}
        if outcome.llm_mode:  # or it never ran
            with suppress(OSError, ValueError):
                trace = json.loads((self.results / outcome.conversation_id / TRACE).read_bytes())
        code = outcome.error["code"] if outcome.error else None
        return TaskRow(
            **outcome.model_dump(include={"conversation_id", "doubts", "tools", "elapsed_ms"}),
            **{key: trace[key] for key in ("sources", "run_ids") if key in trace},
            question=question,
            status=code if code in list(Status) else outcome.status,  # the run's own word, as in the chat
            answer="\n\n".join(trace.get("answers", [outcome.answer])),
            error=outcome.error["message"] if outcome.error else None,
            is_left=outcome.status in (*TO_REDO, FILE_NOT_FOUND, UNFINISHED),
        )

    def run_ids(self, runs: Runs, task: str) -> Iterator[str]:
        """Also of a task that was cut short."""
        with suppress(OSError, ValueError, OxcartError):
            state, turn = State.model_validate_json((self.results / task / STATE).read_bytes()), 1
            while runs.exists(state.run_id(turn)):
                yield state.run_id(turn)
                turn += 1


def _line_of(row: TaskRow) -> str:
    """The line break comes first, to end a line that a crash tore."""
    return f"\n{json.dumps(row.model_dump(exclude_defaults=True))}"


def stored_in(folder: Path) -> Iterator[StoredBatch]:
    for record in folder.glob(f"*/{_RECORD}"):
        with suppress(OSError, ValueError, LookupError, TypeError, OxcartError):
            stored = json.loads(record.read_bytes())
            refuse_if_newer(record, stored["version"], VERSION)
            batch = Batch.model_validate(stored["batch"])
            yield StoredBatch(record.parent, batch, Path(stored["results"]), stored["tasks"])


def adopt_unrecorded(results: Path, folder: Path, workspace: Path, runs: Runs) -> None:
    """Make a record for each batch that has only its results, unless its runs were in another folder."""
    recorded = {each.parent.name for each in folder.parents[1].glob(f"*/{folder.name}/*/{_RECORD}")}
    for file in results.glob(f"*/{SUMMARY}"):
        if (name := file.parent.name) in recorded:
            continue
        with suppress(OSError, ValueError, LookupError, TypeError, OxcartError):
            summary = json.loads(file.read_bytes())
            stored = StoredBatch(folder / name, Batch(id=name, name=summary["batch_id"]), file.parent, None)
            rows = []
            for outcome in map(Outcome.model_validate, summary["tasks"]):
                turns = [runs.transcript(each) for each in stored.run_ids(runs, outcome.conversation_id)]
                if any(each.started.workspace != str(workspace) for each in turns):
                    break
                rows.append(
                    row := stored.row_after(outcome, "\n\n".join(each.started.prompt for each in turns))
                )
                row.run_ids = [each.started.run_id for each in turns]
                row.answer = "\n\n".join(each.result.answer for each in turns if each.result) or row.answer
            else:
                stored.batch.state = (
                    "stopped" if any(row.status == UNFINISHED for row in rows) else "finished"
                )
                stored.put(rows)
