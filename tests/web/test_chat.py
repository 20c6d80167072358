"""Runs and conversations through the API."""

import jsonschema

from oxcart import Agent
from oxcart.core.errors import EngineError
from oxcart.core.events import RunStarted
from oxcart.testing import ScriptedEngine, call
from oxcart.web import turns
from support.web import eventually, serving_folder

SUM = call("table_query", sql="SELECT fish, sum(kilos) FROM catch GROUP BY fish ORDER BY fish")


def written_so_far(served, run_id, text):
    draft = ""
    for event in served.events(run_id):
        draft += event["text"] if event["type"] == "text_delta" else ""
        if draft == text:
            return True
    return False


def test_a_run_streams_events_that_fit_the_published_schema(served):
    run_id = served.start("How much of each fish is in catch.csv?", SUM, "Cod: 15.5… Hake: 7.")
    events = []
    for event in served.events(run_id):
        events.append(event)
        if event["type"] == "text_delta":
            served.engine.go_on.set()
    kinds = [event["type"] for event in events]
    assert kinds.index("tool_started") < kinds.index("tool_finished") < kinds.index("text_delta")
    assert "".join(each["text"] for each in events if each["type"] == "text_delta").startswith("Cod")
    assert events[kinds.index("tool_finished")]["result"]["output"]["rows"] == [["cod", 15.5], ["hake", 7]]
    assert events[-1] == {"type": "end", "status": "success", "error": None}
    api = served.http.get("/openapi.json").json()
    data = api["components"]["schemas"]["SentEvent"]["properties"]["data"]
    validator = jsonschema.Draft202012Validator(api | data["contentSchema"])
    assert all(map(validator.is_valid, events))
    assert not validator.is_valid({"type": "text_delta"})


def test_a_follower_that_comes_back_is_told_everything_again(served):
    run_id = served.start("Tell me slowly", "One part… and the rest.")
    assert written_so_far(served, run_id, "One part")
    assert written_so_far(served, run_id, "One part")
    (heading,) = served.get("/conversations")
    assert (heading["title"], heading["is_busy"]) == ("Tell me slowly", True)
    served.engine.go_on.set()
    assert served.result(run_id)["answer"] == "One part… and the rest."


def test_a_conversation_goes_on_after_a_restart_and_is_only_its_folders(folder, tmp_path):
    with serving_folder(folder) as served:
        served.ask("My boat is blue", conversation="boat")
    with serving_folder(folder) as served:
        served.ask("And the sail?", conversation="boat")
        assert "You said: My boat is blue" in served.engine.prompts[-1]
        assert [run["prompt"] for run in served.get("/conversations/boat")] == [
            "My boat is blue",
            "And the sail?",
        ]
    (tmp_path / "other").mkdir()
    with serving_folder(tmp_path / "other") as served:
        assert served.get("/conversations") == []
        run_id = served.get("/runs", everywhere=True)["runs"][0]["run_id"]
        assert served.http.post(f"/api/runs/{run_id}/resume", json={}).status_code == 409
        assert served.http.delete("/api/conversations/boat").status_code == 404
    with serving_folder(folder) as served:
        served.http.delete("/api/conversations/boat").raise_for_status()
        assert served.get("/runs") == {"runs": [], "total": 0}


def test_a_stopped_run_frees_its_place_and_can_be_resumed(served):
    slow = served.start("Slowly", "One part… never.", "Second try.", conversation="a")
    assert written_so_far(served, slow, "One part")
    assert served.http.post("/api/runs", json={"prompt": "Too", "conversation": "a"}).status_code == 409
    assert served.http.delete("/api/conversations/a").status_code == 409
    waiting, dropped = served.start("Next"), served.start("Never mind", conversation="b")
    served.post(f"/runs/{dropped}/stop")
    assert [(run["prompt"], run["status"]) for run in served.get("/conversations/b")] == [
        ("Never mind", "cancelled")
    ]
    served.post(f"/runs/{slow}/stop")
    assert served.result(waiting)["answer"] == "You said: Next"
    assert served.get(f"/runs/{slow}")["status"] == "cancelled"
    served.post(f"/runs/{slow}/resume")
    assert served.result(slow)["answer"] == "Second try."


def test_a_call_waits_for_its_own_verdict(served):
    letters = call("send_letter", to="the harbour"), call("send_letter", to="the bank")
    paused = served.ask("Write to both", *letters, "One was sent.")
    run_id, first = paused["run_id"], paused["pending"]["id"]
    assert (paused["status"], served.sent) == ("needs_approval", [])
    served.set(tools_off=["calculator"]).raise_for_status()
    lacking = served.http.post(f"/api/runs/{run_id}/resume", json={"approve": True})
    assert "had the tool calculator" in lacking.json()["error"]["message"]
    served.set(tools_off=[]).raise_for_status()
    served.post(f"/runs/{run_id}/resume", approve=True, call_id=first)
    assert served.result(run_id)["pending"]["args"] == {"to": "the bank"}
    again = served.http.post(f"/api/runs/{run_id}/resume", json={"approve": True, "call_id": first})
    assert again.status_code == 409
    served.post(f"/runs/{run_id}/resume", approve=False, reason="Not the bank.")
    assert (served.result(run_id)["status"], served.sent) == ("success", ["the harbour"])
    assert "Not the bank." in served.engine.prompts[-1]


def test_a_full_queue_is_refused_and_nothing_in_it_is_lost(served, monkeypatch):
    monkeypatch.setattr(turns, "MOST_WAITING", 5)
    first = served.start("Hold on", "Wait… done.")
    waiting = [served.start(f"Number {number}") for number in range(5)]
    refused = served.http.post("/api/runs", json={"prompt": "One too many"})
    assert (refused.status_code, refused.headers["retry-after"]) == (429, "5")
    served.engine.go_on.set()
    assert served.result(first)["status"] == "success"
    assert [served.result(each)["answer"] for each in waiting] == [f"You said: Number {n}" for n in range(5)]


def test_a_failed_engine_ends_one_run_only(served):
    assert served.ask("Break", EngineError("It broke."))["error"] == "It broke."
    crashed = served.start("Crash", ZeroDivisionError("A bug."), "Mended.")
    for _ in ("at the time", "afterwards"):
        assert served.result(crashed) == {"type": "end", "status": "failed", "error": "A bug."}
    served.post(f"/runs/{crashed}/resume")
    assert served.result(crashed)["answer"] == "Mended."


def test_a_damaged_run_hides_nothing_else_and_can_be_deleted(served, home):
    first, second = (served.ask(prompt, conversation="c")["run_id"] for prompt in ("One", "Two"))
    journal = home / "runs" / f"{first}.jsonl"
    whole = journal.read_bytes()
    for damaged in (whole.replace(b'"at"', b'"on"'), whole.replace(b'"run_started"', b"")):
        journal.write_bytes(damaged)
        assert [run["status"] for run in served.get("/conversations/c")] == ["unreadable", "success"]
        assert (len(served.get("/conversations")), served.get("/runs")["total"]) == (1, 2)
        assert served.http.get(f"/api/runs/{first}/prompts").status_code == 409
    served.http.delete(f"/api/runs/{first}").raise_for_status()
    assert [run["run_id"] for run in served.get("/conversations/c")] == [second]


def test_a_model_that_cannot_be_loaded_is_told_and_the_question_kept(folder, tmp_path):
    (tmp_path / "bad.gguf").write_text("no model")
    with serving_folder(folder, preferences={"model": str(tmp_path / "bad.gguf")}) as served:
        assert "is not a GGUF model" in eventually(lambda: served.get("/status")["model"]["error"])
        assert served.ask("Hello", conversation="c")["status"] == "failed"
        assert [run["prompt"] for run in served.get("/conversations/c")] == ["Hello"]
        served.set(model="mock").raise_for_status()
        assert "42" in served.ask("Calculate 6*7")["answer"]
        assert served.get("/status")["model"]["state"] == "ready"


def test_another_programs_run_is_followed_and_its_prompts_are_those_that_were_sent(served, folder):
    def double(number: int) -> int:
        """Double it."""
        return 2 * number

    engine = ScriptedEngine([call("double", number=21), "42."])
    with Agent(engine, tools=[double], workspace=folder) as agent:
        steps = agent.stream("Double 21, 好吗?", run_id=(run_id := "theirs"))
        eventually(lambda: isinstance(next(steps), RunStarted))
        followed = served.events(run_id)
        assert next(followed)["type"] == "run_started"
        for verb in ("stop", "resume"):
            assert served.http.post(f"/api/runs/{run_id}/{verb}", json={}).status_code == 409
        list(steps)
    assert [event["type"] for event in followed][-2:] == ["run_finished", "end"]
    assert served.get(f"/runs/{run_id}/prompts") == engine.prompts
    assert served.get("/runs")["runs"][0]["answer"] == "42."


def test_stopping_the_server_leaves_a_run_that_can_be_resumed(folder):
    with serving_folder(folder) as served:
        run_id = served.start("Slowly", "One part… never.")
        assert written_so_far(served, run_id, "One part")
    with serving_folder(folder) as served:
        served.post(f"/runs/{run_id}/resume")
        assert served.result(run_id)["answer"] == "You said: Slowly"


def test_an_export_tells_how_each_turn_ended_and_what_it_wrote(served):
    letter, note = call("send_letter", to="the bank"), call("file_writer", path="note.md", content="Ahoy")
    served.ask("Post it", letter, conversation="c")
    slow = served.start("Write a note slowly", note, "One part… never.", conversation="c")
    assert written_so_far(served, slow, "One part")
    served.post(f"/runs/{slow}/stop")
    served.result(slow)
    served.ask("Break", EngineError("It broke."), conversation="c")
    served.ask("给银行写信", letter, conversation="c")
    blocks = served.http.get("/api/conversations/c/export").text.strip().split("\n\n")
    assert [each for each in blocks if not each.startswith("- notes/")] == [
        "## Post it",
        "> send_letter was not run, since the conversation went on.",
        "## Write a note slowly",
        "One part",
        "> This answer was stopped before its end.",
        "Files written: note.md",
        "## Break",
        "> This answer was not finished. It broke.",
        "## 给银行写信",
        "> send_letter 在等待批准，还没有执行。",
    ]
