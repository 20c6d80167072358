"""`oxcart mcp`: the tools for another program's model."""

import sys
from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from oxcart.cli.options import Folder, HiddenFiles, Output, Tools, limits_for, listed
from oxcart.core.text import well_formed


def mcp(
    folder: Folder = None,
    out: Output = None,
    tools: Tools = None,
    memory: Annotated[bool, typer.Option("--memory/--no-memory", help="Serve remember and recall.")] = True,
    hidden_files: HiddenFiles = False,
) -> None:
    """Serve the tools to an MCP client, on standard input and output. No model is loaded."""
    from oxcart.mcp.server import ToolServer, claim_stdout
    from oxcart.memory.memory import Memory
    from oxcart.system.storage import home_folder
    from oxcart.wiring.tools import Equipment

    wire = claim_stdout()
    limits, folder = limits_for(folder, hidden_files), folder or Path()
    equipment = Equipment(
        listed(tools),
        folder,
        out,
        home_folder(),
        limits,
        memory=Memory() if memory else None,
        has_a_model=False,
    )
    with closing(equipment):
        root = well_formed(str(folder.expanduser().resolve()))
        instructions = f"Paths are relative to {root}, which is only read. New files go to an output folder."
        server = ToolServer(equipment.toolbox, instructions)
        if server.withheld:
            print(f"Not served, since they need approval: {', '.join(server.withheld)}.", file=sys.stderr)
        server.serve(wire)
