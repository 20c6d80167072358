"""`oxcart trust`, and the question that other commands ask about an `oxcart.toml` that is not trusted yet."""

from pathlib import Path
from typing import Annotated

import typer

from oxcart.cli.answering import is_attended, is_yes
from oxcart.cli.terminal import print_safely
from oxcart.core.errors import InputError
from oxcart.core.system import trust as store
from oxcart.core.system.storage import SETTINGS_FILE


def trust(
    file: Annotated[Path, typer.Argument(help="An oxcart.toml, or its folder.")] = Path(),
    revoke: Annotated[bool, typer.Option("--revoke", help="Take the trust back.")] = False,
) -> None:
    """Let a folder's oxcart.toml take effect, until its content changes."""
    from oxcart.runtime.config_file import config_from

    file = (file / SETTINGS_FILE if file.is_dir() else file).absolute()
    if file.name != SETTINGS_FILE:
        raise InputError(f"Only an {SETTINGS_FILE} needs trust. Name another file with OXCART_CONFIG.")
    if revoke:
        store.trust(file, None)
        typer.echo(f"{file} is no longer trusted.")
        return
    config_from(file, content := store.content_of(file))
    _show(content)
    store.trust(file, content)
    typer.echo(f"{file} is trusted until it changes.")


def ask_about_settings_here() -> None:
    """Without a terminal nobody can say yes, and the agent tells that the file is not used."""
    if (found := store.untrusted()) and is_attended():
        file, content = found
        print_safely(f"{file} is new or has changed. It can say where your text and keys are sent:", err=True)
        _show(content)
        if is_yes("Use it? [y, N] "):
            store.trust(file, content)


def _show(content: bytes) -> None:
    for line in content.decode(errors="replace").splitlines():
        if line.strip():
            print_safely(f"  {line}", err=True)
