"""Settings, and the memory, tools and batches that they bear on."""

from oxcart import Memory
from oxcart.testing import call
from support.chat import chat_server, said
from support.settings import trusted_settings
from support.web import eventually, serving_folder


def test_settings_hold_from_the_next_run_and_after_a_restart(folder):
    with serving_folder(folder) as served:
        begun = served.start("Slowly", "One part… last.")
        eventually(lambda: served.engine.prompts)
        served.set(system_prompt="Be a parrot.", tools_off=["calculator"], max_steps=1).raise_for_status()
        served.engine.go_on.set()
        assert served.result(begun)["status"] == "success"
        assert served.ask("Read", call("file_reader", path="catch.csv"), "Read.")["status"] == "max_steps"
        assert ["calculator" in prompt for prompt in served.engine.prompts[:2]] == [True, False]
        assert "Be a parrot." in served.engine.prompts[-1]
    with serving_folder(folder, preferences={"style": "react"}) as served:
        saved = served.get("/settings")
        assert (saved["system_prompt"], saved["style"]) == ("Be a parrot.", "react")


def test_bad_settings_change_nothing_and_every_choice_works(served):
    before, choices = served.get("/settings"), served.get("/settings/choices")
    for bad in (
        {"model": "none"},
        {"style": "none"},
        {"profile": "none"},
        {"system_prompt": "none"},
        {"max_steps": 0},
    ):
        assert served.set(**bad).status_code in (400, 422), bad
    assert served.get("/settings") == before
    for style in choices["styles"]:
        served.set(model="mock", style=style).raise_for_status()
    assert served.ask("Hello")["answer"].startswith("[mock]")


def test_which_memories_are_loaded_and_saved(served, folder):
    Memory().add("The dinghy is called Tern.", "dinghy", workspace=folder)
    Memory().add("Tea is at four.", "tea")

    def loaded(**settings):
        served.set(**settings).raise_for_status()
        served.ask("What is the dinghy called?", "I would rather not say.")
        return [word for word in ("Tern", "Tea") if word in served.engine.prompts[-1]]

    assert loaded(save_memory="none") == ["Tern"]
    assert loaded(recall=False) == []
    assert loaded(load_global=True) == ["Tea"]
    assert loaded(load_global=False, load_ids=["dinghy", "gone"]) == ["Tern"]
    assert served.get("/memories")["total"] == 2
    loaded(save_memory="global")
    eventually(lambda: served.get("/memories")["total"] == 3)
    assert served.get("/memories")["memories"][0]["is_global"]


def test_a_memory_is_found_edited_and_forgotten(served, tmp_path):
    Memory().add("The key is under the mat.", "keys/front door")
    Memory().add("The key is elsewhere.", workspace=tmp_path / "other")
    path = "/memories/keys%2Ffront%20door"
    assert [each["id"] for each in served.get("/memories", query="key")["memories"]] == ["keys/front door"]
    edit = {"text": "钥匙在抽屉里。", "updated_at": served.get(path)["memory"]["updated_at"]}
    assert [served.http.put(f"/api{path}", json=edit).status_code for _ in range(2)] == [200, 409]
    assert Memory()["keys/front door"].text == "钥匙在抽屉里。"
    assert [each["text"] for each in served.get(path)["history"]] == ["The key is under the mat."]
    assert [served.http.delete(f"/api{path}").status_code for _ in range(2)] == [204, 404]


def test_tools_count_the_chats_calls_and_the_tries(served):
    served.ask("Add", call("calculator", expression="1+1"), "2.")
    assert served.post("/tools/calculator", expression="1/0")["error"]["code"] == "invalid_expression"
    stats = {tool["name"]: tool["stats"] for tool in served.get("/tools")}["calculator"]
    assert (stats["calls"], stats["failures"]) == (2, 1)


def finished(served, batch):
    eventually(lambda: served.get(f"/batches/{batch['id']}")["batch"]["report"])
    return served.get(f"/batches/{batch['id']}")


def test_a_batch_reads_the_folder_and_its_report_outlives_the_server(folder):
    with serving_folder(folder, preferences={"model": "mock"}) as served:
        tasks = "user_input,colour\nCalculate 6*7,red\n请帮我读取 notes/钥匙.txt,蓝色\n".encode("gbk")
        batch = served.http.post("/api/batches/files/任务.csv", content=tasks).raise_for_status().json()
        first, second = finished(served, batch)["tasks"]
        encoding, unknown = finished(served, batch)["batch"]["warnings"]
        assert ("GB18030" in encoding, "colour" in unknown) == (True, True)
        assert (first["question"], first["answer"][-2:]) == ("Calculate 6*7", "42")
        assert "27 号储物柜" in second["answer"]
        bad = served.http.post("/api/batches/files/bad.jsonl", content=b'{"conversation_id": "a"}\n{')
        assert bad.json()["error"]["message"].startswith("bad.jsonl, line 1: user_input is missing")
    with serving_folder(folder) as served:
        (listed,) = served.get("/batches")
        assert (listed["name"], listed["state"], listed["succeeded"]) == ("任务", "finished", 2)
        assert "2 success" in served.http.get("/api/files", params={"path": listed["report"]}).text


def test_a_stopped_batch_reports_what_was_done(folder):
    released = []

    def stalled():
        eventually(lambda: released)
        return said("Late.")

    with (
        chat_server(said("Early."), stalled, owner="vllm") as (url, requests),
        serving_folder(folder, model=None, base_url=url, concurrency=1) as served,
    ):
        batch = served.post("/batches", questions=["One?", "Two?", "Three?"])
        eventually(lambda: len(requests) == 2)
        served.post(f"/batches/{batch['id']}/stop")
        report = finished(served, batch)
        released.append(True)
    assert report["batch"]["state"] == "stopped"
    assert [task["status"] for task in report["tasks"]] == ["success", "unfinished", "unfinished"]


def test_the_server_that_the_file_names_takes_any_models_name(folder, tmp_path):
    with chat_server(said("Aye."), owner="vllm") as (url, requests):
        trusted_settings(f"base_url = '{url}'")
        with serving_folder(folder, model=None) as served:
            served.set(model="other:4b").raise_for_status()
            assert (served.ask("Hello")["answer"], requests[-1]["model"]) == ("Aye.", "other:4b")
            assert served.get("/settings/choices")["downloadable_models"] == []


def test_a_batch_goes_to_the_server_of_the_chosen_profile(folder, tmp_path):
    with chat_server(said("Aye."), owner="vllm") as (url, requests):
        trusted_settings(f"[profiles.far]\nbase_url = '{url}'\nmodel = 'other:4b'")
        with serving_folder(folder, model=None, preferences={"profile": "far"}) as served:
            (task,) = finished(served, served.post("/batches", questions=["Hello"]))["tasks"]
    assert (task["answer"], requests[-1]["model"]) == ("Aye.", "other:4b")
