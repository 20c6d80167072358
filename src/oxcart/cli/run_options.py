"""What `oxcart run`, `part` and `worker` share. Each flag is spelt with _ and with -."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from oxcart.cli.terminal import print_safely
from oxcart.core.errors import InputError

if TYPE_CHECKING:
    from oxcart.batch.runfiles.checking import Problems


def flag(name: str, help_text: str, **options: Any) -> Any:
    return typer.Option(
        *dict.fromkeys([f"--{name}", f"--{name.replace('_', '-')}"]), help=help_text, **options
    )


Modes = Literal["mock", "prompt_json", "native"]
Outdir = Annotated[Path, flag("outdir", "Where the results go.")]
ToolsConfig = Annotated[Path | None, flag("tools_config", "tools.yaml. The modules that it names are run.")]
MemoryConfig = Annotated[Path | None, flag("memory_config", "memory.yaml.")]
ModelConfig = Annotated[Path | None, flag("model_config", "model.yaml.")]
LlmMode = Annotated[Modes | None, flag("llm_mode", "How tools are called. The mock needs no model.")]
Model = Annotated[str | None, flag("model", "A model, instead of model.yaml's.")]
BaseUrls = Annotated[list[str] | None, flag("base_url", "A server. Repeat it to spread tasks over several.")]
DataRoot = Annotated[Path | None, flag("data_root", "The folder that tools may read.")]
Concurrency = Annotated[
    int | None, flag("concurrency", "Tasks at once.  [default: 2, or 4 a server]", min=1, max=256)
]
Queue = Annotated[str, flag("task_queue", "Temporal's task queue.")]


@contextmanager
def problems_told() -> "Iterator[Problems]":
    """Collects what is wrong with the input, and prints it when the block ends."""
    from oxcart.batch.runfiles.checking import BadInput, Problems

    problems = Problems()
    try:
        yield problems
    except BadInput as error:
        tell_warnings(problems)
        if len(error.problems) > 1:  # a single one is the error's own message
            for problem in error.problems:
                tell(f"- {problem}")
        raise
    tell_warnings(problems)


def tell_warnings(problems: "Problems") -> None:
    for warning in problems.warnings:
        tell(f"Warning: {warning}")
    problems.warnings = []


def tell(line: str) -> None:
    print_safely(line, err=True)


def require_temporal() -> None:
    from importlib.util import find_spec

    if find_spec("temporalio") is None:
        raise InputError("Many machines need temporalio. Install Oxcart with its extra: .[distributed]")
