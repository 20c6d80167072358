"""A fixture: recorded replies and results, which take the place of the model and the tools."""

from pathlib import Path
from typing import Any

from pydantic import BaseModel

from oxcart.batch.runfiles.inputs.checking import InputModel, Place, Problems
from oxcart.batch.runfiles.inputs.messages import StoredMessage, list_of


class FixturePaths(InputModel):
    ai_messages_path: Place
    tool_messages_path: Place | None = None
    tools_schema_path: Place | None = None
    selected_memory_path: Place | None = None


class Fixture(BaseModel):
    ai_messages: list[StoredMessage]
    tool_messages: list[StoredMessage]
    """One for each call, in the calls' order."""
    tools_schema: Any
    selected_memory: Any


def read_fixture(paths: FixturePaths, place: str, problems: Problems) -> Fixture:
    def value_of(path: str | None, field: str) -> Any:
        return problems.value_of(Path(path), f"{place}: fixtures.{field}") if path else {}

    file = Path(paths.ai_messages_path)
    replies = list_of(StoredMessage, file, "ai_messages", problems, f"{place}: fixtures.ai_messages_path")
    by_id = value_of(paths.tool_messages_path, "tool_messages_path")
    if isinstance(by_id, list):  # as a run writes them
        by_id = {each.get("tool_call_id"): each for each in by_id if isinstance(each, dict)}
    # A file that cannot be read is one problem, and not one for each call.
    calls = [] if by_id is None else [call for reply in replies for call in reply.tool_calls or ()]
    results = []
    for call in calls:
        where = paths.tool_messages_path or f"{place}: fixtures.tool_messages_path"
        if not isinstance(by_id, dict) or call.id not in by_id:
            problems.add(where, f"it should map the call id {call.id!r} to a ToolMessage.")
        elif result := problems.checked(by_id[call.id], StoredMessage, f"{where}, {call.id}", file.parent):
            results.append(result)
    return Fixture(
        ai_messages=replies,
        tool_messages=results,
        tools_schema=value_of(paths.tools_schema_path, "tools_schema_path") or [],
        selected_memory=value_of(paths.selected_memory_path, "selected_memory_path"),
    )
