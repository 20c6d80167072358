"""Options that several commands share."""

import json
from functools import cache
from pathlib import Path
from typing import Annotated, Any

import typer

from oxcart.cli import completion
from oxcart.core.limits import Limits

PORT = 8090
STRATEGIES = "lean, summary, token_budget, sliding_window or none."

Folder = Annotated[
    Path | None,
    typer.Option("--dir", help="The folder to read. It is never written to.  [default: the current one]"),
]
HiddenFiles = Annotated[
    bool,
    typer.Option(
        envvar="OXCART_HIDDEN_FILES", help="Let the model reach hidden files and folders, and key files."
    ),
]
Output = Annotated[
    Path | None, typer.Option("--out", help="Where files are written.  [default: oxcart-output]")
]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Tools = Annotated[
    list[str] | None,
    typer.Option(
        "--tools",
        help="Use only these: Python files or folders, which are run, and built-in tools by name."
        " `builtin` is all of those. Repeat it, or use commas.",
    ),
]
Mcp = Annotated[
    list[Path] | None,
    typer.Option("--mcp", help="Add the tools of the MCP servers in this JSON file. They are started."),
]
Model = Annotated[
    str | None,
    typer.Option(
        "--model",
        autocompletion=completion.models,
        envvar="OXCART_MODEL",
        help="An alias, a GGUF file, a repository or a profile.  [default: qwen3.5-4b]",
    ),
]
BaseUrl = Annotated[
    str | None,
    typer.Option("--base-url", envvar="OXCART_BASE_URL", help="An OpenAI-compatible server to use instead."),
]
Profile = Annotated[
    str | None,
    typer.Option(
        "--profile",
        autocompletion=completion.profiles,
        envvar="OXCART_PROFILE",
        help="native, guided, or a profile in oxcart.toml.",
    ),
]
Style = Annotated[
    str | None,
    typer.Option(
        "--style",
        autocompletion=completion.styles,
        envvar="OXCART_STYLE",
        help="A way of working, such as react or plan_and_execute.",
    ),
]
SystemPrompt = Annotated[
    str | None,
    typer.Option(
        "--system-prompt",
        envvar="OXCART_SYSTEM_PROMPT",
        help="Replace the system prompt: tool_use, brief, analyst, researcher, or a text.",
    ),
]
Instructions = Annotated[
    str | None,
    typer.Option("--instructions", envvar="OXCART_INSTRUCTIONS", help="Add this to the system prompt."),
]
Conversation = Annotated[
    str | None,
    typer.Option(
        "--conversation",
        autocompletion=completion.conversations,
        help="Start or continue the conversation of this name.",
    ),
]
MaxSteps = Annotated[
    int, typer.Option("--max-steps", envvar="OXCART_MAX_STEPS", min=1, help="The most rounds of tool calls.")
]
Engine = Annotated[str | None, typer.Option(envvar="OXCART_ENGINE", help="llamacpp or transformers.")]
Dialect = Annotated[
    str | None,
    typer.Option(
        envvar="OXCART_DIALECT", help="How calls are written; by default it follows from the model."
    ),
]
Thinking = Annotated[
    bool | None, typer.Option("--thinking/--no-thinking", envvar="OXCART_THINKING", help="Think first.")
]
ThinkingBudget = Annotated[int | None, typer.Option(min=1, help="Think, for so many tokens at most.")]
Timeout = Annotated[
    float | None,
    typer.Option(envvar="OXCART_TIMEOUT", help="Seconds for which a server may stay silent.  [default: 600]"),
]
ContextSize = Annotated[
    int | None,
    typer.Option(min=256, envvar="OXCART_CONTEXT_SIZE", help="The window, in tokens.  [default: 16384]"),
]
ContextBudget = Annotated[
    int | None,
    typer.Option(
        min=1,
        envvar="OXCART_CONTEXT_BUDGET",
        help="The most tokens for a prompt and its reply.  [default: the window]",
    ),
]
ContextStrategy = Annotated[str, typer.Option(envvar="OXCART_CONTEXT_STRATEGY", help=STRATEGIES)]
UsesEvidence = Annotated[
    bool, typer.Option(envvar="OXCART_EVIDENCE", help="Look in the folder before the first model call.")
]
UsesMemory = Annotated[
    bool,
    typer.Option(
        "--memory/--no-memory",
        envvar="OXCART_USE_MEMORY",
        help="Recall from memory, and save each turn to it.",
    ),
]
Port = Annotated[
    int, typer.Option(min=0, max=65535, envvar="OXCART_PORT", help="On 127.0.0.1; 0 takes a free one.")
]


def limits_for(folder: Path | None, hidden_files: bool) -> Limits:
    """A terminal opens in the home folder, so being there does not mean that all of it may be read."""
    here = Path.cwd()
    is_too_wide = folder is None and (here == here.parent or Path.home().resolve().is_relative_to(here))
    if is_too_wide:
        _say_once(
            f"{here} is a home folder or a drive's root, so it is not searched. Give a folder with --dir."
        )
    return Limits(search=not is_too_wide, hidden_files=hidden_files)


@cache
def _say_once(text: str) -> None:
    typer.echo(text, err=True)


def listed(values: list[str] | None) -> list[str] | None:
    """The items of an option that is repeated or has commas. A path that exists is not split."""
    if not values:
        return None
    parts = []
    for value in values:
        parts += [value] if Path(value).exists() else value.split(",")
    return [part.strip() for part in parts if part.strip()]


def tools_with(tools: list[str] | None, mcp: list[Path] | None) -> list[str | Path] | None:
    """`--mcp` adds to the tools, where `--tools` replaces them."""
    if not (tools or mcp):
        return None
    return [*(listed(tools) or ["builtin"]), *(mcp or ())]


def print_json(value: Any) -> None:
    print(json.dumps(value, ensure_ascii=False, indent=2), flush=True)
