"""`oxcart ask`."""

from contextlib import closing
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from oxcart.cli.options import AsJson, Folder, Output, print_json
from oxcart.core.errors import OxcartError


def ask(
    prompt: Annotated[str, typer.Argument(help="The question, in Chinese or English.")],
    folder: Folder = Path(),
    out: Output = None,
    model: Annotated[
        str | None,
        typer.Option(
            envvar="OXCART_MODEL", help="An alias, a GGUF file or a repository.  [default: qwen3.5-4b]"
        ),
    ] = None,
    base_url: Annotated[
        str | None, typer.Option(envvar="OXCART_BASE_URL", help="An OpenAI-compatible server to use instead.")
    ] = None,
    conversation: Annotated[
        str | None, typer.Option(help="Start or continue the conversation of this name.")
    ] = None,
    as_json: AsJson = False,
    max_steps: Annotated[int, typer.Option(min=1, help="The most rounds of tool calls.")] = 20,
    profile: Annotated[
        str | None, typer.Option(help="native or guided; by default it follows from the model.")
    ] = None,
    thinking: Annotated[
        bool, typer.Option("--thinking", envvar="OXCART_THINKING", help="Let Qwen3.5 think first.")
    ] = False,
    context_size: Annotated[
        int, typer.Option(min=256, envvar="OXCART_CONTEXT_SIZE", help="The engine's window, in tokens.")
    ] = 16384,
    evidence: Annotated[bool, typer.Option(help="Look in the folder before the first model call.")] = True,
) -> None:
    """Answer a question about the files in a folder."""
    from oxcart.api import Agent
    from oxcart.cli.terminal import Terminal
    from oxcart.core.events import RunFinished, Status

    agent = Agent(
        model,
        base_url=base_url,
        workspace=folder,
        output_dir=out,
        max_steps=max_steps,
        profile=profile,
        thinking=thinking,
        context_size=context_size,
        evidence_first=evidence,
    )
    with (
        agent,
        closing(agent.stream(prompt, conversation=conversation)) as events,
        Terminal() as terminal,
    ):
        for event in events:
            terminal.show(event)
    assert isinstance(event, RunFinished)
    result = event.result
    if as_json:
        print_json(asdict(result))
    else:
        terminal.show_result(result)
    if result.status != Status.SUCCESS:
        raise OxcartError(result.error)
