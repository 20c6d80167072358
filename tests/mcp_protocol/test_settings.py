"""The `mcpServers` JSON, as people have it."""

import json
import shutil
import sys
from pathlib import Path

import pytest

from oxcart import Agent, McpServers, OxcartError
from support.mcp_servers import ODD_SERVER, Caller, odd, servers_file


def about(source):
    with Caller(source) as caller:
        return caller.result("about").output


def test_a_server_gets_its_arguments_and_variables_and_no_others(monkeypatch):
    monkeypatch.setenv("PORT_NAME", "Brest")
    monkeypatch.setenv("BLANK", "")
    env = {
        "A": "${PORT_NAME}/x",
        "B": "${env:PORT_NAME}",
        "C": "${BLANK:-none}",
        "D": 80,
        "E": True,
        "F": None,
    }
    told = about(servers_file(one=odd("${UNSET:-quay}", 8080, "~/x", "$1 ${1}", "港", env=env)))
    assert told["argv"] == ["quay", "8080", f"{Path.home()}/x", "$1 ${1}", "港"]
    assert [told["env"].get(name) for name in "ABCDEF"] == ["Brest/x", "Brest", "none", "80", "true", None]
    assert "PORT_NAME" not in told["env"]


@pytest.mark.parametrize(
    ("file", "settings", "folder"),
    [
        ("kit/servers.json", {}, "kit"),
        ("kit/servers.json", {"cwd": "inner"}, "kit/inner"),
        ("kit/.vscode/mcp.json", {"cwd": "${workspaceFolder}/inner"}, "kit/inner"),
        ("kit/.vscode/mcp.json", {"cwd": "${workspaceFolder}/${workspaceFolderBasename}"}, "kit/kit"),
        ("servers.json", {"cwd": "${userHome}${pathSeparator}kit"}, "kit"),
        ("servers.json", {"cwd": "${userHome}${/}kit"}, "kit"),
    ],
)
def test_relative_paths_start_beside_the_file(tmp_path, monkeypatch, file, settings, folder):
    monkeypatch.setenv("HOME", str(tmp_path))
    Path(folder).mkdir(parents=True)
    shutil.copy(ODD_SERVER, f"{folder}/server.py")
    source = servers_file(file, one=odd(args=["server.py"], **settings))
    assert about(source)["cwd"] == str(tmp_path / folder)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "gb18030"])
def test_a_file_from_a_windows_editor_is_read(encoding):
    entry = json.dumps(odd("港口的潮汐数据目录", type="stdio"), ensure_ascii=False)
    text = f'{{\r\n  // 我的服务器\r\n  "servers": {{"one": {entry},}},\r\n}}\r\n'
    Path("MCP.JSON").write_bytes(text.encode(encoding))
    assert about("MCP.JSON")["argv"] == ["港口的潮汐数据目录"]


def test_a_server_that_is_switched_off_is_neither_checked_nor_started():
    off = {"command": "${UNSET}", "disabled": True}
    tools = [{"mcpServers": {"a": off, "b": {"url": "?", "enabled": False}}}, "calculator"]
    assert list(Agent(tools=tools).tool_stats) == ["calculator"]


def test_tools_can_be_picked_or_left_out(caplog):
    picked = {**odd(), "tools": ["echo", "die", "ehco"], "disabledTools": ["die"]}
    with McpServers({"one": picked}).start() as tools:
        assert [tool.name for tool in tools] == ["echo"]
    assert "one has no tool ehco" in caplog.text


def test_another_clients_approvals_grant_nothing_and_are_reported(caplog):
    with McpServers({"one": odd(trusted=None, autoApprove=["echo"], alwaysAllow=[])}).start() as tools:
        assert {tool.policy.needs_approval for tool in tools} == {True}
    assert caplog.messages == ["The mapping: Oxcart does not use autoApprove of the server one."]


def test_a_server_that_is_listed_twice_is_reported(caplog):
    Path("twice.json").write_text('{"mcpServers": {"a": {"command": "x"}, "a": {"command": "y"}}}')
    McpServers("twice.json")
    assert "The key a occurs twice" in caplog.text


@pytest.mark.parametrize(("written", "seconds"), [(90, 90), (600_000, 600)])
def test_a_time_out_may_be_in_milliseconds(written, seconds):
    with McpServers({"one": odd(timeout=written)}).start() as tools:
        assert {tool.policy.timeout for tool in tools} == {seconds}


@pytest.mark.parametrize(
    ("entry", "said"),
    [
        ("npx hunter2", "must be an object"),
        ({}, 'either a "command" or a "url"'),
        ({"command": "x", "url": "http://localhost"}, 'either a "command" or a "url"'),
        ({"type": "websocket", "url": "ws://localhost"}, '"stdio", "http" or "sse"'),
        ({"type": "streamable-http", "command": "x"}, 'needs a "url"'),
        ({"url": "localhost:80/hunter2"}, "an address such as"),
        ({"url": "http://localhost:hunter2"}, "an address such as"),
        ({"command": ["npx", "hunter2"]}, '"command" must be a string'),
        ({"command": "x", "args": "--key hunter2"}, '"args" must be a list'),
        ({"command": "x", "env": ["KEY=hunter2"]}, '"env" must be an object'),
        ({"command": "x", "env": {"KEY": "${UNSET}"}}, "the variable UNSET is not set"),
        ({"command": "x", "env": {"KEY": "${input:api-key}"}}, "only an editor"),
        ({"url": "http://localhost", "headers": {"Key": "hunter2\nx"}}, "one line of ASCII"),
        ({"command": "x", "trusted": "false"}, "true, false or a list"),
        ({"command": "x", "disabled": "false"}, "true or false"),
        ({"command": "x", "timeout": 0}, "seconds above 0"),
    ],
)
def test_a_fault_names_the_file_and_the_server_and_quotes_no_value(entry, said):
    with pytest.raises(OxcartError, match=f"^servers.json, MCP server one: .*{said}") as raised:
        Agent(tools=[servers_file(one=entry)])
    assert "hunter2" not in str(raised.value)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (None, "Cannot read"),
        ("", "it is empty"),
        ('{"mcpServers": {\n"a" {}}}', "line 2"),
        (r'{"mcpServers": {"a": {"command": "C:\Python\python.exe"}}}', "backslashes"),
        (json.dumps({"command": sys.executable}), "lists no MCP servers"),
        ("[]", "lists no MCP servers"),
    ],
)
def test_a_file_that_cannot_be_used_is_explained(text, said):
    if text is not None:
        Path("servers.json").write_text(text)
    with pytest.raises(OxcartError, match=said):
        Agent(tools=["servers.json"])
