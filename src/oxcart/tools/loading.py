"""Tools from Python files. Loading a file runs it."""

import hashlib
import importlib.util
import inspect
import os
import re
import sys
import traceback
from collections.abc import Mapping
from pathlib import Path
from types import ModuleType
from typing import Any

from oxcart.core.errors import InputError, ToolError
from oxcart.core.text import shorten
from oxcart.files.encoding import decode
from oxcart.tools.declared import unwrapped
from oxcart.tools.foreign import as_tool
from oxcart.tools.tool import Tool

_DECLARATIONS = (".yaml", ".yml")


def load_tools(path: str | os.PathLike[str]) -> list[Tool[..., Any]]:
    """The tools of one Python file, or of a folder.

    Beside `name.yaml`, `name.py` gives the tool that the YAML declares. Otherwise a file gives its `@tool`
    objects or, having none, its public functions. In a folder, a file with neither YAML nor `@tool` is
    taken for a helper and left alone.
    """
    place = Path(path).expanduser().absolute()
    if place.is_dir():
        files = [file for file in sorted(place.iterdir()) if file.is_file() and file.name[0] not in "._"]
        for file in files:
            if file.suffix.lower() in _DECLARATIONS and not file.with_suffix(".py").exists():
                raise InputError(f"{file} declares a tool, but {file.stem}.py is missing. Add it.")
        tools = [
            tool for file in files if file.suffix == ".py" and _has_tools(file) for tool in _tools_of(file)
        ]
    elif place.suffix == ".py" and place.is_file():
        tools = _tools_of(place)
    else:
        raise InputError(f"{path} is neither a Python file nor a folder of tools. Check the path.")
    if not tools:
        raise InputError(f"{path} has no tools. Mark functions with @tool, or pair name.py with name.yaml.")
    return tools


def _declaration_file(code: Path) -> Path | None:
    beside = (file for file in code.parent.iterdir() if file.stem == code.stem)
    return next((file for file in beside if file.suffix.lower() in _DECLARATIONS), None)


def _has_tools(code: Path) -> bool:
    return bool(_declaration_file(code) or re.search(rb"[@.= ]tool\b ?[(\r\n]|_tool\(", code.read_bytes()))


def _tools_of(code: Path) -> list[Tool[..., Any]]:
    declared_in = _declaration_file(code)
    declaration = _read_declaration(declared_in) if declared_in else None
    module = _imported(code)
    public = {name: value for name, value in vars(module).items() if not name.startswith("_")}
    own = {
        name: value for name, value in public.items() if getattr(value, "__module__", "") == module.__name__
    }
    made = {name: value for name, value in public.items() if _is_tool_object(value)}
    classes = {
        name: value for name, value in own.items() if isinstance(value, type) and hasattr(value, "_run")
    }
    functions = {name: value for name, value in own.items() if inspect.isfunction(value) and name != "main"}
    try:
        if declaration is None:
            return [as_tool(each) for each in (made or classes or functions).values()]
        candidates = functions | classes | made
        wanted = {_key(code.stem), _key(str(declaration["name"]))}
        chosen = [each for name, each in candidates.items() if _key(name) in wanted]
        chosen = chosen[:1] or list((classes or candidates).values())
        if len(chosen) != 1:
            raise InputError(f"it needs one function or class called {code.stem}")
        return [as_tool(chosen[0], declaration)]
    except Exception as error:
        raise InputError(f"Cannot make a tool of {code}: {shorten(str(error), 200).rstrip('.')}.") from error


def _is_tool_object(value: object) -> bool:
    return isinstance(value, Tool) or (hasattr(value, "_run") and not isinstance(value, type))


def _key(name: str) -> str:
    return re.sub(r"[\W_]", "", name).casefold()


def _read_declaration(file: Path) -> Mapping[str, Any]:
    from oxcart.files.conversion.structured import parse

    try:
        declaration = parse(decode(file.read_bytes(), str(file)).text, "yaml", str(file), [])
    except ToolError as error:
        raise InputError(str(error)) from None
    if not isinstance(declaration, dict):
        raise InputError(f"{file} must be a mapping with name, description and parameters.")
    return {"name": file.stem, **unwrapped(declaration)}


def _imported(code: Path) -> ModuleType:
    # Under a name of its own, so that a tool's `calendar.py` does not take the standard module's place.
    name = f"oxcart_tools_{hashlib.sha256(bytes(code)).hexdigest()[:12]}"
    spec = importlib.util.spec_from_file_location(name, code)
    assert spec is not None
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    if str(code.parent) not in sys.path:
        sys.path.append(str(code.parent))  # for its helpers, which it may import late
    try:
        exec(compile(code.read_bytes(), str(code), "exec"), vars(module))
    except (Exception, SystemExit) as error:
        lines = [
            frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(code)
        ]
        where = f", line {lines[-1]}" if lines else ""
        cause = shorten(f"{type(error).__name__}: {error}", 200).rstrip(".")
        raise InputError(f"Cannot load {code}{where}: {cause}.") from error
    return module
