"""Tools that were written for other frameworks. They are known by their shape, so nothing is imported."""

import re
from collections.abc import Callable, Mapping
from typing import Any


def unpacked(thing: Any, *, is_declared: bool) -> tuple[Any, dict[str, Any]]:
    """The function behind a LangChain tool or an object with `_run`, and the options that it implies."""
    if isinstance(thing, type) and hasattr(thing, "_run"):
        thing = thing()
    if not (hasattr(thing, "_run") or (hasattr(thing, "invoke") and hasattr(thing, "description"))):
        return thing, {}
    own = {"name": _portable(getattr(thing, "name", type(thing).__name__))}
    own["description"] = getattr(thing, "description", "")
    has_own_run = hasattr(thing, "_run") and not hasattr(thing, "func")
    if not hasattr(thing, "invoke") or (is_declared and has_own_run):
        return thing._run, own
    return _invoker(thing), {**own, "schema": {"parameters": _schema_of(thing)}}


def _portable(name: str) -> str:
    """LangChain allows "Intermediate Answer"; servers do not."""
    return re.sub(r"[^\w.-]+", "_", name.strip())


def _schema_of(tool: Any) -> Mapping[str, Any]:
    arguments = getattr(tool, "args", None) or {}
    if "tool_input" in arguments:  # a tool of one string, whose own schema describes its `_run`
        return {"properties": arguments, "required": list(arguments)}
    declared = getattr(tool, "tool_call_schema", None) or getattr(tool, "args_schema", None)
    if declared is None:
        return {
            "properties": arguments,
            "required": [key for key in arguments if "default" not in arguments[key]],
        }
    if isinstance(declared, Mapping):
        return declared
    schema: Mapping[str, Any] = (getattr(declared, "model_json_schema", None) or declared.schema)()
    return schema


def _invoker(tool: Any) -> Callable[..., Any]:
    only_async = getattr(tool, "coroutine", None) and not getattr(tool, "func", None)

    def invoke(**args: Any) -> Any:
        return tool.ainvoke(args) if only_async else tool.invoke(args)

    return invoke
