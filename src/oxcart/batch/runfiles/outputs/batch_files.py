"""A batch's summary, report and answers, written a task at a time."""

import json
import shutil
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path

from oxcart.batch.runfiles.outputs.folder import FLAG, ResultsFolder
from oxcart.batch.runfiles.outputs.forms import table_head, table_row
from oxcart.batch.runfiles.outputs.outcome import UNFINISHED, Outcome
from oxcart.batch.runfiles.outputs.task_files import ANSWER, MOCK_NOTICE, OWN_FILES, TRACE
from oxcart.batch.runfiles.store import TaskStore
from oxcart.core.system.storage import make_folder, storing
from oxcart.core.text import shorten
from oxcart.files.conversion.exporting import csv_line, markdown_cell
from oxcart.files.output import BATCH_SUMMARY

SUMMARY, REPORT, ANSWERS = BATCH_FILES = BATCH_SUMMARY, "batch_report.md", "answers.csv"
ANSWER_COLUMNS = ("id", "question", "answer", "status", "sources", "doubts", "error")


@dataclass
class Totals:
    statuses: Counter[str] = field(default_factory=Counter)
    tools: Counter[str] = field(default_factory=Counter)
    prompt_tokens: int = 0
    completion_tokens: int = 0
    is_mock: bool = False

    def add(self, outcome: Outcome) -> None:
        self.statuses[outcome.status] += 1
        self.tools.update(outcome.tools)
        self.prompt_tokens += outcome.prompt_tokens
        self.completion_tokens += outcome.completion_tokens
        self.is_mock |= outcome.llm_mode == "mock"

    def __str__(self) -> str:
        return ", ".join(f"{count:,} {status}" for status, count in self.statuses.most_common())


def write_batch(
    folder: ResultsFolder, batch_id: str, store: TaskStore, elapsed_ms: float
) -> tuple[Path, Totals]:
    """Gives the report's path."""
    totals, outcomes = Totals(), store.outcomes
    for outcome in outcomes():
        totals.add(outcome)
    folder.write(SUMMARY, _summary(batch_id, totals, outcomes(), elapsed_ms))
    folder.write(ANSWERS, _answers(folder, store))
    return folder.write(REPORT, _report(batch_id, totals, outcomes(), elapsed_ms)), totals


def _answers(folder: ResultsFolder, store: TaskStore) -> Iterator[str]:
    """The whole answers are read back from each task's folder, since an outcome holds only their start."""
    yield "\ufeff" + csv_line(ANSWER_COLUMNS)
    for task, outcome in zip(store.tasks(), store.outcomes(), strict=True):
        trace: dict[str, list[str]] = {}
        if outcome.llm_mode:  # or the folder may hold an earlier run's
            with suppress(OSError, ValueError):
                trace = json.loads((folder.path / task.conversation_id / TRACE).read_bytes())
        question, answer = (
            "\n\n".join(turn.user_input for turn in task.turns),
            "\n\n".join(trace.get("answers", ())),
        )
        sources, doubts = "\n".join(trace.get("sources", ())), "\n".join(outcome.doubts)
        error = outcome.error["message"] if outcome.error else ""
        yield csv_line([task.conversation_id, question, answer, outcome.status, sources, doubts, error])


def _summary(batch_id: str, totals: Totals, outcomes: Iterable[Outcome], elapsed_ms: float) -> Iterator[str]:
    statuses = totals.statuses
    head = {
        "batch_id": batch_id,
        "total_tasks": statuses.total(),
        "success_count": statuses["success"],
        "failed_count": statuses.total() - statuses["success"] - statuses[UNFINISHED],
        "unfinished_count": statuses[UNFINISHED],
        "elapsed_ms": round(elapsed_ms, 1),
    }
    yield json.dumps(head, ensure_ascii=False, indent=2).removesuffix("\n}") + ',\n  "tasks": [\n'
    for number, outcome in enumerate(outcomes):
        entry = outcome.model_dump() | {"final_answer_path": f"{outcome.conversation_id}/{ANSWER}"}
        written = json.dumps(entry, ensure_ascii=False, indent=2)
        if number:
            yield ",\n"
        yield "    " + written.replace("\n", "\n    ")
    yield "\n  ]\n}\n"


def _report(batch_id: str, totals: Totals, outcomes: Iterable[Outcome], elapsed_ms: float) -> Iterator[str]:
    yield f"# Batch {markdown_cell(batch_id)}\n\n"
    if totals.is_mock:
        yield MOCK_NOTICE
    yield f"- Tasks: {totals.statuses.total():,} ({totals})\n"
    yield f"- Tool calls: {markdown_cell(_counted(totals.tools)) or 'none'}\n"
    yield f"- Tokens: {totals.prompt_tokens:,} in prompts, {totals.completion_tokens:,} written\n"
    yield f"- Time: {elapsed_ms / 1000:.1f} s\n\n"
    yield table_head(
        "Task", "Status", "Tools", "Model calls", "Prompt tokens", "Written", "Seconds", "Answer"
    )
    for each in outcomes:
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
