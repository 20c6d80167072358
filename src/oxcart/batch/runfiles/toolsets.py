"""From a toolset in `tools.yaml` to an agent's tools and their exported schemas."""

import importlib
import inspect
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, replace
from functools import wraps
from pathlib import Path
from typing import Any

from oxcart.batch.runfiles.inputs.checking import Problems
from oxcart.batch.runfiles.inputs.tools_config import Definition, ToolsConfig
from oxcart.builtin.registry import NAMES
from oxcart.core.errors import InputError, OxcartError
from oxcart.core.scope import scope_if_any
from oxcart.core.specs import ToolSpec
from oxcart.core.system.storage import home_folder, private_folder
from oxcart.core.text import shorten
from oxcart.runtime.toolkit import Renamed, Toolkit
from oxcart.settings import Settings, StrPath
from oxcart.tools.declared import DeclaredSchema
from oxcart.tools.loading import module_named
from oxcart.tools.tool import Tool

_FOLDER_PARAMETERS = ("data_root", "output_dir")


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
