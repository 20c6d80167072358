"""`oxcart ask` and `oxcart resume`."""

import sys
from collections.abc import Generator
from contextlib import closing
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from oxcart.cli import options
from oxcart.cli.options import AsJson, ContextBudget, ContextSize, Folder, Output, Tools, print_json, tools_with
from oxcart.core.errors import InputError, OxcartError

if TYPE_CHECKING:
    from oxcart.api import Agent
    from oxcart.core.events import Event

_STRATEGIES = "lean, summary, token_budget, sliding_window or none."


def _text(help_text: str) -> Any:
    return typer.Option(help=help_text)


def ask(
    prompt: Annotated[str, typer.Argument(help="The question, in Chinese or English.")],
    folder: Folder = Path(),
    out: Output = None,
    model: options.Model = None,
    base_url: options.BaseUrl = None,
    conversation: options.Conversation = None,
    system_prompt: options.SystemPrompt = None,
    instructions: options.Instructions = None,
    as_json: AsJson = False,
    tools: Tools = None,
    mcp: options.Mcp = None,
    style: options.Style = None,
    max_steps: options.MaxSteps = 20,
    profile: options.Profile = None,
    engine: Annotated[str | None, _text("llamacpp or transformers.")] = None,
    dialect: Annotated[
        str | None, _text("How calls are written; by default it follows from the model.")
    ] = None,
    thinking: Annotated[
        bool | None, typer.Option("--thinking/--no-thinking", envvar="OXCART_THINKING", help="Think first.")
    ] = None,
    thinking_budget: Annotated[
        int | None, typer.Option(min=1, help="Think, for so many tokens at most.")
    ] = None,
    context_size: ContextSize = None,
    context_budget: ContextBudget = None,
    context_strategy: Annotated[str, _text(_STRATEGIES)] = "lean",
    timeout: Annotated[
        float | None, _text("Seconds for which a server may stay silent.  [default: 600]")
    ] = None,
    evidence: Annotated[bool, typer.Option(help="Look in the folder before the first model call.")] = True,
    memory: options.UsesMemory = True,
) -> None:
    """Answer a question about the files in a folder."""
    from oxcart.api import Agent
    from oxcart.memory.memory import Memory

    with Agent(
        model,
        base_url=base_url,
        tools=tools_with(tools, mcp),
        workspace=folder,
        output_dir=out,
        style=style,
        max_steps=max_steps,
        profile=profile,
        engine=engine,  # type: ignore[arg-type]  # checked there
        dialect=dialect,
        thinking=thinking_budget or thinking,
        context_size=context_size,
        context_budget=context_budget,
        context_strategy=context_strategy,
        timeout=timeout,
        evidence_first=evidence,
        memory=Memory() if memory else None,
    ) as agent:
        events = agent.stream(
            prompt, conversation=conversation, system_prompt=system_prompt, instructions=instructions
        )
        _follow(agent, events, as_json=as_json)


def resume(
    run: Annotated[str | None, typer.Argument(help="A run's id.  [default: the latest]")] = None,
    approve: Annotated[
        bool | None, typer.Option("--approve/--deny", help="Answer the call that waits for approval.")
    ] = None,
    as_json: AsJson = False,
    context_size: ContextSize = None,
    context_budget: ContextBudget = None,
    context_strategy: Annotated[str | None, _text(_STRATEGIES)] = None,
) -> None:
    """Go on with a run that was cut short or waits for approval. What is not given stays as it was."""
    from oxcart.api import Agent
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
    with Agent(**arguments) as agent:
        _follow(agent, agent.stream_resume(run, approve=approve), as_json=as_json)


def _follow(agent: "Agent", events: "Generator[Event, None, None]", *, as_json: bool) -> None:
    from oxcart.cli.terminal import Terminal
    from oxcart.core.events import RunFinished, Status

    while True:
        with closing(events), Terminal() as terminal:
            for event in events:
                terminal.show(event)
        assert isinstance(event, RunFinished)
        result = event.result
        if result.pending is None or not (sys.stdin.isatty() and sys.stderr.isatty()):
            break
        terminal.show_pending(result.pending)
        events = agent.stream_resume(result.run_id, approve=typer.confirm("Run it?", err=True))
    if as_json:
        print_json(asdict(result))
    else:
        terminal.show_result(result)
    if result.pending:
        terminal.show_pending(result.pending)
        raise OxcartError(
            f"A call waits for approval. Run `oxcart resume {result.run_id} --approve`, or --deny."
        )
    if result.status != Status.SUCCESS:
        raise OxcartError(result.error)
