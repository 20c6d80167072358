"""What the shell offers at Tab. Each gives all the choices, and Typer keeps those that fit."""

from contextlib import suppress

from oxcart.core.errors import OxcartError
from oxcart.core.journal.conversations import conversation_names
from oxcart.core.journal.store import Runs
from oxcart.core.prompting import GUIDANCE
from oxcart.core.system.storage import home_folder

_LATEST_RUNS = 50


def models() -> list[str]:
    from oxcart.models.catalog import ALIASES
    from oxcart.models.store import ModelStore

    installed = [model.name for model in ModelStore().installed()]
    return list(dict.fromkeys([*ALIASES, *installed, "mock", *_named_profiles()]))


def profiles() -> list[str]:
    return [*GUIDANCE, *_named_profiles()]


def styles() -> list[str]:
    from oxcart.loop.styles import STYLES

    return list(STYLES)


def conversations() -> list[str]:
    return conversation_names(home_folder())


def runs() -> list[str]:
    return Runs(home_folder()).ids()[:_LATEST_RUNS]


def _named_profiles() -> list[str]:
    from oxcart.runtime.config_file import read_config

    with suppress(OxcartError):
        return list(read_config().profiles)
    return []
