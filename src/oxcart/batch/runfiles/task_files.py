"""The files that one task leaves."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass
from typing import Any

from oxcart.batch.answers import ERROR, FILE_NOT_FOUND
from oxcart.batch.runfiles import forms
from oxcart.batch.runfiles.folder import STATE, Outcome, ResultsFolder
from oxcart.batch.runfiles.forms import Json, TaskMessages
from oxcart.batch.runfiles.model_config import OutputOptions
from oxcart.batch.runfiles.task import LoadedTask
from oxcart.core.events import Status
from oxcart.core.messages import ToolResult, Usage
from oxcart.core.text import fenced, shorten
from oxcart.files.conversion.exporting import markdown_cell
from oxcart.tools.toolbox import ToolStats

ANSWER, MESSAGES, TRACE = "final_answer.md", "messages.json", "trace.json"
OWN_FILES = (
    *(ANSWER, MESSAGES, TRACE, STATE, "demo_report.md", "tool_stats_report.md"),
    *("tools_schema.json", "tool_messages.json", "selected_memory.json", "saved_memory.json"),
    *("tool_call_log.jsonl", "runtime_log.jsonl"),
)
MOCK_NOTICE = "**A mock chose the tools, by rule. No model was run.**\n\n"

_STATUSES = {
    Status.MAX_STEPS: ("max_turns_exceeded", "MaxTurnsExceeded"),
    Status.REPEATED_CALLS: ("max_turns_exceeded", "MaxTurnsExceeded"),
    Status.UNREADABLE_REPLY: ("llm_parse_error", "ParseError"),
    Status.ANSWER_CUT_OFF: ("llm_parse_error", "ParseError"),
}
_IN_THESE_TERMS = {
    Status.MAX_STEPS: "The model still called a tool after the last round. Raise max_turns.",
    Status.ANSWER_CUT_OFF: "The answer was cut off. Raise generation.max_new_tokens.",
}
"""In place of the agent's own messages, so that the remedy names a run file's keys."""
_LOGGED = ("conversation_id", "execution_mode", "status", "llm_mode", "tool_rounds_used", "llm_call_count")


@dataclass
class Report:
    """All that is known of a task that has stopped."""

    task: LoadedTask
    said: TaskMessages
    mode: str
    backend: str
    toolset: str
    max_turns: int
    tools_schema: Any
    selected_memory: Any
    warnings: list[str]
    failure: Json | None
    """An error from outside the agent's runs, such as in saving to memory."""
    is_listed: bool
    """The task is a row of a table or a line, whose author need not know a run file's keys."""
    memory_status: str = "skipped"
    saved_memory: Json | None = None

    @property
    def ending(self) -> tuple[str, Json | None]:
        """The status, and the error."""
        result = self.said.runs[-1].result if self.said.runs else None
        if self.failure or result is None:
            return ("partial" if self.memory_status == ERROR else ERROR), self.failure
        if result.status == Status.SUCCESS:
            return "success", None
        status, kind = _STATUSES.get(result.status, (ERROR, "EngineError"))
        message = None if self.is_listed else _IN_THESE_TERMS.get(result.status)
        return status, forms.error_of(kind, message or result.error or "", result.status)


def write_task(
    report: Report, folder: ResultsFolder, saved: OutputOptions, elapsed_ms: float, logged_calls: int
) -> Outcome:
    """`logged_calls` are in the log already, from before a resume."""
    said, trace = report.said, _trace(report)
    messages = said.messages()
    answer = trace["answers"][-1] if trace["answers"] and trace["status"] != ERROR else ""
    if trace["error"] and trace["status"] != "partial":
        answer = f"{answer}\n\nNo full answer ({trace['status']}). {trace['error']['message']}".strip()
    folder.write(ANSWER, f"{answer}\n")
    folder.write_json(MESSAGES, messages)
    folder.write_json("tools_schema.json", report.tools_schema)
    folder.write_json("tool_messages.json", said.tool_messages())
    folder.write_json("selected_memory.json", report.selected_memory)
    if report.saved_memory:
        folder.write_json("saved_memory.json", report.saved_memory)
    else:
        folder.remove("saved_memory.json")
    folder.write("tool_stats_report.md", tool_stats(said.results))
    folder.log("tool_call_log.jsonl", said.call_log(report.toolset)[logged_calls:])
    _write_model_calls(report, folder.inner("llm_calls"), saved)
    folder.write_json(TRACE, trace)
    entry = {"timestamp": forms.now(), **{key: trace[key] for key in _LOGGED}, "elapsed_ms": elapsed_ms}
    folder.log("runtime_log.jsonl", [entry])
    folder.write("demo_report.md", list(_demo_report(trace, messages, answer, folder)))
    summed_up = {key: trace[key] for key in (*_LOGGED, "error", "unverified", "doubts")}
    if trace["status"] == "success" and (
        missing := next(filter(None, (run.missing_file for run in said.runs)), None)
    ):
        summed_up |= {"status": FILE_NOT_FOUND, "error": forms.error_of("FileNotFound", missing, "not_found")}
    return Outcome(
        **summed_up,
        tools=[result.call.name for result in said.results],
        prompt_tokens=trace["usage"]["prompt_tokens"],
        completion_tokens=trace["usage"]["completion_tokens"],
        elapsed_ms=elapsed_ms,
        answer=shorten(answer, 200),
    )


def _trace(report: Report) -> Json:
    task, said = report.task, report.said
    status, error = report.ending
    results = [run.result for run in said.runs if run.result]
    unverified = list(dict.fromkeys(figure for result in results for figure in result.unverified))
    doubts = list(dict.fromkeys(doubt for result in results for doubt in result.doubts))
    warnings = [*report.warnings, *(note for result in results for note in result.notes), *doubts]
    memory_status = "not_requested" if task.save_memory == "none" else report.memory_status
    return {
        "conversation_id": task.conversation_id,
        "execution_mode": task.execution_mode,
        "status": status,
        "llm_mode": report.mode,
        "toolset": report.toolset,
        "max_turns": report.max_turns,
        "tool_rounds_used": sum(bool(step.results) for step in said.steps),
        "llm_call_count": len(said.steps),
        "turns": said.turns(),
        "final_answer_path": ANSWER,
        "memory_save": {"requested": task.save_memory, "status": memory_status},
        "warnings": list(dict.fromkeys(warnings)),
        "error": error,
        "answers": [result.answer for result in results],
        "sources": list(dict.fromkeys(str(source) for result in results for source in result.sources)),
        "unverified": unverified,
        "doubts": doubts,
        "usage": asdict(sum((result.usage for result in results), Usage())),
        "run_ids": [run.started.run_id for run in said.runs],
    }


def _write_model_calls(report: Report, folder: ResultsFolder, saved: OutputOptions) -> None:
    folder.remove("llm_call_*")
    sent = [
        prompts[step.number] for run in report.said.runs for prompts in [run.prompts] for step in run.steps
    ]
    for number, (step, prompt) in enumerate(zip(report.said.steps, sent, strict=True), start=1):
        name = f"llm_call_{number:03}"
        if saved.save_ai_message:
            folder.write_json(f"{name}_ai_message.json", forms.ai_message(step.reply))
        if saved.save_raw_output:
            raw = forms.raw_output(step.reply, report.mode, report.backend, step.at)
            folder.write_json(f"{name}_raw_model_output.json", raw)
        if saved.save_prompt_text:
            folder.write(f"{name}_prompt.txt", prompt)


def tool_stats(results: Iterable[ToolResult]) -> Iterator[str]:
    stats: dict[str, ToolStats] = defaultdict(ToolStats)
    for result in results:
        stats[result.call.name] = stats[result.call.name].including(result)
    yield "# Tool calls\n\n"
    yield forms.table_head("Tool", "Calls", "Failures", "Success rate", "Mean time, ms")
    for name, each in stats.items():
        rate, milliseconds = f"{1 - each.failure_rate:.0%}", f"{each.mean_seconds * 1000:.1f}"
        yield forms.table_row([name, each.calls, each.failures, rate, milliseconds])


def _demo_report(trace: Json, messages: list[Json], answer: str, folder: ResultsFolder) -> Iterator[str]:
    yield f"# Run {trace['conversation_id']}\n\n"
    if trace["llm_mode"] == "mock":
        yield MOCK_NOTICE
    facts = {
        "Status": trace["status"],
        "Mode": trace["llm_mode"],
        "Messages": " → ".join(message["role"] for message in messages),
        "Tool rounds": f"{trace['tool_rounds_used']} of {trace['max_turns']}",
        "Model calls": trace["llm_call_count"],
        "Memory saved": trace["memory_save"]["status"],
    }
    yield from (f"- {name}: {value}\n" for name, value in facts.items())
    yield f"\n## Answer\n\n{fenced(answer)}\n"
    listed = sorted({*folder.file_names(), "demo_report.md"})
    for title, lines in {"Warnings": trace["warnings"], "Sources": trace["sources"], "Files": listed}.items():
        if lines:
            yield f"\n## {title}\n\n"
            yield from (f"- {markdown_cell(line)}\n" for line in lines)
