"""A setting has the same effect on what the model is sent, wherever it is given."""

import json
import os
from dataclasses import fields
from pathlib import Path
from unittest import mock

import pytest

from oxcart import Agent
from oxcart.settings import Settings, flags
from support.chat import as_json, chat_server, said
from support.run_files import calls, command, put
from support.settings import trusted_settings
from support.web import eventually, serving_folder

QUESTION = "What is the mooring fee in boat.md?"
EFFECTS = {
    "model": ("other", lambda sent: sent[0]["model"] == "other"),
    "profile": ("guided", lambda sent: "tools" not in sent[0]),
    "style": ("react", lambda sent: "Action Input" in text_of(sent[0])),
    "system_prompt": ("You are a ship's clerk.", lambda sent: "a ship's clerk" in text_of(sent[0])),
    "instructions": ("Use pounds.", lambda sent: "Use pounds." in text_of(sent[0])),
    "max_steps": (1, lambda sent: len(sent) == 2),
    "context_budget": (700, lambda sent: not sent),
    "context_size": (300, lambda sent: not sent),
    "context_strategy": ("none", lambda sent: "read_result" not in text_of(sent[0])),
    "evidence": (False, lambda sent: "415" not in text_of(sent[0])),
    "dialect": ("prompt_json", lambda sent: "tools" not in sent[0]),
    "thinking": (True, lambda sent: sent[0]["chat_template_kwargs"]["enable_thinking"]),
    "temperature": (0.35, lambda sent: sent[0]["temperature"] == 0.35),
    "top_p": (0.45, lambda sent: sent[0].get("top_p") == 0.45),
    "max_tokens": (77, lambda sent: sent[0].get("max_tokens") == 77),
}
NOT_IN_A_REQUEST = {"base_url", "timeout", "engine", "dir", "out", "tools", "readers", "memory"}


def text_of(request):
    return json.dumps(request)


def as_flags(given):
    for key, value in given.items():
        flag = key.replace("_", "-")
        yield from (
            [f"--{flag}" if value else f"--no-{flag}"] if isinstance(value, bool) else [f"--{flag}", value]
        )


def as_arguments(given):
    return {flags()[key][0]: value for key, value in given.items()}


def python(folder, given):
    Agent(workspace=folder, **as_arguments(given)).run(QUESTION)


def ask(folder, given):
    command("ask", QUESTION, "--dir", folder, "--no-memory", *as_flags(given))


def variables(folder, given):
    with mock.patch.dict(os.environ, {f"OXCART_{key.upper()}": str(value) for key, value in given.items()}):
        ask(folder, {})


def toml(folder, given):
    file = trusted_settings("".join(f"{key} = {json.dumps(value)}\n" for key, value in given.items()))
    ask(folder, {})
    file.unlink()


def batch(folder, given):
    tasks = put("tasks.csv", f"user_input\n{QUESTION}\n")
    command("run", "--input", tasks, "--outdir", "out", "--dir", folder, *as_flags(given))


def evaluation(folder, given):
    put("suite/tasks.jsonl", json.dumps({"id": "fee", "prompt": QUESTION, "check": {"number": 415}}))
    put("suite/workspace/boat.md", (folder / "notes/boat.md").read_text())
    command("eval", "suite", *as_flags(given))


def page(folder, given, act=lambda served: served.ask(QUESTION)):
    arguments = as_arguments(given)
    chosen = ("model", "profile", "style", "system_prompt", "instructions", "max_steps")
    preferences = {key: arguments.pop(key) for key in chosen if key in arguments}
    with serving_folder(folder, preferences, model=None, tools=None, memory=False, **arguments) as served:
        act(served)


def page_batch(folder, given):
    def submit(served):
        name = served.post("/batches", questions=[QUESTION])["id"]
        eventually(lambda: served.get(f"/batches/{name}")["batch"]["state"] not in ("queued", "running"))

    page(folder, given, submit)


def sent_by(front_end, folder, given):
    def reply():
        if QUESTION not in text_of(requests[-1]):
            return said("OK.")
        return calls("calculator", expression=f"{len(requests)} + 1") if len(requests) < 5 else said("Done.")

    with chat_server(reply, owner="vllm") as (url, requests):
        front_end(folder, {"base_url": url, "model": "m"} | given)
    return [each for each in requests if QUESTION in text_of(each)]


@pytest.mark.parametrize("front_end", [python, ask, variables, toml, batch, evaluation, page, page_batch])
def test_each_setting_has_its_effect(front_end, folder):
    plain = sent_by(front_end, folder, {})
    assert [key for key, (_, shows) in EFFECTS.items() if shows(plain)] == []
    assert [
        key for key, (value, shows) in EFFECTS.items() if not shows(sent_by(front_end, folder, {key: value}))
    ] == []


def test_every_flag_is_tried_and_every_setting_is_documented():
    assert flags().keys() == EFFECTS.keys() | NOT_IN_A_REQUEST
    page = (Path(__file__).parents[2] / "docs/configuration.md").read_text("utf-8")
    assert [each.name for each in fields(Settings) if f"`{each.name}`" not in page] == []


def test_a_resumed_run_keeps_its_settings(folder):
    given = {
        key: EFFECTS[key][0] for key in ("model", "instructions", "thinking", "temperature", "max_tokens")
    }
    with chat_server(as_json(400, {"error": "no"}), said("415."), owner="vllm") as (url, requests):
        ask(folder, given | {"base_url": url})
        assert command("resume").code == 0
    assert requests[0] == requests[-1]
    assert len(requests) == 2


def test_the_pages_batch_has_the_profiles_key_and_no_tool_that_is_off(folder, monkeypatch):
    monkeypatch.setenv("OFFICE_KEY", "secret")
    with chat_server(said("415."), owner="vllm") as (url, requests):
        trusted_settings(
            f'[profiles.office]\nmodel = "m"\nbase_url = "{url}"\napi_key_env = "OFFICE_KEY"\n'
            "temperature = 0.35\nthinking = true"
        )
        preferences = {"profile": "office", "tools_off": ["code_executor"]}
        with serving_folder(folder, preferences, model=None) as served:
            served.http.post("/api/batches/files/tasks.csv", content=f"user_input\n{QUESTION}\n")
            eventually(lambda: served.get("/batches")[0]["state"] == "finished")
    (sent,) = requests
    offered = {each["function"]["name"] for each in sent["tools"]}
    assert (sent["key"], sent["temperature"]) == ("Bearer secret", 0.35)
    assert sent["chat_template_kwargs"]["enable_thinking"]
    assert offered & {"calculator", "code_executor"} == {"calculator"}
