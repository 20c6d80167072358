import json
from pathlib import Path

import pytest

from oxcart import Agent, events
from oxcart.testing import ScriptedEngine, call
from support.chat import chat_server, said
from support.command import error_line, oxcart
from support.long_runs import TASK, page_of, search, searching


@pytest.fixture
def stored():
    agent = Agent(ScriptedEngine([call("calculator", expression="6*7"), "是 42。", "```\x1b[2J", "Fine."]))
    agent.run("六乘七？", run_id="first", conversation="sums")
    agent.run("Sure?", run_id="second", conversation="sums")
    agent.run("Well?", run_id="other")


def listed(*args):
    return {each["run_id"]: each["status"] for each in json.loads(oxcart("runs", *args, "--json").stdout)}


def test_runs_are_listed_latest_first_whatever_state_they_are_in(stored, home):
    (home / "runs/junk.jsonl").write_text("a\nb\nc\n")
    whole = (home / "runs/other.jsonl").read_bytes().splitlines(keepends=True)
    (home / "runs/killed.jsonl").write_bytes(b"".join(whole[:3]))
    (home / "runs/timeless.jsonl").write_bytes(b"".join(whole).replace(b'"at":', b'"when":'))
    (home / "runs/folder.jsonl").mkdir()
    stream = Agent(ScriptedEngine([]), tools=[]).stream("Wait.", run_id="live")
    next(event for event in stream if isinstance(event, events.RunStarted))
    statuses = listed()
    assert [statuses[each] for each in ("live", "killed", "junk")] == ["running", "interrupted", "unreadable"]
    assert statuses["timeless"] == "unreadable"
    assert "still going on" in error_line(oxcart("runs", "delete", "other", "live"))
    assert list(listed("list", "--conversation", "sums")) == ["second", "first"]
    done = oxcart("runs", "--limit", "1")
    assert [line.split()[0] for line in done.stdout.splitlines()] == ["RUN", "live"]
    assert "1 of 7 runs" in done.stderr


def test_a_conversation_is_shown_as_it_went(stored):
    shown = oxcart("runs", "show", "--conversation", "sums").stdout
    places = [shown.index(each) for each in ("> 六乘七？", "calculator(6*7)", "是 42。", "> Sure?")]
    assert places == sorted(places)
    assert "\x1b" not in shown


def test_an_export_has_what_was_compacted_and_overwrites_nothing(stored):
    Agent(searching(12), tools=[search], context_budget=2000).run(TASK, run_id="long")
    text = oxcart("runs", "export", "long", "second").stdout
    assert all(page_of(page) in text for page in range(1, 13))
    assert "## Compacted" in text
    assert "````text\n```" in text
    oxcart("runs", "export", "--conversation", "sums", "--out", "sums.json")
    exported = json.loads(Path("sums.json").read_text("utf-8"))
    assert (exported["version"], exported["runs"][0]["answer"]) == (1, "是 42。")
    assert exported["runs"][1]["events"][0]["prompt"] == "Sure?"
    assert "File exists" in error_line(oxcart("runs", "export", "other", "--out", "sums.json"))


def test_a_conversation_goes_on_without_a_deleted_turn_and_can_be_deleted_whole(stored, home):
    assert "no run 'third'" in error_line(oxcart("runs", "delete", "first", "third"))
    assert oxcart("runs", "delete", "first").stdout == "Deleted 1 run.\n"
    engine = ScriptedEngine(["Yes."])
    Agent(engine).run("Really?", conversation="sums")
    assert ["Sure?" in engine.prompts[0], "六乘七" in engine.prompts[0]] == [True, False]
    assert oxcart("runs", "delete", "--conversation", "sums").stdout == "Deleted 2 runs.\n"
    assert [path.name for path in home.glob("*/[!.]*")] == ["other.jsonl"]
    assert "Name a run" in error_line(oxcart("runs", "delete"))


def test_a_second_process_cannot_drive_a_run():
    with chat_server(said("Hi.")) as (url, requests):
        stream = Agent("any", base_url=url).stream("Wait.", run_id="live")
        next(event for event in stream if isinstance(event, events.RunStarted))
        assert "still going on" in error_line(oxcart("resume", "live"))
    assert requests == []


def test_the_command_keeps_a_conversations_prompt_and_a_runs_strategy():
    with chat_server(said("One."), (400, {}, b"Down."), said("Two.")) as (url, requests):
        ask = ("ask", "--model", "any", "--base-url", url, "--conversation", "c")
        oxcart(*ask, "First.", "--system-prompt", "You are a pilot.", "--instructions", "Use knots.")
        error_line(oxcart(*ask, "Second.", "--context-strategy", "none"))
        assert oxcart("resume").stdout == "Two.\n"
    texts = [message["content"] for message in requests[-1]["messages"]]
    assert texts == ["You are a pilot.\nUse knots.", "First.", "One.", "Second."]
    assert ["read_result" in str(each["tools"]) for each in requests] == [True, False, False]


def test_a_run_that_overflowed_is_resumed_with_a_larger_budget():
    with chat_server(said("Two.")) as (url, _):
        error_line(
            oxcart("ask", "Gull. " * 900, "--model", "any", "--base-url", url, "--context-budget", "900")
        )
        assert oxcart("resume", "--context-budget", "9000").stdout == "Two.\n"


def test_an_option_before_the_subcommand_is_not_ignored(stored):
    assert "after `oxcart runs list`" in error_line(oxcart("runs", "--conversation", "sums", "list"))


def test_a_handle_is_not_given_twice_after_a_turn_is_deleted():
    for page in (1, 2, 3):
        engine = ScriptedEngine([call("search", page=page), "So."])
        Agent(engine, tools=[search], context_budget=6000).run(TASK, run_id=f"t{page}", conversation="c")
        if page == 2:
            oxcart("runs", "delete", "t1")
    assert [engine.prompts[-1].count(f"has it as {handle}.") for handle in ("r2", "r3")] == [1, 1]
