"""Settings for the MCP servers beside this file, and calls made the way a model makes them."""

import json
import sys
import time
from pathlib import Path

import psutil

from oxcart import Agent, events
from oxcart.testing import ScriptedEngine, call

ODD_SERVER = str(Path(__file__).with_name("mcp_odd_server.py"))
SDK_SERVER = str(Path(__file__).with_name("mcp_sdk_server.py"))
SHARED = "shared"
"""The last argument of a server that outlives a test, and so is not counted among its processes."""


def odd(*quirks, tools=None, **settings):
    listing = {"env": {"TOOLS": json.dumps(tools)}} if tools else {}
    return {
        "command": sys.executable,
        "args": ["-IS", ODD_SERVER, *quirks],
        "trusted": True,
        **listing,
        **settings,
    }


def servers_file(path="servers.json", **servers):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps({"mcpServers": servers}))
    return path


def odd_processes():
    return [
        child
        for child in psutil.Process().children()
        if child.status() != psutil.STATUS_ZOMBIE
        and {ODD_SERVER, SHARED} & {*child.cmdline()} == {ODD_SERVER}
    ]


def eventually(holds):
    deadline = time.monotonic() + 20
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.02)


class Caller:
    def __init__(self, *tools, **options):
        self._replies = []
        engine = ScriptedEngine(iter(lambda: self._replies.pop(0), None), context_size=10**6)
        self.agent = Agent(engine, tools=tools, **options)

    def events(self, tool, /, **args):
        self._replies[:] = [call(tool, **args), "Done."]
        return self.agent.stream("Go.")

    def result(self, tool, /, **args):
        (result,) = (
            each.result for each in self.events(tool, **args) if isinstance(each, events.ToolFinished)
        )
        return result

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.agent.close()
