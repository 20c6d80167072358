"""`oxcart part`: one part of a run, alone."""

from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any, Literal

import typer
from typer.core import TyperCommand

from oxcart.cli import run_options as options
from oxcart.cli.run_options import flag, problems_told

app = typer.Typer(
    help="Run one part alone: a tool, the tool layer, a model call or memory.", no_args_is_help=True
)

_TRUTHS = {
    **dict.fromkeys(["true", "1", "yes", "y", "on"], True),
    **dict.fromkeys(["false", "0", "no", "n", "off"], False),
}


@app.command()
def skill(
    name: Annotated[str, flag("skill", "A built-in tool, or one in ./skills.")],
    file: Annotated[Path, flag("input", "Its arguments, as a JSON object.")],
    outdir: options.Outdir,
    data_root: options.DataRoot = None,
) -> None:
    """Call one tool."""
    from oxcart.batch.runfiles.parts import run_skill

    with problems_told() as problems:
        path = run_skill(name, file, outdir, data_root, problems)
    print(path)


@app.command()
def tools(
    outdir: options.Outdir,
    tools_config: options.ToolsConfig = None,
    toolset: Annotated[str | None, flag("toolset", "A name in tools.yaml.")] = None,
    export_schema: Annotated[bool, flag("export_schema", "Write the schemas.")] = False,
    execute: Annotated[bool, flag("execute", "Make the calls in --tool_calls too.")] = False,
    tool_calls: Annotated[Path | None, flag("tool_calls", "An array, or an object with tool_calls.")] = None,
) -> None:
    """Export a toolset's schemas, or make calls with it."""
    if execute != bool(tool_calls) or not (execute or export_schema):
        raise typer.BadParameter("Give --export_schema, or --execute with --tool_calls.")
    from oxcart.batch.runfiles.parts import run_tools

    with problems_told() as problems:
        path = run_tools(tools_config, toolset, tool_calls, outdir, problems)
    print(path)


@app.command()
def llm(
    messages: Annotated[Path, flag("messages", "The conversation so far.")],
    outdir: options.Outdir,
    model_config: options.ModelConfig = None,
    tools_schema: Annotated[Path | None, flag("tools_schema", "The tools that may be called.")] = None,
    mode: Annotated[options.Modes | None, flag("mode", "How tools are called.")] = None,
) -> None:
    """Ask the model for one reply. No tool is run."""
    from oxcart.batch.runfiles.parts import run_llm
    from oxcart.batch.runfiles.setup import FileFlags

    with problems_told() as problems:
        path = run_llm(
            FileFlags(model_config=model_config, llm_mode=mode), messages, tools_schema, outdir, problems
        )
    print(path)


class _WithIdsOrNone(TyperCommand):
    """`--select_memory_ids` takes any number of ids. With none, it would take the next flag for one."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        kept = []
        for arg, following in pairwise([*args, "--"]):
            is_the_flag = arg.replace("-", "_") == "__select_memory_ids"
            if not (is_the_flag and following.startswith("--")):
                kept.append(arg)
        return super().parse_args(ctx, kept)


@app.command(cls=_WithIdsOrNone)
def memory(
    outdir: options.Outdir,
    config: Annotated[Path | None, flag("config", "memory.yaml.")] = None,
    ids: Annotated[list[str] | None, flag("select_memory_ids", "One id or several.")] = None,
    more_ids: Annotated[list[str] | None, typer.Argument(hidden=True)] = None,
    use_global: Annotated[str, flag("use_global_memory", "true or false.")] = "false",
    query: Annotated[str, flag("query", "Searched for, if nothing else is selected.")] = "",
    retrieval: Annotated[
        Literal["id", "keyword", "vector", "hybrid"] | None, flag("retrieval_type", "How to search.")
    ] = None,
    top_k: Annotated[int, flag("top_k", "The most memories that a search gives.", min=1)] = 5,
    save_type: Annotated[
        Literal["conversation", "global"] | None, flag("save_type", "Save a run as this.")
    ] = None,
    save_input: Annotated[
        Path | None, flag("save_input_path", "The file that names the run's files.")
    ] = None,
) -> None:
    """Select memories, or save a run as one."""
    with_global = _TRUTHS.get(use_global.lower())
    if with_global is None:
        raise typer.BadParameter("--use_global_memory takes true or false.")
    if (
        (more_ids and not ids)
        or (save_type and not save_input)
        or (save_input and (ids or with_global or query))
    ):
        raise typer.BadParameter("Give either what to select, or --save_type with --save_input_path.")
    from oxcart.batch.runfiles.parts import save_memory, select_memory

    chosen = [*(ids or ()), *(more_ids or ())]
    with problems_told() as problems:
        if save_input:
            path = save_memory(config, save_type, save_input, outdir, problems)
        else:
            path = select_memory(
                config,
                outdir,
                problems,
                ids=chosen,
                with_global=with_global,
                query=query,
                retrieval=retrieval,
                top_k=top_k,
            )
    print(path)
