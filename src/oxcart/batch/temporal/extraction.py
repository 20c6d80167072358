"""Extraction on Temporal's workers. A job is a task of a run file, so each file becomes one."""

import json
import shutil
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

from oxcart.batch.answers import FILE_NOT_FOUND, Answer
from oxcart.batch.extraction import call_for, unread, with_row
from oxcart.batch.runfiles.batch import Submit, open_batch
from oxcart.batch.runfiles.checking import Problems
from oxcart.batch.runfiles.folder import ResultsFolder
from oxcart.batch.runfiles.setup import FileFlags
from oxcart.batch.runner import Show
from oxcart.core.events import Status
from oxcart.files.file import File
from oxcart.settings import Settings


def extract_on_workers(
    files: Sequence[File],
    names: Sequence[str],
    flags: FileFlags,
    collect: Callable[[Answer], None],
    show: Show,
    submit: Submit,
) -> None:
    by_task = {unread(file.name).conversation_id: file for file in files}

    def collect_row(answer: Answer) -> None:
        folder, answer.question = results.path / answer.conversation_id, by_task[answer.conversation_id].name
        if answer.status in (Status.SUCCESS, FILE_NOT_FOUND):
            try:
                called = json.loads(json.loads((folder / "tool_messages.json").read_bytes())[0]["content"])
            except (OSError, ValueError, LookupError):  # such as one that was too large to send
                called = {"output": None, "error": {"message": "No result came.", "code": None}}
            answer = with_row(answer, called["output"], called["error"])
        shutil.rmtree(folder, ignore_errors=True)
        collect(answer)

    with tempfile.TemporaryDirectory(prefix="oxcart-") as scratch:
        results = ResultsFolder(Path(scratch))
        tasks = results.write("extract.jsonl", (_task_line(*each, names) for each in by_task.items()))
        with open_batch(tasks, flags, Settings(), Problems(), runs_here=False) as batch:
            batch.run(results, collect_row, show, submit=submit)


def _task_line(task: str, file: File, names: Sequence[str]) -> str:
    """With the file's version, so that Temporal runs a changed file again."""
    call, asked = call_for(file.name, names), f"Extract {', '.join(names)} from {file.name} ({file.version})."
    given = {"conversation_id": task, "user_input": asked, "call": {"name": call.name, "args": call.args}}
    return json.dumps(given) + "\n"
