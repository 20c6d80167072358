"""A batch's summary and report, written a task at a time."""

import json
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from oxcart.core.text import shorten
from oxcart.files.conversion.exporting import markdown_cell
from oxcart.files.output import BATCH_SUMMARY
from oxcart.runs.outputs.folder import Folder
from oxcart.runs.outputs.forms import table_head, table_row
from oxcart.runs.outputs.outcome import UNFINISHED, Outcome
from oxcart.runs.outputs.task_files import ANSWER, MOCK_NOTICE

SUMMARY, REPORT = BATCH_SUMMARY, "batch_report.md"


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
    folder: Folder, batch_id: str, outcomes: Callable[[], Iterable[Outcome]], elapsed_ms: float
) -> tuple[Path, Totals]:
    """Gives the report's path."""
    totals = Totals()
    for outcome in outcomes():
        totals.add(outcome)
    folder.write(SUMMARY, _summary(batch_id, totals, outcomes(), elapsed_ms))
    return folder.write(REPORT, _report(batch_id, totals, outcomes(), elapsed_ms)), totals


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
