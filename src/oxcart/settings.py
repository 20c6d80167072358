"""Every setting, declared once. `Agent`, the flags, the variables and `oxcart.toml` are made from these."""

import difflib
import inspect
import os
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self, TypedDict

import pydantic.dataclasses
from pydantic import (
    ConfigDict,
    Field,
    InstanceOf,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_validator,
)

from oxcart.core.errors import InputError
from oxcart.core.limits import Limits
from oxcart.core.messages import Message, ToolCall

if TYPE_CHECKING:
    from oxcart.context.strategies import ContextStrategy
    from oxcart.core.model import Engine, Model
    from oxcart.loop.styles import Style
    from oxcart.memory.memory import Memory
    from oxcart.memory.recalling import Recalled
    from oxcart.models.dialects.base import Dialect
    from oxcart.models.dialects.templates import ChatTemplate

    StrPath = str | os.PathLike[str]
else:  # They are slow to import, so each is checked where it is used.
    ChatTemplate = ContextStrategy = Dialect = Engine = Memory = Model = Style = Any
    StrPath = str | InstanceOf[os.PathLike]

RUNS_PER_SERVER = 4
"""How many are sent to a server at once, unless a concurrency is given."""
AN_OBJECT = "<object>"
"""In a journal, stands for a model that was given as a Python object."""

Positive = Annotated[int, Field(gt=0)]
SaveAs = Literal["none", "conversation", "global"]

_CHECKED = ConfigDict(strict=True, extra="forbid", defer_build=True)


@dataclass(frozen=True)
class Flag:
    """Makes a setting a flag, an `OXCART_` variable and a key in `oxcart.toml`."""

    kind: Any
    """Its type on the command line."""
    name: str = ""
    """If it is not the setting's own."""
    variable: str = ""
    flag_only: bool = False
    """For folders and code, which a file that came with a download must not choose."""


def setting(default: Any, description: str, flag: Flag | None = None) -> Any:
    return field(default=default, metadata={"description": description, "flag": flag})


def refuse_unknown(names: Iterable[str], known: Collection[str], what: str) -> None:
    for name in names:
        if name not in known:
            near = difflib.get_close_matches(name, known, n=1)
            advice = f"Did you mean {near[0]}?" if near else f"It takes {', '.join(known)}."
            raise InputError(f"{what}, {name}. {advice}")


@pydantic.dataclasses.dataclass(frozen=True, eq=False, kw_only=True, config=_CHECKED)
class ModelOptions:
    """How a model is run. Whatever is left out follows from the model."""

    base_url: str | None = setting(None, "An OpenAI-compatible server to use instead.", Flag(str))
    api_key_env: str | None = setting(None, "The environment variable that holds the server's key.")
    timeout: Annotated[float, Field(gt=0)] | None = setting(
        None, "Seconds for which a server may stay silent; 600.", Flag(float)
    )
    engine: Literal["llamacpp", "transformers"] | None = setting(None, "llamacpp or transformers.", Flag(str))
    guidance: Literal["native", "guided"] | None = setting(None, "How much help the model gets.")
    dialect: str | Dialect | None = setting(None, "How tools and calls are written.", Flag(str))
    chat_template: ChatTemplate | None = setting(None, "How the turns of a prompt are framed.")
    thinking: bool | Annotated[int, Field(ge=0)] | None = setting(
        None, "Whether the model thinks first. In Python, a number is a budget in tokens.", Flag(bool)
    )
    context_size: Positive | None = setting(None, "The window in tokens; 16,384.", Flag(int))
    temperature: Annotated[float, Field(ge=0)] | None = setting(
        None, "0 always gives the likeliest reply.", Flag(float)
    )
    top_p: Annotated[float, Field(gt=0)] | None = setting(None, "For nucleus sampling.", Flag(float))
    max_tokens: Positive | None = setting(None, "The most tokens in one reply.", Flag(int))
    slots: Positive | None = setting(
        None, "Runs at once on the embedded engine. Agents that ask for the same number share one engine."
    )
    device: str | None = setting(None, "For transformers, such as cuda.")
    dtype: str | None = setting(None, "For transformers, such as bfloat16.")
    tokenizer: str | None = setting(None, "For transformers, if it is not the model's own.")
    trust_remote_code: bool | None = setting(None, "For transformers: run the code that comes with a model.")
    local_files_only: bool | None = setting(None, "For transformers: download nothing.")

    @model_validator(mode="wrap")
    @classmethod
    def _with_plain_errors(cls, given: Any, validate: Callable[[Any], Self]) -> Self:
        names = [each.name for each in fields(cls)]
        refuse_unknown(given.kwargs or (), names, "There is an unknown setting")
        try:
            return validate(given)
        except ValidationError as error:
            # Of a union's alternatives, the one whose type fits says most.
            fault = min(error.errors(), key=lambda each: each["type"].endswith("_type"))
        name = fault["loc"][0]
        if not isinstance(name, str):
            raise InputError("Only the model is given by position. Name the other settings.")
        raise InputError(
            f"{name} is {fault['input']!r}. {fault['msg'].replace('Input should', 'It should')}."
        )

    @field_validator("chat_template")
    @classmethod
    def _not_jinja(cls, template: Any) -> Any:
        if template is not None and not hasattr(template, "roles"):
            raise InputError("chat_template takes a ChatTemplate, and not a template's text.")
        return template

    def model_options(self) -> dict[str, Any]:
        """Those that are set."""
        options = {each.name: getattr(self, each.name) for each in fields(ModelOptions)}
        return {name: value for name, value in options.items() if value is not None}


@pydantic.dataclasses.dataclass(frozen=True, eq=False, config=_CHECKED)
class ModelProfile(ModelOptions):
    """A model and how it is run."""

    model: str | Engine | Model | None = None

    @field_validator("model", mode="before")
    @classmethod
    def _a_model(cls, model: Any) -> Any:
        if isinstance(model, os.PathLike):
            return os.fspath(model)
        if not (isinstance(model, str | None) or hasattr(model, "complete") or hasattr(model, "measure")):
            raise InputError(f"model is {model!r}. Give an alias, a path or a repository.")
        return model

    @property
    def needs_transformers(self) -> bool:
        if self.engine is None and isinstance(self.model, str):
            return Path(self.model, "config.json").expanduser().is_file()
        return self.engine == "transformers"

    def overridden_by(self, other: "ModelProfile") -> "ModelProfile":
        return replace(
            self, model=self.model if other.model is None else other.model, **other.model_options()
        )


if TYPE_CHECKING:
    ModelLike = StrPath | Engine | Model | ModelProfile
else:
    ModelLike = Any


@pydantic.dataclasses.dataclass(frozen=True, eq=False, config=_CHECKED)
class Settings(ModelOptions):
    """The arguments of `Agent`."""

    model: ModelLike | None = setting(
        None, "An alias, a GGUF file, a repository, a profile or a server's model; qwen3.5-4b.", Flag(str)
    )
    workspace: StrPath | None = setting(
        None, "The folder to read. It is never written to.", Flag(Path, "dir", flag_only=True)
    )
    output_dir: StrPath | None = setting(
        None, "Where files are written; oxcart-output.", Flag(Path, "out", flag_only=True)
    )
    uploads: StrPath | None = setting(None, "A folder whose files appear in the workspace under uploaded/.")
    tools: Iterable[object] | None = setting(
        None,
        "Only these tools: built-in names (builtin is all), Python files, folders, packages or module:name."
        " In Python, also functions, agents and MCP servers.",
        Flag(list[str], flag_only=True),
    )
    readers: Sequence[str] | None = setting(
        None, "File readers from installed packages, by suffix.", Flag(list[str], flag_only=True)
    )
    profile: str | None = setting(None, "native, guided, or a profile in oxcart.toml.", Flag(str))
    style: str | Style | None = setting(
        None, "A way of working, such as react or plan_and_execute.", Flag(str)
    )
    system_prompt: str | None = setting(
        None, "Replaces the system prompt: tool_use, brief, analyst, researcher, or a text.", Flag(str)
    )
    instructions: str | None = setting(None, "Added to the system prompt.", Flag(str))
    max_steps: Positive = setting(20, "The most rounds of tool calls.", Flag(int))
    last_chance: bool = setting(True, "After the last round, tell the model to answer.")
    output_type: Any = setting(
        None, "A pydantic model, or any type that pydantic validates, for result.output."
    )
    approve: Callable[[ToolCall], bool | str] | None = setting(
        None, "Decides on calls that need approval. Without it, such a call pauses the run."
    )
    memory: bool | StrPath | Memory | None = setting(
        None,
        "Recall from memory, and save each turn to it. In Python, also a Memory or its folder.",
        Flag(bool, variable="OXCART_USE_MEMORY"),
    )
    recall: bool = setting(True, "If false, recall only the memories that a run is given.")
    save_memory: SaveAs = setting(
        "conversation", "Save turns for this folder, for all (global), or not (none)."
    )
    context_budget: Positive | None = setting(
        None, "The most tokens for a prompt and its reply; the window.", Flag(int)
    )
    context_strategy: str | ContextStrategy = setting(
        "lean", "lean, summary, token_budget, sliding_window or none.", Flag(str)
    )
    evidence_first: bool = setting(
        True, "Look in the folder before the first model call.", Flag(bool, "evidence")
    )
    guards: bool = setting(True, "Give an unusable reply another try, and catch repeated calls.")
    figure_check: bool = setting(True, "Check the answer's figures, and list the doubts about it.")
    without: str | Collection[str] | None = setting(None, "Aids to switch off by name.")
    wording: Mapping[str, Any] | StrPath | None = setting(
        None, "Other descriptions for the tools: a mapping by name, or a YAML or JSON file of one."
    )
    limits: InstanceOf[Limits] | None = setting(None, "Time, memory and size limits of the built-in tools.")
    roles: Mapping[str, ModelLike] | None = setting(None, "Other models by role, such as plan or summary.")
    config: StrPath | None = setting(None, "The path of oxcart.toml.")
    lend_engine: bool = setting(False, "Let this user's other processes use the embedded engine.")
    name: str = setting("assistant", "What the agent is called in traces, and as another agent's tool.")
    description: str | None = setting(None, "What that other agent is told of it.")
    trace_content: bool = setting(
        False, "Put questions, answers, arguments and results in OpenTelemetry spans."
    )

    @field_validator("tools", "without", mode="plain")
    @classmethod
    def _listed(cls, given: Any, about: ValidationInfo) -> Any:
        """An iterator would be empty the second time."""
        if given is None or (about.field_name == "without" and isinstance(given, str)):
            return given
        if isinstance(given, str) or not isinstance(given, Iterable):
            name, shown = about.field_name, getattr(given, "__name__", repr(given))
            raise InputError(f"{name} takes a list. Write {name}=[{shown}].")
        return list(given)

    @field_validator("approve")
    @classmethod
    def _not_async(cls, approve: Any) -> Any:
        if inspect.iscoroutinefunction(approve):
            raise InputError("approve must not be async. Let the run pause, and call aresume.")
        return approve


class RunOptions(TypedDict, total=False):
    """For one run alone. Where an agent has the same setting, this takes its place."""

    run_id: str | None
    conversation: str | None
    """Runs that share a name see the earlier ones, in any process."""
    history: Sequence[Message | Mapping[str, Any]]
    """The messages before the question: a result's `messages`, or dicts in OpenAI's form."""
    system_prompt: str | None
    """This and `instructions` also hold for the conversation's later turns."""
    instructions: str | None
    memories: "Recalled | None"
    """From `Memory.recall`, to go with the question whatever the agent would recall itself."""
    model: ModelLike | None
    tools: Iterable[object] | None
    output_type: Any
    output_dir: StrPath | None
    max_steps: int | None
    call: ToolCall | None
    """Make this call and give its result as the answer, without asking the model what to do."""


def flags() -> dict[str, tuple[str, Flag]]:
    """By the name that a flag and its key in `oxcart.toml` have: the setting's own name, and the flag."""
    declared = ((each.name, each.metadata["flag"]) for each in fields(Settings))
    return {flag.name or name: (name, flag) for name, flag in declared if flag}
