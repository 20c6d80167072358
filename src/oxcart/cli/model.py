"""`oxcart model`."""

from typing import Annotated

import typer

from oxcart.cli import completion
from oxcart.cli.options import AsJson, print_json
from oxcart.cli.terminal import Terminal
from oxcart.core.errors import EngineError, ModelError
from oxcart.core.text import size_of
from oxcart.models.catalog import ALIASES, DEFAULT

app = typer.Typer(help="Fetch, list and remove models.", no_args_is_help=True)

Name = Annotated[
    str | None,
    typer.Argument(
        autocompletion=completion.models, help=f"An alias, or owner/repository[:file].  [default: {DEFAULT}]"
    ),
]


@app.command()
def pull(
    name: Name = None,
    hub: Annotated[str | None, typer.Option(envvar="OXCART_HUB", help="huggingface or modelscope.")] = None,
) -> None:
    """Fetch a model unless it is here, and print its path. An interrupted download is resumed."""
    from oxcart.models.engines.llama_process import engine_devices
    from oxcart.models.store import ModelStore

    store = ModelStore(hub)
    with Terminal() as terminal:
        try:
            if store.find(name) is None:
                engine_devices()
        except EngineError as error:  # the file may be wanted for another program
            terminal.say(str(error), "yellow")
        for event in store.ensure(name):
            terminal.show(event)
    path(name)


@app.command("list")
def list_models(as_json: AsJson = False) -> None:
    """List the models on this machine, and the aliases."""
    from oxcart.models.store import ModelStore

    installed = {model.name: model.path for model in ModelStore().installed()}
    paths = dict.fromkeys(ALIASES) | installed
    if as_json:
        print_json(
            [
                {"name": name, "path": path and str(path), "bytes": path and path.stat().st_size}
                for name, path in paths.items()
            ]
        )
        return
    width = max(map(len, paths))
    for name, path in paths.items():
        state = f"{size_of(path.stat().st_size):>7}  {path}" if path else "not pulled"
        print(f"{name:<{width}}  {state}{'  (default)' if name == DEFAULT else ''}")


@app.command()
def path(name: Name = None) -> None:
    """Print the path of a model's GGUF file."""
    from oxcart.models.store import ModelStore

    model = ModelStore().find(name)
    if model is None:
        raise ModelError(
            f"{name or DEFAULT} is not on this machine. Run `oxcart model pull {name or DEFAULT}`."
        )
    print(model.path)


@app.command()
def remove(
    name: Annotated[
        str, typer.Argument(autocompletion=completion.models, help="As `oxcart model list` shows it.")
    ],
) -> None:
    """Delete a model, or its unfinished download."""
    from oxcart.models.store import ModelStore

    ModelStore().remove(name)
    print(f"Removed {name}.")
