"""Tools that were written for other frameworks. They are known by their shape, so nothing is imported."""

import re
from collections.abc import Callable, Mapping
from typing import Any

from oxcart.tools.tool import Tool


def as_tool(thing: Any, declaration: Mapping[str, Any] | None = None) -> Tool[..., Any]:
    """A function, a LangChain tool, or a class or object with `name`, `description` and `_run`."""
    if isinstance(thing, Tool) and declaration is None:
        return thing
    if isinstance(thing, type) and hasattr(thing, "_run"):
        thing = thing()
    if not (hasattr(thing, "_run") or (hasattr(thing, "invoke") and hasattr(thing, "description"))):
        return Tool(thing, schema=declaration)
    own = {"name": _portable(getattr(thing, "name", type(thing).__name__))}
    own["description"] = getattr(thing, "description", "")
    if declaration is not None and hasattr(thing, "_run"):
        return Tool(thing._run, schema={**own, **declaration})
    if hasattr(thing, "invoke"):
        return Tool(_invoker(thing), schema={**own, "parameters": _schema_of(thing)})
    return Tool(thing._run, name=own["name"], description=own["description"])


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
