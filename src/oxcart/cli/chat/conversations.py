"""`/new` and `/open`."""

from contextlib import suppress
from datetime import datetime

from oxcart.cli.chat.state import Chat
from oxcart.cli.terminal import Terminal, print_table
from oxcart.core.errors import InputError, OxcartError
from oxcart.core.journal.archive import Archive
from oxcart.core.journal.conversations import conversation_names
from oxcart.core.text import count_of, shorten

_LISTED = 20
_RECAPPED = 3


def new(chat: Chat, name: str) -> None:
    if name and chat.turns_of(name):
        raise InputError(f"There is already a conversation {name!r}. /open {name} goes back to it.")
    chat.open(name or None)
    Terminal().say(f"New conversation: {chat.conversation}")


def open_(chat: Chat, wanted: str) -> None:
    names = choices(chat, wanted)
    if not wanted:
        _list(chat, names)
        return
    by_number = {str(number): name for number, name in enumerate(names, start=1)}
    name = wanted if wanted in names else by_number.get(wanted, wanted)
    if not chat.turns_of(name):
        raise InputError(f"There is no conversation {wanted!r}. /open lists them, and /new starts one.")
    chat.open(name)
    recap(chat)


def choices(chat: Chat, _typed: str) -> list[str]:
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


def _list(chat: Chat, names: list[str]) -> None:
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
