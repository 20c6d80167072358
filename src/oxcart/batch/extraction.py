"""Extraction as a batch: one task a file, so that it spreads over slots, servers or Temporal's workers."""

import hashlib
import json
import shutil
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from oxcart.batch.runfiles.outputs.outcome import STATE, Outcome, State
from oxcart.builtin.jobs.extract import ExtractRows, save_rows
from oxcart.builtin.jobs.fields import Row
from oxcart.core.errors import OxcartError
from oxcart.core.journal.store import Runs
from oxcart.core.system.storage import home_folder
from oxcart.files.file import File
from oxcart.files.output import OutputFolder
from oxcart.files.written import is_as_written, note_written


class ExtractionBatch:
    def __init__(self, files: Sequence[File], names: Sequence[str], scratch: Path) -> None:
        self.tasks, self.results = scratch / "extract.jsonl", scratch / "results"
        self._names = names
        self._files = {hashlib.sha256(file.name.encode()).hexdigest()[:16]: file.name for file in files}
        self._rows: dict[str, Row] = {}
        fields = [{"name": name} for name in names]
        with self.tasks.open("w", encoding="utf-8") as tasks:
            for task, file in zip(self._files, files, strict=True):
                call = {"name": ExtractRows.name, "args": {"files": file.name, "fields": fields}}
                # With its version, so that Temporal runs a changed file again.
                asked = f"Extract {', '.join(names)} from {file.name} ({file.version})."
                print(json.dumps({"conversation_id": task, "user_input": asked, "call": call}), file=tasks)

    def collect(self, outcome: Outcome) -> None:
        """The table is the record, so the task's folder and journal go."""
        task = outcome.conversation_id
        row = Row(
            file=self._files[task], error=outcome.error["message"] if outcome.error else "No result came."
        )
        with suppress(OSError, ValueError, LookupError):
            result = json.loads(
                json.loads((self.results / task / "tool_messages.json").read_bytes())[0]["content"]
            )
            row = (
                Row(file=row.file, error=result["error"]["message"])
                if result["error"]
                else Row(**result["output"]["rows"][0])
            )
        self._rows[task] = row
        with suppress(OSError, ValueError, OxcartError):
            state = State.model_validate_json((self.results / task / STATE).read_bytes())
            Runs(home_folder()).delete(state.run_id(1))
        shutil.rmtree(self.results / task, ignore_errors=True)

    @property
    def rows(self) -> list[Row]:
        return [self._rows[task] for task in self._files]

    def save(self, target: Path) -> list[Path]:
        """A file is replaced only if it is just as Oxcart wrote it."""
        folder = OutputFolder(target.parent)

        def write(name: str, data: bytes) -> Path:
            path = folder.write(name, data, overwrite=is_as_written(folder.locate(name)))
            note_written(path, by_model=False)
            return path

        return save_rows(self.rows, self._names, target.name, write)
