"""The names, flags and routes that the docs show, one a line in `interface.txt`.

`python tests/promises/test_interface.py` adds the new ones.
"""

import dataclasses
import inspect
import re
from enum import Enum
from pathlib import Path

import typer

import oxcart
import oxcart.events
import oxcart.testing
from oxcart.cli.main import app
from oxcart.settings import RunOptions
from oxcart.tools.tool import Options
from oxcart.web.server import application

PROMISED, ROOT = Path(__file__).with_name("interface.txt"), Path(__file__).parents[2]
PAGES = "".join(
    page.read_text("utf-8")
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]
    if page.stem not in ("architecture", "benchmarks")
)
SHOWN = set(re.findall(r"[\w-]+", " ".join(re.findall(r"(?s)```.*?```|`[^`\n]+`", PAGES))))


def of_thing(name, thing):
    """Each line, with the word by which the docs would show it."""
    yield name, name.rpartition(".")[2]
    if inspect.isclass(thing) and issubclass(thing, Enum):
        yield from ((f"{name} = {each.value}", each.value) for each in thing)
    elif dataclasses.is_dataclass(thing):
        yield from ((f"{name}.{each.name}", each.name) for each in dataclasses.fields(thing))
    elif inspect.isclass(thing):
        yield from of_arguments(name, thing.__init__)
        for member, value in vars(thing).items():
            if member in SHOWN and not member.startswith("_"):
                yield from of_thing(f"{name}.{member}", value)
    else:
        yield from of_arguments(name, thing)


def of_arguments(name, function):
    for each in inspect.signature(function).parameters.values() if inspect.isfunction(function) else ():
        if each.default is not each.empty:
            yield f"{name}({each.name}=)", each.name


def of_the_library():
    own = {name: each for name, each in vars(oxcart.events).items() if name not in dir(oxcart)}
    events = [name for name, each in own.items() if getattr(each, "__module__", "").startswith("oxcart")]
    for module, names in [
        (oxcart, dir(oxcart)),
        (oxcart.testing, oxcart.testing.__all__),
        (oxcart.events, events),
    ]:
        for name in SHOWN.intersection(names):
            yield from of_thing(f"{module.__name__}.{name}", getattr(module, name))
    yield from ((f"oxcart.RunResult.{each.name}", each.name) for each in dataclasses.fields(oxcart.RunResult))
    yield from ((f"oxcart.Agent.run({name}=)", name) for name in RunOptions.__annotations__)
    yield from ((f"oxcart.tool({name}=)", name) for name in Options.__annotations__)


def of_command(name, command):
    """The flags of `ask`, which other commands share, are listed once."""
    yield name, name.split()[-1]
    shared = {each.name for each in COMMAND.commands["ask"].params if name.split()[-1] in LIKE_ASK}
    for each in (each for each in command.params if each.name not in shared):
        yield from ((f"{name} {flag}", flag) for flag in (*each.opts, *each.secondary_opts) if flag[0] == "-")
        yield from [(f"${each.envvar}", each.envvar)] if each.envvar else []
    for inner, subcommand in getattr(command, "commands", {}).items():
        yield from of_command(f"{name} {inner}", subcommand)


COMMAND = typer.main.get_command(app)
LIKE_ASK = ("chat", "serve", "doctor")


def of_the_api():
    for path, methods in application(None, "").openapi()["paths"].items():
        last_word = [part for part in path.split("/") if "{" not in part][-1]
        yield from ((f"{method.upper()} {path}", last_word) for method in methods)


def documented():
    every = [*of_the_library(), *of_command("$ oxcart", COMMAND), *of_the_api()]
    return {line for line, word in every if word in SHOWN}


def test_nothing_promised_is_gone_and_nothing_new_is_unlisted():
    promised, now = set(PROMISED.read_text("utf-8").splitlines()), documented()
    assert sorted(promised - now) == [], "Programs that use these would break, or the docs have lost them."
    assert sorted(now - promised) == [], f"Add these with `python {Path(__file__).name}`."


def test_the_package_exports_only_what_the_docs_show():
    assert set(dir(oxcart)) - SHOWN == set()


if __name__ == "__main__":
    lines = sorted({*PROMISED.read_text("utf-8").splitlines(), *documented()})
    PROMISED.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8", newline="\n")
