"""The command's flags. All that is slow to import waits until it runs."""

from contextlib import closing

import typer

from oxcart.cli import options
from oxcart.cli.agent_flags import AgentFlags, with_agent_flags


@with_agent_flags
def chat(
    flags: AgentFlags,
    conversation: options.Conversation = None,
    system_prompt: options.SystemPrompt = None,
    instructions: options.Instructions = None,
    as_json: options.AsJson = False,
) -> None:
    """Talk about the files in a folder. Piped input is one question a line."""
    from oxcart.cli.chat.loop import converse
    from oxcart.cli.chat.signals import ending_on_signals
    from oxcart.cli.chat.state import Chat

    with ending_on_signals(), closing(Chat(flags, conversation)) as state:
        state.change_prompt(system_prompt, instructions)
        raise typer.Exit(converse(state, as_json=as_json))
