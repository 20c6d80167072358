"""`oxcart doctor`."""

import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import typer

from oxcart.cli import options
from oxcart.cli.agent_flags import AgentFlags, with_agent_flags
from oxcart.core.errors import OxcartError
from oxcart.core.text import shorten, without_credentials

if TYPE_CHECKING:
    from oxcart.doctor.findings import Finding
    from oxcart.wiring.settings import ModelProfile, Settings

_SECRETS = ("OXCART_API_KEY", "OXCART_TOKEN")
_WITHOUT_A_FLAG = (
    *("OXCART_HOME", "OXCART_MODELS", "OXCART_MEMORY", "OXCART_CONFIG", "OXCART_EMBEDDING_MODEL"),
    *("OXCART_HUB", "OXCART_CACHE_MB", "OXCART_DEBUG", *_SECRETS),
)


@dataclass(frozen=True)
class Setting:
    name: str
    value: object
    origin: str
    """A flag, a variable, a file, or "default"."""


@with_agent_flags
def doctor(
    context: typer.Context,
    flags: AgentFlags,
    system_prompt: options.SystemPrompt = None,
    instructions: options.Instructions = None,
    port: options.Port = options.PORT,
    as_json: options.AsJson = False,
) -> None:
    """Check that Oxcart can work here, and show where each setting comes from."""
    import logging

    from oxcart.doctor import machine, model
    from oxcart.doctor.findings import findings_of
    from oxcart.files.output import DEFAULT_OUTPUT
    from oxcart.wiring.settings import ModelProfile, Settings, read_settings

    logging.getLogger("oxcart").addHandler(logging.NullHandler())  # the findings repeat each warning
    file, chosen = Settings(), ModelProfile(flags.model, base_url=flags.base_url)
    with suppress(OxcartError):  # `check_configuration` reports it
        file = read_settings(None)
        chosen = file.chosen(flags.model, flags.profile, flags.model_profile())
    settings = [*_flag_settings(context, file, chosen), *_variable_settings()]
    variables = [*_WITHOUT_A_FLAG, *(str(each.envvar) for each in context.command.params if each.envvar)]
    checks = {
        "configuration": machine.check_configuration(lambda: flags.agent(system_prompt), variables),
        "disk": machine.check_disk(flags.out or Path(DEFAULT_OUTPUT)),
        "model": model.check_model(chosen),
        "engine": model.check_engine(chosen),
        "sandbox": machine.check_sandbox(),
        "memory": machine.check_memory(),
    }
    if not as_json:
        _print_settings(settings)
    found = []
    for name, check in checks.items():
        for finding in findings_of(check):
            found.append({"check": name, **asdict(finding)})
            if not as_json:
                _print_finding(name, finding)
    if as_json:
        options.print_json({"settings": list(map(asdict, settings)), "checks": found})
    if any(each["state"] == "fault" for each in found):
        raise typer.Exit(1)


def _print_settings(settings: list[Setting]) -> None:
    from oxcart.cli.terminal import print_table

    rows = [
        (each.name, shorten("-" if each.value is None else str(each.value), 60), each.origin)
        for each in settings
    ]
    print_table([("SETTING", "VALUE", "FROM"), *rows])
    print()


def _print_finding(check: str, finding: "Finding") -> None:
    from oxcart.cli.terminal import printable

    state = "FAULT" if finding.state == "fault" else finding.state
    print(f"{state:<8} {check:<14} {' '.join(printable(finding.text).split())}", flush=True)


def _flag_settings(context: typer.Context, file: "Settings", chosen: "ModelProfile") -> Iterator[Setting]:
    from_the_file = vars(chosen)
    for parameter in context.command.params:
        if not parameter.envvar:
            continue
        name = str(parameter.name)
        source, value = context.get_parameter_source(name), context.params[name]
        origins = {
            "COMMANDLINE": parameter.opts[0],
            "ENVIRONMENT": parameter.envvar,
            "DEFAULT_MAP": file.path,
        }
        origin = origins.get(source.name if source else "", "default")
        if value is None and from_the_file.get(name) is not None:
            value, origin = from_the_file[name], file.path
        if name == "base_url" and value:
            value = without_credentials(value)
        yield Setting(name, value, str(origin))


def _variable_settings() -> Iterator[Setting]:
    for variable in filter(os.environ.get, _WITHOUT_A_FLAG):
        name = variable.removeprefix("OXCART_").lower()
        yield Setting(name, "(hidden)" if variable in _SECRETS else os.environ[variable], variable)
