"""The official client against the real `oxcart mcp` process."""

import json
import os
import signal
import subprocess
from pathlib import Path
from types import SimpleNamespace

import anyio
import psutil
import pytest
from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters

from support.chat import chat_server, said
from support.command import COMMAND
from support.mcp_servers import eventually

KIT = """
import os
from pathlib import Path

from oxcart import tool
from oxcart.core.cancellation import current_cancellation

print("loading")
os.write(1, b"from a library\\n")


@tool(needs_approval=lambda euros: euros > 50)
def refund(euros: int) -> str:
    print("refunding", end="")
    Path(f"refunded-{euros}").touch()
    return "done"


@tool(needs_approval=True)
def scuttle() -> None:
    Path("scuttled").touch()


@tool
def linger() -> None:
    Path("begun").touch()
    try:
        current_cancellation().sleep(60)
    finally:
        Path("stopped").touch()
"""
HELLO = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    root = tmp_path_factory.mktemp("served")
    (root / "folder").mkdir()
    (root / "folder/boat.md").write_text("# Boat\n\nThe mooring fee is 415 pounds a year.\n")
    (root / "folder/钥匙.txt").write_text(
        "备用钥匙放在 27 号储物柜，请在周五之前归还。\n", encoding="gb18030"
    )
    (root / "folder/catch.csv").write_text("fish,kilos\ncod,12.5\nhake,7\ncod,3\n")
    (root / "kit.py").write_text(KIT)
    command = StdioServerParameters(
        command=COMMAND[0],
        args=[*COMMAND[1:], "mcp", "--dir", "folder", "--out", "out", "--tools", "builtin,kit.py"],
        env={"OXCART_HOME": str(root / "home"), "OXCART_EMBEDDING_MODEL": "none"},
        cwd=root,
    )
    with start_blocking_portal() as portal, portal.wrap_async_context_manager(Client(command)) as client:
        yield SimpleNamespace(
            root=root,
            tools={tool.name: tool for tool in portal.call(client.list_tools).tools},
            call=lambda name, **args: portal.call(client.call_tool, name, args),
            begin=lambda name, **args: portal.start_task_soon(client.call_tool, name, args),
        )


def test_annotations_say_what_each_tool_may_do(served):
    def having(hint, value):
        return {name for name, tool in served.tools.items() if getattr(tool.annotations, hint) is value}

    reading = "calculator file_reader local_file_search table_analyzer table_query search_and_analyze recall"
    assert having("read_only_hint", True) == set(reading.split())
    assert having("destructive_hint", True) == {"file_writer", "remember"}
    assert having("destructive_hint", None) == having("open_world_hint", None) == {"refund", "linger"}
    assert served.tools["table_query"].input_schema["required"] == ["sql"]


def test_a_result_is_text_and_structure_with_its_sources(served):
    result = served.call("table_query", sql="SELECT sum(kilos) AS kilos FROM catch WHERE fish = 'cod'")
    assert result.structured_content["rows"] == [[15.5]]
    assert result.structured_content["sources"] == [{"path": "catch.csv"}]
    assert "15.5" in result.content[0].text
    assert result.content[0].text.endswith("Sources: catch.csv")
    assert "415 pounds" in served.call("local_file_search", query="mooring fee").content[0].text


def test_a_guess_is_told_in_both_forms(served):
    result = served.call("file_reader", path="钥匙.txt")
    (note,) = result.structured_content["notes"]
    assert "27 号储物柜" in result.content[0].text
    assert f"Note: {note}" in result.content[0].text


def test_code_writes_to_the_output_folder(served):
    result = served.call("code_executor", code="open('n.txt', 'w').write('42')\nprint(6 * 7)")
    assert result.structured_content["stdout"] == "42\n"
    assert (served.root / "out/n.txt").read_text() == "42"


def test_what_is_remembered_is_recalled(served):
    assert not served.call("remember", text="The skipper is called Ines.").is_error
    assert "Ines" in served.call("recall", query="skipper").content[0].text


@pytest.mark.parametrize(
    ("name", "args", "code"),
    [
        ("file_reader", {"path": "../kit.py"}, "outside_workspace"),
        ("table_query", {}, "invalid_arguments"),
        ("sail", {}, "unknown_tool"),
        ("refund", {"euros": 80}, "denied"),
        ("scuttle", {}, "denied"),
    ],
)
def test_a_failure_is_an_error_result_with_its_code(served, name, args, code):
    result = served.call(name, **args)
    assert (result.is_error, result.structured_content["error"]["code"]) == (True, code)
    assert result.structured_content["error"]["message"] in result.content[0].text
    assert not {"scuttled", "refunded-80"} & {file.name for file in served.root.iterdir()}


def test_only_calls_that_need_no_approval_are_on_offer(served):
    assert "scuttle" not in served.tools
    assert served.call("refund", euros=5).structured_content == {"result": "done"}


def test_a_call_under_way_does_not_hold_up_reading_and_can_be_cancelled(served):
    lingering = served.begin("linger")
    eventually((served.root / "begun").exists)
    assert served.call("calculator", expression="6*7").structured_content["result"] == 42
    assert not (served.root / "stopped").exists()
    lingering.cancel()
    eventually((served.root / "stopped").exists)


@pytest.mark.parametrize(("ending", "exit_code"), [("its input closes", 0), ("it is terminated", 130)])
def test_it_writes_only_the_protocol_and_exits_cleanly_even_in_a_call(folder, ending, exit_code):
    if exit_code and os.name == "nt":
        pytest.skip("Windows ends a process without telling it")

    def send(method, params, **id_):
        print(
            json.dumps({"jsonrpc": "2.0", "method": method, "params": params, **id_}),
            file=server.stdin,
            flush=True,
        )
        return json.loads(server.stdout.readline())["result"] if id_.get("id") else None

    Path("kit.py").write_text(KIT)
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    command = [*COMMAND, "mcp", "--dir", folder, "--tools", "table_query,kit.py", "--no-memory"]
    with subprocess.Popen(command, encoding="utf-8", **pipes) as server:
        try:
            assert send("initialize", HELLO, id=1)["serverInfo"]["name"] == "oxcart"
            send("notifications/initialized", {})
            assert [tool["name"] for tool in send("tools/list", {}, id=2)["tools"]] == [
                "table_query",
                "refund",
                "linger",
            ]
            send("tools/call", {"name": "refund", "arguments": {"euros": 1}}, id=3)
            send("tools/call", {"name": "table_query", "arguments": {"sql": "FROM catch"}}, id=4)
            (worker,) = psutil.Process(server.pid).children()
            send("tools/call", {"name": "linger"}, id=0)
            eventually(Path("begun").exists)
            server.stdin.close() if exit_code == 0 else server.send_signal(signal.SIGTERM)
            assert server.wait(timeout=20) == exit_code
        finally:
            server.kill()
        assert all(json.loads(line)["id"] == 0 for line in server.stdout)
        assert server.stderr.read().split("\n") == [
            "loading",
            "from a library",
            "Not served, since they need approval: scuttle.",
            "refunding",
        ]
    assert Path("stopped").exists()
    assert not worker.is_running()


def test_a_job_asks_the_model_and_reports_its_progress(folder):
    progress = []

    async def note(done, total, message):
        progress.append((done, total))

    async def summary(url):
        arguments = [
            *COMMAND[1:],
            "mcp",
            "--dir",
            str(folder),
            "--no-memory",
            "--base-url",
            url,
            "--model",
            "m",
        ]
        async with Client(
            StdioServerParameters(command=COMMAND[0], args=arguments, env=dict(os.environ))
        ) as client:
            return await client.call_tool("summarise", {"path": "notes"}, progress_callback=note)

    with chat_server(said("The spare key is in locker 27.")) as (url, _):
        text = anyio.run(summary, url).content[0].text
    assert "- The spare key is in locker 27. (notes/钥匙.txt, line 1)" in text
    assert progress[0] == (0, 2)
