"""`--mcp` on the command line."""

import json
import re
import subprocess
import sys

from typer.testing import CliRunner

from oxcart.cli.main import app
from oxcart.testing import call
from support.chat import chat_server, said
from support.command import oxcart
from support.mcp_servers import odd, odd_processes, servers_file


def command(*args):
    """In this process, where a server that was left running would show."""
    done = CliRunner().invoke(app, list(map(str, args)))
    assert odd_processes() == []
    return done.stdout


def test_tools_are_listed_described_and_called():
    file = servers_file(one=odd(trusted=False))
    listed = command("tool", "list", "--mcp", file)
    assert {"calculator", "echo"} <= {line.split()[0] for line in listed.splitlines()}
    assert command("tool", "list", "--tools", file).split() == ["echo", "about", "die", "answer"]
    assert json.loads(command("tool", "schema", "echo", "--mcp", file))["function"]["name"] == "echo"
    called = json.loads(command("tool", "call", "echo", "--args", '{"n": 1}', "--mcp", file))
    assert called["output"]["echo"] == {"n": 1}


def test_a_paused_run_is_approved_from_another_process_and_folder(tmp_path, folder, home):
    file = servers_file(one=odd("chatter", trusted=False, env={"API_KEY": "hunter2"}))
    with chat_server(said(call("about")), said("It runs.")) as (url, requests):
        flags = ["--mcp", file, "--dir", folder, "--base-url", url, "--model", "any", "--no-memory", "--json"]
        paused = command("ask", "Tell me about the server", *flags)
        assert json.loads(paused)["pending"]["name"] == "about"
        resumed = oxcart("resume", "--approve", cwd=folder)
    assert resumed.stdout.startswith("It runs.\n")
    assert not re.search("Traceback|xxx", resumed.stderr)
    assert json.loads(requests[1]["messages"][-1]["content"].splitlines()[0])["cwd"] == str(tmp_path)
    (journal,) = home.glob("runs/*.jsonl")
    assert "hunter2" not in journal.read_text() + json.dumps(requests)


def test_the_sdk_is_not_imported_until_a_server_is_started():
    code = "import sys, oxcart.cli.main; oxcart.Agent(tools=['builtin']); sys.exit('mcp' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
