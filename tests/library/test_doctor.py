"""`oxcart doctor`, the order of settings, and completion."""

import json
import os
import sys
from pathlib import Path

import pytest
from typer.testing import CliRunner

from oxcart import Agent, Memory, OxcartError
from oxcart.cli.main import app
from support.chat import as_json, chat_server, said
from support.command import oxcart
from support.servers import dead_address, serving
from support.settings import trusted_settings
from support.tiny_model import write_tiny_model


@pytest.fixture
def doctor(monkeypatch):
    """The sandbox takes a second to start, so only the first test tries it."""
    monkeypatch.setattr("oxcart.cli.doctor.machine.check_sandbox", list)

    def run(*flags):
        done = CliRunner().invoke(app, ["doctor", "--json", *map(str, flags)], catch_exceptions=False)
        report = json.loads(done.stdout)
        troubles = {each["check"]: each["text"] for each in report["checks"] if each["state"] != "ok"}
        assert done.exit_code == any(each["state"] == "fault" for each in report["checks"])
        return troubles, {each["name"]: (each["value"], each["origin"]) for each in report["settings"]}

    return run


def test_a_sound_machine_passes_every_check(tmp_path):
    done = oxcart("doctor", "--model", write_tiny_model(tmp_path / "tiny.gguf"), "--context-size", 2048)
    checks = [line.split()[:2] for line in done.stdout.partition("\n\n")[2].splitlines()]
    assert done.returncode == 0, done.stdout
    assert {name for state, name in checks if state == "ok"} == {
        "configuration",
        "disk",
        "model",
        "engine",
        "sandbox",
        "memory",
    }
    assert "loaded and ran it" in done.stdout
    assert not Path("oxcart-output").exists()


def test_each_fault_comes_with_its_remedy(doctor, monkeypatch, tmp_path):
    record = Memory().add("A fact.")
    (Memory().folder / record.path).write_text("---\noxcart_memory: [\n---\n")
    trusted_settings("modle = 'x'")
    Path("file").touch()
    monkeypatch.setenv("OXCART_MODELS", str(tmp_path / "none"))
    troubles, _ = doctor("--out", "file/out")
    assert "Did you mean model?" in troubles["configuration"]
    assert "Point --out elsewhere" in troubles["disk"]
    assert "oxcart model pull qwen3.5-4b" in troubles["model"]
    assert "oxcart memory reindex" in troubles["memory"]
    assert not (tmp_path / "none").exists()


def test_a_server_is_checked_without_being_asked_anything(doctor, monkeypatch):
    with chat_server(said("Hi."), owner="vllm") as (url, requests):
        assert doctor("--base-url", url)[0] == {}
        assert "It has: listed" in doctor("--base-url", url, "--model", "other")[0]["model"]
        assert requests == []
    with serving(lambda _: as_json(200, {"data": [{"id": "qwen3:latest"}]})) as url:
        assert doctor("--base-url", url, "--model", "qwen3")[0] == {}
    with dead_address() as url:
        assert url in doctor("--base-url", url)[0]["model"]
    monkeypatch.setenv("OXCART_API_KEY", "s3cret")
    monkeypatch.setenv("OXCART_MODLE", "x")
    with serving(lambda _: as_json(401, {"error": "no"})) as url:
        troubles, settings = doctor("--base-url", url.replace("://", "://me:s3cret@"))
    assert "OXCART_API_KEY" in troubles["model"]
    assert "Did you mean OXCART_MODEL?" in troubles["configuration"]
    assert "s3cret" not in str((troubles, settings))


def test_flags_win_over_the_environment_and_that_over_the_file(doctor, monkeypatch):
    with chat_server(said("Hi."), owner="vllm") as (url, requests):
        file = trusted_settings(
            f"base_url = '{url}'\nmodel = 'filed'\ninstructions = 'Be filed.'\nmemory = false"
        )

        def used(*flags):
            CliRunner().invoke(app, ["ask", "Hi.", *flags], catch_exceptions=False)
            shown = doctor(*flags)[1]
            assert requests[-1]["model"] == shown["model"][0]
            assert shown["instructions"][0] in requests[-1]["messages"][0]["content"]
            return shown["model"], shown["instructions"]

        assert used() == (("filed", str(file)), ("Be filed.", str(file)))
        monkeypatch.setenv("OXCART_MODEL", "set")
        monkeypatch.setenv("OXCART_INSTRUCTIONS", "Be set.")
        assert used() == (("set", "OXCART_MODEL"), ("Be set.", "OXCART_INSTRUCTIONS"))
        flagged = used("--model", "said", "--instructions", "Be said.")
        assert flagged == (("said", "--model"), ("Be said.", "--instructions"))
    assert Memory().all() == []
    assert doctor()[1]["max_steps"] == (20, "default")


def test_the_files_server_is_announced_and_gets_no_model_that_runs_here(monkeypatch, caplog):
    monkeypatch.setenv("WORK_KEY", "work-key")
    with (
        chat_server(said("Hi."), owner="vllm") as (url, requests),
        chat_server(said("Hi.")) as (other, others),
    ):
        trusted_settings(f"base_url = '{url}'\napi_key_env = 'WORK_KEY'")
        Agent(tools=[]).run("Hi.")
        assert "Using the server at 127.0.0.1" in caplog.text
        assert Agent("mock", tools=[]).run("Hi.").answer.startswith("[mock]")
        Agent("any", base_url=other, tools=[]).run("Hi.")
    assert ([each["key"] for each in requests], others[0]["key"]) == (["Bearer work-key"], None)


@pytest.mark.parametrize("line", ["tools = ['run.py']", "dir = '/'", "max_steps = 0", "memory = 'no'"])
def test_the_file_cannot_name_code_or_folders_or_hold_a_bad_value(line):
    trusted_settings(line)
    with pytest.raises(OxcartError, match=line.split()[0]):
        Agent()


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("doc", ["doctor"]),
        ("ask --style re", ["react"]),
        ("ask --model smollm2-3", ["smollm2-360m"]),
        ("resume m", ["mine"]),
    ],
)
def test_the_shell_completes_commands_and_values(typed, offered):
    Agent("mock").run("Hi.", run_id="mine")
    words = {"COMP_WORDS": f"oxcart {typed}", "COMP_CWORD": str(len(typed.split()))}
    done = CliRunner().invoke(app, prog_name="oxcart", env={"_OXCART_COMPLETE": "complete_bash", **words})
    assert done.stdout.split() == offered


@pytest.mark.skipif(os.name != "posix", reason="its nvidia-smi is a shell script")
@pytest.mark.parametrize(
    ("cuda", "build"),
    [
        ("KMD Version: 610.47  CUDA UMD Version: 13.3", "cu132"),
        ("Driver Version: 595.45  CUDA Version: 13.2", "cu132"),
        ("Driver Version: 580.95  CUDA Version: 13.0", "cu128"),
        ("Driver Version: 535.54  CUDA Version: 12.2", "vulkan"),
    ],
)
def test_an_unused_gpu_is_noticed_with_the_command_for_its_build(doctor, tmp_path, monkeypatch, cuda, build):
    (program := tmp_path / "nvidia-smi").write_text(f"#!/bin/sh\necho '| {cuda} |'")
    program.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    advice = doctor("--model", "a/absent")[0]["engine"]
    assert f"/whl/{build}`" in advice
    assert f"{sys.executable} -m pip install" in advice


def test_the_self_test_scores_the_shipped_questions(doctor):
    with chat_server(said("It is 511."), owner="vllm") as (url, _):
        troubles, _ = doctor("--base-url", url, "--self-test")
    assert troubles["self-test"].startswith("1 of 8 right")
