"""Options that several commands share."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

Folder = Annotated[Path, typer.Option("--dir", help="The folder to read. It is never written to.")]
Output = Annotated[
    Path | None, typer.Option("--out", help="Where files are written.  [default: oxcart-output]")
]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Tools = Annotated[
    list[str] | None,
    typer.Option(
        "--tools",
        help="Use only these: Python files or folders, which are run, and built-in tools by name."
        " `builtin` is all of those. Repeat it, or use commas.",
    ),
]


def listed(values: list[str] | None) -> list[str] | None:
    parts = [
        part for value in values or () for part in ([value] if Path(value).exists() else value.split(","))
    ]
    return [part.strip() for part in parts if part.strip()] if values else None


def print_json(value: Any) -> None:
    print(json.dumps(value, ensure_ascii=False, indent=2), flush=True)
