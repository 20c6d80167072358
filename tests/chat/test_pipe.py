"""The chat through pipes, which is also the quickest way to try its commands."""

import json
import re
import signal
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from oxcart import Memory
from support.chat import as_json, chat_server, said, streamed
from support.command import COMMAND, oxcart
from support.servers import serving
from support.settings import trusted_settings


def piped(lines, *args):
    return oxcart("chat", *args, input="".join(f"{line}\n" for line in lines), errors="surrogateescape")


def test_no_line_is_taken_for_an_approval_and_a_failure_shows_in_the_exit_code(mailer):
    call = {"index": 0, "id": "c", "function": {"name": "send", "arguments": '{"to": "Ann"}'}}
    in_gbk = "你好".encode("gbk").decode(errors="surrogateescape")
    responses = streamed({"tool_calls": [call]}), as_json(400, {"error": "No."}), said("Fine.")
    with chat_server(*responses, owner="vllm") as (url, _):
        done = piped(
            ["Send it to Ann.", "y", "/help", "Well?", in_gbk], "--base-url", url, "--tools", mailer, "--json"
        )
    statuses = [json.loads(line)["status"] for line in done.stdout.splitlines()]
    assert statuses == ["needs_approval", "engine_error", "success"]
    assert done.returncode == 1
    assert "--approve" in done.stderr
    assert "not UTF-8" in done.stderr
    assert Path("sent.txt").read_text() == ""


def test_conversations_prompts_and_models():
    sent = []

    def respond(handler):
        if handler.command == "GET":
            return as_json(200, {"data": [{"id": "small"}, {"id": "large:latest", "max_model_len": 900}]})
        sent.append(json.loads(handler.rfile.read(int(handler.headers["Content-Length"]))))
        usage = {
            "prompt_tokens": 440,
            "completion_tokens": 10,
            "prompt_tokens_details": {"cached_tokens": 330},
        }
        status, headers, body = said("Noted.")
        return status, headers, body + f"data: {json.dumps({'choices': [], 'usage': usage})}\n\n".encode()

    script = """
        /prompt Speak as a sailor.
        /prompt add Be brief.
        Boat one.
        /new 第二
        /prompt brief
        /model huge
        Boat two.
        /open
        /open 2
        /prompt
        、model large
        /model
        Boat three.
        /context
        /new 第二
        /open nowhere
        /prompt brif
        /hlep
    """
    flags = "--conversation", "first", "--no-memory", "--tools", "calculator", "--no-evidence"
    window = "--context-strategy", "sliding_window"
    with serving(respond) as url:
        lines = [line.strip() for line in script.splitlines()]
        done = piped(
            [*lines, *["Again."] * 10, "/context"], "--base-url", url, "--model", "small", *flags, *window
        )

    def seen(request):
        system, *rest = (each["content"] for each in request["messages"])
        return request["model"], system[:28], rest

    assert list(map(seen, sent[:3])) == [
        ("small", "Speak as a sailor.\nBe brief.", ["Boat one."]),
        ("small", "Give the answer alone, in as", ["Boat two."]),
        ("large", "Speak as a sailor.\nBe brief.", ["Boat one.", "Noted.", "Boat three."]),
    ]
    assert re.search(r"\* 1  第二 .* Boat two\.\n  2  first .* Boat one\.", done.stdout)
    assert "Speak as a sailor.\nAdded: Be brief.\n" in done.stdout
    assert "\n* large" in done.stdout
    assert "first, 2 turns" in done.stdout
    assert "450 of 16,384 tokens (3%)" in done.stdout
    assert "75% of the latest prompt" in done.stdout
    assert re.findall(r"Compactions +(none|\d)", done.stdout)[0] == "none"
    assert re.search(r"Compactions +\d, the latest from", done.stdout)
    errors = [line for line in done.stderr.splitlines() if line.startswith("oxcart: ")]
    causes = [
        "has no model 'huge'",
        "already a",
        "no conversation",
        "no system prompt",
        "Did you mean /help?",
    ]
    assert all(cause in error for cause, error in zip(causes, errors, strict=True))


def test_the_model_command_knows_the_server_at_the_top_of_the_settings_file():
    with chat_server(said("Hi."), owner="vllm") as (url, _):
        trusted_settings(f"base_url = '{url}'")
        done = piped(["/model", "/model huge", "/model mock"], "--no-memory")
    assert "listed  on the server" in done.stdout
    assert "has no model 'huge'" in done.stderr
    assert "Now using mock" in done.stderr


def test_memory_commands_and_that_only_results_reach_standard_output(folder):
    with Memory() as memory:
        memory.add("My dog is called Biscuit.", id="dog")
        memory.add("The other folder's gate code is 1234.", workspace=folder.parent)
    boat = "What is my boat called?"
    script = ["\ufeff/memory add My boat is called Wren.\r", " ", "/memory search boat", "/memory show dog"]
    script += ["/memory forget dog", "/memory", boat, "/new private", "/memory off", boat, "第二？"]
    script += ["/memory on", "/new", boat, "/exit", "Never asked?"]
    with chat_server(said("好。"), owner="vllm") as (url, requests):
        done = piped(script, "--base-url", url, "--dir", folder, "--no-evidence")
    assert done.returncode == 0, done.stderr
    assert ["Wren" in str(request["messages"]) for request in requests] == [True, False, False, True]
    assert requests[2]["messages"][-1]["content"].endswith("第二？")
    with Memory() as memory:
        (fact,) = (each for each in memory.all(workspace=folder) if not each.conversation_id)
        assert len([each for each in memory.all() if each.conversation_id]) == 2
        assert not memory.get("mem_conversation_private")
    row, note = (
        f"{fact.id}  My boat is called Wren.\n",
        "Memory was only read: nothing in it was forgotten or replaced.",
    )
    recalled = f"好。\n\nNotes:\n  {note}\n"
    assert done.stdout.startswith(
        f"{row}My dog is called Biscuit.\n{row}{recalled}\n好。\n\n好。\n\n{recalled}"
    )


@pytest.mark.skipif(sys.platform == "win32", reason="Windows cannot send one process a Ctrl-C")
def test_ctrl_c_cancels_a_turn_and_a_second_stops_the_rest():
    asked = threading.Semaphore(0)

    def never():
        asked.release()
        threading.Event().wait()

    with chat_server(never, owner="vllm") as (url, requests):
        command = [*COMMAND, "chat", "--base-url", url, "--no-memory"]
        with subprocess.Popen(command, stdin=subprocess.PIPE, text=True) as process:
            try:
                process.stdin.write("One?\nTwo?\nThree?\n")
                process.stdin.close()
                for _ in range(2):
                    assert asked.acquire(timeout=120)
                    process.send_signal(signal.SIGINT)
                assert process.wait(120) == 130
            finally:
                process.kill()
    assert len(requests) == 2
