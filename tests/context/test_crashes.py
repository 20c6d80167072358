"""Runs in processes of their own, which are killed outright."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from oxcart import Agent, OxcartError, events, tool
from oxcart.testing import ScriptedEngine, call

pytestmark = pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork and SIGKILL")


def test_a_kill_at_every_boundary_gives_the_same_answer_with_each_effect_once(tmp_path):
    script = Path(__file__).parents[1] / "support/killing.py"
    done = subprocess.run([sys.executable, script], capture_output=True, text=True, timeout=300, check=True)
    whole, *killed = map(json.loads, done.stdout.splitlines())
    assert whole["effects"] == ["a", "b", "c", "d"]
    assert {"context_compacted", "call_judged"} <= set(whole["records"])
    # Each record, and before each effect's record the moment at which it has been made.
    assert len(killed) == len(whole["records"]) + len(whole["effects"])
    for run in killed:
        assert run["signal"] == signal.SIGKILL
        assert (run["answer"], sorted(run["effects"])) == (whole["answer"], whole["effects"])
        assert run["turns"] == [run["id"]]


@pytest.mark.parametrize(
    ("options", "again"), [({}, False), ({"idempotent": True}, True), ({"pure": True}, True)]
)
def test_a_call_caught_midway_is_repeated_only_if_its_tool_allows_it(options, again):
    rung = []
    tools = [tool(lambda: rung.append(1), name="ring", **options)]
    stream = Agent(ScriptedEngine([call("ring")]), tools=tools).stream("Ring.", run_id="cut")
    next(event for event in stream if isinstance(event, events.ToolStarted))
    stream.close()
    engine = ScriptedEngine(["Done."])
    Agent(engine, tools=tools).resume("cut")
    assert (len(rung), "is unknown" in engine.prompts[0]) == (again, not again)


@pytest.mark.parametrize(
    "tail", [b'{"type": "model_rep', b'{"type": "model\0\0\0\n', b"\0" * 4096, "中".encode()[:2]]
)
def test_a_torn_last_record_is_dropped(tail, home):
    Agent(ScriptedEngine([]), tools=[]).run("Hi.", run_id="torn")
    path = home / "runs/torn.jsonl"
    path.write_bytes(path.read_bytes() + tail)
    assert Agent(ScriptedEngine(["Hello."]), tools=[]).resume("torn").answer == "Hello."
    assert all(map(json.loads, path.read_bytes().splitlines()))


def test_a_run_whose_first_record_is_torn_never_began(home):
    agent = Agent(ScriptedEngine(["One.", "Two."]), tools=[])
    agent.run("Hi.", run_id="torn")
    path = home / "runs/torn.jsonl"
    path.write_bytes(path.read_bytes()[:90])
    with pytest.raises(OxcartError, match="no run 'torn'"):
        agent.resume("torn")
    assert agent.run("Hi.", run_id="torn").answer == "Two."


def test_damage_before_the_last_record_is_named_and_the_file_left_alone(home):
    Agent(ScriptedEngine([]), tools=[]).run("Hi.", run_id="bad")
    path = home / "runs/bad.jsonl"
    path.write_bytes(damaged := path.read_bytes().replace(b'"evidence_gathered"', b"\0"))
    with pytest.raises(OxcartError, match="is damaged"):
        Agent(ScriptedEngine(["Hello."]), tools=[]).resume("bad")
    assert path.read_bytes() == damaged
