"""The public names, flags and routes, one a line in `interface.txt`. One that the docs show is kept.

`python tests/promises/test_interface.py` adds the new ones.
"""

import inspect
from enum import Enum
from pathlib import Path

import typer

import oxcart
import oxcart.testing
from oxcart.cli.main import app
from oxcart.settings import RunOptions
from oxcart.tools.tool import Options
from oxcart.web.app import application

PROMISED = Path(__file__).with_name("interface.txt")


def of_function(name, function):
    yield name
    parameters = [each for each in inspect.signature(function).parameters.values() if each.name != "self"]
    for place, each in enumerate(parameters):
        if each.kind in (each.POSITIONAL_ONLY, each.POSITIONAL_OR_KEYWORD):
            yield f"{name}({place}: {each.name}{'' if each.default is each.empty else '='})"
        elif each.kind == each.KEYWORD_ONLY:
            yield f"{name}({each.name}{'' if each.default is each.empty else '='})"


def of_class(name, kind):
    if issubclass(kind, Enum):
        yield from (f"{name}.{each.name} = {each.value}" for each in kind)
        return
    yield from of_function(name, kind.__init__) if inspect.isfunction(kind.__init__) else [name]
    for member, value in inspect.getmembers(kind):
        if not member.startswith("_") and inspect.isfunction(value):
            yield from of_function(f"{name}.{member}", value)
        elif not member.startswith("_") and isinstance(value, property):
            yield f"{name}.{member}"


def of_the_library():
    events = [
        name
        for name, it in vars(oxcart.core.events).items()
        if getattr(it, "__module__", "") == "oxcart.core.events"
    ]
    modules = {"oxcart": dir(oxcart), "oxcart.testing": oxcart.testing.__all__, "oxcart.core.events": events}
    for module, names in modules.items():
        for name in names:
            thing = getattr(getattr(oxcart, module.partition(".")[2], oxcart), name)
            describe = (
                of_class if inspect.isclass(thing) else of_function if inspect.isfunction(thing) else None
            )
            yield from describe(f"{module}.{name}", thing) if describe else [f"{module}.{name}"]
    yield from (f"oxcart.Agent.run({name}=)" for name in RunOptions.__annotations__)
    yield from (f"oxcart.tool({name}=)" for name in Options.__annotations__)


def of_command(name, command):
    yield name
    for each in command.params:
        yield from (f"{name} {flag}" for flag in (*each.opts, *each.secondary_opts))
        yield from [f"{name} ${each.envvar}"] if each.envvar else []
    for inner, subcommand in getattr(command, "commands", {}).items():
        yield from of_command(f"{name} {inner}", subcommand)


def of_the_api():
    api = application(None, "").openapi()
    for path, methods in api["paths"].items():
        for method, operation in methods.items():
            yield (route := f"{method.upper()} {path}")
            yield from (
                f"{route} ?{each['name']}"
                for each in operation.get("parameters", ())
                if each["in"] == "query"
            )
    for name, schema in api["components"]["schemas"].items():
        yield from (f"JSON {name.partition('-')[0]}.{field}" for field in schema.get("properties", ()))


def present():
    return {*of_the_library(), *of_command("$ oxcart", typer.main.get_command(app)), *of_the_api()}


def test_nothing_promised_is_gone_and_nothing_new_is_unlisted():
    promised, now = set(PROMISED.read_text("utf-8").splitlines()), present()
    assert sorted(promised - now) == [], "Programs that use these would break."
    assert sorted(now - promised) == [], f"Add these with `python {Path(__file__).name}`."


if __name__ == "__main__":
    lines = sorted({*PROMISED.read_text("utf-8").splitlines(), *present()})
    PROMISED.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8", newline="\n")
