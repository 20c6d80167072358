"""The commands that use tools without a model: `oxcart tool`, `mcp` and `index`."""

import json
import sys
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from oxcart.cli.options import in_a_folder, print_json, with_settings
from oxcart.cli.terminal import Terminal, print_safely
from oxcart.core.errors import InputError
from oxcart.core.generators import returned_by, with_reports
from oxcart.core.messages import ToolCall
from oxcart.core.text import count_of, well_formed
from oxcart.settings import Settings

if TYPE_CHECKING:
    from oxcart.runtime.toolkit import Toolkit

app = typer.Typer(help="List, describe and call tools.", no_args_is_help=True)

_OF_THE_MODEL = ("model", "base_url", "profile")


def _toolkit(settings: Settings) -> "closing[Toolkit]":
    from oxcart.runtime.toolkit import Toolkit

    return closing(Toolkit(settings, has_a_model=False))


@app.command("list")
@with_settings("tools", "mcp")
def list_tools(settings: Settings) -> None:
    """List the tools."""
    with _toolkit(replace(settings, workspace=Path())) as toolkit:
        for tool in toolkit.toolbox:
            print_safely(f"{tool.name:<19} {tool.spec.summary}")


@app.command()
@with_settings("tools", "mcp")
def schema(
    settings: Settings,
    name: Annotated[str | None, typer.Argument(help="Leave it out for all the tools.")] = None,
) -> None:
    """Print a tool's schema, in OpenAI's form."""
    tools = settings.tools or ([name] if name else None)
    with _toolkit(replace(settings, workspace=Path(), tools=tools)) as toolkit:
        schemas = {tool.name: tool.spec.to_openai() for tool in toolkit.toolbox}
    if name and name not in schemas:
        raise InputError(f"There is no tool {name!r}. Choose among {', '.join(schemas)}.")
    print_json(schemas[name] if name else list(schemas.values()))


@app.command()
@with_settings("dir", "out", "tools", "mcp", "readers", "hidden_files", *_OF_THE_MODEL)
def call(
    settings: Settings,
    name: str,
    args: Annotated[str, typer.Option(help="The arguments, as a JSON object.")] = "{}",
) -> None:
    """Call a tool and print its result as JSON. A tool's error is a result too, and exits with 0."""
    from oxcart.batch.runfiles.forms import skill_result

    example = """as in --args '{"expression": "12*7"}'"""
    try:
        arguments = json.loads(args)
    except (ValueError, RecursionError) as error:
        raise InputError(f"--args is not valid JSON ({error}). Give an object, {example}.") from None
    if not isinstance(arguments, dict):
        raise InputError(f"--args must be a JSON object, {example}.")
    with _toolkit(in_a_folder(settings)) as toolkit:
        result = toolkit.toolbox.execute(ToolCall(name, arguments))
    print_json(skill_result(result))


@with_settings("dir", "out", "tools", "readers", "memory", "hidden_files", *_OF_THE_MODEL)
def mcp(settings: Settings) -> None:
    """Serve the tools to an MCP client, on standard input and output. A model is loaded only for a job."""
    from oxcart.tools.mcp.server import ToolServer, claim_stdout

    wire = claim_stdout()
    with _toolkit(in_a_folder(settings)) as toolkit:
        root = well_formed(str(toolkit.resources.workspace.root))
        instructions = f"Paths are relative to {root}, which is only read. New files go to an output folder."
        server = ToolServer(toolkit.toolbox, instructions)
        if server.withheld:
            print(f"Not served, since they need approval: {', '.join(server.withheld)}.", file=sys.stderr)
        server.serve(wire)


@with_settings("dir", "readers", "hidden_files")
def index(settings: Settings) -> None:
    """Index all of a folder now, by keyword and by meaning. If it is interrupted, a rerun goes on."""
    with _toolkit(replace(in_a_folder(settings), tools=())) as toolkit, Terminal() as terminal:
        found = returned_by(with_reports(toolkit.resources.index.complete), terminal.show)
    for note in (*found.notes, *found.unread):
        print_safely(note)
    print(f"Indexed {count_of(found.searched, 'file')}.")
