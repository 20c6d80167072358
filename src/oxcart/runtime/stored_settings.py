"""Settings as the journal keeps them, so that another process can resume a run."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

from oxcart.core.limits import Limits
from oxcart.core.prompting import AIDS, aids_off
from oxcart.core.text import without_credentials
from oxcart.files.output import DEFAULT_OUTPUT
from oxcart.runtime.toolkit import is_path
from oxcart.settings import AN_OBJECT, Settings

_PATHS = ("workspace", "uploads", "output_dir", "config", "wording", "memory")


def stored(settings: Settings) -> dict[str, Any]:
    """Those that JSON can hold, with paths that work from any folder, and no password."""
    given = vars(settings) | {
        "memory": getattr(settings.memory, "folder", settings.memory) or None,
        "output_dir": settings.output_dir or DEFAULT_OUTPUT,
        "base_url": settings.base_url and without_credentials(settings.base_url),
        "lend_engine": False,  # a process that resumes the run should borrow
    }
    kept = {key: value for key, value in given.items() if isinstance(value, str | int | float | os.PathLike)}
    for key, value in kept.items():
        is_local_model = key == "model" and not settings.base_url and os.path.exists(str(value))  # noqa: PTH110
        if key in _PATHS or is_local_model or isinstance(value, os.PathLike):
            kept[key] = _absolute(value)
    others = {
        "model": kept.get("model", settings.model and AN_OBJECT),
        "limits": settings.limits and asdict(settings.limits),
        "without": sorted(aids_off(settings.without)),
        "readers": settings.readers and list(settings.readers),
        "tools": settings.tools and stored_tools(settings.tools),
    }
    return kept | {key: value for key, value in others.items() if value is not None}


def stored_tools(tools: Iterable[object]) -> list[str]:
    named = (tool for tool in tools if isinstance(tool, str | os.PathLike))
    return [tool if isinstance(tool, str) and not is_path(tool) else _absolute(tool) for tool in named]


def restored(options: Mapping[str, Any]) -> Settings:
    limits, without = options.get("limits"), options.get("without", ())
    objects = {"limits": limits and Limits(**limits), "without": [aid for aid in without if aid in AIDS]}
    return Settings(**{**options, **objects})


def _absolute(path: Any) -> str:
    return str(Path(path).expanduser().absolute())
