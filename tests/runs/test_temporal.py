"""Batches on a real Temporal server."""

import json
import os
import random
import shutil
import subprocess
from collections import Counter
from contextlib import ExitStack
from pathlib import Path

import pytest

from support.chat import as_json, chat_server, said
from support.command import COMMAND, error_line, oxcart
from support.run_files import command, got, on, put, run
from support.servers import dead_address
from support.settings import trusted_settings
from support.temporal import started, temporal_server, until, worker

NOTING = """
import time
from pathlib import Path

def note(number, data_root):
    with Path(data_root, "notes.txt").open("a") as notes:
        notes.write(f"{number}\\n")
    # The first try at this task lasts until its worker is killed.
    if number == 50 and not Path(data_root, "stuck").exists():
        Path(data_root, "stuck").write_text(str(Path.cwd()))
        time.sleep(600)
    return f"noted {number}"
"""


@pytest.fixture(scope="module")
def address():
    if not shutil.which("temporal") and not os.environ.get("CI"):
        pytest.skip("needs the temporal command, which conda-forge has as temporalio-cli")
    with temporal_server() as address:
        yield address


def submission(address, queue, tasks, *flags):
    file = put("in.json", {"batch_id": "b", "tasks": tasks})
    return ["run", "--input", file, "--temporal", address, "--task_queue", queue, *flags]


def test_each_task_has_one_result_though_a_worker_and_the_submitter_are_killed(address, tmp_path):
    put("noting.py", NOTING), put("data/notes.txt", "")
    note = {"module": "noting", "parameters": {"number": {"type": "integer"}}, "required": ["number"]}
    config = put("configs/tools.yaml", {"tools": {"note": note}})
    tasks = [{"conversation_id": f"t{number}", "user_input": f"note {number}"} for number in range(200)]
    submit = submission(address, "kills", tasks, "--tools_config", config, "--llm_mode", "mock", "--strict")
    with ExitStack() as stack:
        homes = [tmp_path / name for name in ("one", "two")]
        workers = {
            str(home): stack.enter_context(worker(address, home, "--task_queue", "kills")) for home in homes
        }
        with started(*COMMAND, *submit, "--outdir", "out", stderr=subprocess.DEVNULL):
            until(lambda: Path("data/stuck").exists() and len(list(Path("out").glob("*/trace.json"))) > 9)
            workers[got("data/stuck")].kill()
        assert not Path("out/batch_report.md").exists()
        done = oxcart(*submit, "--outdir", "out")
        assert done.returncode == 0, done.stderr
        noted = got("data/notes.txt")
        assert oxcart(*submit, "--outdir", "again").returncode == 0
    assert got("data/notes.txt") == noted
    tries = Counter(noted.split())
    # Only what the dead worker held is run again: it had two slots.
    assert (len(tries), tries["50"], tries.total() <= 202) == (200, 2, True)
    assert all("success" in got(home / "log.txt") for home in homes)
    assert got("out/batch_summary.json")["tasks"] == got("again/batch_summary.json")["tasks"]
    for number in range(200):
        assert got(f"out/t{number}/final_answer.md").endswith(f"noted {number}\n")
        assert len(got(f"out/t{number}/runtime_log.jsonl")) == 1


def test_files_come_back_but_for_those_too_large_and_a_worker_has_its_own_data(address, tmp_path):
    put("theirs/small.csv", "a,b\n1,2\n")
    draw = random.Random(0)
    put("theirs/large.csv", "a\n" + "".join(f"x{draw.randbytes(500).hex()}\n" for _ in range(4000)))
    tasks = [
        {"conversation_id": name, "user_input": f"Convert {name}.csv to JSON"} for name in ("small", "large")
    ]
    with worker(
        address, tmp_path / "w", "--task_queue", "files", "--data_root", tmp_path / "theirs"
    ) as process:
        done = oxcart(
            *submission(address, "files", tasks, "--llm_mode", "mock", "--outdir", "out", "--strict")
        )
        process.terminate()
        # Windows ends a process without telling it.
        assert (done.returncode, process.wait(60)) == (0, 1 if os.name == "nt" else 0)
    written = json.loads(got("out/small/tool_messages.json")[0]["content"])["output"]["generated_file_path"]
    assert (written, got(written)) == (str(tmp_path / "out/small/small.json"), [{"a": 1, "b": 2}])
    assert "Too large to send" in done.stderr
    assert Path(got("out/large/left_on_worker.txt").split("\n")[1]).stat().st_size > 4_000_000


def test_the_submitters_profile_and_settings_reach_a_worker_that_lacks_them(address, tmp_path):
    put("data/.fees.md", "The fee is 415.")
    tasks = put("tasks.csv", "user_input\nWhat is the fee in .fees.md?\n")
    submit = ["run", "--input", tasks, "--dir", "data", "--temporal", address, "--task_queue", "settings"]
    with chat_server(said("415.")) as (url, requests), worker(address, tmp_path / "w", *submit[-2:]):
        trusted_settings(
            f'temperature = 0.11\n[profiles.office]\nmodel = "big"\nbase_url = "{url}"\ntop_p = 0.5'
        )
        command(*submit, "--outdir", "one", "--profile", "office", "--hidden-files")
        command(*submit, "--outdir", "two", *on(url))
    seen = [
        (each["model"], each["temperature"], each["top_p"] == 0.5, "415" in str(each["messages"][1]))
        for each in requests
    ]
    assert (seen[0], seen[-1]) == (("big", 0.11, True, True), ("m", 0.11, False, False))


def test_a_workers_own_server_is_used_and_its_failure_is_tried_again(address, tmp_path):
    task = put("one.json", {"conversation_id": "c", "user_input": "Hello."})
    with (
        chat_server(as_json(400, {"error": "no"}), said("Hi.")) as (url, requests),
        worker(address, tmp_path / "w", *on(url)),
    ):
        done = oxcart("run", "--input", task, "--outdir", "out", "--temporal", address)
    assert (done.stdout, len(requests)) == (f"{tmp_path / 'out/final_answer.md'}\n", 2)
    assert got("out/final_answer.md") == "Hi.\n"


def test_collecting_adds_to_the_logs_and_resume_knows_what_ran_in_which_mode(address, tmp_path):
    task, there = {"user_input": "6*7"}, ("--temporal", address, "--task_queue", "logs")
    run(task, "--llm_mode", "mock")
    with worker(address, tmp_path / "w", "--task_queue", "logs", "--llm_mode", "mock"):
        run(task, *there)
        assert "not run again: 1 task" in run(task, *there).err
    run(task, "--llm_mode", "mock", "--resume")
    assert len(got("out/runtime_log.jsonl")) == 2
    with chat_server(said("Hi.")) as (url, _):
        run(task, *on(url), "--resume")
    assert got("out/final_answer.md") == "Hi.\n"


def test_a_server_that_is_not_there_is_one_line():
    with dead_address() as url:
        done = oxcart("worker", "--temporal", url.removeprefix("http://"))
    assert "Cannot reach Temporal" in error_line(done)


def test_extraction_runs_on_the_workers(address):
    for name, total in [("a", "12.50"), ("b", "7.25")]:
        put(f"bills/{name}.txt", f"Total {total}")
    requests = []

    def reply():
        asked = requests[-1]["messages"][-1]["content"]
        return said("total: number" if asked.startswith("Columns") else f"total: {asked.split()[2]}")

    with (
        chat_server(reply, requests=requests) as (url, _),
        worker(address, Path("w").absolute(), "--task_queue", "bills", *on(url), "--concurrency", "1"),
    ):
        oxcart(
            "extract",
            "total",
            "--from",
            "bills",
            "--to",
            "t.json",
            "--temporal",
            address,
            "--task_queue",
            "bills",
        )
    assert [(row["file"], row["total"]) for row in got("t.json")] == [("a.txt", 12.5), ("b.txt", 7.25)]
