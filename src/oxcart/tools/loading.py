"""Tools from Python files. Loading a file runs it."""

import hashlib
import importlib.util
import inspect
import os
import re
import sys
import traceback
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from types import ModuleType
from typing import Any

from oxcart.core.errors import InputError, ToolError
from oxcart.core.text import shorten
from oxcart.files.encoding import decode
from oxcart.tools.declared import unwrapped
from oxcart.tools.tool import Tool

_DECLARATIONS = (".yaml", ".yml")
_folders: set[Path] = set()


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
    made = {
        name: value
        for name, value in public.items()
        if _is_tool_object(value) and not _comes_from_sibling(value, code)
    }
    classes = {
        name: value for name, value in own.items() if isinstance(value, type) and hasattr(value, "_run")
    }
    functions = {name: value for name, value in own.items() if inspect.isfunction(value) and name != "main"}
    try:
        if declaration is None:
            return [Tool(each) for each in (made or classes or functions).values()]
        candidates = functions | classes | made
        wanted = {_key(code.stem), _key(str(declaration["name"]))}
        chosen = [each for name, each in candidates.items() if _key(name) in wanted]
        chosen = chosen[:1] or list((classes or candidates).values())
        if len(chosen) != 1:
            raise InputError(f"it needs one function or class called {code.stem}")
        return [Tool(chosen[0], schema=declaration)]
    except Exception as error:
        raise InputError(f"Cannot make a tool of {code}: {shorten(str(error), 200).rstrip('.')}.") from error


def _is_tool_object(value: object) -> bool:
    return isinstance(value, Tool) or (hasattr(value, "_run") and not isinstance(value, type))


def _comes_from_sibling(value: object, code: Path) -> bool:
    """A tool that was only imported from the file beside this one, which gives it itself."""
    return isinstance(value, Tool) and code.with_name(f"{value.module or '-'}.py").is_file()


def _key(name: str) -> str:
    return re.sub(r"[\W_]", "", name).casefold()


def _read_declaration(file: Path) -> Mapping[str, Any]:
    return {"name": file.stem, **unwrapped(read_mapping(file))}


def read_mapping(file: Path) -> dict[str, Any]:
    """From YAML or JSON."""
    from oxcart.files.conversion.structured import parse

    try:
        text = decode(file.read_bytes(), str(file)).text
        mapping = parse(text, "json" if file.suffix.lower() == ".json" else "yaml", str(file), [])
    except OSError as error:
        raise InputError(f"Cannot read {file}: {error.strerror}. Check the path.") from None
    except ToolError as error:
        raise InputError(str(error)) from None
    if not isinstance(mapping, dict):
        raise InputError(f"{file} must be a mapping, with lines of the form `key: value`.")
    return mapping


def module_named(name: str, folders: Sequence[Path]) -> ModuleType | None:
    """A dotted name, from the first of the folders that has it. `None` if none has."""
    parts = name.split(".")
    for folder in folders:
        place = folder.joinpath(*parts)
        for code in filter(Path.is_file, [place.with_suffix(".py"), place / "__init__.py"]):
            if str(folder) not in sys.path:
                sys.path.append(str(folder))
            with suppress(Exception, SystemExit):  # `_imported` tells of a fault better
                spec = importlib.util.find_spec(name)
                if spec and spec.origin == str(code):  # as part of its package, for relative imports
                    return importlib.import_module(name)
            return _imported(code)
    return None


def _prefer_helpers_in(folder: Path) -> None:
    """Make the folder importable: after installed packages, but before other tool folders' modules."""
    for other in _folders - {folder}:
        for name in [file.stem for file in folder.glob("*.py")]:
            if getattr(sys.modules.get(name), "__file__", None) == str(other / f"{name}.py"):
                del sys.modules[name]
    if str(folder) not in sys.path or folder in _folders:
        _folders.add(folder)
        ours = [str(each) for each in (folder, *(_folders - {folder}))]
        sys.path[:] = [*(entry for entry in sys.path if entry not in ours), *ours]


def _imported(code: Path) -> ModuleType:
    # Under a name of its own, so that a tool's `calendar.py` does not take the standard module's place.
    name = f"oxcart_tools_{hashlib.sha256(bytes(code)).hexdigest()[:12]}"
    spec = importlib.util.spec_from_file_location(name, code)
    assert spec is not None
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    _prefer_helpers_in(code.parent)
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
