"""`oxcart memory`."""

import sys
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from oxcart.agent import Agent
from oxcart.cli.options import AsJson, print_json
from oxcart.cli.terminal import print_safely, print_table
from oxcart.core.errors import InputError
from oxcart.core.text import count_of, shorten

if TYPE_CHECKING:
    from oxcart.memory.memory import Memory
    from oxcart.memory.records import Record

app = typer.Typer(help="Read, search and change what Oxcart remembers.", no_args_is_help=True)

MemoryId = Annotated[str, typer.Argument(metavar="ID", help="As `oxcart memory list` shows it.")]
Owner = Annotated[Path, typer.Option("--dir", help="The workspace that it belongs to.")]
IsGlobal = Annotated[bool, typer.Option("--global", help="It belongs to every workspace.")]
SeenFrom = Annotated[Path | None, typer.Option("--dir", help="Only global memories and this workspace's.")]


def open_memory() -> "Memory":
    from oxcart.memory.memory import Memory  # it brings NumPy

    return Memory()


def _owner(folder: Path, is_global: bool) -> Path | str:
    if not (is_global or folder.is_dir()):
        raise InputError(f"There is no folder {folder}. Check --dir, or give --global.")
    return "" if is_global else folder


def _as_json(record: "Record") -> dict[str, Any]:
    from oxcart.memory.listing import entry_of

    return {"id": record.id, **entry_of(record), "workspace": record.workspace or None, "text": record.text}


def _print_rows(records: "Sequence[Record]", texts: Sequence[str]) -> None:
    from oxcart.memory.records import day_of

    rows = [
        (each.id, day_of(each.updated_at), Path(each.workspace).name or "(all)", shorten(text, 70))
        for each, text in zip(records, texts, strict=True)
    ]
    print_table([("ID", "CHANGED", "WORKSPACE", "TEXT"), *rows])


@app.command()
def add(
    text: Annotated[str, typer.Argument(help="Or - for standard input.")],
    memory_id: Annotated[str | None, typer.Option("--id", help="A memory that has it is replaced.")] = None,
    title: str = "",
    folder: Owner = Path(),
    is_global: IsGlobal = False,
    as_json: AsJson = False,
) -> None:
    """Store a text as it is, and print its id."""
    from oxcart.files.encoding import decode

    with open_memory() as memory:
        # As bytes, since Windows would take piped UTF-8 for its own code page.
        given = decode(sys.stdin.buffer.read(), "Standard input").text.strip() if text == "-" else text
        record = memory.add(given, memory_id, title=title, workspace=_owner(folder, is_global))
    if as_json:
        print_json(_as_json(record))
    else:
        print_safely(record.id)


@app.command()
def search(
    query: str,
    top_k: Annotated[int, typer.Option(min=1)] = 10,
    mode: Literal["fused", "keyword", "vector"] = "fused",
    folder: SeenFrom = None,
    as_json: AsJson = False,
) -> None:
    """Find memories, the best first."""
    with open_memory() as memory:
        hits = memory.search(query, top_k, mode=mode, workspace=folder)
    if as_json:
        print_json([_as_json(hit.record) | {"score": round(hit.score, 4)} for hit in hits])
    elif hits:
        _print_rows([hit.record for hit in hits], [hit.passage for hit in hits])
    else:
        print("No memory matches.")


@app.command("list")
def list_memories(
    folder: SeenFrom = None,
    is_global: Annotated[bool, typer.Option("--global", help="Only global memories.")] = False,
    as_json: AsJson = False,
) -> None:
    """List the memories, the oldest first."""
    with open_memory() as memory:
        records = memory.all(type="global" if is_global else None, workspace=folder)
    if as_json:
        print_json(list(map(_as_json, records)))
    elif records:
        _print_rows(records, [each.headline for each in records])
    else:
        print_safely(f"There are no memories in {memory.folder}. Add one with `oxcart memory add`.")


@app.command()
def show(
    memory_id: MemoryId,
    history: Annotated[bool, typer.Option("--history", help="With its earlier versions.")] = False,
    as_json: AsJson = False,
) -> None:
    """Print a memory."""
    with open_memory() as memory:
        record = memory[memory_id]
        earlier = memory.history(memory_id) if history else []
    if as_json:
        print_json(_as_json(record) | ({"history": list(map(_as_json, earlier))} if history else {}))
        return
    typer.echo(memory.folder / record.path, err=True)
    print_safely(record.text)
    for version in reversed(earlier):
        print_safely(f"\nBefore, as of {version.updated_at[:19]}:\n{version.text}")


@app.command()
def update(
    memory_id: MemoryId,
    text: Annotated[
        str, typer.Argument(help="It is added, unless a model finds that it corrects a sentence.")
    ] = "",
    replace: Annotated[bool, typer.Option("--replace", help="The text replaces all of it.")] = False,
    undo: Annotated[bool, typer.Option("--undo", help="Bring back the version before.")] = False,
    model: Annotated[
        str | None, typer.Option(help="Load this model to compare the text with what is there.")
    ] = None,
    base_url: Annotated[str | None, typer.Option(help="Its server.")] = None,
    as_json: AsJson = False,
) -> None:
    """Change a memory. Its earlier text is kept as history."""
    if undo == bool(text):
        raise InputError("Give a text or --undo, and not both.")
    kind: str
    before = ""
    with open_memory() as memory, ExitStack() as stack:
        if undo:
            kind, record = "undone", memory.undo(memory_id)
        elif replace:
            kind, record = "replaced", memory.add(text, memory[memory_id].id)
        else:
            if model or base_url:
                agent = stack.enter_context(Agent(model, base_url=base_url, tools=[], memory=memory))
                list(agent.load())
            change = memory.update(memory_id, text)
            kind, record, before = change.kind, change.record, change.before
    if as_json:
        print_json({"change": kind, **_as_json(record)})
    else:
        was = f" In place of: {before} --undo brings that back." if before else ""
        print_safely(f"{kind.capitalize()}.{was} It reads:\n{record.text}")


@app.command()
def forget(memory_ids: Annotated[list[str], typer.Argument(metavar="ID...")]) -> None:
    """Delete memories for good, with their history and the saved turns that repeat them. Journals stay."""
    with open_memory() as memory:
        memory.forget(*memory_ids)
    for memory_id in dict.fromkeys(memory_ids):
        print_safely(f"Forgot {memory_id}.")


@app.command("import")
def import_files(
    sources: Annotated[list[Path], typer.Argument(help=".md, .txt or .jsonl files, or folders.")],
    folder: Owner = Path(),
    is_global: IsGlobal = False,
) -> None:
    """Store each file, or each JSON line, as a memory."""
    from oxcart.memory.importing import entries_in

    owner = _owner(folder, is_global)
    entries = [each for source in sources for each in entries_in(source)]
    with open_memory() as memory:
        for entry in entries:
            workspace = owner if entry.workspace is None else entry.workspace
            memory.add(entry.text, entry.id, title=entry.title, workspace=workspace)
        memory.embed()
    print(f"Imported {count_of(len(entries), 'text')}.")


@app.command()
def reindex() -> None:
    """Make the indexes afresh from the files."""
    with open_memory() as memory:
        memory.reindex()
        print(f"Indexed {count_of(len(memory.all()), 'file')}.")
