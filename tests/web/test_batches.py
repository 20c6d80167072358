"""Batches and extractions, through the server."""

import csv
import io
import shutil
from unittest import mock

import openpyxl

from oxcart.core.errors import Cancelled
from support.chat import chat_server, said
from support.web import eventually, serving_folder


def table(served, batch, kind):
    content = served.http.get(f"/api/batches/{batch['id']}/table?format={kind}").raise_for_status().content
    if kind == "csv":
        return list(csv.reader(io.StringIO(content.decode("utf-8-sig"))))
    return [list(row) for row in openpyxl.load_workbook(io.BytesIO(content)).active.values]


def test_a_batch_reads_the_folder_and_outlives_the_server_wherever_that_starts(folder, tmp_path):
    with serving_folder(folder, preferences={"model": "mock"}) as served:
        tasks = "user_input,colour\nCalculate 6*7,red\n请帮我读取 notes/钥匙.txt,蓝色\n".encode("gbk")
        batch = served.http.post("/api/batches/files/任务.csv", content=tasks).raise_for_status().json()
        first, second = served.ended(batch)["tasks"]
        encoding, unknown = served.ended(batch)["batch"]["warnings"]
        assert ("GB18030" in encoding, "colour" in unknown) == (True, True)
        assert (first["question"], first["answer"][-2:]) == ("Calculate 6*7", "42")
        assert "27 号储物柜" in second["answer"]
        bad = served.http.post("/api/batches/files/bad.jsonl", content=b'{"conversation_id": "a"}\n{')
        assert bad.json()["error"]["message"].startswith("bad.jsonl, line 1: user_input is missing")
    with serving_folder(folder, output_dir=tmp_path / "elsewhere") as served:
        (listed,) = served.get("/batches")
        assert (listed["name"], listed["state"], listed["succeeded"]) == ("任务", "finished", 2)
        assert table(served, listed, "csv")[1][1] == "Calculate 6*7"
    assert "2 success" in (tmp_path / "out/batches" / batch["id"] / "batch_report.md").read_text()


def test_the_table_has_every_question_and_whole_answer_as_text(served):
    served.engine.scripts["=1+1 and more"] = [long := "Gulls are loud. " * 30 + "The end."]
    batch = served.ended(served.post("/batches", questions=["=1+1 and more"]))["batch"]
    assert table(served, batch, "csv")[1][1:4] == ["'=1+1 and more", long, "success"]
    assert table(served, batch, "xlsx")[1][1:4] == ["=1+1 and more", long, "success"]


def test_a_stopped_batch_keeps_its_questions_and_goes_on_without_redoing_any(folder):
    released = []

    def stalled():
        eventually(lambda: released)
        return said("Late.")

    with (
        chat_server(said("Early."), stalled, said("Then."), said("Last."), owner="vllm") as (url, requests),
        serving_folder(folder, model=None, base_url=url, concurrency=1) as served,
    ):
        batch = served.post("/batches", questions=["One?", "Two?", "Three?"])
        eventually(lambda: len(requests) == 2)
        assert served.http.delete(f"/api/batches/{batch['id']}").status_code == 409
        served.post(f"/batches/{batch['id']}/stop")
        report = served.ended(batch)
        released.append(True)
        assert report["batch"]["state"] == "stopped"
        rows = [(task["question"], task["status"]) for task in report["tasks"]]
        assert rows == [("One?", "success"), ("Two?", "unfinished"), ("Three?", "unfinished")]
        served.post(f"/batches/{batch['id']}/resume")
        assert [task["answer"] for task in served.ended(batch)["tasks"]] == ["Early.", "Then.", "Last."]
        assert served.http.post(f"/api/batches/{batch['id']}/resume").status_code == 409


def test_a_batch_with_only_its_results_is_its_own_folders_and_no_others(folder, tmp_path, home):
    with serving_folder(folder) as served:
        served.ended(batch := served.post("/batches", questions=["Who is there?"]))
    (other := tmp_path / "other").mkdir()
    for _ in ("with its record", "without"):
        with serving_folder(other) as served:
            assert (served.get("/batches"), served.get("/runs")["total"]) == ([], 0)
        shutil.rmtree(home / "served", ignore_errors=True)
    with serving_folder(folder) as served:
        (task,) = served.ended(batch)["tasks"]
        assert (task["question"], task["answer"]) == ("Who is there?", "You said: Who is there?")
        served.http.delete(f"/api/batches/{batch['id']}").raise_for_status()
        assert (served.get("/batches"), served.get("/runs")["total"]) == ([], 0)
    assert not list((tmp_path / "out/batches").iterdir())


def test_a_removed_upload_leaves_nothing_in_an_extraction(served, home):
    served.http.post("/api/uploads/bill.txt", content=b"Payer: Quillon Marsh").raise_for_status()
    served.engine.scripts = {"Columns: payer": ["payer: text"], "Quillon": ["A bill.\npayer: Quillon Marsh"]}
    report = served.ended(served.post("/batches/extractions", pattern="uploaded", fields=["payer"]))
    assert report["tasks"][0]["extracted"]["cells"]["payer"]["value"] == "Quillon Marsh"
    served.http.delete("/api/uploads/bill.txt").raise_for_status()
    assert [path for path in home.rglob("*") if path.is_file() and b"Quillon" in path.read_bytes()] == []


def test_an_extractions_rows_are_checked_against_each_other(served, folder):
    (folder / "bills").mkdir()
    served.engine.scripts = {"Columns: issuer": ["issuer: text"]}
    for number, said_of in enumerate(["Firm 0", "Firm 1", "Lark Ltd"]):
        (folder / f"bills/{number}.txt").write_text(f"Bill no{number}\nTo Lark Ltd\nFirm {number}")
        served.engine.scripts[f"Bill no{number}"] = [f"This is a bill to Lark Ltd.\nissuer: {said_of}"]
    batch = served.post("/batches/extractions", pattern="bills", fields=["issuer"])
    marks = [each["extracted"]["cells"]["issuer"]["mark"] for each in served.ended(batch)["tasks"]]
    assert marks == ["", "", "in_most"]
    assert "something else" in table(served, batch, "csv")[3][2]


def test_a_task_whose_file_was_not_found_is_done_again_once_it_is_there(folder):
    with serving_folder(folder, preferences={"model": "mock"}) as served:
        report = served.ended(batch := served.post("/batches", questions=["Read late.txt"]))
        assert (report["tasks"][0]["status"], report["batch"]["can_go_on"]) == ("file_not_found", True)
        (folder / "late.txt").write_text("Better than never.")
        served.post(f"/batches/{batch['id']}/resume")
        report = served.ended(batch)
        assert "Better than never." in report["tasks"][0]["answer"]
        assert (report["batch"]["succeeded"], report["batch"]["can_go_on"]) == (1, False)
        served.http.delete(f"/api/batches/{batch['id']}").raise_for_status()
        assert served.get("/runs")["total"] == 0


def test_an_extraction_reads_a_file_that_had_gone_once_it_is_back(served, folder):
    for name in "ab":
        (folder / f"{name}.txt").write_text(f"Bill {name}7\nTotal 5")
    served.engine.scripts = {"Columns: total": ["total: number"], "Bill a7": ["A bill…\ntotal: 5"]}
    batch = served.post("/batches/extractions", pattern="?.txt", fields=["total"])
    (folder / "b.txt").rename(folder / "away")
    served.engine.go_on.set()
    assert [each["status"] for each in served.ended(batch)["tasks"]] == ["success", "file_not_found"]
    (folder / "away").rename(folder / "b.txt")
    served.engine.scripts["Bill b7"] = ["A bill.\ntotal: 5"]
    served.post(f"/batches/{batch['id']}/resume")
    assert [each["extracted"]["cells"]["total"]["value"] for each in served.ended(batch)["tasks"]] == [5, 5]


def test_a_resumed_batch_that_is_stopped_keeps_its_answers_in_the_output_folder(
    folder, tmp_path, monkeypatch
):
    with serving_folder(folder, preferences={"model": "mock"}) as served:
        served.ended(batch := served.post("/batches", questions=["Read late.txt", "Calculate 6 * 7"]))
        monkeypatch.setattr("oxcart.batch.runfiles.batch.concurrently", mock.Mock(side_effect=Cancelled))
        served.post(f"/batches/{batch['id']}/resume")
        served.ended(batch)
    (answers,) = tmp_path.rglob("answers.csv")
    last = list(csv.DictReader(io.StringIO(answers.read_text("utf-8-sig"))))[-1]
    assert (last["status"], "42" in last["answer"]) == ("success", True)


def test_a_correction_is_read_as_its_column_is_or_refused(served, folder):
    (folder / "bill.txt").write_text("Bill 1042 of 2025-01-31\nTotal 1.234,50 EUR\n")
    served.engine.scripts = {
        "Columns: no; day; total": ["no: text\nday: date\ntotal: number"],
        "Bill 1042": ["A bill.\nno: 1042\nday: 2025-01-31\ntotal: 1.234,50"],
    }
    batch = served.post("/batches/extractions", pattern="bill.txt", fields=["no", "day", "total"])
    (task,) = served.ended(batch)["tasks"]

    def corrected(field, value):
        body = {"task": task["conversation_id"], "field": field, "value": value}
        if served.http.put(f"/api/batches/{batch['id']}/cell", json=body).status_code == 400:
            return "refused"
        cell = served.ended(batch)["tasks"][0]["extracted"]["cells"][field]
        return cell["value"], cell["mark"]

    assert corrected("total", "1234.5") == corrected("total", "1,234.50") == (1234.5, "")
    assert corrected("day", "31 January 2025") == ("2025-01-31", "")
    for field, typed, value in [
        ("no", "1,043", "1,043"),
        ("total", "1,234.60", 1234.6),
        ("total", "1.234", 1.234),
        ("total", "-1.234,70 €", -1234.7),
        ("total", "3万", 30000),
        ("total", "", None),
        ("day", "2025年3月1日", "2025-03-01"),
        ("day", "2025-03-02", "2025-03-02"),
    ]:
        assert corrected(field, typed) == (value, "corrected")
    for field, typed in [("total", "5 or 6"), ("total", "none"), ("day", "03/04/2025"), ("day", "12")]:
        assert corrected(field, typed) == "refused", typed
    in_chinese = served.http.get(f"/api/batches/{batch['id']}/table?format=csv&language=zh")
    assert "total: 已手动更正" in in_chinese.text


def test_a_batch_without_a_name_is_called_after_its_first_question(served):
    assert served.post("/batches", questions=["系泊费是多少？", "And the key?"])["name"] == "系泊费是多少？"
