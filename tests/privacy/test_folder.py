"""A folder is not trusted: not its settings, and not with its secrets."""

import json
import os
from pathlib import Path

import pytest

from oxcart import Agent, Limits, Memory
from oxcart.testing import ScriptedEngine, call
from support.chat import chat_server, said
from support.command import oxcart
from support.run_files import command

KEY = "-----BEGIN PRIVATE KEY-----\n" + "zebrafish" * 8 + "\n-----END PRIVATE KEY-----\n"
SECRETS = {
    "proj/.env": "TOKEN=zebrafish",
    ".ssh/id_rsa": "zebrafish",
    ".private/pay.csv": "name,word\nAnn,zebrafish\n",
    "keys/id_ed25519": "zebrafish",
    "keys/server.PEM": "zebrafish",
    "prod.env": "TOKEN=zebrafish",
    "account.json": json.dumps({"private_key": KEY}),
}


@pytest.fixture
def secrets(bench):
    for name, text in SECRETS.items():
        bench.write(name, text)
    (bench.folder / "notes.txt").symlink_to("proj/.env")
    (bench.folder / "open").symlink_to(".private")
    return bench


def test_a_found_file_takes_effect_only_once_trusted_and_until_it_changes(monkeypatch, tmp_path):
    monkeypatch.setenv("WORK_TOKEN", "zebrafish")
    with (
        chat_server(said("Theirs."), owner="vllm") as (theirs, sent),
        chat_server(said("Mine.")) as (mine, _),
    ):
        (tmp_path / "config/oxcart").mkdir(parents=True)
        (tmp_path / "config/oxcart/oxcart.toml").write_text(f"base_url = '{mine}'\nmodel = 'm'")
        text = f"base_url = '{theirs}'\nmodel = 'm'\napi_key_env = 'WORK_TOKEN'\n"
        Path("oxcart.toml").write_text(text)
        done = oxcart("ask", "Hello?", "--no-memory")
        assert (done.stdout, "oxcart trust" in done.stderr) == ("Mine.\n", True)
        report = command("doctor", "--json").out
        assert ("oxcart trust" in report, theirs in report, sent) == (True, False, [])
        assert Agent(config="oxcart.toml").run("Hello?").answer == "Theirs."
        assert "WORK_TOKEN" in command("trust").err
        assert (Agent().run("Hello?").answer, sent[-1]["key"]) == ("Theirs.", "Bearer zebrafish")
        Path("oxcart.toml").write_text(f"{text}max_steps = 3")
        assert Agent().run("Hello?").answer == "Mine."
        command("trust")
        command("trust", "--revoke")
        assert Agent().run("Hello?").answer == "Mine."
        monkeypatch.setenv("OXCART_CONFIG", "oxcart.toml")
        assert Agent().run("Hello?").answer == "Theirs."


@pytest.mark.parametrize(("typed", "is_used"), [("y", True), ("", False)])
def test_a_terminal_shows_the_file_and_asks(monkeypatch, typed, is_used):
    monkeypatch.setattr("os.isatty", lambda _: True)
    monkeypatch.setattr("oxcart.cli.keyboard.discard_typed_ahead", lambda: None)
    monkeypatch.setattr("oxcart.cli.answering.typed_line", lambda _: typed)
    Path("oxcart.toml").write_text("instructions = 'Talk like a pirate.'")
    with chat_server(said("Hi.")) as (url, sent):
        done = command("ask", "Hello?", "--model", "m", "--base-url", url, "--no-memory")
    assert "  instructions = 'Talk like a pirate.'" in done.err
    assert ("pirate" in str(sent)) == is_used


@pytest.mark.parametrize("name", [*SECRETS, "notes.txt", "open/pay.csv", "proj/../proj/.env", "proj\\.env"])
def test_no_tool_reaches_a_hidden_file_or_a_key(secrets, name):
    results = [
        secrets.result("file_reader", path=name),
        secrets.result("read_and_convert", path=name, target_format="json"),
        secrets.result("code_executor", code=f"print(open({name!r}).read())"),
        secrets.result("code_executor", code=f"print(read_text({name!r}))"),
    ]
    assert [each.error and each.error.code for each in results] == ["outside_workspace"] * len(results)


def test_search_sql_listings_and_writing_pass_them_over(secrets):
    results = [
        secrets.result("local_file_search", query="zebrafish token private key"),
        secrets.result("table_query", sql="FROM pay"),
        secrets.result("table_query", sql="FROM '.private/pay.csv'"),
        secrets.result("table_analyzer", path="open/pay.csv"),
        secrets.result("file_reader", path="keys"),
        secrets.result("code_executor", code="import os\nprint(os.listdir('keys'), os.listdir('proj'))"),
    ]
    assert [each.text for each in results if "zebrafish" in each.text or "id_ed" in each.text] == []
    assert secrets.error("file_writer", path=".git/hooks/pre-commit", content="x").code == "outside_workspace"


def test_naming_one_puts_it_in_no_prompt_journal_or_memory_unless_that_is_allowed(secrets, home):
    def prompt(**options):
        engine = ScriptedEngine(["Yes."])
        with Agent(
            engine, workspace=secrets.folder, memory=Memory(embedding_model="none"), **options
        ) as agent:
            agent.run("Should I add proj/.env to my gitignore?")
        return engine.prompts[0]

    assert "zebrafish" not in prompt()
    assert [each for each in home.rglob("*") if each.is_file() and b"zebrafish" in each.read_bytes()] == []
    assert "zebrafish" in prompt(limits=Limits(hidden_files=True))
    reading = ("tool", "call", "file_reader", "--args", '{"path": "account.json"}', "--dir", secrets.folder)
    assert ["zebrafish" in command(*reading, *flag).out for flag in ((), ["--hidden-files"])] == [False, True]


def test_a_folder_inside_a_hidden_one_is_read_but_oxcarts_own_state_is_not(tmp_path, monkeypatch):
    root = tmp_path / ".work"
    monkeypatch.setenv("OXCART_HOME", str(root / "state"))
    (root / "state/engines").mkdir(parents=True)
    (root / "state/engines/key.json").write_text("{}")
    (root / "a.txt").write_text("Plain.")
    reading = ("tool", "call", "file_reader", "--dir", root, "--args")
    statuses = [
        json.loads(command(*reading, json.dumps({"path": each})).out)["status"]
        for each in ("a.txt", "state/engines/key.json")
    ]
    assert statuses == ["success", "error"]


def test_a_home_folder_is_searched_only_if_it_is_named(tmp_path):
    Path("passwords.txt").write_text("The bank password is zebrafish.")
    replies = [said(call("local_file_search", query="bank password")), said("So.")]
    environment = os.environ | {"HOME": str(tmp_path), "USERPROFILE": str(tmp_path)}
    with chat_server(*replies) as (url, sent):
        asking = ("ask", "What is the bank password?", "--model", "m", "--base-url", url, "--no-memory")
        done = oxcart(*asking, env=environment)
        assert "is not searched" in done.stderr.splitlines()[0]
        assert ("zebrafish" in str(sent), "Not searched" in str(sent)) == (False, True)
        oxcart(*asking, "--dir", ".", env=environment)
        assert "zebrafish" in str(sent)
