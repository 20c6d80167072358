"""`/memory`. It sees what the agent does: the global memories and this workspace's."""

from collections.abc import Sequence

from oxcart.cli.chat.state import Chat
from oxcart.cli.terminal import Terminal, print_table, printable
from oxcart.core.errors import InputError
from oxcart.core.text import shorten

_ACTIONS = ("list", "search", "show", "add", "forget", "on", "off")
_USAGE = "/memory takes list, search WORDS, show ID, add TEXT, forget ID, on or off."
_LISTED = 20
_FOUND = 5


def memory(chat: Chat, argument: str) -> None:
    from oxcart.memory.memory import Memory

    say, folder = Terminal().say, chat.workspace
    with Memory() as store:
        match argument.split(maxsplit=1):
            case [] | ["list"]:
                records = store.all(workspace=folder)
                _print([(each.id, each.headline) for each in records[-_LISTED:]], "There are no memories.")
                if len(records) > _LISTED:
                    say(f"The latest {_LISTED} of {len(records):,}. `oxcart memory list` lists all.")
                say(f"Memory is {'on' if chat.settings.memory else 'off'}. {_USAGE}")
            case ["search", words]:
                hits = store.search(words, _FOUND, workspace=folder)
                _print([(hit.id, hit.passage) for hit in hits], "No memory matches.")
            case ["show", memory_id]:
                print(printable(store[memory_id].text))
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
                raise InputError(_USAGE)


def choices(chat: Chat, typed: str) -> Sequence[str]:
    from oxcart.memory.memory import Memory

    action, space, _ = typed.partition(" ")
    if not space or action not in ("show", "forget"):
        return _ACTIONS
    with Memory() as store:
        return [f"{action} {each.id}" for each in store.all(workspace=chat.workspace)]


def _print(memories: list[tuple[str, str]], if_none: str) -> None:
    print_table([(memory_id, shorten(text, 100)) for memory_id, text in memories] or [(if_none,)])
