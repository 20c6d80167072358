"""Flags that several commands share. Those of an agent are made from `Settings`."""

import inspect
import json
from collections.abc import Callable, Collection
from dataclasses import fields, replace
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

import typer

from oxcart.cli import completion
from oxcart.core.limits import Limits
from oxcart.settings import ModelOptions, Settings, flags

PORT = 8090

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Conversation = Annotated[
    str | None,
    typer.Option(
        autocompletion=completion.conversations, help="Start or continue the conversation of this name."
    ),
]
Port = Annotated[
    int, typer.Option(min=0, max=65535, envvar="OXCART_PORT", help="On 127.0.0.1; 0 takes a free one.")
]

_Command = Callable[..., None]
_COMPLETIONS = {"model": completion.models, "profile": completion.profiles, "style": completion.styles}
_ON_BY_DEFAULT = ("memory",)
_PARTS_OF_SETTINGS = {
    "mcp": (
        list[Path] | None,
        None,
        typer.Option(help="Add the tools of the MCP servers in this JSON file. They are started."),
    ),
    "thinking_budget": (int | None, None, typer.Option(min=1, help="Think, for so many tokens at most.")),
    "hidden_files": (
        bool,
        False,
        typer.Option(envvar="OXCART_HIDDEN_FILES", help="Let the model reach hidden files and key files."),
    ),
}


def _parameters() -> dict[str, inspect.Parameter]:
    declared, made = {each.name: each for each in fields(Settings)}, {}
    of_the_model = {each.name for each in fields(ModelOptions)}
    for key, (name, flag) in sorted(flags().items(), key=lambda each: each[0] in of_the_model):
        spelled = key.replace("_", "-")
        made[key] = (
            flag.kind | None,
            key in _ON_BY_DEFAULT or declared[name].default,
            typer.Option(
                f"--{spelled}/--no-{spelled}" if flag.kind is bool else f"--{spelled}",
                envvar=None if flag.flag_only else flag.variable or f"OXCART_{key.upper()}",
                help=declared[name].metadata["description"].partition(" In Python")[0],
                min=1 if flag.kind is int else None,
                autocompletion=_COMPLETIONS.get(key),
            ),
        )
    return {
        key: inspect.Parameter(
            key, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=Annotated[kind, option]
        )
        for key, (kind, default, option) in (made | _PARTS_OF_SETTINGS).items()
    }


_PARAMETERS = _parameters()


def with_settings(*only: str, but: Collection[str] = ()) -> Callable[[_Command], _Command]:
    """Gives a command these flags, or all of them, and hands it their values as its parameter `settings`."""
    shown = [each for key, each in _PARAMETERS.items() if key in (only or _PARAMETERS) and key not in but]

    def decorate(command: _Command) -> _Command:
        @wraps(command)
        def with_flags(**given: Any) -> None:
            command(settings=_settings_from({each.name: given.pop(each.name) for each in shown}), **given)

        own = [each for each in inspect.signature(command).parameters.values() if each.name != "settings"]
        with_flags.__signature__ = inspect.Signature([*own, *shown])  # type: ignore[attr-defined]
        return with_flags

    return decorate


def _settings_from(given: dict[str, Any]) -> Settings:
    values = {name: given[key] for key, (name, _) in flags().items() if given.get(key) is not None}
    if given.get("tools") or given.get("mcp"):  # `--mcp` adds to the tools, where `--tools` replaces them
        values["tools"] = [*(listed(given.get("tools")) or ["builtin"]), *map(str, given.get("mcp") or ())]
    values["readers"] = listed(given.get("readers"))
    values["thinking"] = given.get("thinking_budget") or given.get("thinking")
    return Settings(**values, limits=Limits(hidden_files=given.get("hidden_files", False)))


def given_by(context: typer.Context, *sources: str) -> list[str]:
    """The names of the settings that come from COMMANDLINE, ENVIRONMENT or DEFAULT_MAP (`oxcart.toml`)."""
    names = {key: name for key, (name, _) in flags().items()} | {
        "mcp": "tools",
        "thinking_budget": "thinking",
    }
    return [
        name
        for key, name in names.items()
        if (source := context.get_parameter_source(key)) and source.name in sources
    ]


def in_a_folder(settings: Settings) -> Settings:
    """The current one, by default. A terminal opens in the home folder, so that is no reason to search it."""
    if settings.workspace is not None:
        return settings
    here = Path.cwd()
    is_too_wide = here == here.parent or Path.home().resolve().is_relative_to(here)
    if is_too_wide:
        typer.echo(
            f"{here} is a home folder or a drive's root, so it is not searched. Give a folder with --dir.",
            err=True,
        )
    return replace(
        settings, workspace=Path(), limits=replace(settings.limits or Limits(), search=not is_too_wide)
    )


def listed(values: list[str] | None) -> list[str] | None:
    """The items of an option that is repeated or has commas. A path that exists is not split."""
    if not values:
        return None
    parts = []
    for value in values:
        parts += [value] if Path(value).exists() else value.split(",")
    return [part.strip() for part in parts if part.strip()]


def print_json(value: Any) -> None:
    print(json.dumps(value, ensure_ascii=False, indent=2), flush=True)
