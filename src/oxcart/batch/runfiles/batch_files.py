"""A batch's summary, report and answers, written a task at a time."""

import json
import shutil
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, count
from pathlib import Path

from oxcart.batch.answers import COLUMNS, FILE_NOT_FOUND, UNFINISHED, Answer
from oxcart.batch.runfiles.folder import FLAG, TO_REDO, Outcome, ResultsFolder
from oxcart.batch.runfiles.forms import table_head, table_row
from oxcart.batch.runfiles.store import TaskStore, Totals
from oxcart.batch.runfiles.task_files import ANSWER, MOCK_NOTICE, OWN_FILES, TRACE
from oxcart.core.events import Status
from oxcart.core.system.storage import make_folder, storing
from oxcart.core.text import shorten
from oxcart.files.conversion.exporting import csv_line, markdown_cell
from oxcart.files.output import BATCH_SUMMARY

SUMMARY, REPORT, ANSWERS = BATCH_FILES = BATCH_SUMMARY, "batch_report.md", "answers.csv"


def listed(statuses: Counter[str]) -> str:
    return ", ".join(f"{count:,} {status}" for status, count in statuses.most_common())


def answer_in(folder: Path, outcome: Outcome, question: str) -> Answer:
    """The whole answer is read back from the task's folder, since an outcome holds only its start."""
    trace, error = {}, outcome.error or {}
    if outcome.llm_mode:  # or it never ran, and the folder may hold an earlier run's
        with suppress(OSError, ValueError):
            trace = json.loads((folder / TRACE).read_bytes())
    return Answer(
        **outcome.model_dump(include={"conversation_id", "doubts", "tools", "prompt_tokens", "elapsed_ms"}),
        **{key: trace[key] for key in ("sources", "run_ids") if key in trace},
        question=question,
        status=error["code"] if error.get("code") in list(Status) else outcome.status,
        answer="\n\n".join(trace.get("answers", [outcome.answer])),
        error=error.get("message"),
        is_left=outcome.status in (*TO_REDO, FILE_NOT_FOUND, UNFINISHED),
    )


def write_batch(folder: ResultsFolder, batch_id: str, store: TaskStore, seconds: float) -> Path:
    """Gives the report's path."""
    totals = store.totals()
    answers = (answer_in(folder.path / each.conversation_id, each, asked) for each, asked in store.outcomes())
    folder.write(SUMMARY, _summary(batch_id, totals, store, seconds))
    folder.write(ANSWERS, chain("\ufeff", map(csv_line, chain([COLUMNS], map(Answer.cells, answers)))))
    return folder.write(REPORT, _report(batch_id, totals, store, seconds))


def _summary(batch_id: str, totals: Totals, store: TaskStore, seconds: float) -> Iterator[str]:
    statuses = totals.statuses
    head = {
        "batch_id": batch_id,
        "total_tasks": statuses.total(),
        "success_count": statuses["success"],
        "failed_count": statuses.total() - statuses["success"] - statuses[UNFINISHED],
        "unfinished_count": statuses[UNFINISHED],
        "elapsed_ms": round(seconds * 1000, 1),
    }
    yield json.dumps(head, ensure_ascii=False, indent=2).removesuffix("\n}") + ',\n  "tasks": [\n'
    for number, (outcome, _) in enumerate(store.outcomes()):
        entry = outcome.model_dump() | {"final_answer_path": f"{outcome.conversation_id}/{ANSWER}"}
        written = json.dumps(entry, ensure_ascii=False, indent=2)
        if number:
            yield ",\n"
        yield "    " + written.replace("\n", "\n    ")
    yield "\n  ]\n}\n"


def _report(batch_id: str, totals: Totals, store: TaskStore, seconds: float) -> Iterator[str]:
    yield f"# Batch {markdown_cell(batch_id)}\n\n"
    if totals.is_mock:
        yield MOCK_NOTICE
    yield f"- Tasks: {totals.statuses.total():,} ({listed(totals.statuses)})\n"
    yield f"- Tool calls: {markdown_cell(_counted(totals.tools)) or 'none'}\n"
    yield f"- Tokens: {totals.prompt_tokens:,} in prompts, {totals.completion_tokens:,} written\n"
    yield f"- Time: {seconds:.1f} s\n\n"
    yield table_head(
        "Task", "Status", "Tools", "Model calls", "Prompt tokens", "Written", "Seconds", "Answer"
    )
    for each, _ in store.outcomes():
        said = shorten(each.error["message"] if each.error else each.answer, 120)
        said += f" (May be wrong: {' '.join(each.doubts)})" if each.doubts else ""
        counts = [
            each.llm_call_count,
            each.prompt_tokens,
            each.completion_tokens,
            f"{each.elapsed_ms / 1000:.2f}",
        ]
        yield table_row([each.conversation_id, each.status, _counted(Counter(each.tools)), *counts, said])


def _counted(tools: Counter[str]) -> str:
    return ", ".join(name if count == 1 else f"{name} ×{count:,}" for name, count in tools.items())


def keep_earlier(outdir: ResultsFolder, redone: Iterable[Path], *, with_report: bool) -> Path | None:
    """Copy the results in these tasks' folders. Returns where they went, if there were any."""
    # No task's id has a space.
    kept = next(path for n in count(1) if not (path := outdir.path / f"earlier ({n})").exists())
    with storing(outdir.path, FLAG):
        for folder in redone:
            if (folder / ANSWER).is_file():
                _copy(folder, OWN_FILES, kept / folder.relative_to(outdir.path))
        has_report = (outdir.path / SUMMARY).is_file()
        is_the_users = (outdir.path / ANSWERS).is_file() and not has_report
        if is_the_users or (has_report and (with_report or kept.exists())):
            _copy(outdir.path, BATCH_FILES, kept)
    return kept if kept.exists() else None


def _copy(source: Path, names: Iterable[str], target: Path) -> None:
    make_folder(target)
    for name in names:
        if (source / name).is_file():
            shutil.copy2(source / name, target / name, follow_symlinks=False)
