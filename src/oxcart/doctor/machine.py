"""The sandbox, the memory, the disk and the configuration."""

import difflib
import os
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path

from oxcart.api import Agent
from oxcart.core.errors import StorageError
from oxcart.core.limits import Limits
from oxcart.core.messages import ToolCall
from oxcart.core.text import count_of, size_of
from oxcart.doctor.findings import REINSTALL, Finding
from oxcart.memory.memory import Memory
from oxcart.models.embedding_models import NO_MODEL, find
from oxcart.system.storage import home_folder, models_folder, storing
from oxcart.system.trust import not_used, untrusted
from oxcart.wiring.settings import read_settings
from oxcart.wiring.tools import Equipment

_LOW_ON_DISK = 1_000_000_000


def check_configuration(make_agent: Callable[[], Agent], variables: list[str]) -> Iterator[Finding]:
    for name in sorted(each for each in os.environ if each.startswith("OXCART_") and each not in variables):
        near = difflib.get_close_matches(name, variables, n=1, cutoff=0.8)
        advice = f"Did you mean {near[0]}?" if near else "Unset it."
        yield Finding("warning", f"{name} is no setting. {advice}")
    file = read_settings(None).path
    make_agent().close()
    if found := untrusted():
        yield Finding("warning", not_used(found[0]))
        if file is None:
            return
    yield Finding("ok", f"{file} is valid." if file else "There is no oxcart.toml, and none is needed.")


def check_sandbox() -> Iterator[Finding]:
    with tempfile.TemporaryDirectory() as scratch:
        folder, outside = Path(scratch, "folder"), Path(scratch, "outside.csv")
        folder.mkdir()
        for file in (folder / "numbers.csv", outside):
            file.write_text("n\n6\n7\n", encoding="utf-8")
        trials = {
            "Python": ("code_executor", "code", "print(6 + 7)", f"open({str(outside)!r}).read()"),
            "SQL": (
                "table_query",
                "sql",
                "SELECT sum(n) FROM numbers",
                f"SELECT * FROM read_csv('{outside}')",
            ),
        }
        with closing(Equipment(None, folder, Path(scratch, "out"), Path(scratch), Limits())) as equipment:
            for language, (tool, parameter, adding_up, reading_outside) in trials.items():
                allowed = equipment.toolbox.execute(ToolCall(tool, {parameter: adding_up}))
                forbidden = equipment.toolbox.execute(ToolCall(tool, {parameter: reading_outside}))
                if allowed.error or "13" not in allowed.text:
                    yield Finding("fault", f"{language} does not run ({allowed.text}). {REINSTALL}")
                elif forbidden.error is None:
                    yield Finding("fault", f"{language} can read outside the folder. {REINSTALL}")
                else:
                    yield Finding("ok", f"{language} runs, and cannot read outside the folder.")


def check_memory() -> Iterator[Finding]:
    with Memory() as memory:
        count = len(memory.all())
    yield Finding("ok", f"{count_of(count, 'file')} in {memory.folder}")
    for note in memory.notes:
        yield Finding("warning", f"{note} Mend or remove any such file, and run `oxcart memory reindex`.")
    if memory.embedding_model != NO_MODEL and count and not find(memory.embedding_model):
        yield Finding("warning", "Its embedding model is not here. Run `oxcart memory reindex` to fetch it.")


def check_disk(output: Path) -> Iterator[Finding]:
    home = home_folder()
    for setting, folder in {"OXCART_HOME": home, "OXCART_MODELS": models_folder(), "--out": output}.items():
        yield _room_in(folder.expanduser().absolute(), setting)
    if os.name == "posix" and home.is_dir() and home.stat().st_mode & 0o022:
        yield Finding("warning", f"Other users can write to {home}. Run `chmod 700` on it.")


def _room_in(folder: Path, setting: str) -> Finding:
    """A folder that does not exist yet is not made: its nearest parent is tried."""
    nearest = next(each for each in (folder, *folder.parents) if each.exists())
    try:
        with storing(folder, setting), tempfile.TemporaryFile(dir=nearest, buffering=0) as trial:
            trial.write(bytes(4096))
    except StorageError as error:
        # Models that are there already can be used from a folder that is only read.
        return Finding("warning" if setting == "OXCART_MODELS" else "fault", str(error))
    free = shutil.disk_usage(nearest).free
    if free < _LOW_ON_DISK:
        return Finding(
            "warning", f"{folder} has only {size_of(free)} free. Free some, or point {setting} elsewhere."
        )
    return Finding("ok", f"{folder} has {size_of(free)} free.")
