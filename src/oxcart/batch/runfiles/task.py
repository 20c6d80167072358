"""One task: `runtime_input.json`, or an entry of a batch."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from oxcart.batch.runfiles.checking import InputModel, Place, Problems, path_from
from oxcart.batch.runfiles.stored import Fixture, FixturePaths, read_fixture
from oxcart.core.text import well_formed
from oxcart.loop.system_prompts import SHIPPED

Retrieval = Literal["id", "keyword", "vector", "hybrid"]

_LONGEST_ID = 150


def _checked_id(name: str) -> str:
    """It becomes a folder's name."""
    if not re.fullmatch(r"[\w.-]*[\w-]", name) or len(name.encode()) > _LONGEST_ID:
        raise ValueError(f"should be up to {_LONGEST_ID} letters, digits, '_', '.' and '-', with no '.' last")
    return name


def _not_blank(text: str) -> str:
    if not text.strip():
        raise ValueError("should be some text")
    return well_formed(text)


Id = Annotated[
    str, BeforeValidator(lambda id: str(id) if type(id) is int else id), AfterValidator(_checked_id)
]
Text = Annotated[str, AfterValidator(_not_blank)]


class Switch(InputModel):
    after_user_input: int = Field(ge=0)
    switch_to: Text
    mode: Literal["append", "replace"] = "replace"


class DirectCall(InputModel):
    name: str
    args: dict[str, Any] = {}


class TaskFile(InputModel):
    conversation_id: Id = ""
    user_input: Text = ""
    user_inputs: list[Text] = Field(default=[], min_length=1)
    system_prompt_path: Place | None = None
    system_prompt_switches: list[Switch] = []
    toolset: str | None = None
    max_turns: int | None = Field(default=None, ge=1)
    save_memory: Literal["none", "conversation", "global"] = "none"
    selected_memory_ids: list[str] = []
    use_global_memory: bool = False
    retrieval_type: Retrieval = "id"
    top_k: int = Field(default=5, ge=1)
    use_native_tools: bool | None = None
    model_profile: str | None = None
    evidence_first: bool | None = None
    execution_mode: Literal["integrated", "fixture"] = "integrated"
    fixtures: FixturePaths | None = None
    call: DirectCall | None = None


class TaskTurn(InputModel):
    user_input: str
    system_prompt: str | None = None
    instructions: str | None = None


class LoadedTask(TaskFile):
    """With what its files hold, so that another machine can run it."""

    turns: list[TaskTurn]
    fixture: Fixture | None = None

    @property
    def question(self) -> str:
        return "\n\n".join(turn.user_input for turn in self.turns)

    def as_json(self) -> str:
        return self.model_dump_json(exclude_defaults=True)


def read_task(
    given: Any, place: str, folder: Path, problems: Problems, *, strict: bool = True
) -> LoadedTask | None:
    """A task comes back even with problems, so that its id and its toolset can be checked too."""
    task = problems.checked(given, TaskFile, place, folder, strict=strict)
    if task is None:
        return None
    keys = {key for key, value in given.items() if value is not None}
    if "conversation_id" not in keys:
        problems.add(place, "conversation_id is missing. Give a name of letters, digits, '_', '.' and '-'.")
    if not keys & {"user_input", "user_inputs"}:
        problems.add(
            place, "user_input is missing. Give the task as text, or user_inputs as a list of turns."
        )
    if task.user_input and task.user_inputs:
        problems.warn(place, "user_input is ignored, since user_inputs is given.")
    fixture = None
    if task.execution_mode == "fixture" and task.fixtures:
        fixture = read_fixture(task.fixtures, place, problems)
    elif task.execution_mode == "fixture" and "fixtures" not in keys:
        problems.add(place, "fixtures is missing, and fixture mode needs it.")
    turns = list(_turns_of(task, place, folder, problems))
    # The paths are left out, so that the same task is known again wherever its files lie.
    fields: dict[str, Any] = vars(task) | {"user_input": "", "user_inputs": [], "system_prompt_switches": []}
    fields |= {"system_prompt_path": None, "fixtures": None, "turns": turns, "fixture": fixture}
    return LoadedTask.model_construct(**fields)


def _turns_of(task: TaskFile, place: str, folder: Path, problems: Problems) -> Iterator[TaskTurn]:
    inputs = task.user_inputs or [task.user_input]
    path = task.system_prompt_path
    base = _prompt_in(Path(path), f"{place}: system_prompt_path", problems) if path else None
    switches = []
    for at, switch in enumerate(task.system_prompt_switches):
        field = f"{place}: system_prompt_switches[{at}]"
        if switch.after_user_input >= len(inputs):
            problems.add(field, f"after_user_input should be below {len(inputs)}, as turns count from 0.")
        switches.append((switch, _switched_to(switch, f"{field}.switch_to", folder, problems)))
    added: list[str] = []
    for number, user_input in enumerate(inputs):
        yield TaskTurn(user_input=user_input, system_prompt=base, instructions="\n".join(added) or None)
        for switch, text in switches:
            if switch.after_user_input == number and text:
                base, added = (text, []) if switch.mode == "replace" else (base, [*added, text.strip()])


def _switched_to(switch: Switch, field: str, folder: Path, problems: Problems) -> str | None:
    """A file, a shipped prompt's name, or the text itself."""
    given = switch.switch_to.strip()
    is_like_a_path = re.fullmatch(
        r"(?i)[^\n]{1,240}\.(?:txt|md)|\S*/\S{1,240}\.\w+|[\w./\\-]{1,240}", given, re.ASCII
    )
    if given in SHIPPED and not (folder / given).is_file():
        return given if switch.mode == "replace" else SHIPPED[given]
    if is_like_a_path and given.isprintable():
        return _prompt_in(path_from(folder, given), field, problems)
    return f"{given}\n"


def _prompt_in(file: Path, field: str, problems: Problems) -> str | None:
    text = problems.text_of(file, field)
    if text is not None and not text.strip():
        problems.add(field, f"{file} is empty.")
    # With its line end, so that a single word is not taken for a prompt's name.
    return f"{text.strip()}\n" if text else None
