"""What the shell offers at Tab. Each gives all the choices, and Typer keeps those that fit."""

from contextlib import suppress

from oxcart.core.errors import OxcartError

_LATEST_RUNS = 50


def models() -> list[str]:
    from oxcart.models.catalog import ALIASES
    from oxcart.models.store import ModelStore

    installed = [model.name for model in ModelStore().installed()]
    return list(dict.fromkeys([*ALIASES, *installed, "mock", *_named_profiles()]))


def profiles() -> list[str]:
    from oxcart.core.profile import PROFILES

    return [*PROFILES, *_named_profiles()]


def styles() -> list[str]:
    from oxcart.agent.styles import STYLES

    return list(STYLES)


def conversations() -> list[str]:
    from oxcart.journal.conversations import conversation_names
    from oxcart.system.storage import home_folder

    return conversation_names(home_folder())


def runs() -> list[str]:
    from oxcart.journal.store import Runs
    from oxcart.system.storage import home_folder

    return Runs(home_folder()).ids()[:_LATEST_RUNS]


def _named_profiles() -> list[str]:
    from oxcart.wiring.settings import read_settings

    with suppress(OxcartError):
        return list(read_settings(None).profiles)
    return []
