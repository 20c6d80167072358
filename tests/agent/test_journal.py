import json
import os

import pytest

from oxcart import Agent, OxcartError, events
from oxcart.testing import ScriptedEngine, call

SCRIPT = [call("tally", mark="a") + call("tally", mark="b"), call("tally", mark="c"), "Counted 中文."]


@pytest.fixture
def marks():
    return []


@pytest.fixture
def agent(marks):
    def tally(mark: str) -> str:
        marks.append(mark)
        return "noted"

    return lambda replies: Agent(ScriptedEngine(replies), tools=[tally])


def records(home, run_id):
    return [json.loads(line) for line in (home / f"runs/{run_id}.jsonl").read_bytes().splitlines()]


def test_the_journal_is_versioned_private_and_only_grows(agent, home):
    written = b""
    for _ in agent(SCRIPT).stream("Count.", run_id="first"):
        now = (home / "runs/first.jsonl").read_bytes()
        assert now.startswith(written)
        written = now
    header, started, *_, finished = records(home, "first")
    assert header == {"format": "oxcart-journal", "version": 1}
    assert (started["type"], started["prompt"]) == ("run_started", "Count.")
    assert (finished["type"], finished["result"]["answer"]) == ("run_finished", "Counted 中文.")
    if os.name == "posix":
        assert (home / "runs/first.jsonl").stat().st_mode & 0o077 == 0


def test_a_run_cut_at_any_record_resumes_without_repeating_a_call(agent, marks, home):
    whole = agent(SCRIPT).run("Count.", run_id="whole")
    lines = (home / "runs/whole.jsonl").read_bytes().splitlines(keepends=True)
    for kept in range(2, len(lines) + 1):
        (home / "runs/cut.jsonl").write_bytes(b"".join(lines[:kept]) + b'{"type": "torn')
        types = [json.loads(line).get("type") for line in lines[:kept]]
        marks.clear()
        result = agent(SCRIPT[types.count("model_replied") :]).resume("cut")
        assert (result.answer, result.usage.model_calls) == (whole.answer, 3)
        assert marks == ["a", "b", "c"][types.count("tool_started") :]
        assert records(home, "cut")[-1]["type"] == "run_finished"


def test_closing_the_stream_is_journalled_as_a_cancellation(agent, home):
    stream = agent(SCRIPT).stream("Count.", run_id="left")
    next(event for event in stream if isinstance(event, events.ToolFinished))
    with pytest.raises(OxcartError, match="still going on"):
        agent([]).resume("left")
    stream.close()
    assert records(home, "left")[-1]["result"]["status"] == "cancelled"


@pytest.mark.parametrize("run_id", ["../up", "", "a/b", ".hidden", "x" * 300])
def test_an_id_cannot_become_another_path(agent, run_id):
    with pytest.raises(OxcartError, match="cannot be a run id"):
        agent([]).run("Hi.", run_id=run_id)
    with pytest.raises(OxcartError, match="cannot be a conversation name"):
        agent([]).run("Hi.", conversation=run_id)


def test_a_taken_unknown_or_newer_run_is_refused(agent, home):
    agent(["Hi."]).run("Hi.", run_id="one")
    with pytest.raises(OxcartError, match="already a run 'one'"):
        agent([]).run("Hi.", run_id="one")
    with pytest.raises(OxcartError, match="no run 'two'"):
        agent([]).resume("two")
    path = home / "runs/one.jsonl"
    path.write_bytes(path.read_bytes().replace(b'"version": 1', b'"version": 2'))
    with pytest.raises(OxcartError, match="newer Oxcart"):
        agent([]).resume("one")


def test_a_write_that_the_disk_refuses_leaves_the_journal_whole(agent, home):
    resource = pytest.importorskip("resource")
    counting = agent(SCRIPT)
    agent(SCRIPT).run("Count.", run_id="room")
    up_to_evidence = sum(map(len, (home / "runs/room.jsonl").read_bytes().splitlines(keepends=True)[:3]))
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (up_to_evidence + 20, before[1]))
    try:
        with pytest.raises(OxcartError, match=r"Cannot write to .*OXCART_HOME"):
            counting.run("Count.", run_id="full")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)
    assert records(home, "full")[-1]["type"] == "evidence_gathered"
    assert agent(SCRIPT).resume("full").status == "success"


def test_a_conversation_outlives_a_question_that_was_too_long(agent):
    agent(["Noted."]).run("My boat is Wren.", conversation="小船")
    assert agent([]).run("word " * 20_000, conversation="小船").status == "context_overflow"
    engine = ScriptedEngine(["Wren."])
    assert Agent(engine, tools=[]).run("Its name?", conversation="小船").status == "success"
    assert "My boat is Wren." in engine.prompts[0]
