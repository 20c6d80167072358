"""The page shows what happened, and an answer with all that it rests on."""

import io
import json
import re
from datetime import datetime, timedelta
from pathlib import Path

import openpyxl
import pytest
from playwright.sync_api import expect

from oxcart import Agent, Limits
from oxcart.core.errors import EngineError
from oxcart.testing import ScriptedEngine, call
from support.browser import ask, button, copied, downloaded, go_to, page_of
from support.web import eventually, serving_folder


def test_another_folders_run_is_shown_as_such_and_its_file_downloads(page, served, tmp_path):
    (other := tmp_path / "other").mkdir()
    engine = ScriptedEngine([call("file_writer", path="note.md", content="Ahoy"), "Saved."])
    with Agent(engine, workspace=other, output_dir=tmp_path / "theirs") as agent:
        (file,) = agent.run("Write a note", conversation="c").files
    go_to(page, "Runs")
    expect(page.get_by_text("There are no runs yet.")).to_be_visible()
    page.get_by_label("Other folders too").check()
    expect(page.locator("tbody tr")).to_contain_text("In other")
    page.get_by_role("link", name="Write a note").click()
    expect(page.locator(".notice").first).to_contain_text("another folder")
    expect(page.get_by_role("link", name="Open the conversation")).to_have_count(0)
    assert downloaded(page, page.get_by_role("link", name="note.md")).strip() == b"Ahoy"
    Path(file).unlink()
    page.get_by_role("link", name="note.md").click()
    expect(page.locator(".toast")).to_contain_text("is no longer there")
    run_id = served.get("/runs", everywhere=True)["runs"][0]["run_id"]
    (secret := tmp_path / "theirs/secret.txt").write_text("Not the run's.")
    assert served.http.get("/api/files", params={"path": str(secret), "run": run_id}).status_code == 400


def test_a_quote_opens_at_its_words_and_tells_when_the_file_has_changed(page, served, folder):
    file = folder / "notes/boat.md"
    file.write_text("# Boat\n\n## Mooring\nShe lies at berth nine. The mooring fee is 415 pounds a year.\n")
    quote = ask(page, served, "What is the mooring fee?", "415 pounds.").locator(".quote")
    expect(quote.locator("q")).to_have_text("The mooring fee is 415 pounds a year.")
    quote.click()
    expect(page.locator("dialog mark")).to_have_text("The mooring fee is 415 pounds a year.")
    expect(page.locator("dialog .notice")).to_have_count(0)
    page.keyboard.press("Escape")
    file.write_text(file.read_text().replace("415", "520").replace("## Mooring", "Mooring\n## Mooring"))
    quote.click()
    expect(page.locator("dialog .notice")).to_contain_text("has changed")
    expect(page.locator("dialog pre")).to_contain_text("415")
    expect(page.locator("dialog .cited", has_text="520")).to_have_count(0)
    expect(page.locator("dialog mark")).to_have_count(0)


def test_a_step_shows_what_the_model_was_given(page, served, folder):
    (folder / "long.txt").write_text("".join(f"Entry {n} is dull.\n" for n in range(1500)))
    steps = call("file_reader", path="long.txt", max_chars=30_000), call("table_analyzer", path="catch.csv")
    turn = ask(page, served, "Look", *steps, "Seen.")
    expect(turn).to_contain_text("Timeline")
    for name in ("file_reader", "table_analyzer"):
        step = turn.locator(".step", has_text=name)
        step.locator("summary").first.click()
        assert step.locator(".body > pre").text_content() in served.engine.prompts[-1]
    expect(step).to_contain_text("mean 7.5")


def test_the_time_leaves_out_the_hours_that_a_run_lay_killed(page, served, home):
    run_id = served.ask("Add", call("calculator", expression="1+1"), "2.", "Still 2.")["run_id"]
    journal = home / "runs" / f"{run_id}.jsonl"
    header, *records = map(json.loads, journal.read_text().splitlines())
    for record in records:
        record["at"] = (datetime.fromisoformat(record["at"]) - timedelta(hours=3)).isoformat()
    journal.write_text("".join(f"{json.dumps(each)}\n" for each in [header, *records[:-2]]))
    page.goto(f"{served.url}/#/runs/{run_id}")
    button(page, "Resume").click()
    expect(page.locator(".prose")).to_have_text("Still 2.")
    expect(page.locator(".figures dd").first).to_have_text(re.compile(r"\d m?s$"))


def test_a_table_is_shown_once_and_copied_and_downloaded_whole(browser, folder):
    (folder / "many.csv").write_text("name,n\n=sum(A1),0\n" + "".join(f"row{n},{n}\n" for n in range(1, 50)))
    options = {"tools": None, "guidance": "guided", "limits": Limits(result_rows=40)}
    with (
        serving_folder(folder, **options) as served,
        page_of(browser, served, permissions=["clipboard-read", "clipboard-write"]) as page,
    ):
        turn = ask(page, served, "List many.csv", "table_query(SELECT name, n FROM many ORDER BY n)")
        button(turn, "Copy the table").click()
        assert turn.inner_text().count("row7") == 1
        assert "|" not in turn.inner_text()
        expect(page.locator(".toast")).to_have_text("Rows copied: 50")
        assert copied(page) == ["name\tn", "'=sum(A1)\t0", *(f"row{n}\t{n}" for n in range(1, 50))]
        book = openpyxl.load_workbook(io.BytesIO(downloaded(page, turn.get_by_role("link", name="Excel"))))
        rows = list(book.active.values)
        assert (len(rows), rows[1], rows[-1]) == (51, ("=sum(A1)", 0), ("row49", 49))

        (folder / "many.csv").write_text((folder / "many.csv").read_text().replace("row", "other"))
        for control in (button(turn, "Copy the table"), turn.get_by_role("link", name="CSV")):
            control.click()
            expect(page.locator(".toast")).to_contain_text("The files have changed since this answer")
            button(page, "Close").click()


def test_a_table_that_the_model_wrote_and_a_tools_are_taken_as_they_are_shown(browser, served):
    def taken(scope):
        button(scope, "Copy the table").click()
        expect(page.locator(".toast")).to_have_text("Rows copied: 2")
        book = openpyxl.load_workbook(io.BytesIO(downloaded(page, scope.get_by_role("link", name="Excel"))))
        return copied(page), list(book.active.values)

    wanted = ["fish\tkilos", "cod\t12.5", "hake\t7"], [("fish", "kilos"), ("cod", 12.5), ("hake", 7)]
    query = call("table_query", sql="SELECT fish, kilos FROM catch")
    answer = "| fish | kilos |\n|---|---|\n| cod | 12.5 |\n| hake | 7 |\n\nThose of the 3."
    with page_of(browser, served, permissions=["clipboard-read", "clipboard-write"]) as page:
        turn = ask(page, served, "The big ones in catch.csv", query, answer)
        assert taken(turn) == wanted
        turn.get_by_text("The query's own result (3 rows)").click()
        assert len(downloaded(page, turn.get_by_role("link", name="CSV").last).splitlines()) == 4
        page.goto(f"{served.url}/#/tools/table_query")
        page.get_by_label("sql").fill("SELECT fish, kilos FROM catch WHERE kilos > 5")
        button(page, "Run").click()
        assert taken(page) == wanted


def test_an_extraction_is_watched_traced_corrected_and_downloaded(page, served, folder):
    (folder / "bills").mkdir()
    for name, total in {"a": "1.234,50", "b": "88,00", "c": "1,00"}.items():
        (folder / f"bills/{name}.txt").write_text(f"Bill {name}7\nFrom Nordwerk\nTotal {total} EUR\n")
    served.engine.scripts = {
        "Columns: issuer; total": ["issuer: text\ntotal: number"],
        "Bill a7": ["A bill.\nissuer: Nordwerk\ntotal: 1.234,50"],
        "Bill b7": ["A bill…\nissuer: Nordwerk\ntotal: 99,00"],
    }
    go_to(page, "Extract")
    page.get_by_label("Folder or pattern").fill("bills")
    expect(page.get_by_text("Files found: 3")).to_be_visible()
    page.get_by_label("bills/c.txt").uncheck()
    page.get_by_label("Fields").fill("issuer\ntotal")
    button(page, "Start").click()
    expect(page.locator("tbody tr")).to_contain_text(["Nordwerk1234.5", "Running"])
    served.engine.go_on.set()
    button(page, "1234.5").click()
    expect(page.locator("dialog .cited")).to_contain_text("Total 1.234,50 EUR")
    page.keyboard.press("Enter")  # with nothing changed
    page.get_by_role("button", name="not in the file").click()
    page.get_by_role("dialog").get_by_label("total").fill("88 or so")
    page.keyboard.press("Enter")
    expect(page.locator("dialog .notice.bad")).to_contain_text("is not clearly one number")
    page.get_by_role("dialog").get_by_label("total").fill("88")
    page.keyboard.press("Enter")
    expect(page.locator("tbody tr").last).to_contain_text("88Corrected by you")
    page.reload()
    book = openpyxl.load_workbook(io.BytesIO(downloaded(page, page.get_by_role("link", name="Excel"))))
    assert [row[:3] for row in book["values"].values][1:] == [
        ("bills/a.txt", "Nordwerk", 1234.5),
        ("bills/b.txt", "Nordwerk", 88),
    ]
    assert (book["sources"].max_row, served.get("/runs")["total"]) == (4, 0)


@pytest.mark.parametrize("view", ["chat", "tools", "batches", "runs", "a run", "a batch's run"])
def test_a_long_job_shows_how_far_it_has_got(page, served, folder, view):
    (folder / "bills").mkdir()
    for name in "abc":
        (folder / f"bills/{name}.txt").write_text(f"Bill {name}7\nTotal 5 EUR\n")
    job = call("extract_fields", files="bills/*.txt", fields=["total"], output_filename="b.csv")
    served.engine.scripts = {
        "Do the job": [job],
        "Columns: total": ["total: number"],
        "Bill a7": ["A bill.\ntotal: 5"],
        "Bill b7": ["A bill…\ntotal: 5"],
    }
    if view == "chat":
        ask(page, served, "Do the job", job)
    elif "run" in view:
        if "batch" in view:
            served.post("/batches", questions=["Do the job"])
        else:
            served.start("Do the job", job)
        run = eventually(lambda: served.get("/runs")["runs"])[0]
        page.goto(f"{served.url}/#/runs/{'' if view == 'runs' else run['run_id']}")
    elif view == "batches":
        go_to(page, "Batches")
        page.get_by_label("Questions").fill("Do the job")
        button(page, "Submit").click()
    else:
        page.goto(f"{served.url}/#/tools/extract_fields")
        for field, value in {"files": "bills/*.txt", "fields": "total"}.items():
            page.get_by_label(field).first.fill(value)
        button(page, "Run").click()
    line = page.locator("div.progress", has=page.locator("progress"))
    expect(line).to_contain_text("1 / 3")
    served.engine.go_on.set()
    expect(line).to_have_count(0)


def test_errors_name_their_cause_in_plain_words(page, served):
    failure = EngineError("Error 500 from the server at 127.0.0.1:9: out of memory.")
    expect(ask(page, served, "Break", failure).locator(".notice")).to_contain_text(
        "An error came from the server at 127.0.0.1:9: out of memory."
    )
    folder = """() => {
        const data = new DataTransfer(), file = new File([], "reports");
        File.prototype.arrayBuffer = () => Promise.reject(new DOMException("", "NotFoundError"));
        return data.items.add(file), data }"""
    page.dispatch_event(".view", "drop", {"dataTransfer": page.evaluate_handle(folder)})
    expect(page.locator(".toast")).to_contain_text("reports is a folder")
    go_to(page, "Settings")
    page.get_by_label("Step limit").fill("99999")
    button(page, "Save").click()
    expect(page.locator(".toast")).to_have_text("“Step limit” is too large. The most is 10000.")


def test_notes_and_errors_are_in_chinese_on_the_chinese_page(browser, served, folder):
    (folder / "Loading bay.csv").write_text("品名,重量\n带鱼,3\n黄鱼,4\n鲅鱼,5\n合计,12\n", "utf-8")
    query = call("table_query", sql='SELECT sum(重量) FROM "Loading bay"')
    served.ask("Loading bay.csv 的总重量？", query, "一共 12。", conversation="c")
    served.ask(
        "再问",
        EngineError("No reply from the server at h:1 (refused). Check that it is running."),
        conversation="c",
    )
    with page_of(browser, served, locale="zh-CN") as page:
        page.goto(f"{served.url}/#/chat/c")
        expect(page.locator(".backing", has_text="说明")).to_contain_text("略去了合计行")
        expect(page.locator(".notice.bad p")).to_have_text(
            "模型出错：h:1 的模型服务没有响应（refused）。请确认它正在运行。"
        )
        page.goto(f"{served.url}/#/tools/file_reader")
        page.get_by_label("path").fill("Loading dock.txt")
        button(page, "运行").click()
        expect(page.locator(".notice.bad")).to_contain_text("Loading dock.txt 不存在。")


def test_a_batch_shows_which_row_is_worked_on_and_its_run_goes_on_only_with_it(page, served):
    served.engine.scripts["Slow"] = ["Hm… never.", "Second try."]
    batch = served.post("/batches", questions=["First", "Slow", "Third"])
    eventually(lambda: len(served.engine.scripts["Slow"]) == 1)
    page.goto(f"{served.url}/#/batches/{batch['id']}")
    expect(page.locator("tbody .badge")).to_have_text(["Answered", "Running", "Queued"])
    expect(page.locator(".under-way")).to_be_empty()
    button(page, "Stop").click()
    served.ended(batch)
    run_id = served.get("/runs", query="Slow")["runs"][0]["run_id"]
    assert served.http.post(f"/api/runs/{run_id}/resume", json={}).status_code == 409
    page.goto(f"{served.url}/#/runs/{run_id}")
    expect(page.locator(".sheet > .actions > *")).to_have_text(["Open the batch", "Delete"])
    page.get_by_role("link", name="Open the batch").click()
    button(page, "Resume").click()
    expect(page.locator("tbody tr")).to_contain_text(["First", "Second try.", "You said: Third"])


def test_a_batchs_row_has_its_table_as_a_table_and_its_sources(browser, folder):
    with serving_folder(folder, tools=None, guidance="guided") as served, page_of(browser, served) as page:
        question = "Kilos by fish in catch.csv"
        served.engine.scripts[question] = [
            "table_query(SELECT fish, sum(kilos) FROM catch GROUP BY 1 ORDER BY 1)"
        ]
        batch = served.post("/batches", questions=[question])
        page.goto(f"{served.url}/#/batches/{batch['id']}")
        expect(page.locator(".prose td")).to_have_text(["cod", "15.5", "hake", "7"])
        expect(page.get_by_text("Sources: catch.csv")).to_be_visible()


def test_a_refusal_calls_a_field_by_its_label_and_a_list_takes_an_item_a_line(browser, folder):
    def weigh(names: list[str], kilos: list[int]) -> str:
        """Weigh them."""
        return repr((names, kilos))

    with serving_folder(folder, tools=[weigh]) as served, page_of(browser, served) as page:
        go_to(page, "Extract")
        for fields, refusal in {
            "a\n" * 41: "“Fields, one a line” has too many items. The most is 40.",
            "a\n" + "b" * 101: "Item 2 of “Fields, one a line” is too long. The most is 100 characters.",
        }.items():
            page.get_by_label("Fields").fill(fields)
            button(page, "Start").click()
            expect(page.locator(".toast")).to_have_text(refusal)
        page.goto(f"{served.url}/#/tools/weigh")
        page.get_by_label("names").fill("cod, salted\n\nhake\n")
        page.get_by_label("kilos").fill("12\nseven")
        button(page, "Run").click()
        expect(page.locator(".notice.bad")).to_have_text("Item 2 of kilos must be a whole number.")
        page.get_by_label("kilos").fill("12\n7")
        button(page, "Run").click()
        expect(page.locator("pre").first).to_have_text("(['cod, salted', 'hake'], [12, 7])")


def test_the_common_refusals_of_tools_and_task_files_are_in_chinese(browser, served):
    twice = '{"conversation_id": "a", "user_input": "x"}\n' * 2
    not_json = "第 2 个字符处不是有效的 JSON。请检查引号、逗号和括号。"
    with page_of(browser, served, locale="zh-CN") as page:
        refusal = page.locator(".notice.bad")
        for tool, field, value, said in [
            ("calculator", "expression", "2 +* x", "无法计算 '2 +* x'：这不是算式。"),
            ("calculator", "expression", "1/0", "无法计算 '1/0'：除数为零。"),
            ("file_reader", "path", "notes", "notes 是文件夹。里面有：boat.md"),
            ("table_query", "sql", "DELETE FROM catch", "只能运行一条 SELECT，表格是只读的。"),
            ("table_query", "sql", "SELEC 1", '"SELEC" 附近有语法错误。含空格或以数字开头的名字要加双引号。'),
        ]:
            page.goto(f"{served.url}/#/tools/{tool}")
            page.locator(f"[name={field}]").fill(value)
            button(page, "运行").click()
            expect(refusal).to_contain_text(said)
        go_to(page, "批量任务")
        for name, content, said in [
            ("a.json", "[\n{bad", f"a.json 第 2 行：{not_json}"),
            ("a.jsonl", twice + "{bad", f"a.jsonl 第 3 行：{not_json}"),
            ("b.jsonl", twice, "b.jsonl 第 2 行：conversation_id 'a' 与第 1 行的重复。"),
            ("c.jsonl", '{"user_input": "x"}', "c.jsonl 第 1 行：缺少 conversation_id。请用字母"),
            ("d.jsonl", '{"user_input": 5}', "d.jsonl 第 1 行：user_input 应当是文字，实际却是 5。"),
            ("b.json", "[1]", "b.json 第 1 个任务：应当是键值对，实际却是 1。"),
            ("a.csv", "问题\n你好\n", "a.csv：需要一行带有 user_input 列的表头。"),
            ("b.csv", "user_input\na,b\n", "b.csv 第 2 行：单元格比表头多。含逗号的文字请加双引号。"),
        ]:
            file = {"name": name, "mimeType": "text/plain", "buffer": content.encode()}
            page.locator("[type=file]").set_input_files(file)
            expect(refusal).to_contain_text(said)
