"""The `mcpServers` JSON that MCP clients share, as checked settings."""

import json
import logging
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal
from urllib.parse import urlsplit

from oxcart.core.errors import InputError, ToolError
from oxcart.files.encoding import decode

Kind = Literal["stdio", "http", "sse"]

_KINDS: dict[str, Kind] = {"stdio": "stdio", "http": "http", "streamablehttp": "http", "sse": "sse"}
_OTHER_SPELLINGS = {"serverUrl": "url", "httpUrl": "url", "baseUrl": "url", "transport": "type"}
_DESCRIPTIVE_KEYS = {"name", "description", "comment"}
_EDITORS_FOLDERS = (".vscode", ".cursor", ".roo")
_VARIABLE = re.compile(r"\$\{(?:env:)?(?P<name>input:[^}]+|/|[A-Za-z_]\w*)(?::-(?P<default>[^}]*))?\}")
_EXAMPLE = '{"mcpServers": {"name": {"command": "…"}}}'
_LONGEST_SECONDS = 3600
_log = logging.getLogger("oxcart")


@dataclass(frozen=True, repr=False)  # a repr would show the secrets
class McpServerConfig:
    name: str
    kind: Kind
    command: str
    args: list[str]
    env: dict[str, str]
    cwd: Path
    url: str
    headers: dict[str, str]
    trusted: bool | list[str]
    only_tools: list[str] | None
    disabled_tools: list[str]
    timeout: float
    startup_timeout: float
    variables: dict[str, str]
    """What each `${NAME}` was replaced by."""

    def offers(self, tool: str) -> bool:
        return tool not in self.disabled_tools and (self.only_tools is None or tool in self.only_tools)

    def trusts(self, tool: str) -> bool:
        return self.trusted if isinstance(self.trusted, bool) else tool in self.trusted


def read_servers(path: str | os.PathLike[str]) -> list[McpServerConfig]:
    from oxcart.files.conversion.structured import parse

    file = Path(os.path.abspath(Path(path).expanduser()))  # noqa: PTH100 - a link stays where it is
    notes: list[str] = []
    try:
        document = parse(decode(file.read_bytes(), str(path)).text, "json", str(path), notes)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    except ToolError as error:
        remedy = r" Write a path's backslashes as \\ or /." if "escape" in str(error) else ""
        raise InputError(f"{error}{remedy}") from None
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
    return [entry.config() for entry in entries if entry.is_enabled()]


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
            raise self._fault(f"its settings must be an object, as in {_EXAMPLE}")
        self._unread: dict[str, Any] = {
            _OTHER_SPELLINGS.get(key, str(key)): value for key, value in given.items() if value is not None
        }
        self._variables: dict[str, str] = {}

    def is_enabled(self) -> bool:
        return not self._flag("disabled", default=False) and self._flag("enabled", default=True)

    def config(self) -> McpServerConfig:
        command, url = self._text("command").strip(), self._text("url").strip()
        only_tools = self._names("tools", default=["*"])
        config = McpServerConfig(
            name=self.name,
            kind=self._kind(command, url),
            command=_from_home(command),
            args=[_from_home(each) for each in self._texts("args")],
            env=self._pairs("env"),
            cwd=self.folder / _from_home(self._text("cwd")),
            url=url and self._checked_url(url),
            headers=self._headers(),
            trusted=self._trusted(),
            only_tools=None if "*" in only_tools else only_tools,
            disabled_tools=self._names("disabledTools", default=[]),
            timeout=self._seconds("timeout", default=300),
            startup_timeout=self._seconds("startupTimeout", default=60),
            variables=self._variables,
        )
        if unused := [key for key, value in self._unread.items() if value and key not in _DESCRIPTIVE_KEYS]:
            _log.warning(
                "%s: Oxcart does not use %s of the server %s.", self.origin, ", ".join(unused), self.name
            )
        return config

    def _kind(self, command: str, url: str) -> Kind:
        written = re.sub(r"[\W_]", "", self._text("type")).lower()
        if not written:
            return self._implied_kind(command, url)
        if written not in _KINDS:
            raise self._fault('"type" must be "stdio", "http" or "sse"')
        kind = _KINDS[written]
        key, value = ("command", command) if kind == "stdio" else ("url", url)
        if not value:
            raise self._fault(f'the type {kind} needs a "{key}"')
        return kind

    def _implied_kind(self, command: str, url: str) -> Kind:
        if bool(command) == bool(url):
            raise self._fault('give either a "command" or a "url"')
        if command:
            return "stdio"
        return "sse" if re.search(r"/sse/?(\?|$)", url) else "http"

    def _checked_url(self, url: str) -> str:
        try:
            parts = urlsplit(url)
            if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
                return url
        except ValueError:
            pass
        raise self._fault('"url" must be an address such as http://localhost:8000/mcp')

    def _headers(self) -> dict[str, str]:
        headers = {name.strip(): value.strip() for name, value in self._pairs("headers").items()}
        for name, value in headers.items():
            if not re.fullmatch(r"[!-9;-~]+", name):
                raise self._fault('a name in "headers" must be ASCII, without spaces or colons')
            if not re.fullmatch(r"[ -~]*", value):
                raise self._fault(f"the header {name} must be one line of ASCII. Type it again")
        return headers

    def _trusted(self) -> bool | list[str]:
        if isinstance(self._unread.get("trusted"), bool):
            return self._flag("trusted", default=False)
        return self._names("trusted", default=[], others="true, false or ")

    def _flag(self, key: str, *, default: bool) -> bool:
        value = self._unread.pop(key, default)
        if not isinstance(value, bool):
            raise self._fault(f'"{key}" must be true or false, without quotes')
        return value

    def _seconds(self, key: str, *, default: float) -> float:
        value = self._unread.pop(key, default)
        if type(value) not in (int, float) or not value > 0:
            raise self._fault(f'"{key}" must be a number of seconds above 0, without quotes')
        return float(value / 1000 if value > _LONGEST_SECONDS else value)  # some clients count milliseconds

    def _names(self, key: str, *, default: list[str], others: str = "") -> list[str]:
        value = self._unread.pop(key, default)
        if not isinstance(value, list | tuple) or not all(isinstance(each, str) for each in value):
            raise self._fault(f'"{key}" must be {others}a list of tool names')
        return list(value)

    def _text(self, key: str) -> str:
        return self._expanded(self._unread.pop(key, ""), f'"{key}"')

    def _texts(self, key: str) -> list[str]:
        values = self._unread.pop(key, [])
        if not isinstance(values, list | tuple):
            raise self._fault(f'"{key}" must be a list, as in ["--port", "80"]')
        return [self._expanded(each, f'each of "{key}"') for each in values]

    def _pairs(self, key: str) -> dict[str, str]:
        pairs = self._unread.pop(key, {})
        if not isinstance(pairs, Mapping):
            raise self._fault(f'"{key}" must be an object, as in {{"NAME": "value"}}')
        what = f'each of "{key}"'
        return {str(name): self._expanded(value, what) for name, value in pairs.items() if value is not None}

    def _expanded(self, value: Any, what: str) -> str:
        if isinstance(value, int | float):
            return json.dumps(value)
        if not isinstance(value, str | os.PathLike):
            raise self._fault(f"{what} must be a string")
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
            raise self._fault(f"only an editor can fill in {variable[0]}. Use a variable, as in ${{TOKEN}}")
        if default is not None and not os.environ.get(name):
            return default
        if name not in os.environ:
            raise self._fault(f"the variable {name} is not set. Set it, or write ${{{name}:-a default}}")
        return self._variables.setdefault(name, os.environ[name])

    def _fault(self, problem: str) -> InputError:
        return InputError(f"{self.origin}, MCP server {self.name}: {problem}.")


def _from_home(text: str) -> str:
    """No shell starts a server, so nothing else would expand `~`."""
    return f"{Path.home()}{text[1:]}" if re.match(r"~([/\\]|$)", text) else text
