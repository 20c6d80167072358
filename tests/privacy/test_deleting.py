"""What is deleted is nowhere under the home."""

import json
import os
import time
from contextlib import closing

import pytest

from oxcart import Agent, Memory, OxcartError, Turn
from oxcart.core.journal.typed import TypedLines
from oxcart.events import EvidenceGathered
from oxcart.testing import ScriptedEngine, call
from support.run_files import command, run
from support.web import eventually, serving_folder

SECRET = "My locker code is zebrafish4821."


@pytest.fixture(autouse=True)
def _no_embeddings(monkeypatch):
    monkeypatch.setenv("OXCART_EMBEDDING_MODEL", "none")


@pytest.fixture
def ask(folder):
    def ask(prompt, *replies, budget=None, **options):
        engine = ScriptedEngine(replies)
        with Agent(engine, workspace=folder, memory=Memory(), tools=[], context_budget=budget) as agent:
            agent.run(prompt, **options)
        return engine.prompts[-1]

    return ask


def holding(place, word="zebrafish"):
    files = (each for each in place.rglob("*") if each.is_file())
    return [str(each.relative_to(place)) for each in files if word.encode() in each.read_bytes().lower()]


@pytest.mark.parametrize("replies", [["Noted: zebrafish4821."], [call("remember", text=SECRET), "Noted."]])
def test_a_deleted_run_leaves_no_text_and_takes_no_other_turn_with_it(ask, home, replies):
    ask(SECRET, *replies, run_id="told", conversation="c")
    ask("My boat is called Wren.", "A fine name.", conversation="c")
    ask("Say that code again?", "It is zebrafish4821.", conversation="c")
    assert "zebrafish" in ask("What is my locker code?", "zebrafish4821", conversation="d")
    ask("Thanks.", "Welcome.", conversation="d")
    TypedLines(home).change(lambda _: [SECRET, "Thanks."])
    assert command("runs", "delete", "told").out == "Deleted 1 run.\n"
    assert holding(home) == []
    assert TypedLines(home).read() == ["Thanks."]
    assert "A fine name." in ask("And?", "So.", conversation="c")
    assert "Wren" in ask("What is my boat called?", "Wren.")


def test_a_deleted_turn_leaves_the_compactions_summaries_and_history_of_a_long_conversation(ask, home):
    ask(SECRET, "Noted.", run_id="told", conversation="c")
    for number in range(12):
        ask(f"How is tide {number}?", *["High. " * 140] * 3, conversation="c", budget=1800)
    assert any(name.startswith("memory/history") for name in holding(home))
    command("runs", "delete", "told")
    assert holding(home) == []
    assert "tide 8" in ask("And?", "So.", conversation="c")


def test_the_pages_delete_forgets(folder, home):
    with serving_folder(folder) as served:
        served.ask(SECRET, "Noted.", conversation="c")
        eventually(lambda: served.get("/memories")["total"])
        served.http.delete("/api/conversations/c").raise_for_status()
        assert holding(home) == []


def test_removing_a_dropped_file_forgets_its_text_and_keeps_the_questions(folder, home):
    with serving_folder(folder) as served:
        served.http.post(
            "/api/uploads/safe.txt", content=b"The safe opens with zebrafish."
        ).raise_for_status()
        assert served.ask("What opens the safe?", "The word zebrafish.", conversation="c")["sources"]
        served.ask("Spell it?", "zebrafish", conversation="c")
        served.ask("What is the mooring fee?", "415 pounds.", conversation="c")
        eventually(lambda: "415" in str(served.get("/memories/mem_conversation_c")))
        served.http.delete("/api/uploads/safe.txt").raise_for_status()
        assert holding(home) == []
        first, _, last = served.get("/conversations/c")
        assert (first["prompt"], last["answer"]) == ("What opens the safe?", "415 pounds.")
        assert "uploaded/safe.txt, which has been removed" in first["answer"]
        assert served.ask("Hello?", "Hello.", conversation="c")["status"] == "success"


def test_forget_covers_the_saved_turns_that_repeat_the_fact_and_no_others(home):
    turns = [
        Turn(f"Remember that {SECRET} I like tea.", "Noted: zebrafish4821."),
        Turn("What is my locker code?", "zebrafish4821"),
        Turn("The shop is closed on Mondays.", "Noted."),
        Turn("The shop is closed on Sundays.", "Noted."),
        Turn("My locker is on floor 2.", "Noted."),
    ]
    with Memory() as memory:
        memory.add(SECRET, id="locker")
        memory.add("My locker code is 7733.", id="locker")
        memory.add("The shop is closed on Mondays.", id="shop")
        memory.save_conversation("c", turns, workspace="a")
        memory.save_conversation("only", turns[1:2])
        with pytest.raises(OxcartError, match="no memory 'lost'"):
            memory.forget("locker", "lost")
        assert len(memory.all()) == 4
        memory.forget("locker", "shop")
        (left,) = memory.all()
    assert holding(home) == holding(home, "mondays") == []
    assert all(each in left.text for each in ("I like tea.", "Sundays", "floor 2"))


def test_old_runs_are_pruned_with_their_turns_but_not_the_facts_and_no_lock_stays(ask, home):
    ask("The zebrafish is fed.", "Good.", run_id="old")
    ask("My berth is B-77.", call("remember", text="My berth is B-77."), "Noted.", run_id="told")
    ask("Hello?", "Hello.", run_id="new")
    run({"user_input": "What is 2+2?"}, "--llm_mode", "mock")
    assert [*home.glob("runs/.*"), *home.glob("locks/*")] == []
    (home / "runs/.killed.lock").touch()
    for name in ("old", "told"):
        os.utime(home / f"runs/{name}.jsonl", (0, time.time() - 40 * 86400))
    assert command("runs", "prune", "--older-than", "30", "--dry-run").out.endswith(
        "2 runs would be deleted.\n"
    )
    assert command("runs", "prune", "--older-than", "8w").out == "Deleted 0 runs.\n"
    assert command("runs", "prune", "--older-than", "30d").out == "Deleted 2 runs.\n"
    assert "Give a number of days" in command("runs", "prune", "--older-than", "June").err
    assert (holding(home), list(home.glob("runs/.*")), (home / "runs/new.jsonl").exists()) == ([], [], True)
    assert "B-77" in ask("What is my berth?", "B-77")


def test_a_turn_that_loses_copied_text_keeps_its_times(ask, folder, home):
    ask(SECRET, "Noted.", run_id="told", conversation="c")
    with Agent(ScriptedEngine(["Yes."] * 2), workspace=folder, memory=Memory(), tools=[]) as agent:
        with closing(agent.stream("What is my locker code?", run_id="later")) as events:
            next(each for each in events if isinstance(each, EvidenceGathered))
        agent.resume("later")

    def stamps():
        lines = (home / "runs/later.jsonl").read_text().splitlines()[1:]
        return [(each["at"], "resumed" in each) for each in map(json.loads, lines)]

    before = stamps()
    assert "runs/later.jsonl" in holding(home)
    command("runs", "delete", "told")
    assert holding(home) == []
    assert stamps() == before
    assert any(is_resumed for _, is_resumed in before)
