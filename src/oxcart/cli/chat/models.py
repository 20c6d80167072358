"""`/model`."""

from contextlib import closing
from typing import TYPE_CHECKING

from oxcart.cli.chat.state import Chat
from oxcart.cli.terminal import Terminal, print_table
from oxcart.core.errors import InputError, OxcartError
from oxcart.core.text import size_of
from oxcart.models.catalog import ALIASES

if TYPE_CHECKING:
    from oxcart.wiring.settings import ModelProfile

_PROBE_SECONDS = 5
_ANY_BARE_NAME = ""
"""Stands for a name that is no alias, file or profile, and so goes to the server if there is one."""


def model(chat: Chat, name: str) -> None:
    if not name:
        _list(chat)
        return
    try:
        _refuse_unless_served(chat, name)
        chat.change_model(name)
    except OxcartError as error:
        raise InputError(f"{error} The model stays as it was.") from error
    loaded = chat.loader.finish()
    Terminal().say(f"Now using {loaded.name} ({loaded.profile}, a window of {loaded.window:,} tokens).")


def choices(chat: Chat, _typed: str) -> dict[str, str]:
    """Each name, with a few words on it."""
    from oxcart.models.store import ModelStore
    from oxcart.wiring.settings import read_settings

    profiles = dict.fromkeys(read_settings(None).profiles, "a profile in oxcart.toml")
    if (served := _served(_settings_for(chat, _ANY_BARE_NAME))) is not None:
        return dict.fromkeys(served, "on the server") | profiles
    installed = {each.name: size_of(each.path.stat().st_size) for each in ModelStore().installed()}
    return dict.fromkeys(ALIASES, "not fetched yet") | installed | profiles


def _list(chat: Chat) -> None:
    listed, loaded = choices(chat, ""), chat.loader.model
    current = chat.flags.model or (loaded.name if loaded else None)
    if current:
        listed.setdefault(current, "")
    print_table([(f"{'*' if name == current else ' '} {name}", about) for name, about in listed.items()])
    Terminal().say("/model NAME switches, and the conversation goes on.")


def _refuse_unless_served(chat: Chat, name: str) -> None:
    """A server would object only at the next question. Ollama lets a name go without its tag."""
    chosen = _settings_for(chat, name)
    served, asked_for = _served(chosen), chosen.model
    if served and asked_for and not {asked_for, f"{asked_for}:latest"} & set(served):
        raise InputError(f"The server has no model {asked_for!r}. It has: {', '.join(served[:12])}.")


def _settings_for(chat: Chat, name: str) -> "ModelProfile":
    """What `/model NAME` would give the agent."""
    from oxcart.wiring.settings import read_settings

    return read_settings(None).chosen(name, chat.flags.profile, chat.flags.model_profile())


def _served(chosen: "ModelProfile") -> list[str] | None:
    """`None` without a server, and empty for one that does not list its models."""
    from oxcart.engines.servers import examine
    from oxcart.wiring.pool import returned_by

    if chosen.base_url is None:
        return None
    server = returned_by(examine(chosen.base_url, chosen.api_key_env, _PROBE_SECONDS))
    with closing(server.client):
        return server.models
