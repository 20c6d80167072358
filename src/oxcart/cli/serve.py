"""`oxcart serve`."""

import logging
import os
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from oxcart.cli import options


def serve(
    folder: options.Folder = Path(),
    out: options.Output = None,
    model: options.Model = None,
    base_url: options.BaseUrl = None,
    port: Annotated[int, typer.Option(min=0, max=65535, help="On 127.0.0.1; 0 takes a free one.")] = 8090,
    concurrency: Annotated[
        int | None, typer.Option(min=1, max=256, help="Runs at once.  [default: 1, or 4 on a server]")
    ] = None,
    tools: options.Tools = None,
    mcp: options.Mcp = None,
    profile: options.Profile = None,
    style: options.Style = None,
    system_prompt: options.SystemPrompt = None,
    instructions: options.Instructions = None,
    context_size: options.ContextSize = None,
    context_budget: options.ContextBudget = None,
    memory: options.UsesMemory = True,
) -> None:
    """Serve the web page, its API, and the agent as an OpenAI model."""
    from oxcart.web.launch import Launch
    from oxcart.web.server import Server

    logging.basicConfig(format="%(message)s")
    chosen = {
        "model": model,
        "profile": profile,
        "style": style,
        "system_prompt": system_prompt,
        "instructions": instructions,
    }
    launch = Launch(
        folder,
        out or Launch.output,
        base_url,
        tools=options.tools_with(tools, mcp),
        uses_memory=memory,
        concurrency=concurrency,
        preferences={name: value for name, value in chosen.items() if value},
        agent_options={"context_size": context_size, "context_budget": context_budget},
    )
    own_token = os.environ.get("OXCART_TOKEN", "").strip()
    with suppress(KeyboardInterrupt), Server(launch, port, own_token) as server:
        # The user's own token stays out of logs.
        print(f"{server.url}/" if own_token else f"{server.url}/?token={server.token}", flush=True)
        signing_in = ", and enter OXCART_TOKEN" * bool(own_token)
        typer.echo(f"Serving {launch.root}. Open the link{signing_in}. Ctrl-C stops.", err=True)
        server.wait()
