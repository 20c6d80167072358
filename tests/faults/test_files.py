"""A file that changes under a run, and two agents that share everything."""

import json
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from oxcart import Agent, Memory
from oxcart.files.tables.catalog import Catalog
from oxcart.files.workspace import File
from oxcart.testing import ScriptedEngine, call

NOTE = "{} changed during this run, so what was read may be out of date or incomplete. Ask again."


def rewrite(path, text):
    """A file system's clock lags by up to a tick, so this writes until it has caught up."""
    now = time.time_ns()
    while path.write_text(text) and path.stat().st_mtime_ns <= now:
        time.sleep(0.002)


@pytest.mark.parametrize(
    ("name", "step", "calls"),
    [
        ("notes/boat.md", (File, "read_bytes"), []),
        ("notes/boat.md", (File, "read_bytes"), [call("file_reader", path="boat.md")]),
        ("catch.csv", (Catalog, "_open"), [call("table_query", sql="SELECT sum(kilos) FROM catch")]),
    ],
    ids=["as evidence", "by a tool", "in the worker"],
)
def test_a_file_changed_while_it_is_read_is_told_and_not_trusted_later(
    folder, monkeypatch, name, step, calls
):
    read = getattr(*step)

    def read_then_change(*args):
        value = read(*args)
        monkeypatch.setattr(*step, read)
        rewrite(folder / name, "kilos\n520\n")
        return value

    monkeypatch.setattr(*step, read_then_change)
    engine = ScriptedEngine([*calls, "So.", *calls, "So."])
    with Agent(engine, workspace=folder, evidence_first=not calls) as agent:
        first, second = (agent.run(f"What is in {name}?", conversation="c") for _ in range(2))
    assert first.notes == [NOTE.format(name)]
    assert second.notes == [f"{name} changed since the last reading, so earlier answers may be out of date."]
    assert "520" in engine.prompts[-1]


@pytest.mark.parametrize("change", [lambda path: path.write_text("Free."), lambda path: path.unlink()])
def test_a_file_changed_while_the_model_writes_is_told(folder, change):
    engine = ScriptedEngine(lambda _: [change(folder / "notes/boat.md"), "It is 415 pounds."][1])
    with Agent(engine, workspace=folder) as agent:
        assert agent.run("What is the mooring fee?").notes == [NOTE.format("notes/boat.md")]


def test_two_agents_in_one_new_home_conversation_and_output_folder_lose_nothing(folder, home, tmp_path):
    """They share nothing but files and their locks, as two commands would."""
    both = threading.Barrier(2, timeout=120)

    def ask(fish):
        search, write = (
            call("local_file_search", query="fee"),
            call("file_writer", path="a.txt", content=fish),
        )
        replies = iter([search + write, f"Wrote {fish}."])
        engine = ScriptedEngine(lambda _: [both.wait(), next(replies)][1])
        both.wait()
        with Agent(engine, workspace=folder, memory=Memory(embedding_model="none")) as agent:
            return agent.run("Name a fish.", conversation="c")

    with ThreadPoolExecutor(2) as threads:
        results = list(threads.map(ask, ["cod", "hake"]))
    assert [(each.status, each.notes) for each in results] == [("success", [])] * 2
    assert sorted(each.read_text() for each in (tmp_path / "oxcart-output").iterdir()) == ["cod", "hake"]
    turns = json.loads((home / "conversations/c.json").read_text())["runs"]
    assert sorted(turns) == sorted(each.run_id for each in results)
    with Memory() as memory:
        saved = memory["mem_conversation_c"].text
    assert ("Wrote cod." in saved, "Wrote hake." in saved) == (True, True)
