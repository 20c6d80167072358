"""The chat's slash commands, and telling one from a question."""

import difflib
import os
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from oxcart.cli.chat import context_use, conversations, memories, models, prompts
from oxcart.cli.chat.state import Chat
from oxcart.cli.terminal import print_table
from oxcart.core.errors import InputError


class ExitRequested(EOFError):
    """`/exit` ends the input, as Ctrl-D does."""


@dataclass(frozen=True)
class Command:
    run: Callable[[Chat, str], None]
    arguments: str
    purpose: str
    choices: Callable[[Chat, str], Iterable[str]] = lambda _chat, _typed: ()
    """For completing the argument."""


def _help(_chat: Chat, _argument: str) -> None:
    commands = [(f"{name} {command.arguments}", command.purpose) for name, command in COMMANDS.items()]
    print_table([*commands, ("", ""), *_KEYS.items()])


def _exit(_chat: Chat, _argument: str) -> None:
    raise ExitRequested


COMMANDS = {
    "/new": Command(conversations.new, "[NAME]", "Start a new conversation"),
    "/open": Command(
        conversations.open_, "[NAME]", "List conversations, or go back to one", conversations.choices
    ),
    "/model": Command(models.model, "[NAME]", "List the models, or switch", models.choices),
    "/prompt": Command(
        prompts.prompt, "[NAME | TEXT | add TEXT]", "Show or change the system prompt", prompts.choices
    ),
    "/memory": Command(
        memories.memory, "[ACTION]", "list, search, show, add, forget, on or off", memories.choices
    ),
    "/context": Command(context_use.context, "", "Show how much of the window is used"),
    "/help": Command(_help, "", "List the commands and keys"),
    "/exit": Command(_exit, "", "Leave"),
}
_ALIASES = {"/quit": "/exit", "/?": "/help", "/clear": "/new", "/resume": "/open"}
_KEYS = {
    "Alt-Enter, or \\ then Enter": "Start another line",
    "Tab": "Complete a file's name or a command",
    "Up, Down, Ctrl-R": "Go through or search what you typed before",
    "Ctrl-C": "Cancel the turn, or drop the line",
    "Ctrl-D": "Leave",
}
# With a Chinese input method, the slash key gives one of the other two.
_COMMAND = re.compile(r"([/／、])([A-Za-z]+|\?)(?:\s+(.*))?", re.DOTALL)


def command_in(line: str) -> Callable[[Chat], None] | None:
    """`None` for a question, which may start with a path."""
    match = _COMMAND.fullmatch("/help" if line.rstrip() == "/" else line)
    if match is None:
        return None
    word, argument = f"/{match[2].lower()}", (match[3] or "").strip()
    name = _ALIASES.get(word, word)
    if command := COMMANDS.get(name):
        if argument and not command.arguments:
            raise InputError(f"{name} takes nothing after it. To ask this, put a space before it.")
        return lambda chat: command.run(chat, argument)
    if match[1] != "/" or os.path.exists(f"/{match[2]}"):  # noqa: PTH110  (Path raises for a long name)
        return None
    near = difflib.get_close_matches(word, COMMANDS, n=1)
    advice = f"Did you mean {near[0]}?" if near else "/help lists them."
    raise InputError(f"There is no command {word}. {advice} To ask this, put a space before it.")
