"""`oxcart mcp`: the tools for another program's model."""

import sys
from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from oxcart.cli.options import Folder, Output, Tools, listed
from oxcart.core.text import well_formed


def mcp(
    folder: Folder = Path(),
    out: Output = None,
    tools: Tools = None,
    memory: Annotated[bool, typer.Option("--memory/--no-memory", help="Serve remember and recall.")] = True,
) -> None:
    """Serve the tools to an MCP client, on standard input and output. No model is loaded."""
    from oxcart.core.limits import Limits
    from oxcart.mcp.server import ToolServer, claim_stdout
    from oxcart.memory.memory import Memory
    from oxcart.system.storage import home_folder
    from oxcart.wiring.tools import Equipment

    wire = claim_stdout()
    equipment = Equipment(
        listed(tools), folder, out, home_folder(), Limits(), memory=Memory() if memory else None
    )
    with closing(equipment):
        root = well_formed(str(folder.expanduser().resolve()))
        instructions = f"Paths are relative to {root}, which is only read. New files go to an output folder."
        server = ToolServer(equipment.toolbox, instructions)
        if server.withheld:
            print(f"Not served, since they need approval: {', '.join(server.withheld)}.", file=sys.stderr)
        server.serve(wire)
