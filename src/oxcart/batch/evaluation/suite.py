"""A suite: `tasks.jsonl`, and the files that the tasks are about, in `workspace` or in `folders`."""

import hashlib
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from oxcart.batch.evaluation.checks import Check
from oxcart.core.errors import InputError, ToolError
from oxcart.files.encoding import decode
from oxcart.tools.schema import problems_of


class SuiteTask(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True, str_strip_whitespace=True)

    id: str = Field(min_length=1)
    prompt: str = Field(min_length=1)
    check: Check
    category: str = "other"
    lang: str = ""
    folder: str | None = Field(None, exclude_if=lambda each: each is None)
    """Its files, under `folders`. Without one it has the suite's `workspace`."""

    @property
    def digest(self) -> str:
        """Tells a resumed evaluation that the task was edited."""
        return hashlib.sha256(self.model_dump_json().encode()).hexdigest()[:12]


@dataclass(frozen=True)
class Suite:
    folder: Path
    tasks: tuple[SuiteTask, ...]

    def copy_files(self, task: SuiteTask, target: Path) -> None:
        """Afresh, and writable even if the suite is not, so that the copy can be removed."""
        shutil.rmtree(target, ignore_errors=True)
        target.mkdir()
        source = self.folder / "folders" / task.folder if task.folder else self.folder / "workspace"
        for path in sorted(source.rglob("*")):
            copy = target / path.relative_to(source)
            if path.is_dir():
                copy.mkdir()
            elif path.is_file():
                shutil.copyfile(path, copy)


def load_suite(path: Path, only: Sequence[str] = (), first: int | None = None) -> Suite:
    """`only` keeps the tasks whose id, category or language it names, and `first` so many of those."""
    file = path if path.is_file() else path / "tasks.jsonl"
    try:
        lines = decode(file.read_bytes(), str(file)).text.split("\n")
    except OSError as error:
        raise InputError(
            f"Cannot read {file}: {error.strerror}. Give a folder that has tasks.jsonl."
        ) from None
    except ToolError as error:
        raise InputError(str(error)) from None
    tasks: dict[str, SuiteTask] = {}
    problems = []
    for number, line in enumerate(lines, start=1):
        if not line.strip():
            continue
        try:
            task = SuiteTask.model_validate_json(line)
        except ValidationError as error:
            problems.append(f"line {number}: {problems_of(error)}")
            continue
        if tasks.setdefault(task.id, task) is not task:
            problems.append(f"line {number}: the id {task.id} is used twice")
        if task.folder and not _is_within(file.parent / "folders", task.folder):
            problems.append(f"line {number}: there is no folder {task.folder} in {file.parent / 'folders'}")
    if problems:
        more = f"; and {len(problems) - 5} more" if len(problems) > 5 else ""
        raise InputError(f"In {file}, {'; '.join(problems[:5])}{more}.")
    chosen = [task for task in tasks.values() if not only or {task.id, task.category, task.lang} & set(only)]
    if not chosen:
        raise InputError(f"{file} has no task that --only names." if tasks else f"{file} has no tasks.")
    return Suite(file.parent, tuple(chosen[:first]))


def _is_within(parent: Path, name: str) -> bool:
    return (parent / name).is_dir() and (parent / name).resolve().is_relative_to(parent.resolve())
