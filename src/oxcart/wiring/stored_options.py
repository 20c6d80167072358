"""An agent's arguments as the journal keeps them, so that another process can make it again."""

import os
from collections.abc import Collection, Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

from oxcart.core.text import without_credentials
from oxcart.files.output import DEFAULT_OUTPUT
from oxcart.wiring.tools import is_path

AN_OBJECT = "<object>"
"""Stands for a model that was given as a Python object."""
_PATHS = ("workspace", "uploads", "output_dir", "config", "wording", "memory")


def storable(arguments: Mapping[str, Any], without: Collection[str]) -> dict[str, Any]:
    """The arguments that JSON can hold, with paths that work from any folder, and no password."""

    def absolute(path: Any) -> str:
        return str(Path(path).expanduser().absolute())

    stored: dict[str, Any] = {
        key: value for key, value in arguments.items() if isinstance(value, str | int | float | os.PathLike)
    }
    if not isinstance(arguments["model"], str | os.PathLike | None):
        stored["model"] = AN_OBJECT
    if not isinstance(arguments["memory"], str | os.PathLike | None):
        stored["memory"] = arguments["memory"].folder
    stored.setdefault("output_dir", DEFAULT_OUTPUT)
    for key, value in stored.items():
        is_local_model = key == "model" and "base_url" not in stored and os.path.exists(value)  # noqa: PTH110
        if key in _PATHS or is_local_model or isinstance(value, os.PathLike):
            stored[key] = absolute(value)
    if "base_url" in stored:
        stored["base_url"] = without_credentials(stored["base_url"])
    if arguments["limits"]:
        stored["limits"] = asdict(arguments["limits"])
    stored["lend_engine"] = False  # a process that resumes the run should borrow
    stored["without"] = sorted(without)
    if arguments["tools"] is not None:
        named = [tool for tool in arguments["tools"] if isinstance(tool, str | os.PathLike)]
        stored["tools"] = [
            tool if isinstance(tool, str) and not is_path(tool) else absolute(tool) for tool in named
        ]
    return stored
