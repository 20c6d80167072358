"""A batch's tasks and their outcomes, kept in a temporary file so that memory does not grow with them."""

import sqlite3
import unicodedata
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from oxcart.batch.answers import UNFINISHED
from oxcart.batch.runfiles.folder import Outcome
from oxcart.batch.runfiles.task import LoadedTask


@dataclass
class Totals:
    statuses: Counter[str] = field(default_factory=Counter)
    tools: Counter[str] = field(default_factory=Counter)
    prompt_tokens: int = 0
    completion_tokens: int = 0
    is_mock: bool = False


class TaskStore:
    def __init__(self) -> None:
        self.size = 0
        self._database = sqlite3.connect("", isolation_level=None)
        self._database.executescript(
            "PRAGMA cache_size = -256; PRAGMA journal_mode = OFF;"
            " CREATE TABLE tasks (key TEXT UNIQUE, id TEXT, question, place, task, outcome);"
        )

    def add(self, task: LoadedTask, place: str) -> str | None:
        """If the id is taken, the place of the task that has it."""
        key = _key(task.conversation_id)
        for (earlier,) in self._database.execute("SELECT place FROM tasks WHERE key = ?", [key]):
            return str(earlier)
        row = [
            key,
            task.conversation_id,
            task.question,
            place.encode(errors="replace").decode(),
            task.as_json(),
        ]
        self._database.execute("INSERT INTO tasks VALUES (?, ?, ?, ?, ?, NULL)", row)
        self.size += 1
        return None

    def left(self) -> Iterator[LoadedTask]:
        """Those without an outcome. One is read at a time, so that outcomes can be recorded meanwhile."""
        for number in range(1, self.size + 1):
            query = "SELECT task FROM tasks WHERE rowid = ? AND outcome IS NULL"
            for (task,) in self._database.execute(query, [number]).fetchall():
                yield LoadedTask.model_validate_json(task)

    def record(self, outcome: Outcome) -> None:
        row = [outcome.model_dump_json(), _key(outcome.conversation_id)]
        self._database.execute("UPDATE tasks SET outcome = ? WHERE key = ?", row)

    def outcomes(self) -> Iterator[tuple[Outcome, str]]:
        """In the input's order, each with its question."""
        rows = self._database.execute("SELECT id, question, outcome FROM tasks ORDER BY rowid")
        for name, question, outcome in rows:
            if outcome:
                yield Outcome.model_validate_json(outcome), question
            else:
                yield Outcome(conversation_id=name, status=UNFINISHED), question

    def totals(self) -> Totals:
        totals = Totals()
        for outcome, _ in self.outcomes():
            totals.statuses[outcome.status] += 1
            totals.tools.update(outcome.tools)
            totals.prompt_tokens += outcome.prompt_tokens
            totals.completion_tokens += outcome.completion_tokens
            totals.is_mock |= outcome.llm_mode == "mock"
        return totals

    def close(self) -> None:
        self._database.close()


def _key(conversation_id: str) -> str:
    """Ids that differ only in case would share a folder on Windows and macOS."""
    return unicodedata.normalize("NFC", conversation_id).casefold()
