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


def test_tools_count_every_call_that_ran_and_no_other(served):
    served.ask("Add", call("calculator", expression="1+1"), "2.")
    assert served.post("/tools/calculator", expression="1/0")["error"]["code"] == "invalid_expression"
    served.engine.scripts["Add more"] = [call("calculator", expression="2+2"), "4."]
    served.ended(served.post("/batches", questions=["Add more"]))
    denied = served.ask("Write", call("send_letter", to="the bank"), "Not sent.")["run_id"]
    served.post(f"/runs/{denied}/resume", approve=False)
    assert served.result(denied)["answer"] == "Not sent."
    stats = {tool["name"]: tool["stats"] for tool in served.get("/tools")}
    assert [stats["calculator"]["calls"], stats["calculator"]["failures"], stats["send_letter"]["calls"]] == [
        3,
        1,
        0,
    ]


def test_a_listed_memory_leaves_out_its_table(served):
    Memory().add("Two.\n\n| boat | fee |\n|---|---|\n| Tern | 4 |\n\nThat is all.")
    assert served.get("/memories")["memories"][0]["snippet"] == "Two. … That is all."


def test_an_edited_memory_loses_a_title_that_was_its_old_text(served):
    Memory().add("Tea is at four.", "tea", title="Tea is at four")
    Memory().add("It is at the back.", "door", title="The door")
    served.ask("The code is 4471.", conversation="c")
    eventually(lambda: served.get("/memories")["total"] == 3)
    for each in Memory().all():
        text = each.text.replace("four", "five").replace("4471", "9000").replace("back", "side")
        served.http.put(f"/api/memories/{each.id}", json={"text": text}).raise_for_status()
    titles = {each["title"] for each in served.get("/memories")["memories"]}
    assert titles == {"Tea is at five.", "The door", "The code is 9000."}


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
            (task,) = served.ended(served.post("/batches", questions=["Hello"]))["tasks"]
    assert (task["answer"], requests[-1]["model"]) == ("Aye.", "other:4b")
