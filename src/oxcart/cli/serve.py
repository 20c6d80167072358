"""`oxcart serve`."""

import logging
import os
from contextlib import suppress
from typing import Annotated

import typer

from oxcart.cli import options
from oxcart.cli.agent_flags import AgentFlags, with_agent_flags


@with_agent_flags
def serve(
    context: typer.Context,
    flags: AgentFlags,
    port: options.Port = options.PORT,
    concurrency: Annotated[
        int | None, typer.Option(min=1, max=256, help="Runs at once.  [default: 1, or 4 on a server]")
    ] = None,
    system_prompt: options.SystemPrompt = None,
    instructions: options.Instructions = None,
) -> None:
    """Serve the web page, its API, and the agent as an OpenAI model."""
    from oxcart.web.launch import Launch
    from oxcart.web.server import Server

    logging.basicConfig(format="%(message)s")
    source = context.get_parameter_source("max_steps")
    chosen = {
        "model": flags.model,
        "profile": flags.profile,
        "style": flags.style,
        "max_steps": flags.max_steps if source and source.name != "DEFAULT" else None,
        "system_prompt": system_prompt,
        "instructions": instructions,
    }
    launch = Launch(
        flags.folder,
        flags.out or Launch.output,
        flags.base_url,
        tools=options.tools_with(flags.tools, flags.mcp),
        uses_memory=flags.memory,
        concurrency=concurrency,
        preferences={name: value for name, value in chosen.items() if value},
        agent_options=flags.tuning,
        limits=flags.limits,
    )
    own_token = os.environ.get("OXCART_TOKEN", "").strip()
    with suppress(KeyboardInterrupt), Server(launch, port, own_token) as server:
        # The user's own token stays out of logs.
        print(f"{server.url}/" if own_token else f"{server.url}/?token={server.token}", flush=True)
        signing_in = ", and enter OXCART_TOKEN" if own_token else ""
        typer.echo(f"Serving {launch.root}. Open the link{signing_in}. Ctrl-C stops.", err=True)
        server.wait()
