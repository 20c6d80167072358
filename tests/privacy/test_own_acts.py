"""Oxcart forces no act, destroys no file, takes its output for no source, and says where it did not look."""

import os
from pathlib import Path

import pytest

from oxcart import Agent, Offer, events, tool
from oxcart.testing import ScriptedEngine, call
from support.run_files import command, got, run

pytestmark = pytest.mark.usefixtures("one_worker")


@pytest.fixture
def ask(folder):
    def ask(prompt, *replies, out="drafts", conversation=None, **options):
        engine = ScriptedEngine(replies)
        with Agent(engine, workspace=folder, output_dir=folder / out, guards=False, **options) as agent:
            seen = list(agent.stream(prompt, conversation=conversation))
        results = [each.result for each in seen if isinstance(each, events.ToolFinished)]
        return seen[-1].result, engine.prompts[-1].partition("<|im_end|>")[2], results

    return ask


class Insisting:
    examples = ()

    def offer(self, _situation):
        return Offer(needed=True)


@pytest.mark.parametrize(
    "options", [{}, {"needs_approval": True}, {"guide": Insisting()}, {"idempotent": True}]
)
@pytest.mark.parametrize(
    "prompt", ["Do not purge the logs in /var/app. What is 2+2?", "Purge the logs in /var/app, all 3."]
)
def test_a_tool_that_is_not_declared_read_only_is_never_forced(prompt, options):
    def purge_logs(path: str) -> None:
        """Purge the logs in a folder."""

    engine = ScriptedEngine(["Answer: It is 917."] * 4)
    Agent(engine, profile="guided", tools=[tool(purge_logs, **options), "calculator"]).run(prompt)
    grammars = [each.constraint.gbnf for each in engine.completions]
    assert "purge_logs" in grammars[0]
    assert [each for each in grammars if "purge_logs" in each and "Answer:" not in each] == []


@pytest.mark.parametrize("out", ["drafts", "."])
def test_a_draft_is_not_searched_and_backs_nothing_even_when_named(ask, out):
    ask("Draft it.", call("file_writer", path="memo.md", content="The berth fee is 7319."), "Done.", out=out)
    assert "7319" not in ask("What is the berth fee?", "So.", out=out)[1]
    result, shown, _ = ask("What is the berth fee in memo.md?", "7319.", out=out)
    assert ("7319" in shown, result.unverified, result.sources) == (True, ["7319"], [])
    assert "Oxcart's own output" in result.notes[0]
    readers = [call("file_reader", path="memo.md"), call("code_executor", code="print(read_text('memo.md'))")]
    for reading in readers:
        result, *_ = ask("Go.", reading, "7319.", out="elsewhere")
        assert (result.unverified, result.sources) == (["7319"], [])


@pytest.mark.parametrize("out", ["drafts", "."])
def test_a_converted_copy_neither_outranks_nor_rivals_its_original(ask, folder, out):
    conversions = [
        call("read_and_convert", path="catch.csv", target_format=each) for each in ("xlsx", "markdown")
    ]
    ask("Convert it.", *conversions, "Done.", out=out)
    (folder / "catch.csv").write_text("day,fish,kilos\n2025-06-01,cod,99\n")
    calls = [
        call("table_query", sql="SELECT sum(kilos) FROM catch"),
        call("local_file_search", query="cod"),
        call("table_query", sql="SELECT sum(kilos) FROM 'catch.xlsx'"),
    ]
    result, _, (own, found, copy) = ask("Go.", *calls, "22.5", out=out)
    assert (own.text, [each.path for each in found.sources]) == ("99", ["catch.csv"])
    assert (copy.text, result.unverified) == ("22.5", [])


def test_a_batchs_results_are_not_searched_later(ask, folder):
    (folder / "results/t1").mkdir(parents=True)
    (folder / "results/batch_summary.json").write_text("{}")
    (folder / "results/t1/final_answer.md").write_text("The berth fee is 7319.")
    assert "7319" not in ask("What is the berth fee?", "So.")[1]


def test_only_what_this_conversation_wrote_is_replaced(ask, folder):
    def write(name, text, conversation):
        writing = call("file_writer", path=name, content=text, overwrite=True)
        return ask("Write.", writing, "Done.", out=".", conversation=conversation)[0]

    (folder / "diary.md").write_text("Mine.")
    assert "was not replaced" in write("diary.md", "Theirs.", "a").notes[0]
    for text, conversation in (("One.", "a"), ("Two.", "a"), ("Three.", "b")):
        write("list.md", text, conversation)
    assert (folder / "list.md").read_text() == "Two."
    (folder / "list.md").write_text("Edited by me.")
    write("list.md", "Four.", "a")
    texts = {each.name: each.read_text() for each in folder.glob("*.md")}
    assert texts == {
        "diary.md": "Mine.",
        "diary(1).md": "Theirs.",
        "list.md": "Edited by me.",
        "list(1).md": "Three.",
        "list(2).md": "Four.",
    }


def test_a_direct_call_that_overwrites_keeps_the_old_file():
    Path("diary.md").write_text("Mine.")
    command(
        "tool",
        "call",
        "file_writer",
        "--out",
        ".",
        "--args",
        '{"path": "diary.md", "content": "New.", "overwrite": true}',
    )
    assert [Path(each).read_text() for each in ("diary.md", "diary(1).md")] == ["New.", "Mine."]


@pytest.mark.parametrize("flags", [(), ("--resume",)])
def test_a_reused_outdir_keeps_the_answers_that_it_would_replace(flags):
    def batch(sum_):
        return {"tasks": [{"conversation_id": "t", "user_input": f"What is {sum_}?"}]}

    assert "earlier" not in run(batch("6*7"), "--llm_mode", "mock").err
    assert "earlier" not in run(batch("6*7"), "--llm_mode", "mock", "--resume").err
    assert "earlier (1)" in run(batch("8*9"), "--llm_mode", "mock", *flags).err
    assert ("72" in got("out/t/final_answer.md"), "42" in got("out/earlier (1)/t/final_answer.md")) == (
        True,
        True,
    )
    assert "42" in got("out/earlier (1)/batch_report.md")


def test_what_was_not_searched_is_told_to_the_model_and_the_user(ask, folder, tmp_path, monkeypatch):
    for place in (tmp_path / "outside", folder / "locked", folder / "old"):
        place.mkdir()
        (place / f"{place.name}.txt").write_text("The kayak is green.")
    (folder / "shared").symlink_to(tmp_path / "outside")
    (folder / ".gitignore").write_text("old/")
    (folder / "long.txt").write_text("Tides rise and fall.\n" * 30 + "The kayak is green.")
    monkeypatch.setattr("oxcart.search.indexing.INDEXED_BYTES", 400)
    scandir = os.scandir

    def refusing(path):  # the tests may run as root, whom no mode keeps out
        if Path(path).name == "locked":
            raise PermissionError(13, "Permission denied")
        return scandir(path)

    monkeypatch.setattr("os.scandir", refusing)
    result, shown, _ = ask("What colour is the kayak?", "So.")
    for told in ("shared/ (linked", "locked/ (cannot be opened)", "old/ (in an ignore file)", "long.txt"):
        assert (told in shown, told in str(result.notes)) == (True, True)
    for reading in (call("file_reader", path="outside.txt"), call("table_query", sql="FROM prices")):
        (missing,) = ask("Go.", reading, "So.")[2]
        assert ("shared/" in missing.text, "does not exist" in missing.text) == (True, False)


def test_files_past_the_limit_are_told_of_and_not_said_not_to_exist(ask, monkeypatch):
    monkeypatch.setattr("oxcart.files.listing.MAX_FILES", 1)
    _, shown, _ = ask("What is the fee in boat.md?", "So.")
    assert "boat.md was not found. Not searched: notes/ (past the first" in shown
    assert "notes/ (past the first" in ask("What is the mooring fee?", "So.")[1]
