"""The commands that put questions to an agent: `oxcart ask`, `resume`, `chat` and `serve`."""

import logging
import os
from contextlib import closing, suppress
from dataclasses import replace
from typing import Annotated

import typer

from oxcart.agent import Agent, Events
from oxcart.cli import completion, options
from oxcart.cli.answering import follow_run, raise_unless_success
from oxcart.cli.terminal import Terminal
from oxcart.core.errors import InputError
from oxcart.core.journal.store import Runs
from oxcart.core.system.storage import home_folder
from oxcart.settings import AN_OBJECT, Settings


@options.with_settings()
def ask(
    prompt: Annotated[str, typer.Argument(help="The question, in Chinese or English.")],
    settings: Settings,
    conversation: options.Conversation = None,
    as_json: options.AsJson = False,
) -> None:
    """Answer a question about the files in a folder."""
    # These two go with the run, so that they hold for the conversation's later turns.
    with Agent.from_settings(
        replace(options.in_a_folder(settings), system_prompt=None, instructions=None)
    ) as agent:
        events = agent.stream(
            prompt,
            conversation=conversation,
            system_prompt=settings.system_prompt,
            instructions=settings.instructions,
        )
        _answer(agent, events, as_json=as_json)


@options.with_settings("context_size", "context_budget", "context_strategy")
def resume(
    context: typer.Context,
    settings: Settings,
    run: Annotated[
        str | None, typer.Argument(autocompletion=completion.runs, help="A run's id.  [default: the latest]")
    ] = None,
    approve: Annotated[
        bool | None, typer.Option("--approve/--deny", help="Answer the call that waits for approval.")
    ] = None,
    as_json: options.AsJson = False,
) -> None:
    """Go on with a run that was cut short or waits for approval. What is not given stays as it was."""
    from oxcart.runtime.stored_settings import restored

    runs = Runs(home_folder())
    run = run or next(iter(runs.ids()), None)
    if run is None:
        raise InputError("There is no run to resume. Start one with `oxcart ask`.")
    earlier = restored(runs.start_of(run).options)
    if earlier.model == AN_OBJECT:
        raise InputError(f"Run {run!r} was given its model in Python. Resume it from there.")
    changes = {
        name: getattr(settings, name) for name in options.given_by(context, "COMMANDLINE", "ENVIRONMENT")
    }
    with Agent.from_settings(replace(earlier, **changes)) as agent:
        _answer(agent, agent.stream_resume(run, approve=approve), as_json=as_json)


def _answer(agent: Agent, events: Events, *, as_json: bool) -> None:
    result = follow_run(agent, events)
    if as_json:
        options.print_json(result.as_json())
    else:
        Terminal().show_result(result)
    raise_unless_success(result)


@options.with_settings()
def chat(
    settings: Settings, conversation: options.Conversation = None, as_json: options.AsJson = False
) -> None:
    """Talk about the files in a folder. Piped input is one question a line."""
    from oxcart.cli.chat.loop import converse
    from oxcart.cli.chat.signals import ending_on_signals
    from oxcart.cli.chat.state import Chat

    with ending_on_signals(), closing(Chat(options.in_a_folder(settings), conversation)) as state:
        raise typer.Exit(converse(state, as_json=as_json))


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
