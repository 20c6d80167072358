"""Oxcart's messages in the forms that output files have."""

import json
from collections.abc import Iterable
from datetime import datetime
from typing import Any

from oxcart.core.messages import Reply, ToolResult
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
