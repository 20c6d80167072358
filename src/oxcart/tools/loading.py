"""Tools from Python files, folders and packages. Loading one runs it."""

import hashlib
import importlib.util
import inspect
import os
import pkgutil
import re
import sys
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from types import ModuleType
from typing import Any

from oxcart.core.errors import InputError, ToolError
from oxcart.core.text import shorten
from oxcart.files.encoding import decode
from oxcart.tools.declared import unwrapped
from oxcart.tools.tool import Tool

IMPORTABLE = re.compile(r"[\w.-]+(:[\w.]+)?")
"""What may be an entry point, a module or `module:name`."""

_INIT = "__init__.py"
_MARKS_A_TOOL = re.compile(rb"[@.= ]tool\b(?: ?[(\r\n]| +#| as )|_tool\(")
_DECLARATIONS = (".yaml", ".yml")
_folders: set[Path] = set()


def load_tools(path: str | os.PathLike[str]) -> list[Tool[..., Any]]:
    """The tools of one Python file, or of a folder.

    Beside `name.yaml`, `name.py` gives the tool that the YAML declares. Otherwise a file gives its `@tool`
    objects or, having none, its public functions. In a folder, a file with neither YAML nor `@tool` is
    taken for a helper and left alone.
    """
    place = Path(path).expanduser().absolute()
    if not (place.is_dir() or (place.suffix == ".py" and place.is_file())):
        raise InputError(f"{path} is neither a Python file nor a folder of tools. Check the path.")
    return _tools_in(place, str(path), _imported)


def installed_tools(name: str) -> list[object] | None:
    """Those of an entry point, a package, a module or `module:name`. `None` if nothing has that name."""
    from importlib.metadata import entry_points

    if name in (installed := entry_points(group="oxcart.tools")).names:
        name = installed[name].value.partition("[")[0].replace(" ", "")
    elif name in sys.stdlib_module_names:  # a misspelt tool, such as `code`, must not hand over a module
        return None
    top = re.split("[.:]", name)[0]
    if top not in sys.modules and not importlib.util.find_spec(top):
        if not (Path(top).is_dir() or Path(f"{top}.py").is_file()):
            return None
        sys.path.append(str(Path.cwd()))
    found = _resolved(name)
    if not isinstance(found, ModuleType):
        return list(found) if isinstance(found, list | tuple) else [found]
    package, place = found.__name__, Path(next(iter(getattr(found, "__path__", [])), found.__file__ or ""))

    def module_of(code: Path) -> ModuleType:
        parts = code.relative_to(place).with_suffix("").parts if code != place else ()
        module: ModuleType = _resolved(".".join([package, *parts]).removesuffix(".__init__"))
        return module

    return list(_tools_in(place, name, module_of))


def _resolved(name: str) -> Any:
    try:
        return pkgutil.resolve_name(name if ":" in name else f"{name}:")
    except (Exception, SystemExit) as error:
        cause = shorten(f"{type(error).__name__}: {error}", 200).rstrip(".")
        raise InputError(f"Cannot load {name}: {cause}.") from error


def _tools_in(place: Path, name: str, module_of: Callable[[Path], ModuleType]) -> list[Tool[..., Any]]:
    if place.is_dir():
        files = list(_tool_files(place))
        tools = [tool for file in files for tool in _tools_of(file, module_of, files)]
    else:
        tools = _tools_of(place, module_of, [])
    if not tools:
        raise InputError(f"{name} has no tools. Mark functions with @tool, or pair name.py with name.yaml.")
    return tools


def _tool_files(folder: Path) -> Iterator[Path]:
    """A package's include those of its subpackages."""
    is_a_package = (folder / _INIT).is_file()
    for each in sorted(each for each in folder.iterdir() if each.name == _INIT or each.name[0] not in "._"):
        if is_a_package and (each / _INIT).is_file():
            yield from _tool_files(each)
        elif each.suffix.lower() in _DECLARATIONS and not (is_a_package or each.with_suffix(".py").exists()):
            raise InputError(f"{each} declares a tool, but {each.stem}.py is missing. Add it.")
        elif each.suffix == ".py" and each.is_file() and (each.name == _INIT or _has_tools(each)):
            yield each


def _declaration_file(code: Path) -> Path | None:
    beside = (file for file in code.parent.iterdir() if file.stem == code.stem)
    return next((file for file in beside if file.suffix.lower() in _DECLARATIONS), None)


def _has_tools(code: Path) -> bool:
    """Told without running it, since a helper may be a script."""
    return bool(_declaration_file(code) or _MARKS_A_TOOL.search(code.read_bytes()))


def _tools_of(
    code: Path, module_of: Callable[[Path], ModuleType], files: Sequence[Path]
) -> list[Tool[..., Any]]:
    """`files` are all those of the folder, if that was named and not this file."""
    declared_in = _declaration_file(code)
    declaration = {"name": code.stem, **unwrapped(read_mapping(declared_in))} if declared_in else None
    module = module_of(code)
    public = {name: value for name, value in vars(module).items() if not name.startswith("_")}
    own = {
        name: value for name, value in public.items() if getattr(value, "__module__", "") == module.__name__
    }
    made = {
        name: value
        for name, value in public.items()
        if _is_tool_object(value) and not _is_borrowed(value, code, files)
    }
    classes = {
        name: value for name, value in own.items() if isinstance(value, type) and hasattr(value, "_run")
    }
    functions = {name: value for name, value in own.items() if inspect.isfunction(value) and name != "main"}
    try:
        if declaration is None:
            unmarked = {} if files else classes or functions
            return [Tool(each) for each in (made or unmarked).values()]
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


def _is_borrowed(value: object, code: Path, files: Sequence[Path]) -> bool:
    """A tool that was only imported from another of the files, or from one beside it."""
    origin = getattr(sys.modules.get(value.module), "__file__", None) if isinstance(value, Tool) else None
    return (
        origin is not None
        and (file := Path(origin)) != code
        and (file in files or (file.parent == code.parent and code.name != _INIT))
    )


def _key(name: str) -> str:
    return re.sub(r"[\W_]", "", name).casefold()


def read_mapping(file: Path) -> dict[str, Any]:
    """From YAML or JSON."""
    mapping = read_data(file, "json" if file.suffix.lower() == ".json" else "yaml", str(file), [])
    if not isinstance(mapping, dict):
        raise InputError(f"{file} must be a mapping, with lines of the form `key: value`.")
    return mapping


def read_data(file: Path, format_name: str, shown_as: str, notes: list[str]) -> Any:
    from oxcart.files.conversion.structured import parse

    try:
        return parse(decode(file.read_bytes(), shown_as).text, format_name, shown_as, notes)
    except OSError as error:
        raise InputError(f"Cannot read {shown_as}: {error.strerror}. Check the path.") from None
    except ToolError as error:
        remedy = r" Write a path's backslashes as \\ or /." if "escape" in str(error) else ""
        raise InputError(f"{error}{remedy}") from None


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
    root = next(folder for folder in code.parents if not (folder / _INIT).is_file())
    package = code.parent.relative_to(root).parts  # for relative imports
    name = ".".join([*package, f"oxcart_tools_{hashlib.sha256(bytes(code)).hexdigest()[:12]}"])
    if package and str(root) not in sys.path:
        sys.path.append(str(root))
    spec = importlib.util.spec_from_file_location(name, code, submodule_search_locations=None)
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
