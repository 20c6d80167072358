"""The sandbox, the memory, the disk and the configuration."""

import difflib
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from oxcart.agent import Agent
from oxcart.cli.doctor.findings import REINSTALL, Diagnosis
from oxcart.core.errors import StorageError
from oxcart.core.messages import ToolCall
from oxcart.core.system.storage import home_folder, models_folder, storing
from oxcart.core.system.trust import not_used, untrusted
from oxcart.core.text import count_of, size_of
from oxcart.memory.memory import Memory
from oxcart.models.embedding_models import NO_MODEL, find
from oxcart.runtime.config_file import read_config
from oxcart.runtime.toolkit import Toolkit
from oxcart.settings import Settings

_LOW_ON_DISK = 1_000_000_000


def check_configuration(settings: Settings, variables: list[str]) -> Iterator[Diagnosis]:
    for name in sorted(each for each in os.environ if each.startswith("OXCART_") and each not in variables):
        near = difflib.get_close_matches(name, variables, n=1, cutoff=0.8)
        advice = f"Did you mean {near[0]}?" if near else "Unset it."
        yield Diagnosis("warning", f"{name} is no setting. {advice}")
    file = read_config().path
    Agent.from_settings(settings).close()
    if found := untrusted():
        yield Diagnosis("warning", not_used(found[0]))
        if file is None:
            return
    yield Diagnosis("ok", f"{file} is valid." if file else "There is no oxcart.toml, and none is needed.")


def check_sandbox() -> Iterator[Diagnosis]:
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
        with closing(
            Toolkit(Settings(workspace=folder, output_dir=Path(scratch, "out")), home=Path(scratch))
        ) as toolkit:
            for language, (tool, parameter, adding_up, reading_outside) in trials.items():
                allowed = toolkit.toolbox.execute(ToolCall(tool, {parameter: adding_up}))
                forbidden = toolkit.toolbox.execute(ToolCall(tool, {parameter: reading_outside}))
                if allowed.error or "13" not in allowed.text:
                    yield Diagnosis("fault", f"{language} does not run ({allowed.text}). {REINSTALL}")
                elif forbidden.error is None:
                    yield Diagnosis("fault", f"{language} can read outside the folder. {REINSTALL}")
                else:
                    yield Diagnosis("ok", f"{language} runs, and cannot read outside the folder.")


def check_memory() -> Iterator[Diagnosis]:
    with Memory() as memory:
        count = len(memory.all())
    yield Diagnosis("ok", f"{count_of(count, 'file')} in {memory.folder}")
    for note in memory.notes:
        yield Diagnosis("warning", f"{note} Mend or remove any such file, and run `oxcart memory reindex`.")
    if memory.embedding_model != NO_MODEL and count and not find(memory.embedding_model):
        yield Diagnosis(
            "warning", "Its embedding model is not here. Run `oxcart memory reindex` to fetch it."
        )


def check_disk(output: Path) -> Iterator[Diagnosis]:
    home = home_folder()
    for setting, folder in {"OXCART_HOME": home, "OXCART_MODELS": models_folder(), "--out": output}.items():
        yield _room_in(folder.expanduser().absolute(), setting)
    if os.name == "posix" and home.is_dir() and home.stat().st_mode & 0o022:
        yield Diagnosis("warning", f"Other users can write to {home}. Run `chmod 700` on it.")


def _room_in(folder: Path, setting: str) -> Diagnosis:
    """A folder that does not exist yet is not made: its nearest parent is tried."""
    nearest = next(each for each in (folder, *folder.parents) if each.exists())
    try:
        with storing(folder, setting), tempfile.TemporaryFile(dir=nearest, buffering=0) as trial:
            trial.write(bytes(4096))
    except StorageError as error:
        # Models that are there already can be used from a folder that is only read.
        return Diagnosis("warning" if setting == "OXCART_MODELS" else "fault", str(error))
    free = shutil.disk_usage(nearest).free
    if free < _LOW_ON_DISK:
        return Diagnosis(
            "warning", f"{folder} has only {size_of(free)} free. Free some, or point {setting} elsewhere."
        )
    return Diagnosis("ok", f"{folder} has {size_of(free)} free.")
