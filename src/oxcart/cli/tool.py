"""`oxcart tool`: tools without a model."""

import json
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from oxcart.cli.options import Folder, HiddenFiles, Mcp, Output, Tools, limits_for, print_json, tools_with
from oxcart.core.errors import InputError
from oxcart.core.limits import Limits

if TYPE_CHECKING:
    from oxcart.tools.toolbox import Toolbox

app = typer.Typer(help="List, describe and call tools.", no_args_is_help=True)


@contextmanager
def _toolbox(
    tools: Sequence[object] | None,
    folder: Path = Path(),
    out: Path | None = None,
    limits: Limits | None = None,
) -> Iterator["Toolbox"]:
    from oxcart.system.storage import home_folder
    from oxcart.wiring.tools import Equipment

    with closing(Equipment(tools, folder, out, home_folder(), limits or Limits())) as equipment:
        yield equipment.toolbox


@app.command("list")
def list_tools(tools: Tools = None, mcp: Mcp = None) -> None:
    """List the tools."""
    from oxcart.cli.terminal import printable

    with _toolbox(tools_with(tools, mcp)) as toolbox:
        for tool in toolbox:
            print(printable(f"{tool.name:<19} {tool.spec.summary}"))


@app.command()
def schema(
    name: Annotated[str | None, typer.Argument(help="Leave it out for all the tools.")] = None,
    tools: Tools = None,
    mcp: Mcp = None,
) -> None:
    """Print a tool's schema, in OpenAI's form."""
    with _toolbox(tools_with(tools, mcp) or ([name] if name else None)) as toolbox:
        schemas = {tool.name: tool.spec.to_openai() for tool in toolbox}
    if name and name not in schemas:
        raise InputError(f"There is no tool {name!r}. Choose among {', '.join(schemas)}.")
    print_json(schemas[name] if name else list(schemas.values()))


@app.command()
def call(
    name: str,
    args: Annotated[str, typer.Option(help="The arguments, as a JSON object.")] = "{}",
    folder: Folder = None,
    out: Output = None,
    tools: Tools = None,
    mcp: Mcp = None,
    hidden_files: HiddenFiles = False,
) -> None:
    """Call a tool and print its result as JSON. A tool's error is a result too, and exits with 0."""
    from oxcart.core.messages import ToolCall
    from oxcart.runs.outputs.forms import skill_result

    example = """as in --args '{"expression": "12*7"}'"""
    try:
        arguments = json.loads(args)
    except (ValueError, RecursionError) as error:
        raise InputError(f"--args is not valid JSON ({error}). Give an object, {example}.") from None
    if not isinstance(arguments, dict):
        raise InputError(f"--args must be a JSON object, {example}.")
    with _toolbox(tools_with(tools, mcp), folder or Path(), out, limits_for(folder, hidden_files)) as toolbox:
        result = toolbox.execute(ToolCall(name, arguments))
    print_json(skill_result(result))
