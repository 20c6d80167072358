"""`oxcart ask` and `oxcart resume`."""

from collections.abc import Generator
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated, Any

import typer

from oxcart.cli import completion, options
from oxcart.cli.agent_flags import AgentFlags, with_agent_flags
from oxcart.core.errors import InputError

if TYPE_CHECKING:
    from oxcart.api import Agent
    from oxcart.core.events import Event


@with_agent_flags
def ask(
    prompt: Annotated[str, typer.Argument(help="The question, in Chinese or English.")],
    flags: AgentFlags,
    conversation: options.Conversation = None,
    system_prompt: options.SystemPrompt = None,
    instructions: options.Instructions = None,
    as_json: options.AsJson = False,
) -> None:
    """Answer a question about the files in a folder."""
    with flags.agent() as agent:
        events = agent.stream(
            prompt, conversation=conversation, system_prompt=system_prompt, instructions=instructions
        )
        _answer(agent, events, as_json=as_json)


def resume(
    run: Annotated[
        str | None, typer.Argument(autocompletion=completion.runs, help="A run's id.  [default: the latest]")
    ] = None,
    approve: Annotated[
        bool | None, typer.Option("--approve/--deny", help="Answer the call that waits for approval.")
    ] = None,
    as_json: options.AsJson = False,
    context_size: options.ContextSize = None,
    context_budget: options.ContextBudget = None,
    context_strategy: Annotated[str | None, typer.Option(help=options.STRATEGIES)] = None,
) -> None:
    """Go on with a run that was cut short or waits for approval. What is not given stays as it was."""
    from oxcart.api import Agent
    from oxcart.core.limits import Limits
    from oxcart.journal.store import Runs
    from oxcart.system.storage import home_folder
    from oxcart.wiring.stored_options import AN_OBJECT

    runs = Runs(home_folder())
    run = run or next(iter(runs.ids()), None)
    if run is None:
        raise InputError("There is no run to resume. Start one with `oxcart ask`.")
    started = runs.start_of(run)
    if started.options.get("model") == AN_OBJECT:
        raise InputError(f"Run {run!r} was given its model in Python. Resume it from there.")
    given: dict[str, Any] = {
        "context_size": context_size,
        "context_budget": context_budget,
        "context_strategy": context_strategy,
    }
    arguments = started.options | {name: value for name, value in given.items() if value is not None}
    if "limits" in arguments:
        arguments["limits"] = Limits(**arguments["limits"])
    with Agent(**arguments) as agent:
        _answer(agent, agent.stream_resume(run, approve=approve), as_json=as_json)


def _answer(agent: "Agent", events: "Generator[Event, None, None]", *, as_json: bool) -> None:
    from oxcart.cli.answering import follow_run, raise_unless_success
    from oxcart.cli.terminal import Terminal

    result = follow_run(agent, events)
    if as_json:
        options.print_json(asdict(result))
    else:
        Terminal().show_result(result)
    raise_unless_success(result)
