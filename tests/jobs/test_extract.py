import csv
import json
import re
from datetime import date, datetime
from decimal import Decimal
from pathlib import Path

import pytest
from pydantic import BaseModel, Field

from oxcart import Agent, OxcartError, ToolCall, events
from oxcart.core.errors import EngineError
from oxcart.testing import ScriptedEngine, call
from support.chat import as_json, chat_server, said
from support.jobs import asked, job, sheet
from support.run_files import command, on, put

FIELDS = ["supplier", "code", "date", "total"]


def clerk(question):
    """Copies what follows each field's name."""
    if question.startswith("Columns:"):
        return "supplier: text\ncode: text\ndate: date\ntotal: number"
    names = [each.partition(" (")[0] for each in question.rpartition("Fields: ")[2].split("; ")]
    found = {name: re.search(rf"(?im)^{name} (.+)", question) for name in names}
    return "\n".join(f"{name}: {each[1] if each else 'N/A'}" for name, each in found.items())


@pytest.fixture
def bills():
    put("in/bills/a.txt", "Supplier Oak & Co\nCode 00412\nDate 3 March 2025\nNet 1,000.00\nTotal £1,200.50")
    put("in/bills/b.txt", "Supplier =cmd()\nCode R-7\nDate 14.03.2025\nTotal 1.234,50 €")
    return Path("in")


def test_a_row_a_file_with_typed_cells_and_their_sources(bills):
    (bills / "bills/c.pdf").write_bytes(b"%PDF-1.4 torn")
    put("in/bills/d.txt", "Supplier Elm")
    result, _, _ = job(bills, "extract_fields", clerk, files="bills", fields=FIELDS)
    head, first, second, torn, short = sheet("out/extracted.xlsx")
    assert head == ("file", *FIELDS, "problems")
    assert first == ("bills/a.txt", "Oak & Co", "00412", datetime(2025, 3, 3), 1200.5, None)
    assert second == ("bills/b.txt", "=cmd()", "R-7", datetime(2025, 3, 14), 1234.5, None)
    assert (torn[1:5], "cannot be read" in torn[5]) == ((None,) * 4, True)
    assert short[1:] == ("Elm", None, None, None, "code: not found; date: not found; total: not found")
    assert ("bills/a.txt", "total", 1200.5, None, 5, "Total £1,200.50") in sheet(
        "out/extracted.xlsx", "sources"
    )
    assert "Read 3 of 4 files" in result.answer
    assert (len(result.doubts), result.unverified) == (4, [])


@pytest.mark.parametrize(
    ("text", "kind", "given", "value", "mark"),
    [
        ("Total 1,200.50", "number", "1300.50", None, "not_in_file"),
        ("Total 1,200.50", "number", "200.50", None, "not_in_file"),
        ("Total 1 200,50", "number", "200,50", None, "not_in_file"),
        ("Total 1.234,50", "number", "1234.5 euros", 1234.5, ""),
        ("Total 3.880,77 EUR", "number", "3.880.77 EUR", 3880.77, ""),
        ("合计 ¥100.00 ¥6.00\n价税合计 ¥106.00", "number", "¥100.00", 100, "a_part"),
        ("合计 ¥100.00 ¥6.00\n价税合计 ¥106.00", "number", "¥6.00", 6, ""),
        ("Total 1 234,50 €", "number", "1 234,50 €", 1234.5, ""),
        ("Total CHF 1'234.50", "number", "1'234.50", 1234.5, ""),
        ("Qty 2 150.00", "number", "150.00", 150, ""),
        ("Tax 19,00\nTotal 1.234", "number", "1.234", 1234, ""),
        ("Tax 19.00\nRate 1.234", "number", "1.234", 1.234, ""),
        ("On 14.03.2025\nTotal 1.234", "number", "1.234", 1234, "guessed"),
        ("Total 56,000", "number", "56,000", 56000, ""),
        ("Credit -45.00", "number", "45.00", -45, ""),
        ("Credit (45.00)", "number", "(45.00)", -45, ""),
        ("Total - 45.00", "number", "45.00", 45, ""),
        ("Total 45.00", "number", "-45.00", 45, ""),
        ("合计 ￥１.５万元", "number", "1.5", 15000, ""),
        ("Total on request", "number", "on request", "on request", "not_typed"),
        ("Date 03/04/2025, due 25/04/2025", "date", "03/04/2025", "2025-04-03", ""),
        ("Date 03/04/2025, due 04/25/2025", "date", "03/04/2025", "2025-03-04", ""),
        ("Date 03/04/2025 $5", "date", "03/04/2025", "2025-03-04", "guessed"),
        ("Datum 7. März 2014", "date", "2014-03-07", "2014-03-07", ""),
        ("Le 2 juillet 2015", "date", "2 juillet 2015", "2015-07-02", ""),
        ("Invoice 12 March 3, 2025", "date", "March 3, 2025", "2025-03-03", ""),
        ("日期：2025年3月20日", "date", "2025年3月20日", "2025-03-20", ""),
        ("Date 3 March 2025", "date", "4 March 2025", None, "not_in_file"),
        ("No. 91234", "text", "123", None, "not_in_file"),
        ("By OAK\nAND ELM LTD", "text", "Oak and Elm Ltd.", "OAK AND ELM LTD", ""),
        ("销售方青禾（苏州）有限公司", "text", "青禾(苏州)有限公司", "青禾（苏州）有限公司", ""),
    ],
)
def test_a_value_is_read_as_its_file_writes_it_or_left_empty(text, kind, given, value, mark):
    put("in/a.txt", text)
    with Agent(ScriptedEngine([f"it: {given}"]), workspace="in", tools=["extract_rows"]) as agent:
        asking = ToolCall("extract_rows", {"files": "a.txt", "fields": [{"name": "it", "kind": kind}]})
        cell = agent.run("Go.", call=asking).messages[2].output["rows"][0]["cells"]["it"]
    assert (cell["value"], cell["mark"]) == (value, mark)


def test_a_sum_of_the_amounts_above_is_pointed_out_whatever_its_label():
    put("in/a.txt", "Hinta 1 000,00\nALV 240,00\nTotal 1 240,00\nMaksettu 40,00")
    _, done, questions = job("in", "extract_fields", clerk, files="a.txt", fields=["total"])
    assert re.findall(r".*grand total.*", questions[-1]) == ["Total 1 240,00 (grand total)"]
    assert re.findall(r"(.*) \(only a part\)", questions[-1]) == ["Hinta 1 000,00", "ALV 240,00"]
    assert done.output["rows"][0]["cells"]["total"]["value"] == 1240


def test_a_value_under_its_label_is_shown_beside_it():
    put("in/a.md", "| Code | Date | Due |\n|---|---|---|\n| R-7 | 2025-03-03 | 2025-04-03 |")
    assert (
        "Code: R-7\nDate: 2025-03-03\n"
        in job("in", "extract_fields", clerk, files="a.md", fields=["code"])[2][-1]
    )


def test_of_a_long_file_the_lines_that_matter_are_read():
    prose = "".join(
        f"Clause {n} binds both parties to the usual care in all of their dealings.\n" for n in range(400)
    )
    put("in/a.txt", f"Supplier Oak\n{prose}Code R-7\n{prose}Date 2025-03-03\nTotal 12.50")
    result, done, questions = job("in", "extract_fields", clerk, files="a.txt", fields=FIELDS)
    assert [cell["value"] for cell in done.output["rows"][0]["cells"].values()] == [
        "Oak",
        "R-7",
        "2025-03-03",
        12.5,
    ]
    assert len(questions[-1].split()) < 500
    assert re.search(r"and [1-9]% of their text", result.answer)


def test_a_stopped_job_goes_on_and_only_a_changed_file_is_read_again(bills):
    script = [clerk, clerk, lambda _: EngineError("It died."), clerk, clerk]
    engine = ScriptedEngine(lambda prompt: script.pop(0)(asked(prompt)))
    asking = ToolCall(
        "extract_fields", {"files": "bills/*.txt", "fields": FIELDS, "output_filename": "b.csv"}
    )
    with Agent(engine, workspace=bills, output_dir="out") as agent:
        stopped = agent.run("Go.", call=asking)
        assert (stopped.status, stopped.files) == ("engine_error", [])
        assert [Path(each).name for each in agent.resume(stopped.run_id).files] == ["b.csv", "b_sources.csv"]
        put("in/bills/a.txt", "Total 7.25")
        seen = list(agent.stream("Go.", call=asking))
    assert (script, "7.25" in seen[-1].result.answer) == ([], True)
    progress = [each for each in seen if isinstance(each, events.Progress) and each.total == 2]
    assert [(each.done, each.seconds_left is None) for each in progress] == [(0, True), (1, False)]
    assert "'=cmd()" in Path("out/b.csv").read_text("utf-8")


def test_the_table_can_be_queried_in_the_next_turn(bills):
    replies = [
        'extract_fields(files="bills", fields=["supplier", "total"], output_filename="sums.xlsx")',
        "table_query(SELECT sum(total) FROM sums)",
    ]
    engine = ScriptedEngine(
        lambda p: clerk(asked(p)) if asked(p).startswith(("Col", "Doc")) else replies.pop(0)
    )
    with Agent(engine, profile="guided", workspace=bills, output_dir="out") as agent:
        first = agent.run("Put each supplier and total into sums.xlsx.", conversation="c")
        second = agent.run("And in all?", conversation="c")
    assert (first.answer.endswith("Saved as sums.xlsx."), first.doubts) == (True, [])
    assert (second.answer, second.doubts) == ("sum(total): 2435", [])


def test_deleting_the_run_takes_the_files_text_from_the_home(bills, home):
    result, _, _ = job(bills, "extract_fields", clerk, files="bills", fields=FIELDS)
    command("runs", "delete", result.run_id)
    assert [file for file in home.rglob("*.*") if file.is_file() and b"Oak & Co" in file.read_bytes()] == []


class Bill(BaseModel):
    supplier: str = Field(description="Who sent it")
    date: date
    total: Decimal
    code: str | None = None


def test_a_pydantic_model_is_filled_from_each_file(bills):
    put("in/bills/c.txt", "Supplier Elm")
    engine = ScriptedEngine(lambda prompt: clerk(asked(prompt)))
    with Agent(engine, workspace=bills) as agent:
        found = agent.extract(Bill, "bills/*.txt")
        with pytest.raises(OxcartError, match=r"matches bills/\*.pdf"):
            agent.extract(Bill, "bills/*.pdf")
    assert found[0] == Bill(supplier="Oak & Co", date=date(2025, 3, 3), total=Decimal("1200.5"), code="00412")
    assert (len(found), found.rows[0].cells["total"].line) == (2, 5)
    assert (found.rows[2].value, "total" in found.rows[2].error) == (None, True)
    assert "supplier (Who sent it)" in engine.prompts[0]


def serving_clerk(clerk=clerk):
    requests = []
    return chat_server(lambda: said(clerk(requests[-1]["messages"][-1]["content"])), requests=requests)


def test_a_name_that_most_files_have_in_another_role_is_marked():
    def reply(question):
        return f"This is a bill to Lark Ltd.\n{clerk(question)}"

    for number, supplier in enumerate(["Oak", "Elm", "Lark Ltd", "Ash"]):
        put(f"in/{number}.txt", f"Customer Lark Ltd\nSupplier {supplier}")
    result, _, _ = job("in", "extract_fields", reply, files="*.txt", fields=["supplier", "customer"])
    assert result.doubts == ["supplier: most files name it as something else, in 2.txt."]
    assert [bool(row[3]) for row in sheet("out/extracted.xlsx")[1:]] == [False, False, True, False]
    with serving_clerk(reply) as (url, _):
        done = command("extract", "supplier", "--from", "in", "--to", "t.csv", *on(url))
    assert result.doubts[0] in done.out


def test_the_command_writes_the_table_and_a_rerun_asks_nothing(bills, home):
    with serving_clerk() as (url, requests):
        extract = (
            "extract",
            *FIELDS,
            "--from",
            "in/bills/*.txt",
            "--to",
            "bills.csv",
            *on(url),
            "--concurrency",
            1,
        )
        done = command(*extract)
        assert (done.code, "| a.txt | Oak & Co |" in done.out, len(requests)) == (0, True, 3)
        again = json.loads(command(*extract, "--json").out)
        assert (again["files"][0], len(requests)) == (str(Path("bills.csv").absolute()), 3)
        with Path("bills.csv").open(encoding="utf-8-sig") as file:
            assert [row["total"] for row in csv.DictReader(file)] == ["1200.5", "1234.5"]
        put("bills.csv", "my corrections")
        assert "bills(1).csv" in command(*extract).out
    assert (Path("bills.csv").read_text(), list(home.glob("runs/*.jsonl"))) == ("my corrections", [])


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (["total", "in/bills/b.txt", "--from", "in/bills/a.txt", "--to", "t.csv"], "in quotes"),
        (["total", "--from", "in/*.pdf", "--to", "t.csv"], "matches *.pdf"),
        (["total", "--from", "in", "--to", "t.pdf"], "cannot be saved as .pdf"),
        (["total", "--from", "in", "--to", "t.csv"], "Run this again to go on"),
    ],
)
def test_the_command_names_what_is_wrong_and_writes_nothing(bills, given, message):
    with chat_server(as_json(400, {"error": "no"})) as (url, _):
        done = command("extract", *given, *on(url))
    assert (done.code, message in done.err, list(Path().glob("t.*"))) == (1, True, [])


def test_a_wrong_setting_is_not_said_to_pass_with_a_rerun(bills):
    done = command("extract", "total", "--from", "in", "--to", "t.csv", "--model", "./no.gguf")
    assert (done.code, "no.gguf" in done.err, "again" in done.err) == (1, True, False)


def test_the_mock_sends_no_file_to_a_profiles_server(bills, monkeypatch):
    with serving_clerk() as (url, requests):
        config = put("own.toml", f'profile = "far"\n[profiles.far]\nbase_url = "{url}"\n')
        monkeypatch.setenv("OXCART_CONFIG", str(config))
        done = command("extract", "total", "--from", "in/bills/*.txt", "--to", "t.csv", "--model", "mock")
    assert (done.code, requests) == (0, [])


def test_a_model_with_its_own_dialect_calls_it_too(bills):
    replies = [call("extract_fields", files="bills", fields=["total"]), "They are in extracted.xlsx."]
    engine = ScriptedEngine(
        lambda p: clerk(asked(p)) if asked(p).startswith(("Col", "Doc")) else replies.pop(0)
    )
    with Agent(engine, workspace=bills, output_dir="out") as agent:
        result = agent.run("List each total.")
    assert ([Path(each).name for each in result.files], result.doubts) == (["extracted.xlsx"], [])
