"""Extraction as a batch: one task a file, so that it spreads over slots, servers or Temporal's workers."""

import hashlib
import json
import shutil
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from oxcart.batch.runfiles.outputs.outcome import STATE, Outcome, State
from oxcart.builtin.jobs.extract import ExtractRows, cross_check, save_rows
from oxcart.builtin.jobs.fields import Row
from oxcart.core.errors import OxcartError
from oxcart.core.journal.store import Runs
from oxcart.core.system.storage import home_folder
from oxcart.files.file import File
from oxcart.files.output import OutputFolder
from oxcart.files.written import is_as_written, note_written


def task_id(file: str) -> str:
    return hashlib.sha256(file.encode()).hexdigest()[:16]


def task_line(file: str, names: Sequence[str], version: str = "") -> str:
    """With the file's version, so that Temporal runs a changed file again."""
    call = {"name": ExtractRows.name, "args": {"files": file, "fields": [{"name": name} for name in names]}}
    asked = f"Extract {', '.join(names)} from {file} ({version})."
    return json.dumps({"conversation_id": task_id(file), "user_input": asked, "call": call}) + "\n"


def taken_row(file: str, outcome: Outcome, results: Path) -> Row:
    """The table is the record, so the task's folder and journal go."""
    folder = results / outcome.conversation_id
    row = Row(file=file, error=outcome.error["message"] if outcome.error else "No result came.")
    with suppress(OSError, ValueError, LookupError):
        result = json.loads(json.loads((folder / "tool_messages.json").read_bytes())[0]["content"])
        failure = result["error"]
        row = Row(file=file, error=failure["message"]) if failure else Row(**result["output"]["rows"][0])
    with suppress(OSError, ValueError, OxcartError):
        Runs(home_folder()).delete(State.model_validate_json((folder / STATE).read_bytes()).run_id(1))
    shutil.rmtree(folder, ignore_errors=True)
    return row


class ExtractionBatch:
    def __init__(self, files: Sequence[File], names: Sequence[str], scratch: Path) -> None:
        self.tasks, self.results = scratch / "extract.jsonl", scratch / "results"
        self._names = names
        self._files = {task_id(file.name): file.name for file in files}
        self._rows: dict[str, Row] = {}
        with self.tasks.open("w", encoding="utf-8") as tasks:
            tasks.writelines(task_line(file.name, names, file.version) for file in files)

    def collect(self, outcome: Outcome) -> None:
        task = outcome.conversation_id
        self._rows[task] = taken_row(self._files[task], outcome, self.results)

    @property
    def rows(self) -> list[Row]:
        rows = [self._rows[task] for task in self._files]
        return list(map(cross_check(rows), rows))

    def save(self, target: Path) -> list[Path]:
        """A file is replaced only if it is just as Oxcart wrote it."""
        folder = OutputFolder(target.parent)

        def write(name: str, data: bytes) -> Path:
            path = folder.write(name, data, overwrite=is_as_written(folder.locate(name)))
            note_written(path, by_model=False)
            return path

        return save_rows(self.rows, self._names, target.name, write)
