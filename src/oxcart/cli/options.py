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


def print_json(value: Any) -> None:
    print(json.dumps(value, ensure_ascii=False, indent=2), flush=True)
