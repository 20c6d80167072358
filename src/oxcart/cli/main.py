"""The commands, and the one place where an error becomes a line and an exit code."""

import atexit
import gc
import io
import os
import signal
import sys
from types import FrameType
from typing import Annotated, Any

import typer

from oxcart.cli import ask, evaluate, extract, memory, model, part, run, runs, tool, trust
from oxcart.cli.doctor import command as doctor
from oxcart.cli.terminal import print_error
from oxcart.core.errors import OxcartError
from oxcart.core.system.trust import settings_in_force

_RUNNING_AGENTS = ("ask", "chat", "serve", "eval", "run", "extract")

app = typer.Typer(
    help="Ask a small local model about the files in a folder.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command()(ask.ask)
app.command()(extract.extract)
app.command()(ask.serve)
app.command()(ask.chat)
app.command()(ask.resume)
app.command()(tool.index)
app.command()(doctor.doctor)
app.command()(trust.trust)
app.command("eval")(evaluate.evaluate)
app.command()(run.run)
app.command()(run.worker)
app.command()(tool.mcp)
app.add_typer(part.app, name="part")
app.add_typer(runs.app, name="runs")
app.add_typer(memory.app, name="memory")
app.add_typer(model.app, name="model")
app.add_typer(tool.app, name="tool")


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"oxcart {version('oxcart')}")
        raise typer.Exit


@app.callback()
def _options(
    context: typer.Context,
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version.")
    ] = False,
) -> None:
    command = context.invoked_subcommand
    if command in (*_RUNNING_AGENTS, "resume") and not {"-h", "--help"} & set(sys.argv):
        trust.ask_about_settings_here()
    if command in (*_RUNNING_AGENTS, "doctor"):
        try:
            defaults = _defaults_in_the_file()
            repeated = ("profile", "style") if command == "eval" else ()
            context.default_map = {
                command: {key: [value] if key in repeated else value for key, value in defaults.items()}
            }
        except OxcartError:
            if command != "doctor":  # which reports a bad file among its findings
                raise


def _defaults_in_the_file() -> dict[str, Any]:
    if settings_in_force() is None:  # so that help need not wait for the import
        return {}
    from oxcart.runtime.config_file import read_config

    return dict(read_config().for_commands)


def _interrupt(_signal: int, _frame: FrameType | None) -> None:
    raise KeyboardInterrupt


def main() -> None:
    if sys.getfilesystemencoding() == "ascii":
        # Under the C locale, Chinese arguments and file names work only in Python's UTF-8 mode.
        os.execve(
            sys.executable,
            [sys.executable, "-P", "-m", "oxcart", *sys.argv[1:]],
            os.environ | {"PYTHONUTF8": "1"},
        )
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, _interrupt)
    # Most objects come from imports and last to the end. Searching them for cycles is a tenth of a short run.
    gc.set_threshold(20_000)
    atexit.register(gc.freeze)
    try:
        app(prog_name="oxcart", windows_expand_args=False)  # or a `*` in a question would become file names
    except (OxcartError, OSError) as error:
        if os.environ.get("OXCART_DEBUG"):
            raise
        print_error(error)
        sys.exit(1)
