"""A batch's tasks and their outcomes, kept in a temporary file so that memory does not grow with them."""

import sqlite3
import unicodedata
from collections.abc import Iterator

from oxcart.batch.runfiles.inputs.task import LoadedTask
from oxcart.batch.runfiles.outputs.outcome import UNFINISHED, Outcome


class TaskStore:
    def __init__(self) -> None:
        self.size = 0
        self._database = sqlite3.connect("", isolation_level=None)
        self._database.executescript(
            "PRAGMA cache_size = -256; PRAGMA journal_mode = OFF;"
            " CREATE TABLE tasks (key TEXT UNIQUE, id TEXT, place TEXT, task TEXT, outcome TEXT);"
        )

    def add(self, task: LoadedTask, place: str) -> str | None:
        """If the id is taken, the place of the task that has it."""
        key = _key(task.conversation_id)
        for (earlier,) in self._database.execute("SELECT place FROM tasks WHERE key = ?", [key]):
            return str(earlier)
        row = [key, task.conversation_id, place.encode(errors="replace").decode(), task.as_json()]
        self._database.execute("INSERT INTO tasks VALUES (?, ?, ?, ?, NULL)", row)
        self.size += 1
        return None

    def tasks(self) -> Iterator[LoadedTask]:
        for number in range(1, self.size + 1):
            (task,) = self._database.execute("SELECT task FROM tasks WHERE rowid = ?", [number]).fetchone()
            yield LoadedTask.model_validate_json(task)

    def record(self, outcome: Outcome) -> None:
        row = [outcome.model_dump_json(), _key(outcome.conversation_id)]
        self._database.execute("UPDATE tasks SET outcome = ? WHERE key = ?", row)

    def outcomes(self) -> Iterator[Outcome]:
        """In the input's order."""
        for name, outcome in self._database.execute("SELECT id, outcome FROM tasks ORDER BY rowid"):
            if outcome:
                yield Outcome.model_validate_json(outcome)
            else:
                yield Outcome(conversation_id=name, status=UNFINISHED)

    def close(self) -> None:
        self._database.close()


def _key(conversation_id: str) -> str:
    """Ids that differ only in case would share a folder on Windows and macOS."""
    return unicodedata.normalize("NFC", conversation_id).casefold()
