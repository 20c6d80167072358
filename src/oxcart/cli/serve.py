"""`oxcart serve`."""

import logging
import os
from contextlib import suppress
from dataclasses import replace
from typing import Annotated

import typer

from oxcart.cli import options
from oxcart.settings import Settings


@options.with_settings()
def serve(
    context: typer.Context,
    settings: Settings,
    port: options.Port = options.PORT,
    concurrency: Annotated[
        int | None, typer.Option(min=1, max=256, help="Runs at once.  [default: 1, or 4 on a server]")
    ] = None,
) -> None:
    """Serve the web page, its API, and the agent as an OpenAI model."""
    from oxcart.web.config import Preferences, ServerConfig
    from oxcart.web.server import Server

    logging.basicConfig(format="%(message)s")
    given = options.given_by(context, "COMMANDLINE", "ENVIRONMENT", "DEFAULT_MAP")
    preferences = {
        name: value
        for name in given
        if name in Preferences.model_fields and (value := getattr(settings, name))
    }
    config = ServerConfig(replace(options.in_a_folder(settings), model=None), preferences, concurrency)
    own_token = os.environ.get("OXCART_TOKEN", "").strip()
    with suppress(KeyboardInterrupt), Server(config, port, own_token) as server:
        # The user's own token stays out of logs.
        print(f"{server.url}/" if own_token else f"{server.url}/?token={server.token}", flush=True)
        signing_in = ", and enter OXCART_TOKEN" if own_token else ""
        typer.echo(f"Serving {config.root}. Open the link{signing_in}. Ctrl-C stops.", err=True)
        server.wait()
