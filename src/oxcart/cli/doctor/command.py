"""`oxcart doctor`."""

import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from oxcart.cli import options
from oxcart.cli.terminal import Terminal, print_table, printable
from oxcart.core.errors import OxcartError
from oxcart.core.text import shorten, without_credentials
from oxcart.settings import ModelProfile, Settings

if TYPE_CHECKING:
    from oxcart.cli.doctor.findings import Diagnosis
    from oxcart.runtime.config_file import ConfigFile

_SECRETS = ("OXCART_API_KEY", "OXCART_TOKEN")
_WITHOUT_A_FLAG = (
    *("OXCART_HOME", "OXCART_MODELS", "OXCART_MEMORY", "OXCART_CONFIG", "OXCART_EMBEDDING_MODEL"),
    *("OXCART_HUB", "OXCART_CACHE_MB", "OXCART_DEBUG", *_SECRETS),
)


@dataclass(frozen=True)
class Origin:
    name: str
    value: object
    origin: str
    """A flag, a variable, a file, or "default"."""


@options.with_settings()
def doctor(
    context: typer.Context,
    settings: Settings,
    port: options.Port = options.PORT,
    self_test: Annotated[
        bool, typer.Option("--self-test", help="Also ask the model eight questions. It takes a few minutes.")
    ] = False,
    as_json: options.AsJson = False,
) -> None:
    """Check that Oxcart can work here, and show where each setting comes from."""
    import logging

    from oxcart.cli.doctor import machine, model
    from oxcart.cli.doctor.findings import findings_of
    from oxcart.files.output import DEFAULT_OUTPUT
    from oxcart.runtime.config_file import ConfigFile, read_config

    logging.getLogger("oxcart").addHandler(logging.NullHandler())  # the findings repeat each warning
    file, chosen = (
        ConfigFile(),
        ModelProfile(str(settings.model or "") or None, base_url=settings.base_url),
    )
    with suppress(OxcartError):  # `check_configuration` reports it
        file = read_config()
        chosen = file.chosen(settings)
    origins = [*_flag_settings(context, file, chosen), *_variable_settings()]
    variables = [*_WITHOUT_A_FLAG, *(str(each.envvar) for each in context.command.params if each.envvar)]
    checks = {
        "configuration": machine.check_configuration(options.in_a_folder(settings), variables),
        "disk": machine.check_disk(Path(settings.output_dir or DEFAULT_OUTPUT)),
        "model": model.check_model(chosen),
        "engine": model.check_engine(chosen),
        "sandbox": machine.check_sandbox(),
        "memory": machine.check_memory(),
    }
    if not as_json:
        _print_settings(origins)
    found = []
    for name, check in checks.items():
        for finding in findings_of(check):
            found.append({"check": name, **asdict(finding)})
            if not as_json:
                _print_finding(name, finding)
    is_sound = not any(each["state"] == "fault" for each in found)
    if self_test and is_sound:
        with Terminal() as terminal:
            (finding,) = findings_of(model.check_answers(chosen, terminal.show))
        found.append({"check": "self-test", **asdict(finding)})
        if not as_json:
            _print_finding("self-test", finding)
    elif is_sound and not as_json:
        typer.echo("To see how well the model answers, run `oxcart doctor --self-test`.", err=True)
    if as_json:
        options.print_json({"settings": list(map(asdict, origins)), "checks": found})
    if any(each["state"] == "fault" for each in found):
        raise typer.Exit(1)


def _print_settings(settings: list[Origin]) -> None:
    rows = [
        (each.name, shorten("-" if each.value is None else str(each.value), 60), each.origin)
        for each in settings
    ]
    print_table([("SETTING", "VALUE", "FROM"), *rows])
    print()


def _print_finding(check: str, finding: "Diagnosis") -> None:
    state = "FAULT" if finding.state == "fault" else finding.state
    print(f"{state:<8} {check:<14} {' '.join(printable(finding.text).split())}", flush=True)


def _flag_settings(context: typer.Context, file: "ConfigFile", chosen: ModelProfile) -> Iterator[Origin]:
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
        yield Origin(name, value, str(origin))


def _variable_settings() -> Iterator[Origin]:
    for variable in filter(os.environ.get, _WITHOUT_A_FLAG):
        name = variable.removeprefix("OXCART_").lower()
        yield Origin(name, "(hidden)" if variable in _SECRETS else os.environ[variable], variable)
