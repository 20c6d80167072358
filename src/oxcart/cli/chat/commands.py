"""The chat's slash commands, and telling one from a question."""

import difflib
import os
import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime

from oxcart.cli.chat import models
from oxcart.cli.chat.state import DEFAULT_PROMPT, Chat
from oxcart.cli.memory import open_memory
from oxcart.cli.terminal import Terminal, print_safely, print_table
from oxcart.core.errors import InputError, OxcartError
from oxcart.core.events import ContextCompacted, ModelReplied
from oxcart.core.journal.archive import Archive
from oxcart.core.journal.conversations import conversation_names
from oxcart.core.messages import Usage
from oxcart.core.prompting import GUIDANCE
from oxcart.core.text import count_of, shorten
from oxcart.loop.system_prompts import SHIPPED

_LISTED = 20
_RECAPPED = 3
_FOUND = 5
_MEMORY_ACTIONS = ("list", "search", "show", "add", "forget", "on", "off")
_MEMORY_USAGE = "/memory takes list, search WORDS, show ID, add TEXT, forget ID, on or off."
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


class ExitRequested(EOFError):
    """`/exit` ends the input, as Ctrl-D does."""


@dataclass(frozen=True)
class Command:
    run: Callable[[Chat, str], None]
    arguments: str
    purpose: str
    choices: Callable[[Chat, str], Iterable[str]] = lambda _chat, _typed: ()
    """For completing the argument."""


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


def _new(chat: Chat, name: str) -> None:
    if name and chat.turns_of(name):
        raise InputError(f"There is already a conversation {name!r}. /open {name} goes back to it.")
    chat.open(name or None)
    Terminal().say(f"New conversation: {chat.conversation}")


def _open(chat: Chat, wanted: str) -> None:
    names = _conversations(chat, wanted)
    if not wanted:
        _list_conversations(chat, names)
        return
    by_number = {str(number): name for number, name in enumerate(names, start=1)}
    name = wanted if wanted in names else by_number.get(wanted, wanted)
    if not chat.turns_of(name):
        raise InputError(f"There is no conversation {wanted!r}. /open lists them, and /new starts one.")
    chat.open(name)
    recap(chat)


def _conversations(chat: Chat, _typed: str) -> list[str]:
    """The conversations' names, the latest first. A damaged one is left out: opening it tells why."""
    used_at = {}
    for name in conversation_names(chat.home):
        with suppress(OxcartError):
            if turns := chat.turns_of(name):
                used_at[name] = chat.runs.path(turns[-1]).stat().st_mtime_ns
    return sorted(used_at, key=used_at.__getitem__, reverse=True)


def recap(chat: Chat) -> None:
    if not (turns := chat.turns):
        return
    say = Terminal().say
    say(f"Going on with {chat.conversation}, after {count_of(len(turns), 'turn')}:")
    for turn in map(Archive(chat.home).overview, turns[-_RECAPPED:]):
        say(f"> {shorten(turn.prompt, 150)}\n  {shorten(turn.answer, 150) or f'({turn.status})'}")


def _list_conversations(chat: Chat, names: list[str]) -> None:
    if not names:
        print("There are no conversations yet.")
        return
    rows = [("", "NAME", "STARTED", "TURNS", "FIRST QUESTION")]
    for number, name in enumerate(names[:_LISTED], start=1):
        turns = chat.turns_of(name)
        first = Archive(chat.home).overview(turns[0])
        started = first.started_at and f"{datetime.fromisoformat(first.started_at).astimezone():%m-%d %H:%M}"
        mark = "*" if name == chat.conversation else " "
        rows.append((f"{mark} {number}", name, started, str(len(turns)), shorten(first.prompt, 38)))
    print_table(rows)
    older = f" Tab finds the {len(names) - _LISTED:,} older ones." if len(names) > _LISTED else ""
    Terminal().say(f"/open takes a name or a number.{older}")


def _prompt(chat: Chat, argument: str) -> None:
    say = Terminal().say
    match argument.split(maxsplit=1):
        case []:
            base, loaded = chat.prompt.base or DEFAULT_PROMPT, chat.loader.model
            usual = GUIDANCE[loaded.profile].instructions if loaded else "the usual one for the model."
            text = f"{base}: {SHIPPED[base] or usual}" if base in SHIPPED else base
            print_safely("\n".join([text, *(f"Added: {each}" for each in chat.prompt.additions)]))
            say(f"/prompt takes a text, add and a text, or one of {', '.join(SHIPPED)}.")
        case ["add"]:
            raise InputError("Say what to add, as in /prompt add Answer in Chinese.")
        case ["add", text]:
            chat.prompt = chat.prompt.changed(None, text)
            say("Added to the system prompt, from the next question on.")
        case _:
            chat.prompt = chat.prompt.changed(argument, None)
            say("Replaced the system prompt, from the next question on.")


def _memory(chat: Chat, argument: str) -> None:
    """It sees what the agent does: the global memories and this workspace's."""
    say, folder = Terminal().say, chat.workspace
    with open_memory() as store:
        match argument.split(maxsplit=1):
            case [] | ["list"]:
                records = store.all(workspace=folder)
                _print_memories(
                    [(each.id, each.headline) for each in records[-_LISTED:]], "There are no memories."
                )
                if len(records) > _LISTED:
                    say(f"The latest {_LISTED} of {len(records):,}. `oxcart memory list` lists all.")
                say(f"Memory is {'on' if chat.settings.memory else 'off'}. {_MEMORY_USAGE}")
            case ["search", words]:
                hits = store.search(words, _FOUND, workspace=folder)
                _print_memories([(hit.id, hit.passage) for hit in hits], "No memory matches.")
            case ["show", memory_id]:
                print_safely(store[memory_id].text)
            case ["add", text]:
                say(f"Remembered as {store.add(text, workspace=folder).id}.")
            case ["forget", memory_id]:
                store.forget(memory_id)
                say(f"Forgot {memory_id}.")
            case ["on"]:
                chat.change_memory(is_on=True)
                say("Memory is on: what bears on a question is recalled, and each turn is saved.")
            case ["off"]:
                chat.change_memory(is_on=False)
                say("Memory is off: nothing is recalled or saved.")
            case _:
                raise InputError(_MEMORY_USAGE)


def _memory_choices(chat: Chat, typed: str) -> Sequence[str]:
    action, space, _ = typed.partition(" ")
    if not space or action not in ("show", "forget"):
        return _MEMORY_ACTIONS
    with open_memory() as store:
        return [f"{action} {each.id}" for each in store.all(workspace=chat.workspace)]


def _print_memories(memories: list[tuple[str, str]], if_none: str) -> None:
    print_table([(memory_id, shorten(text, 100)) for memory_id, text in memories] or [(if_none,)])


def _context(chat: Chat, _argument: str) -> None:
    from oxcart.context.services import estimated_size
    from oxcart.loop.loop import past_of

    model, turns = chat.loader.finish(), chat.turns
    records = [record for turn in turns for record in chat.runs.read(turn)]
    calls = [each.usage for each in records if isinstance(each, ModelReplied) and each.usage.prompt_tokens]
    compactions = [
        each
        for each in records
        if isinstance(each, ContextCompacted) and each.tokens_after < each.tokens_before
    ]
    if calls:
        used, basis = calls[-1].prompt_tokens + calls[-1].completion_tokens, "at the latest reply"
    else:
        used = sum(map(estimated_size, past_of(chat.runs, turns).view))
        basis = "estimated, without the instructions"
    print_table(
        [
            ("Conversation", f"{chat.conversation}, {count_of(len(turns), 'turn')}"),
            ("Model", f"{model.name} ({model.profile})"),
            ("Used", f"{used:,} of {model.window:,} tokens ({used / model.window:.0%}), {basis}"),
            ("Cached", _cached(calls) if calls else "not reported yet"),
            ("Compactions", _compacted(compactions) if compactions else "none"),
        ]
    )


def _cached(calls: list[Usage]) -> str:
    latest, total = (each.cached_tokens / each.prompt_tokens for each in (calls[-1], sum(calls, Usage())))
    return f"{latest:.0%} of the latest prompt, {total:.0%} over {count_of(len(calls), 'model call')}"


def _compacted(compactions: list[ContextCompacted]) -> str:
    latest = compactions[-1]
    return f"{len(compactions)}, the latest from {latest.tokens_before:,} to {latest.tokens_after:,} tokens"


def _help(_chat: Chat, _argument: str) -> None:
    commands = [(f"{name} {command.arguments}", command.purpose) for name, command in COMMANDS.items()]
    print_table([*commands, ("", ""), *_KEYS.items()])


def _exit(_chat: Chat, _argument: str) -> None:
    raise ExitRequested


COMMANDS = {
    "/new": Command(_new, "[NAME]", "Start a new conversation"),
    "/open": Command(_open, "[NAME]", "List conversations, or go back to one", _conversations),
    "/model": Command(models.model, "[NAME]", "List the models, or switch", models.choices),
    "/prompt": Command(
        _prompt, "[NAME | TEXT | add TEXT]", "Show or change the system prompt", lambda *_: [*SHIPPED, "add"]
    ),
    "/memory": Command(_memory, "[ACTION]", "list, search, show, add, forget, on or off", _memory_choices),
    "/context": Command(_context, "", "Show how much of the window is used"),
    "/help": Command(_help, "", "List the commands and keys"),
    "/exit": Command(_exit, "", "Leave"),
}
