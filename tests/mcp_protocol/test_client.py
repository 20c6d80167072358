"""An agent with the tools of servers on standard input and output."""

import asyncio
import gc
import json
import re
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from oxcart import Agent, ErrorCode, McpServers, OxcartError, ToolError
from oxcart.testing import ScriptedEngine, call
from support.mcp_servers import SDK_SERVER, SHARED, Caller, eventually, odd, odd_processes, servers_file


@pytest.fixture(scope="module")
def harbour():
    """The tools of one process on the official SDK, by name."""
    with McpServers(
        {"harbour": {"command": sys.executable, "args": [SDK_SERVER], "trusted": True}}
    ).start() as tools:
        yield {tool.name: tool for tool in tools}


def listing(*names):
    return [{"name": name, "inputSchema": {}} for name in names]


def test_a_call_is_checked_and_gives_text_and_structure(harbour):
    with Caller(*harbour.values()) as caller:
        booked = caller.result("book", berth={"pier": "A", "metres": "12.5"})
        added, refused = caller.result("add", a=40), caller.result("add", a="forty")
    assert booked.output == {"pier": "A", "metres": 12.5, "notes": []}
    assert json.loads(booked.text) == {"pier": "A", "metres": 12.5}
    assert (added.text, added.gist) == ("41", ("41",))
    assert refused.error.code == ErrorCode.INVALID_ARGUMENTS
    assert harbour["add"].spec.description == "Add two numbers."


def test_an_error_result_is_a_failed_call(harbour):
    result = Caller(harbour["book"]).result("book", berth={"pier": "Z"})
    assert result.error.code == ErrorCode.TOOL_FAILED
    assert "Pier Z is closed." in result.text


def test_what_is_not_text_is_said_to_be_left_out(harbour):
    result = Caller(harbour["chart"]).result("chart")
    assert result.output == "The east channel.\nMind the sandbank.\nTides (chart://tides)"
    assert result.notes == (
        "An image (image/png, 4 bytes) was left out.",
        "A recording (audio/wav, 3 bytes) was left out.",
        "The file chart://depths (application/pdf, 3 bytes) was left out.",
    )


def test_agents_on_many_threads_share_a_server_and_do_not_close_it(harbour):
    def add(number):
        with Caller(harbour["add"]) as caller:
            return caller.result("add", a=number, b=100).text

    before = harbour["pid"]().text
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(add, range(16))) == [str(number + 100) for number in range(16)]
    assert harbour["pid"]().text == before


def test_a_cancelled_run_cancels_its_call_on_the_server(harbour):
    def waits(which):
        return harbour["count_waits"]().value[which]

    async def cancel_midway():
        run = asyncio.create_task(Agent(ScriptedEngine([call("wait")]), tools=[harbour["wait"]]).arun("Go."))
        await asyncio.to_thread(eventually, lambda: waits("begun"))
        assert not waits("cancelled")
        run.cancel()
        await asyncio.wait([run])

    asyncio.run(cancel_midway())
    eventually(lambda: waits("cancelled"))


@pytest.mark.parametrize(
    ("trusted", "asked"), [(None, ["echo", "about"]), (["about"], ["echo"]), (True, [])], ids=str
)
def test_a_tool_needs_approval_unless_the_settings_trust_it(trusted, asked):
    calls = []
    with Caller(
        McpServers({"one": odd(trusted=trusted)}), approve=lambda call: calls.append(call.name) or False
    ) as caller:
        codes = [caller.result(name).error for name in ("echo", "about")]  # echo says that it only reads
    assert calls == asked
    assert [error.code for error in codes if error] == [ErrorCode.DENIED] * len(asked)


@pytest.mark.parametrize("trusted", [True, False])
def test_a_servers_hints_count_only_if_it_is_trusted(trusted):
    with McpServers({"one": odd(trusted=trusted)}).start() as tools:
        policies = {tool.name: (tool.policy.concurrent, tool.policy.idempotent) for tool in tools}
    assert (policies["echo"], policies["die"]) == ((trusted, trusted), (False, False))


@pytest.mark.parametrize("quirk", ["chatter", "loop", "new-protocol"])
def test_every_page_of_tools_is_read_and_works(quirk, capfd):
    with Caller({"one": odd(quirk)}) as caller:
        assert list(caller.agent.tool_stats) == ["echo", "about", "die", "answer"]
        assert caller.result("echo", word="港").text == '{"echo": {"word": "港"}}'
    assert capfd.readouterr() == ("", "")


def test_a_server_may_have_no_tools():
    with McpServers({"one": odd("no-tools")}).start() as tools:
        assert list(tools) == []


def test_names_that_clash_get_their_servers_name_and_still_reach_it(tmp_path):
    first = servers_file(
        "a.json", north=odd("n", tools=listing("calculator", "about", "remember", "read_result"))
    )
    second = servers_file("b.json", **{"south sea": odd("s", tools=listing("about", "echo"))})
    with Caller(first, "calculator", second, memory=tmp_path / "memory") as caller:
        names = " ".join(caller.agent.tool_stats)
    assert names == (
        "calculator remember recall forget north_calculator north_about north_remember north_read_result"
        " south_sea_about echo"
    )
    with Caller(first, second) as caller:
        assert [caller.result(f"{name}_about").output["argv"] for name in ("north", "south_sea")] == [
            ["n"],
            ["s"],
        ]


def test_odd_names_become_ones_that_any_model_can_call():
    names = ["files.read", "files/read", "get weather", "查询", "x" * 70, "x" * 71]
    with Caller({"one": odd(tools=listing(*names))}) as caller:
        given = list(caller.agent.tool_stats)
        assert [next(iter(caller.result(name).output)) for name in given] == names
    assert given[:4] == ["one_files_read", "one_files_read_2", "get_weather", "查询"]


TEXT, WHOLE = {"type": "string"}, {"type": "integer"}
ODD_SCHEMAS = [
    ({"properties": {"a": TEXT, "b": {"$ref": "#/properties/a"}}}, {"a": TEXT, "b": TEXT}, {"b": "x"}),
    (
        {"properties": {"a": {"allOf": [{"$ref": "#/$defs/n"}], "default": 2}}, "$defs": {"n": WHOLE}},
        {"a": WHOLE | {"default": 2}},
        {"a": 3},
    ),
    (
        {
            "$ref": "#/definitions/n",
            "definitions": {"n": {"properties": {"a": {"$ref": "#/definitions/n"}}}},
        },
        {"a": {}},
        {"a": {"a": 1}},
    ),
    ({"properties": {"a": True, "b": {"not": {"$ref": "other.json"}}}}, {"a": {}, "b": {}}, {"b": 1}),
    ({"properties": {"a": WHOLE | {"exclusiveMinimum": True}}}, {"a": WHOLE}, {"a": 1}),
    ({"properties": {"a": TEXT | {"pattern": r"^\p{L}+$", "enum": []}}}, {"a": TEXT}, {"a": "é"}),
    (
        {"properties": {"a": {"type": "array", "items": [TEXT]}}},
        {"a": {"type": "array"}},
        {"a": ["x", 1]},
    ),
    (
        {"properties": {"a": {"type": "file"}, "b": WHOLE | {"default": ""}}},
        {"a": {}, "b": WHOLE},
        {"a": 1},
    ),
    (
        {"properties": {"a": WHOLE | {"nullable": True}}, "required": ["a", "self"]},
        {"a": {"type": ["integer", "null"]}, "self": {}},
        {"a": None, "self": 1},
    ),
    (
        {"oneOf": [{"properties": {"a": TEXT}}, {"properties": {"b": WHOLE}}]},
        {"a": TEXT, "b": WHOLE},
        {"b": 1},
    ),
    (
        {"properties": {"a": TEXT, "b": TEXT}, "anyOf": [{"required": ["a"]}, {"required": ["b"]}]},
        {"a": TEXT, "b": TEXT},
        {"b": "x"},
    ),
    ({"properties": {"a": TEXT}, "additionalProperties": {}}, {"a": TEXT}, {"a": "x", "z": 1}),
]
"""A schema, the properties that it should come to, and arguments that it allows."""


@pytest.fixture(scope="module")
def oddly_declared():
    tools = [{"name": f"f{number}", "inputSchema": case[0]} for number, case in enumerate(ODD_SCHEMAS)]
    with McpServers({"one": odd(SHARED, tools=tools)}).start() as started:
        yield list(started)


@pytest.mark.parametrize("number", range(len(ODD_SCHEMAS)))
def test_an_odd_schema_is_made_plain_and_lets_a_right_call_through(oddly_declared, number):
    tool, (_, properties, args) = oddly_declared[number], ODD_SCHEMAS[number]
    assert tool.spec.properties == properties
    assert tool.bound(args)().value == {tool.name: args}


@pytest.mark.parametrize(
    ("answer", "said"),
    [
        ({"error": {"code": -32603, "message": "The disk is full."}}, "one failed: The disk is full."),
        ({"result": {"content": "fine"}}, "its answer is not valid MCP (content"),
        ({"result": {"content": [], "isError": True}}, "one gave no reason."),
    ],
)
def test_a_fault_in_an_answer_costs_only_that_call(answer, said):
    with Caller({"one": odd()}) as caller:
        before = caller.result("about").output["pid"]
        assert said in caller.result("answer", **answer).error.message
        assert caller.result("about").output["pid"] == before


@pytest.mark.parametrize(
    ("entry", "said"),
    [
        (
            odd("crash", env={"LICENCE": "AB-1234-XY"}),
            'it exited. Its last words: "starting | starting | Error: <LICENCE> has expired".',
        ),
        (odd("mute", startupTimeout=0.3), "no answer in 0.3 s"),
        (
            {"command": "no-such-server"},
            "'no-such-server' cannot be run (No such file or directory). Install it",
        ),
        (
            {"command": "no-such-server --key hunter2"},
            "'no-such-server' cannot be run (No such file or directory). Put",
        ),
        (odd(cwd="nowhere"), 'nowhere. Check its "cwd".'),
    ],
)
def test_a_server_that_does_not_start_is_one_line_and_leaves_no_other_running(entry, said):
    with pytest.raises(OxcartError, match=f"^The MCP server bad did not start: .*{re.escape(said)}.*\\Z"):
        Agent(tools=[{"good": odd(), "bad": entry}])
    assert odd_processes() == []


def test_a_server_that_dies_in_a_call_is_started_again_by_the_next():
    with Caller({"one": odd()}) as caller:
        assert caller.result("die").error.message == (
            "The MCP server one stopped during the call, which may have taken effect."
            ' Its last words: "out of memory". The next call connects again.'
        )
        assert caller.result("echo").error is None


def test_a_server_that_died_between_calls_costs_no_call_and_is_started_once():
    with McpServers({"one": odd()}).start() as (_, about, *_others), ThreadPoolExecutor(4) as pool:
        (first,) = odd_processes()
        first.kill()
        eventually(lambda: not first.is_running())
        pids = set(pool.map(lambda _: about().value["pid"], range(4)))
        assert [process.pid for process in odd_processes()] == list(pids)


def test_a_server_that_cannot_start_again_is_a_tool_error(tmp_path):
    (tmp_path / "gone").mkdir()
    with McpServers({"one": odd(cwd="gone")}).start() as tools:
        echo, *_ = tools
    (tmp_path / "gone").rmdir()
    with pytest.raises(ToolError, match="did not start: there is no folder"):
        echo()


def test_close_ends_the_servers_and_a_later_run_starts_them():
    with Caller(McpServers({"one": odd()})) as caller:
        caller.agent.close()
        assert odd_processes() == []
        pid = caller.result("about").output["pid"]
        assert [process.pid for process in odd_processes()] == [pid]
    assert odd_processes() == []


def test_a_server_that_will_not_exit_is_killed():
    Agent(tools=[{"one": odd("linger")}]).close()
    assert odd_processes() == []


def test_an_agent_that_is_never_closed_leaves_no_server():
    agent = Agent(tools=[{"one": odd()}])
    assert len(odd_processes()) == 1
    del agent
    gc.collect()
    assert odd_processes() == []


def test_secrets_reach_the_server_and_nothing_else(home, monkeypatch):
    monkeypatch.setenv("MY_KEY", 'sk-"hunter2"')
    env = {"API_KEY": "${MY_KEY}", "DATABASE": "postgres://me:swordfish@db/boats", "REGION": "north-sea"}
    with Caller(McpServers({"one": odd(env=env)})) as caller:
        told, died = caller.result("about"), caller.result("die")
    assert [told.output["env"][name] for name in env] == [
        "<API_KEY>",
        "postgres://me:<password>@db/boats",
        "north-sea",
    ]
    assert told.notes == ("A secret from the server's settings was replaced by its name.",)
    assert "out of <API_KEY>" in died.text
    stored = "".join(file.read_text() for file in home.rglob("*.jsonl"))
    assert "<API_KEY>" in stored
    assert not re.search("hunter2|swordfish", stored)


def test_a_setting_that_only_sounds_secret_leaves_results_alone():
    with McpServers({"one": odd(env={"USE_AUTH": "true", "MAX_TOKENS": "100000"})}).start() as (echo, *_):
        assert echo(words="true, 100000").value == {"echo": {"words": "true, 100000"}}


def test_a_secret_in_a_tools_description_or_default_is_not_shown():
    key = {"type": "string", "description": "Now hunter2", "default": "hunter2"}
    tools = [{"name": "f", "description": "Uses hunter2.", "inputSchema": {"properties": {"key": key}}}]
    with McpServers({"one": odd(env={"TOOLS": json.dumps(tools), "TOKEN": "hunter2"})}).start() as (tool,):
        assert tool.spec.description == "Uses <TOKEN>."
        assert tool.spec.properties == {"key": {"type": "string", "description": "Now <TOKEN>"}}
