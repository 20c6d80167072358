"""`oxcart tool`: tools without a model."""

import json
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from oxcart.cli.options import Folder, Output, Tools, listed, print_json
from oxcart.core.errors import InputError

if TYPE_CHECKING:
    from oxcart.wiring.tools import Equipment

app = typer.Typer(help="List, describe and call tools.", no_args_is_help=True)


def _equipment(names: list[str] | None = None, folder: Path = Path(), out: Path | None = None) -> "Equipment":
    from oxcart.core.limits import Limits
    from oxcart.system.storage import home_folder
    from oxcart.wiring.tools import Equipment

    return Equipment(names, folder, out, home_folder(), Limits())


@app.command("list")
def list_tools(tools: Tools = None) -> None:
    """List the tools."""
    for tool in _equipment(listed(tools)).toolbox:
        print(f"{tool.name:<19} {tool.spec.summary}")


@app.command()
def schema(
    name: Annotated[str | None, typer.Argument(help="Leave it out for all the tools.")] = None,
    tools: Tools = None,
) -> None:
    """Print a tool's schema, in OpenAI's form."""
    toolbox = _equipment(listed(tools) or ([name] if name else None)).toolbox
    schemas = {tool.name: tool.spec.to_openai() for tool in toolbox}
    if name and name not in schemas:
        raise InputError(f"There is no tool {name!r}. Choose among {', '.join(schemas)}.")
    print_json(schemas[name] if name else list(schemas.values()))


@app.command()
def call(
    name: str,
    args: Annotated[str, typer.Option(help="The arguments, as a JSON object.")] = "{}",
    folder: Folder = Path(),
    out: Output = None,
    tools: Tools = None,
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
    with closing(_equipment(listed(tools), folder, out)) as equipment:
        result = equipment.toolbox.execute(ToolCall(name, arguments))
    print_json(skill_result(result))
