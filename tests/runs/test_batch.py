import csv
import signal
import subprocess
import threading
from pathlib import Path
from unittest import mock

import pytest

from oxcart.files import listing
from oxcart.models.engines.llama_process import LlamaProcess
from support.chat import as_json, chat_server, said
from support.command import COMMAND, error_line, oxcart
from support.run_files import calls, command, got, on, put, run
from support.servers import dead_address
from support.temporal import started, until


def tasks(count, text="Hello."):
    return [{"conversation_id": f"t{number}", "user_input": text.format(number)} for number in range(count)]


def statuses():
    return [each["status"] for each in got("out/batch_summary.json")["tasks"]]


def test_tasks_run_at_once():
    together = threading.Barrier(6, timeout=30)
    with chat_server(lambda: (together.wait(), said("Hi."))[1]) as (url, requests):
        assert run(tasks(12), *on(url), "--concurrency", 6, "--strict").code == 0
    assert len(requests) == 12


def test_each_task_writes_into_its_own_folder():
    run(tasks(20, "Convert to JSON:\nname: n{}"), "--llm_mode", "mock", "--concurrency", 8)
    assert [got(f"out/t{number}/converted.json") for number in range(20)] == [
        {"name": f"n{n}"} for n in range(20)
    ]


def test_a_search_finds_neither_the_tasks_nor_their_results():
    put("input.json.md", "The halyard is in the shed.")
    run(tasks(2, 'Search the files for "halyard".'), "--llm_mode", "mock", "--concurrency", 1)
    assert got("out/t1/trace.json")["sources"] == ["input.json.md, line 1"]


def test_a_failure_is_one_tasks_own_and_resume_redoes_only_that():
    with chat_server(said("One."), as_json(400, {"error": "no"}), said("Fine.")) as (url, requests):
        done = run(tasks(3), *on(url), "--concurrency", 1)
        assert (done.code, statuses()) == (0, ["success", "error", "success"])
        assert got("out/batch_summary.json")["failed_count"] == 1
        run(tasks(3), *on(url), "--resume")
    assert (len(requests), statuses(), got("out/t0/final_answer.md")) == (4, ["success"] * 3, "One.\n")


def test_tasks_are_spread_over_servers_and_leave_a_dead_one():
    together = threading.Barrier(2, timeout=30)

    def reply():
        together.wait()
        return said("Hi.")

    with chat_server(reply) as (first, ones), chat_server(reply) as (second, others):
        run(tasks(2), *on(first), "--base-url", second)
    assert len(ones) == len(others) == 1
    with dead_address() as dead, chat_server(said("Hi.")) as (url, _):
        assert run(tasks(20), *on(dead), "--base-url", url, "--strict").code == 0


@pytest.mark.skipif(not hasattr(signal, "SIGKILL"), reason="sends POSIX signals")
@pytest.mark.parametrize("stop", ["SIGKILL", "SIGINT"])
def test_results_are_written_as_they_come_and_a_stopped_batch_is_resumed(stop):
    go_on = threading.Event()
    with chat_server(*[said("Early.")] * 4, lambda: go_on.wait(60) and said("Late.")) as (url, requests):
        flags = ["run", "--input", put("in.json", tasks(10)), "--outdir", "out", *on(url), "--concurrency", 2]
        with started(*COMMAND, *flags, stderr=subprocess.DEVNULL) as process:
            until(lambda: len(requests) == 6)
            assert len(list(Path("out").glob("*/final_answer.md"))) == 4
            assert "Another run is writing" in error_line(oxcart(*flags))
            process.send_signal(signal.Signals[stop])
            process.wait(30)
        if stop == "SIGINT":
            assert (process.returncode, got("out/batch_summary.json")["unfinished_count"]) == (130, 6)
        go_on.set()
        assert oxcart(*flags, "--resume", "--strict").returncode == 0
    assert (len(requests), statuses()) == (12, ["success"] * 10)


def test_an_answer_stays_text_in_the_report():
    with chat_server(said("a | b\n<img src=x> ![p](http://x)")) as (url, _):
        run(tasks(1), *on(url))
    assert got("out/batch_report.md").endswith("| a \\| b &lt;img src=x> !\\[p](http://x) |\n")


@pytest.mark.engine
def test_tasks_of_any_mode_share_one_engine_and_its_slots_restore_the_prefix(small_model, monkeypatch):
    engines, start = [], LlamaProcess.__init__
    monkeypatch.setattr(LlamaProcess, "__init__", lambda it, *args: engines.append(it) or start(it, *args))
    batch = tasks(5, "What is 6{}*7?")
    batch[-1]["use_native_tools"] = False
    put("tools.yaml", "toolsets: {sums: [calculator]}\nsettings: {data_root: .}")
    run(batch, "--model", small_model, "--tools_config", "tools.yaml", "--concurrency", 3)
    assert [(each.slots, each.is_running) for each in engines] == [(3, False)]
    assert "error" not in statuses()
    usages = [got(f"out/t{number}/trace.json")["usage"] for number in range(4)]
    assert sum(each["prompt_tokens"] - each["cached_tokens"] > 250 for each in usages) == 1


def answers():
    with Path("out/answers.csv").open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def listed(folder, *questions, flags=()):
    file = put("tasks.csv", "user_input\n" + "".join(f"{each}\n" for each in questions))
    return command("run", "--input", file, "--outdir", "out", "--dir", folder, "--concurrency", 1, *flags)


def test_answers_csv_has_each_question_whole_answer_status_and_sources(folder):
    long = "The mooring fee is 415 pounds a year." + ' It is "due", in\nspring.' * 20
    with chat_server(said(long), said("=1+1")) as (url, requests):
        listed(folder, "What is the mooring fee?", "Say a formula.", flags=on(url))
    first, second = answers()
    assert "415" in str(requests[0]["messages"])  # a list gets evidence, as `ask` does
    assert (first["question"], first["answer"], first["status"]) == (
        "What is the mooring fee?",
        long,
        "success",
    )
    assert first["sources"].startswith("notes/boat.md")
    assert second["answer"] == "'=1+1"


def test_the_json_form_gets_no_evidence_unless_it_asks(folder):
    with chat_server(said("Unknown.")) as (url, requests):
        run(tasks(1, "What is the mooring fee?"), *on(url), "--dir", folder)
    assert "415" not in str(requests[0]["messages"])


def test_a_task_whose_file_is_not_there_is_no_success_and_is_resumed_once_it_is(folder):
    with chat_server(said("There is no such file."), said("It is 12 pounds.")) as (url, _):
        assert listed(folder, "What is the fee in dues.md?", flags=[*on(url), "--strict"]).code == 3
        assert (statuses(), got("out/batch_summary.json")["success_count"]) == (["file_not_found"], 0)
        (folder / "dues.md").write_text("The fee is 12 pounds.")
        listed(folder, "What is the fee in dues.md?", flags=[*on(url), "--resume"])
    assert [(each["status"], each["answer"]) for each in answers()] == [("success", "It is 12 pounds.")]


@pytest.mark.parametrize(
    ("question", "flags", "status"),
    [
        ("What is the fee in dues.md?", ["--no-evidence"], "file_not_found"),
        ("Compare boat.md with dues.md.", [], "file_not_found"),
        ("What is the fee in boat.md?", ["--no-evidence"], "success"),
    ],
)
def test_an_answer_does_not_make_up_for_a_missing_file(folder, question, flags, status):
    with chat_server(said("The mooring fee is 415 pounds.")) as (url, _):
        listed(folder, question, flags=[*on(url), *flags])
    assert statuses() == [status]


def test_a_file_that_a_task_is_to_write_is_not_missing_but_its_source_may_be(folder):
    with chat_server(*[calls("file_writer", path="s.md", content="Fees."), said("Written.")] * 2) as (url, _):
        listed(folder, "Sum up boat.md into s.md.", "Sum up dues.md into s.md.", flags=on(url))
    assert statuses() == ["success", "file_not_found"]


def test_searching_for_a_missing_files_name_does_not_find_it(folder):
    with chat_server(calls("file_reader", path="notes/boat.md", query="dues.md"), said("Alike.")) as (url, _):
        listed(folder, "Compare boat.md with dues.md.", flags=on(url))
    assert statuses() == ["file_not_found"]


def test_a_file_that_is_written_under_another_name_is_still_missing(folder):
    wrong = calls("format_converter", text="a: 1", target_format="json", output_filename="fees.html")
    with chat_server(wrong, said("Saved.")) as (url, _):
        listed(folder, "Write fees.html.", flags=on(url))
    assert statuses() == ["file_not_found"]


def test_answers_csv_has_a_runs_own_status_and_the_run_files_keep_theirs(folder):
    with chat_server(calls("calculator", expression="0 + 1")) as (url, _):
        done = listed(folder, "Add up.", flags=[*on(url), "--max-steps", 1])
    assert (answers()[0]["status"], statuses()) == ("max_steps", ["max_turns_exceeded"])
    assert "1 max_steps" in done.err


def test_a_listed_task_gets_its_last_chance_as_a_question_does(folder):
    with chat_server(calls("calculator", expression="0 + 1"), said("It is 1.")) as (url, requests):
        listed(folder, "Add up.", flags=[*on(url), "--max-steps", 1])
    assert (requests[-1]["tool_choice"], answers()[0]["answer"]) == ("none", "It is 1.")


def test_a_resumed_batch_that_is_stopped_keeps_the_answers_that_it_had(folder, monkeypatch):
    with chat_server(as_json(400, {"error": "no"}), said("Hi.")) as (url, _):
        listed(folder, "One?", "Two?", flags=on(url))
        monkeypatch.setattr(
            "oxcart.batch.runfiles.batch.concurrently", mock.Mock(side_effect=KeyboardInterrupt)
        )
        listed(folder, "One?", "Two?", flags=[*on(url), "--resume"])
    assert [(each["status"], each["answer"]) for each in answers()] == [
        ("unfinished", ""),
        ("success", "Hi."),
    ]


def test_a_profile_and_a_model_file_are_not_mixed():
    done = run(tasks(1), "--model_config", put("model.yaml", {}), "--profile", "office")
    assert (done.code, "not by both" in done.err) == (1, True)


def test_a_task_does_not_list_the_results_of_those_before_it(monkeypatch):
    listed_folders, entries_in = [], listing.entries_in
    monkeypatch.setattr(
        listing, "entries_in", lambda folder: listed_folders.append(folder) or entries_in(folder)
    )
    listed(".", *["Calculate 6 * 7"] * 4, flags=["--llm_mode", "mock"])
    assert (statuses(), set(listed_folders)) == (["success"] * 4, {Path.cwd()})
