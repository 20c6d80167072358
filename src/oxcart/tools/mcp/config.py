"""The `mcpServers` JSON that MCP clients share, as checked settings."""

import json
import logging
import os
import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from oxcart.core.errors import InputError
from oxcart.tools.loading import read_data
from oxcart.tools.mcp.masking import masks_of

_KINDS = {"stdio": "stdio", "http": "http", "streamablehttp": "http", "sse": "sse"}
_OTHER_SPELLINGS = {"serverUrl": "url", "httpUrl": "url", "baseUrl": "url", "transport": "type"}
_DESCRIPTIVE_KEYS = {"name", "description", "comment"}
_EDITORS_FOLDERS = (".vscode", ".cursor", ".roo")
_VARIABLE = re.compile(r"\$\{(?:env:)?(?P<name>input:[^}]+|/|[A-Za-z_]\w*)(?::-(?P<default>[^}]*))?\}")
_EXAMPLE = '{"mcpServers": {"name": {"command": "…"}}}'
_LONGEST_SECONDS = 3600
_log = logging.getLogger("oxcart")


class McpServerConfig:
    def __init__(self, entry: "_ServerEntry") -> None:
        self.name = entry.name
        self.command = _from_home(entry.text("command").strip())
        self.url = entry.text("url").strip()
        only_tools = entry.names("tools", default=["*"])
        self.only_tools = None if "*" in only_tools else only_tools
        self.kind = _kind_of(entry, self.command, self.url)
        self.args = [_from_home(each) for each in entry.texts("args")]
        self.env = entry.pairs("env")
        self.cwd = entry.folder / _from_home(entry.text("cwd"))
        if self.url and not _is_address(self.url):
            raise entry.fault('"url" must be an address such as http://localhost:8000/mcp')
        self.headers = _headers_of(entry)
        self.trusted: bool | list[str] = (
            entry.flag("trusted", default=False)
            if isinstance(entry.unread.get("trusted"), bool)
            else entry.names("trusted", default=[], others="true, false or ")
        )
        self.disabled_tools = entry.names("disabledTools", default=[])
        self.timeout = entry.seconds("timeout", default=300)
        self.startup_timeout = entry.seconds("startupTimeout", default=60)
        self.mask_results, self.mask_errors = masks_of(
            [*entry.variables.items(), *self.env.items()],
            self.headers,
            [self.url, *self.args, *self.env.values(), *self.headers.values()],
        )
        if unused := [key for key, value in entry.unread.items() if value and key not in _DESCRIPTIVE_KEYS]:
            _log.warning(
                "%s: Oxcart does not use %s of the server %s.", entry.origin, ", ".join(unused), self.name
            )

    def offers(self, tool: str) -> bool:
        return tool not in self.disabled_tools and (self.only_tools is None or tool in self.only_tools)

    def trusts(self, tool: str) -> bool:
        return self.trusted if isinstance(self.trusted, bool) else tool in self.trusted


def read_servers(path: str | os.PathLike[str]) -> list[McpServerConfig]:
    file = Path(os.path.abspath(Path(path).expanduser()))  # noqa: PTH100 - a link stays where it is
    notes: list[str] = []
    document = read_data(file, "json", str(path), notes)
    for note in notes:
        if not note.startswith("Comments"):  # they are usual in an editor's file
            _log.warning("%s: %s", path, note)
    # Not the current folder: a run that is resumed from another must start the same servers.
    folder = file.parent.parent if file.parent.name in _EDITORS_FOLDERS else file.parent
    return servers_in(document, str(path), folder)


def servers_in(document: Any, origin: str, folder: Path) -> list[McpServerConfig]:
    """Those that are switched on. Relative paths start at `folder`."""
    entries = [
        _ServerEntry(name, given, origin, folder) for name, given in _listed_in(document, origin).items()
    ]
    return [McpServerConfig(entry) for entry in entries if entry.is_enabled()]


def _listed_in(document: Any, origin: str) -> Mapping[str, Any]:
    if isinstance(document, Mapping):
        for key in ("mcpServers", "servers"):
            if isinstance(document.get(key), Mapping):
                return dict(document[key])
        addresses = {"command", "url"}
        if any(isinstance(each, Mapping) and addresses & each.keys() for each in document.values()):
            return document
    raise InputError(f"{origin} lists no MCP servers. Write {_EXAMPLE}.")


class _ServerEntry:
    """One server's settings as they were written. No error quotes a value, since any may be a secret."""

    def __init__(self, name: str, given: Any, origin: str, folder: Path) -> None:
        self.name, self.origin, self.folder = name, origin, folder
        if not isinstance(given, Mapping):
            raise self.fault(f"its settings must be an object, as in {_EXAMPLE}")
        self.unread: dict[str, Any] = {
            _OTHER_SPELLINGS.get(key, str(key)): value for key, value in given.items() if value is not None
        }
        self.variables: dict[str, str] = {}
        """What each `${NAME}` was replaced by."""

    def is_enabled(self) -> bool:
        return not self.flag("disabled", default=False) and self.flag("enabled", default=True)

    def flag(self, key: str, *, default: bool) -> bool:
        value = self.unread.pop(key, default)
        if not isinstance(value, bool):
            raise self.fault(f'"{key}" must be true or false, without quotes')
        return value

    def seconds(self, key: str, *, default: float) -> float:
        value = self.unread.pop(key, default)
        if type(value) not in (int, float) or not value > 0:
            raise self.fault(f'"{key}" must be a number of seconds above 0, without quotes')
        return float(value / 1000 if value > _LONGEST_SECONDS else value)  # some clients count milliseconds

    def names(self, key: str, *, default: list[str], others: str = "") -> list[str]:
        value = self.unread.pop(key, default)
        if not isinstance(value, list | tuple) or not all(isinstance(each, str) for each in value):
            raise self.fault(f'"{key}" must be {others}a list of tool names')
        return list(value)

    def text(self, key: str) -> str:
        return self._expanded(self.unread.pop(key, ""), f'"{key}"')

    def texts(self, key: str) -> list[str]:
        values = self.unread.pop(key, [])
        if not isinstance(values, list | tuple):
            raise self.fault(f'"{key}" must be a list, as in ["--port", "80"]')
        return [self._expanded(each, f'each of "{key}"') for each in values]

    def pairs(self, key: str) -> dict[str, str]:
        pairs = self.unread.pop(key, {})
        if not isinstance(pairs, Mapping):
            raise self.fault(f'"{key}" must be an object, as in {{"NAME": "value"}}')
        what = f'each of "{key}"'
        return {str(name): self._expanded(value, what) for name, value in pairs.items() if value is not None}

    def _expanded(self, value: Any, what: str) -> str:
        if isinstance(value, int | float):
            return json.dumps(value)
        if not isinstance(value, str | os.PathLike):
            raise self.fault(f"{what} must be a string")
        return _VARIABLE.sub(self._value_of, str(value))

    def _value_of(self, variable: re.Match[str]) -> str:
        name, default = variable["name"], variable["default"]
        editors = {
            "workspaceFolder": self.folder,
            "workspaceFolderBasename": self.folder.name,
            "pathSeparator": os.sep,
            "/": os.sep,
        }
        if name in editors or name == "userHome":
            return str(editors.get(name) or Path.home())
        if name.startswith("input:"):
            raise self.fault(f"only an editor can fill in {variable[0]}. Use a variable, as in ${{TOKEN}}")
        if default is not None and not os.environ.get(name):
            return default
        if name not in os.environ:
            raise self.fault(f"the variable {name} is not set. Set it, or write ${{{name}:-a default}}")
        return self.variables.setdefault(name, os.environ[name])

    def fault(self, problem: str) -> InputError:
        return InputError(f"{self.origin}, MCP server {self.name}: {problem}.")


def _kind_of(entry: _ServerEntry, command: str, url: str) -> str:
    if not (written := re.sub(r"[\W_]", "", entry.text("type")).lower()):
        if bool(command) == bool(url):
            raise entry.fault('give either a "command" or a "url"')
        if command:
            return "stdio"
        return "sse" if re.search(r"/sse/?(\?|$)", url) else "http"
    if written not in _KINDS:
        raise entry.fault('"type" must be "stdio", "http" or "sse"')
    kind = _KINDS[written]
    key, value = ("command", command) if kind == "stdio" else ("url", url)
    if not value:
        raise entry.fault(f'the type {kind} needs a "{key}"')
    return kind


def _is_address(url: str) -> bool:
    with suppress(ValueError):
        parts = urlsplit(url)
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    return False


def _headers_of(entry: _ServerEntry) -> dict[str, str]:
    headers = {name.strip(): value.strip() for name, value in entry.pairs("headers").items()}
    for name, value in headers.items():
        if not re.fullmatch(r"[!-9;-~]+", name):
            raise entry.fault('a name in "headers" must be ASCII, without spaces or colons')
        if not re.fullmatch(r"[ -~]*", value):
            raise entry.fault(f"the header {name} must be one line of ASCII. Type it again")
    return headers


def _from_home(text: str) -> str:
    """No shell starts a server, so nothing else would expand `~`."""
    return f"{Path.home()}{text[1:]}" if re.match(r"~([/\\]|$)", text) else text
