"""For testing agents without a model."""

import json
from typing import Any

from oxcart.models.engines.scripted import ScriptedEngine

__all__ = ["ScriptedEngine", "call"]


def call(name: str, /, **args: Any) -> str:
    """A tool call as a model with the native profile writes it. Join several to put them in one reply."""
    parameters = "".join(
        f"<parameter={key}>\n{value if isinstance(value, str) else json.dumps(value)}\n</parameter>\n"
        for key, value in args.items()
    )
    return f"<tool_call>\n<function={name}>\n{parameters}</function>\n</tool_call>\n"
