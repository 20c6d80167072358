"""The chat as a user meets it: keys go in, and the screen is read."""

import json
import re
import shutil
import signal
import stat
import threading
from pathlib import Path

import psutil
import pytest

from oxcart.cli.chat.editor import InputHistory
from oxcart.core.journal.archive import Archive
from support.chat import as_json, chat_server, said, streamed
from support.servers import serving
from support.tiny_model import write_tiny_model

UP, CTRL_C, CTRL_D, CTRL_R, ALT_ENTER = "\x1b[A", "\x03", "\x04", "\x12", "\x1b\r"
APPROVAL = "Run it? [y, N, or why not]"
BARE = ("--no-memory", "--no-evidence")


def pasted(text):
    return f"\x1b[200~{text}\x1b[201~"


def sends(to):
    call = {"index": 0, "id": to, "function": {"name": "send", "arguments": json.dumps({"to": to})}}
    return streamed({"tool_calls": [call]}, finish="tool_calls")


def test_editing_completion_and_history(window, folder, home):
    (folder / "annual report 2025.md").touch()
    with chat_server(said("Fine."), owner="vllm") as (url, requests):

        def asked(keys):
            assert "Fine." in chat.enter(keys)
            return requests[-1]["messages"][-1]["content"]

        chat = window("--base-url", url, *BARE)
        assert asked("今天天气不好\x7f\x7f很好") == "今天天气很好"
        assert asked(pasted("Compare:\r\n/exit\rand this")) == "Compare:\n/exit\nand this"
        assert asked(f"One{ALT_ENTER}two\\\rthree") == "One\ntwo\nthree"
        assert asked("/etc/hosts has what?") == "/etc/hosts has what?"

        for typed, whole in [
            ("看看钥", "看看notes/钥匙.txt"),
            ("Read annual r", "Read annual report 2025.md"),
        ]:
            chat.press(f"{typed}\t")
            chat.wait_until(lambda whole=whole: chat.line == f"> {whole}")
            assert asked("") == whole
        chat.start("notes/\t")
        chat.wait_until(lambda: "notes/boat.md" in chat.text and "notes/钥匙.txt" in chat.text)
        chat.wait_until(lambda: chat.line == "> notes/")  # the cursor is back from drawing the menu
        assert asked("\t\r is what?") == "notes/boat.md is what?"  # the first Enter only picks

        chat.start("/con")
        chat.wait_until(lambda: "how much of the window" in chat.text)
        chat.press("\t")
        chat.wait_until(lambda: chat.line == "> /context")
        assert "105 of 16,384 tokens" in chat.enter("")
        assert asked(f"{CTRL_R}天气\r") == "今天天气很好"
        chat.start(f"Never mind{CTRL_C}")
        assert "Ctrl-D or /exit leaves" in chat.prompted()
        chat.press(CTRL_D)
        assert chat.exit_code() == 0
        assert len(requests) == 8
    assert "--conversation chat-" in chat.text

    history = home / "chat-history.json"
    assert stat.S_IMODE(history.stat().st_mode) == 0o600
    stored = json.loads(history.read_bytes())
    assert (stored["version"], stored["entries"][2]) == (1, "One\ntwo\nthree")


def test_approvals_errors_and_hostile_text(window, mailer):
    may_reply = threading.Event()
    responses = [
        lambda: may_reply.wait() and sends("Ann"),
        said("Not sent."),
        sends("Bob"),
        said("Sent to Bob."),
        sends("Cy"),
        as_json(400, {"error": {"message": "No\nluck \x1b]0;owned\x07"}}),
        said("Look \x1b]0;owned\x07\x1b[2J\u202ehere."),
    ]
    with chat_server(*responses, owner="vllm") as (url, requests):
        chat = window("--base-url", url, *BARE, "--tools", mailer)
        chat.start("Send it to Ann.\ry\r")
        chat.wait_until(lambda: requests)
        chat.press("y\r")
        may_reply.set()
        assert '{"to": "Ann"}' in chat.prompted(APPROVAL)  # neither early yes was taken
        assert "Not sent." in chat.enter("yes, but 她不在")
        assert requests[-1]["messages"][-1]["content"].endswith("yes, but 她不在")

        chat.enter("Send it to Bob.", then=APPROVAL)
        assert "Sent to Bob." in chat.enter("y")

        chat.enter("Send it to Cy.", then=APPROVAL)
        chat.start(CTRL_C)
        assert "Cancelled." in chat.prompted()
        assert Path("sent.txt").read_text() == "Bob"

        _, error, *rest = chat.enter("Hello?").splitlines()
        assert error.startswith("oxcart: ")
        assert rest == ["", ">"]
        assert requests[-1]["messages"][-3]["content"] == "This call was not run."
        assert "here." in chat.enter("Hello again?")
        assert not re.search(b"\x1b]0|\x1b\\[2J|" + "\u202e".encode(), chat.received)
        chat.press("/exit\r")
        assert chat.exit_code() == 0


def test_streaming_and_ctrl_c_with_an_earlier_history_and_no_colour(window, home):
    for earlier in ("Tell a story.", "简短些"):
        InputHistory(home).store_string(earlier)

    def respond(handler):
        if handler.command == "GET":
            return 404, {}, b""
        sent = json.loads(handler.rfile.read(int(handler.headers["Content-Length"])))
        if sent["messages"][-1]["content"].endswith("Tell a story."):
            first_chunk = said("Once upon a time there was a boat. ")[2].partition(b"\n")[0]
            handler.wfile.write(b"HTTP/1.0 200 OK\r\n\r\n" + first_chunk + b"\n\n")
            threading.Event().wait()
        return said("Short.")

    with serving(respond) as url:
        chat = window("--base-url", url, "--model", "any", *BARE, NO_COLOR="1")
        chat.press(UP * 2)
        chat.wait_until(lambda: chat.line == "> Tell a story.")
        chat.start("\r")
        chat.wait_until(lambda: "Once upon a time" in chat.text)
        chat.press(CTRL_C)
        assert "Cancelled." in chat.prompted()
        assert "Short." in chat.enter("Be brief.")
        assert set(re.findall(rb"\x1b\[([\d;]*)m", chat.received)) == {b"0"}

        chat.start("Tell a story.\r")
        chat.wait_until(lambda: "Once upon a time" in chat.text)
        chat.close()
        assert chat.exit_code() == 128 + signal.SIGHUP
    archive = Archive(home)
    assert [archive.overview(run).status for run in archive.runs.ids()] == [
        "cancelled",
        "success",
        "cancelled",
    ]


def test_a_dumb_terminal_gets_no_escape_codes(window, mailer):
    with chat_server(sends("Ann"), said("Sent to Ann."), owner="vllm") as (url, requests):
        chat = window("--base-url", url, *BARE, "--tools", mailer, TERM="dumb")
        chat.enter("发给\\\rAnn", then=APPROVAL)
        assert requests[0]["messages"][-1]["content"] == "发给\nAnn"
        assert "Sent to Ann." in chat.enter("好")
        assert Path("sent.txt").read_text() == "Ann"
        chat.press(CTRL_D)
        assert chat.exit_code() == 0
    assert b"\x1b" not in chat.received


def test_a_bad_flag_ends_the_chat_though_its_prompt_is_up(window):
    chat = window("--style", "nonsense", waits=False)
    assert chat.exit_code() == 1
    assert re.search(r"\n>\noxcart: .*'nonsense'", chat.text)


@pytest.mark.engine
def test_one_engine_lives_through_ctrl_c_and_ends_with_the_chat(window):
    shutil.copy(write_tiny_model(Path("one.gguf")), "other.gguf")
    chat = window("--model", "one.gguf", *BARE, "--tools", "calculator", "--context-size", 4096)
    children = psutil.Process(chat.process.pid).children
    assert "of 4,096 tokens" in chat.enter("/context")
    (engine,) = children()

    engine.suspend()  # so that the turn is still going on, however slow this test is
    chat.start("What is 6 * 7?\r")
    chat.wait_until(lambda: re.search("Starting|Thinking", chat.text))
    chat.press(CTRL_C)
    assert "Cancelled." in chat.prompted()
    engine.resume()
    assert "stays as it was" in chat.enter("/model nonsense")
    assert "oxcart:" not in chat.enter("Hello.")
    assert "at the latest reply" in chat.enter("/context")
    assert children() == [engine]

    assert "Now using other" in chat.enter("/model other.gguf")
    (other,) = children()
    assert other != engine
    chat.process.terminate()
    assert chat.exit_code() == 128 + signal.SIGTERM
    assert not other.is_running()
