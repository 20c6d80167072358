"""`tools.yaml`, and an agent's tools and their exported schemas from it."""

import importlib
import inspect
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, replace
from functools import wraps
from pathlib import Path
from typing import Any

from pydantic import Field

from oxcart.batch.runfiles.checking import InputModel, Place, Problems
from oxcart.builtin.registry import NAMES
from oxcart.core.errors import InputError, OxcartError
from oxcart.core.messages import ToolSpec
from oxcart.core.scope import scope_if_any
from oxcart.core.system.storage import home_folder, private_folder
from oxcart.core.text import shorten
from oxcart.runtime.toolkit import Renamed, Toolkit
from oxcart.settings import Settings, StrPath
from oxcart.tools.declared import DeclaredSchema
from oxcart.tools.loading import module_named
from oxcart.tools.tool import Tool

_FOLDER_PARAMETERS = ("data_root", "output_dir")


class Definition(InputModel):
    module: str | None = Field(default=None, pattern=r"^\w+(\.\w+)*$")
    function: str | None = None
    description: str | None = None
    parameters: dict[str, Any] | None = None
    required: list[str] = []
    returns: Any = None

    def declaration(self, name: str) -> dict[str, Any] | None:
        """`None` leaves the parameters to the function's signature."""
        if self.parameters is None:
            return None
        parameters = {"type": "object", "properties": self.parameters, "required": self.required}
        is_whole = self.parameters.get("type") == "object" and "properties" in self.parameters
        return {"name": name, "parameters": self.parameters if is_whole else parameters}


class _Settings(InputModel):
    data_root: Place | None = None


class ToolsFile(InputModel):
    default_toolset: str | None = None
    settings: _Settings = _Settings()
    toolsets: dict[str, list[str]] = {}
    tools: dict[str, Definition] = {}


class ToolsConfig(ToolsFile):
    file: str | None = None
    """`None` for Oxcart's defaults: all the built-in tools, whatever the toolset is called."""
    data_root: str

    def reading(self, folder: Path | None) -> "ToolsConfig":
        return self.model_copy(update={"data_root": str(folder.expanduser().absolute())}) if folder else self

    def name_of(self, toolset: str | None) -> str:
        only = next(iter(self.toolsets)) if len(self.toolsets) == 1 else None
        return toolset or self.default_toolset or only or "basic_tools"

    def names_in(self, toolset: str | None) -> list[str] | None:
        """`None` if there is no such toolset."""
        if not self.toolsets:
            return list(self.tools)
        names = self.toolsets.get(self.name_of(toolset))
        return names and list(dict.fromkeys(names))


def read_tools_config(file: Path | None, data_root: Path, problems: Problems) -> ToolsConfig:
    """`data_root` is for when there is no file."""
    given = problems.section_of(file, ToolsFile) if file else None
    if file is None or given is None:
        return ToolsConfig(data_root=str(data_root.absolute()))
    file = file.absolute()
    root = given.settings.data_root or str(file.parent.parent / "data")
    if given.default_toolset and given.toolsets and given.default_toolset not in given.toolsets:
        choices = ", ".join(given.toolsets)
        problems.add(file, f"default_toolset should be one of {choices}, but is {given.default_toolset!r}.")
    for name, tool in given.tools.items():
        declared = (tool.declaration(name) or {}).get("parameters", {}).get("properties")
        for required in tool.required:
            if declared is not None and required not in declared:
                problems.add(file, f"tools.{name}.required should name its parameters, but has {required!r}.")
    return ToolsConfig(**vars(given), file=str(file), data_root=root)


@dataclass(frozen=True)
class Toolset:
    name: str
    settings: Settings
    schema: list[dict[str, Any]]


def toolset_of(config: ToolsConfig, toolset: str | None, problems: Problems, base: Settings) -> Toolset:
    """This runs the modules that it names."""
    workspace, names = _workspace_of(config, problems), config.names_in(toolset) or []
    definitions = {name: config.tools.get(name) or Definition() for name in names}
    tools: dict[str, object] = {}
    declared: dict[str, Any] = {}
    for name, definition in definitions.items():
        try:
            if declaration := definition.declaration(name):
                declared[name] = DeclaredSchema(print, name, declaration).schema
            tools[name] = _tool(name, definition, config, workspace, base.output_dir)
        except OxcartError as error:
            problems.add(f"{config.file}: tools.{name}" if config.file else name, str(error))
    wording = {name: definitions[name].description for name in tools if definitions[name].description}
    chosen = list(tools.values()) if config.tools or config.toolsets else base.tools
    settings = replace(base, tools=chosen, wording=wording or base.wording, workspace=workspace)
    made = Toolset(config.name_of(toolset), settings, [])
    with closing(Toolkit(settings)) as toolkit:
        for tool in toolkit.toolbox:
            spec = ToolSpec(tool.name, tool.spec.description, declared.get(tool.name, tool.spec.parameters))
            made.schema.append(_exported(spec, definitions.get(tool.name, Definition()).returns))
            for unknown in spec.properties.keys() - tool.spec.properties.keys():
                problems.warn(config.file, f"The built-in tool {tool.name} has no parameter {unknown}.")
    return made


def _workspace_of(config: ToolsConfig, problems: Problems) -> Path:
    root = Path(config.data_root)
    if root.is_dir():
        return root
    if config.settings.data_root or not config.file:
        problems.add(config.file, f"settings.data_root should be a folder, but {root} is none.")
    else:
        problems.warn(config.file, f"No file can be read, since the default data_root {root} does not exist.")
    return private_folder(home_folder() / "empty")


def _exported(spec: ToolSpec, returns: Any) -> dict[str, Any]:
    exported = spec.to_openai()
    closed = {**spec.parameters, "required": spec.required, "additionalProperties": False}
    exported["function"] |= {"parameters": closed, "x-returns": returns or {}}
    return exported


def _tool(
    name: str, definition: Definition, config: ToolsConfig, root: Path, output: StrPath | None
) -> object:
    place = Path(config.file or ".").parent
    module_name = definition.module or "skills"
    module = definition.module and module_named(module_name, [place, place.parent, Path.cwd()])
    if not module and module_name.partition(".")[0] == "skills":
        meant = (definition.function, module_name.rpartition(".")[2], name)
        if builtin := next((each for each in meant if each in NAMES), None):
            return builtin if builtin == name else Renamed(builtin, name)
    if not definition.module:
        raise InputError("module is missing, and no built-in tool has this name.")
    try:
        module = module or importlib.import_module(module_name)
    except Exception as error:
        looked = f"It is not in {place} or the folder above, and cannot be imported"
        raise InputError(
            f"module {module_name} was not found. {looked} ({shorten(str(error), 100)})."
        ) from None
    function = getattr(module, definition.function or name, None)
    if not callable(function):
        raise InputError(f"function should be in {module_name}, which has no {definition.function or name}.")
    return Tool(_with_folders_given(function, root, output), name=name, schema=definition.declaration(name))


def _with_folders_given(
    function: Callable[..., Any], root: Path, output: StrPath | None
) -> Callable[..., Any]:
    """With `data_root` and `output_dir` filled in, out of the model's reach."""
    try:
        signature = inspect.signature(function, eval_str=True)
    except (ValueError, NameError):
        signature = inspect.signature(function) if inspect.isfunction(function) else inspect.Signature()
    if not (wanted := signature.parameters.keys() & _FOLDER_PARAMETERS):
        return function

    @wraps(function)
    def with_folders(**args: Any) -> Any:
        places = {
            "data_root": str(root),
            "output_dir": ((scope := scope_if_any()) and scope.output_dir) or str(output),
        }
        return function(**args | {key: places[key] for key in wanted})

    others = [each for each in signature.parameters.values() if each.name not in wanted]
    with_folders.__signature__ = signature.replace(parameters=others)  # type: ignore[attr-defined]
    return with_folders
