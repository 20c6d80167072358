"""`/model`."""

from dataclasses import replace
from typing import TYPE_CHECKING

from oxcart.cli.chat.state import Chat
from oxcart.cli.terminal import Terminal, print_table
from oxcart.core.errors import InputError, OxcartError
from oxcart.core.generators import returned_by
from oxcart.core.text import size_of
from oxcart.models.catalog import ALIASES

if TYPE_CHECKING:
    from oxcart.models.engines.servers import ModelServer
    from oxcart.settings import ModelProfile

_PROBE_SECONDS = 5
_ANY_BARE_NAME = ""
"""Stands for a name that is no alias, file or profile, and so goes to the server if there is one."""


def model(chat: Chat, name: str) -> None:
    if not name:
        _list(chat)
        return
    try:
        _refuse_unless_served(chat, name)
        chat.replace_agent(replace(chat.settings, model=name), loads=True)
    except OxcartError as error:
        raise InputError(f"{error} The model stays as it was.") from error
    loaded = chat.loader.finish()
    Terminal().say(f"Now using {loaded.name} ({loaded.profile}, a window of {loaded.window:,} tokens).")


def choices(chat: Chat, _typed: str) -> dict[str, str]:
    """Each name, with a few words on it."""
    from oxcart.models.store import ModelStore
    from oxcart.runtime.config_file import read_config

    profiles = dict.fromkeys(read_config().profiles, "a profile in oxcart.toml")
    if server := _server_of(_settings_for(chat, _ANY_BARE_NAME)):
        return dict.fromkeys(server.models, "on the server") | profiles
    installed = {each.name: size_of(each.path.stat().st_size) for each in ModelStore().installed()}
    return dict.fromkeys(ALIASES, "not fetched yet") | installed | profiles


def _list(chat: Chat) -> None:
    listed, loaded = choices(chat, ""), chat.loader.model
    current = str(chat.settings.model or (loaded.name if loaded else ""))
    if current:
        listed.setdefault(current, "")
    print_table([(f"{'*' if name == current else ' '} {name}", about) for name, about in listed.items()])
    Terminal().say("/model NAME switches, and the conversation goes on.")


def _refuse_unless_served(chat: Chat, name: str) -> None:
    """A server would object only at the next question. Some do not list their models."""
    chosen = _settings_for(chat, name)
    server, asked_for = _server_of(chosen), chosen.model
    if server and server.models and asked_for and not server.lists(str(asked_for)):
        raise InputError(f"The server has no model {asked_for!r}. It has: {', '.join(server.models[:12])}.")


def _settings_for(chat: Chat, name: str) -> "ModelProfile":
    """What `/model NAME` would give the agent."""
    from oxcart.runtime.config_file import read_config

    return read_config().chosen(replace(chat.settings, model=name))


def _server_of(chosen: "ModelProfile") -> "ModelServer | None":
    from oxcart.models.engines.servers import examine

    if chosen.base_url is None:
        return None
    server = returned_by(examine(chosen.base_url, chosen.api_key_env, _PROBE_SECONDS))
    server.client.close()
    return server
