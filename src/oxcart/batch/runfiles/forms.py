"""Oxcart's messages in the forms that output files have."""

import json
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from oxcart.core.journal.transcript import Step, Transcript
from oxcart.core.messages import Question, Reply, ToolResult
from oxcart.files.conversion.exporting import markdown_cell
from oxcart.settings import Settings

Json = dict[str, Any]


def now() -> str:
    return datetime.now().astimezone().isoformat(timespec="milliseconds")


def error_of(kind: str, message: str, code: str) -> Json:
    return {"type": kind, "message": message, "code": code}


def ai_message(reply: Reply) -> Json:
    calls = [{"id": call.id, "name": call.name, "args": call.args} for call in reply.calls]
    return {"role": "assistant", "content": reply.text, "tool_calls": calls}


def skill_result(result: ToolResult) -> Json:
    return {
        "skill_name": result.call.name,
        "status": result.status,
        "input": result.call.args,
        "output": result.output,
        "error": result.error and result.error.as_json(),
        "latency_ms": result.latency_ms,
    }


def tool_message(result: ToolResult) -> Json:
    return {
        "role": "tool",
        "tool_call_id": result.call.id,
        "name": result.call.name,
        "content": json.dumps(skill_result(result), ensure_ascii=False),
        "status": result.status,
    }


def call_log_entry(result: ToolResult, toolset: str, at: str) -> Json:
    call = {"tool_call_id": result.call.id, "name": result.call.name, "args": result.call.args}
    outcome = {"status": result.status, "skill_result": skill_result(result), "latency_ms": result.latency_ms}
    return {"timestamp": at, "toolset": toolset, **call, **outcome}


def parse_error(reply: Reply) -> Json | None:
    return error_of("ParseError", reply.problem, "unreadable_reply") if reply.problem else None


def backend_of(settings: Settings) -> str:
    if settings.model == "mock":
        return "mock"
    return "openai" if settings.base_url else settings.engine or "llamacpp"


def raw_output(reply: Reply, mode: str, backend: str, at: str) -> Json:
    candidate = {key: value for key, value in ai_message(reply).items() if key != "role"}
    return {
        "mode": mode,
        "backend": backend,
        "raw_text": reply.generated.text if reply.generated else reply.text,
        "parsed_candidate": None if reply.problem else candidate,
        "status": "error" if reply.problem else "success",
        "error": parse_error(reply),
        "generated_at": at,
    }


def table_row(cells: Iterable[object]) -> str:
    return f"| {' | '.join(map(markdown_cell, cells))} |\n"


def table_head(*columns: str) -> str:
    return table_row(columns) + "|---" * len(columns) + "|\n"


@dataclass(frozen=True)
class TaskMessages:
    runs: list[Transcript]
    recorded: list[Json]
    """A fixture's ToolMessages, which are written as they were given."""

    @property
    def steps(self) -> list[Step]:
        return [step for run in self.runs for step in run.steps]

    @property
    def results(self) -> list[ToolResult]:
        return [result for step in self.steps for result in step.results]

    def tool_messages(self) -> list[Json]:
        made = list(map(tool_message, self.results))
        return [own | given for own, given in zip(made, self.recorded, strict=False)] or made

    def call_log(self, toolset: str) -> list[Json]:
        log = [call_log_entry(each, toolset, step.at) for step in self.steps for each in step.results]
        for entry, given in zip(log, self.recorded, strict=False):
            with suppress(ValueError):
                entry["skill_result"] = json.loads(given["content"])
        return log

    def messages(self) -> list[Json]:
        """A changed system prompt stands, whole, before the first turn that had it."""
        messages: list[Json] = []
        instructions, tool_messages = None, iter(self.tool_messages())
        for run in self.runs:
            if run.started.instructions != instructions:
                instructions = run.started.instructions
                messages.append({"role": "system", "content": instructions})
            for message in run.messages():
                if isinstance(message, Question):
                    memory = {"memory": chosen.text} if (chosen := run.started.memories) else {}
                    messages.append({"role": "user", "content": message.text, **memory})
                elif isinstance(message, Reply):
                    messages.append(ai_message(message))
                else:
                    messages.append(next(tool_messages))
        return messages

    def turns(self) -> list[Json]:
        turns: list[Json] = []
        tool_messages = iter(self.tool_messages())
        for number, run in enumerate(self.runs):
            for step in run.steps:
                attempts = [*(dropped := step.dropped_before), step]
                milliseconds = sum(each.usage.engine_seconds * 1000 for each in attempts)
                milliseconds += sum(result.latency_ms for each in attempts for result in each.results)
                turn = {
                    "turn_index": len(turns) + 1,
                    "user_input_index": number,
                    "ai_message": ai_message(step.reply),
                    "llm_status": "error" if step.reply.problem else "success",
                    "llm_error": parse_error(step.reply),
                    "tool_messages": [next(tool_messages) for _ in step.results],
                    "latency_ms": round(milliseconds, 1),
                }
                if dropped:
                    turn["dropped_attempts"] = [
                        {"reason": each.dropped_as, "ai_message": ai_message(each.reply)} for each in dropped
                    ]
                turns.append(turn)
        return turns
