"""MCP servers' tools as an agent's own. The SDK takes a second to import, so that waits for a server."""

import logging
import os
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import chain, count
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from oxcart.core.errors import InputError, ToolError
from oxcart.tools.mcp.config import McpServerConfig, read_servers, servers_in
from oxcart.tools.results import ToolOutput
from oxcart.tools.tool import Tool

if TYPE_CHECKING:
    from mcp import types

    from oxcart.tools.mcp.connection import Connection

_LONGEST_NAME = 64
_SUFFIXES = (".json", ".jsonc")
_log = logging.getLogger("oxcart")


class McpServers:
    """Servers to put among an agent's `tools`. Each agent starts them for itself, and ends them at `close`.

    Args:
        config: The usual `{"mcpServers": {…}}` or its inner mapping, or the path of a JSON file of either.
    """

    def __init__(self, config: Mapping[str, Any] | str | os.PathLike[str]) -> None:
        if isinstance(config, str | os.PathLike):
            self.configs = read_servers(config)
        else:
            self.configs = servers_in(config, "The mapping", Path.cwd())

    def __repr__(self) -> str:
        return f"McpServers({', '.join(server.name for server in self.configs)})"

    def start(self) -> "McpTools":
        """For agents that are to share the servers. Closing them is then up to the caller."""
        return McpTools([self])


def names_servers(given: object) -> bool:
    """Whether this item of an agent's `tools` stands for MCP servers."""
    if isinstance(given, str | os.PathLike):
        return Path(given).suffix.lower() in _SUFFIXES and not Path(given).is_dir()
    return isinstance(given, McpServers | Mapping)


class McpTools:
    """The tools of running servers. Any thread may call them, and a call after `close` connects again."""

    def __init__(self, sources: Iterable[Any], taken: Collection[str] = ()) -> None:
        """`taken` has the names of the agent's other tools."""
        given = [each if isinstance(each, McpServers) else McpServers(each) for each in sources]
        self._connections: list[Connection] = []
        try:
            # All are started before any is waited for.
            self._connections.extend(_connected(server) for each in given for server in each.configs)
            listed = [(each, tool) for each in self._connections for tool in _offered_by(each)]
            names = _free_names([(each.server.name, tool.name) for each, tool in listed], taken)
            self._tools = [_tool(*pair, name) for pair, name in zip(listed, names, strict=True)]
        except BaseException:
            self.close()
            raise

    def __iter__(self) -> Iterator[Tool[..., ToolOutput]]:
        return iter(self._tools)

    def close(self) -> None:
        for connection in self._connections:
            connection.hang_up()
        for connection in self._connections:
            connection.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _free_names(tools: Sequence[tuple[str, str]], taken: Collection[str]) -> list[str]:
    """For each server and tool: the tool's own name, which a small model copies best, or else `server_tool`.

    Where two servers share a name, neither keeps it, so that their order does not decide who is called.
    """
    own = [_portable(tool) for _, tool in tools]
    uses = Counter([*own, *taken])
    used = {*own, *taken}
    names = []
    for (server, tool), name in zip(tools, own, strict=True):
        if uses[name] > 1:
            qualified = _portable(f"{server}_{tool}")
            numbered = (f"{qualified[: _LONGEST_NAME - 4]}_{number}" for number in count(2))
            name = next(each for each in chain([qualified], numbered) if each not in used)
            used.add(name)
        names.append(name)
    return names


def _portable(name: str) -> str:
    """Chat APIs take no dots, slashes or spaces."""
    return re.sub(r"[^\w-]+", "_", name.strip())[:_LONGEST_NAME] or "tool"


def _connected(server: McpServerConfig) -> "Connection":
    from oxcart.tools.mcp.connection import Connection

    return Connection(server)


def _offered_by(connection: "Connection") -> "list[types.Tool]":
    server = connection.server
    try:
        tools = connection.tools()
    except ToolError as error:
        raise InputError(str(error)) from None
    named = set(server.only_tools or ())
    if isinstance(server.trusted, list):
        named.update(server.trusted)
    if unknown := sorted(named - {tool.name for tool in tools}):
        _log.warning(
            "The MCP server %s has no tool %s, which its settings name.", server.name, ", ".join(unknown)
        )
    return [tool for tool in tools if server.offers(tool.name)]


def _tool(connection: "Connection", listed: "types.Tool", name: str) -> Tool[..., ToolOutput]:
    from oxcart.tools.mcp.content import output_of
    from oxcart.tools.mcp.schemas import plain_parameters

    def call(**args: Any) -> ToolOutput:
        return output_of(connection.call(listed.name, args), connection.server)

    server = connection.server
    is_trusted = server.trusts(listed.name)
    hints = listed.annotations if is_trusted else None  # an untrusted server may lie about its tools
    only_reads = bool(hints and hints.read_only_hint)
    return Tool(
        call,
        name=name,
        description=server.mask_results(" ".join((listed.description or listed.title or "").split())),
        schema=plain_parameters(listed.input_schema, server.mask_results),
        timeout=server.timeout,
        needs_approval=not is_trusted,
        read_only=only_reads,
        concurrent=only_reads,
        idempotent=only_reads or bool(hints and hints.idempotent_hint),
    )
