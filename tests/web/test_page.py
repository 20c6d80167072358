"""The page in real Chromium."""

import ast
import re
from pathlib import Path

from playwright.sync_api import expect

import oxcart.web
from oxcart import Memory
from oxcart.testing import call
from support.browser import ask, button, come_back, go_to, page_of

HOSTILE = "<script>alert(1)</script><img src=x onerror=alert(2)>"


def test_asking_shows_the_steps_the_answer_and_what_it_rests_on(page, served):
    query = call(
        "table_query", sql="SELECT fish, sum(kilos), 9007199254740993 FROM catch GROUP BY 1 ORDER BY 1"
    )
    turn = ask(page, served, "How much of each fish is in catch.csv?", query, "**Cod** has 15.5… and hake 7.")
    expect(turn.locator(".prose")).to_have_text("Cod has 15.5")
    turn.locator(".step summary").last.click()
    expect(turn.locator(".step").last).to_contain_text(re.compile(r"table_query.*\d m?s.*GROUP BY"))

    page.reload()
    expect(turn.locator(".prose strong")).to_have_text("Cod")
    expect(turn.locator(".step")).to_have_count(2)
    served.engine.go_on.set()
    expect(turn.locator(".prose")).to_have_text("Cod has 15.5… and hake 7.")
    expect(turn.locator("td")).to_have_text(
        ["cod", "15.5", "9007199254740993", "hake", "7", "9007199254740993"]
    )

    turn = ask(page, served, "What is the mooring fee?", *["It is 415 pounds, up from 390."] * 2)
    expect(turn.locator(".prose mark")).to_have_text("390")
    turn.get_by_role("button", name="notes/boat.md").click()
    expect(page.locator("dialog .cited").last).to_have_text("4The mooring fee is 415 pounds a year.")
    page.keyboard.press("Escape")

    page.locator(".turn").first.get_by_role("link", name="Timeline").click()
    expect(page.locator(".chart li")).to_have_count(2)
    expect(page.locator(".chart li").last).to_contain_text(
        re.compile(r"Cached [\d,]+ · Read \d+ · Written \d+")
    )
    page.locator(".timeline summary").last.click()
    expect(page.locator(".sent")).to_have_js_property("textContent", served.engine.prompts[1])


def test_stopping_approving_and_denying_by_keyboard(page, served):
    turn = ask(page, served, "Tell me slowly", "One part… never.", "All at once.")
    expect(turn.locator(".prose")).to_have_text("One part")
    page.keyboard.type("My next question")
    page.keyboard.press("Escape")
    expect(turn).to_contain_text("Stopped")
    button(turn, "Resume").press("Enter")
    expect(turn.locator(".prose")).to_have_text("All at once.")
    page.reload()
    expect(page.get_by_label("Your question")).to_have_value("My next question")

    letters = call("send_letter", to="the harbour"), call("send_letter", to="the bank")
    turn = ask(page, served, "Write to both", *letters, "One was sent.")
    expect(turn.locator(".approval")).to_contain_text("the harbour")
    page.reload()
    expect(button(turn, "Approve")).to_be_enabled()
    button(turn, "Approve").evaluate("button => (button.click(), button.click())")
    expect(page.get_by_role("status")).to_contain_text("send_letter needs your approval")
    expect(turn.locator(".approval")).to_contain_text("the bank")
    expect(page.locator(".toast")).to_have_count(0)
    expect(button(turn, "Deny")).to_be_enabled()
    turn.get_by_label("Why not?").fill("Not the bank.")
    page.keyboard.press("Enter")
    expect(turn.locator(".prose")).to_have_text("One was sent.")
    expect(turn.locator(".step")).to_contain_text(["Approved", "harbour", "Not the bank.", "bank"])
    expect(page.get_by_role("status")).to_have_text("One was sent.")
    assert served.sent == ["the harbour"]

    served.ask("From another tab", conversation=page.url.rpartition("/")[2])
    come_back(page)
    expect(page.locator(".prose")).to_have_text(
        ["All at once.", "One was sent.", "You said: From another tab"]
    )


def test_a_dropped_file_full_of_script_stays_text_and_a_result_downloads(page, served):
    expect(page.get_by_label("Your question")).to_be_focused()
    dropped = page.evaluate_handle(
        "text => { const d = new DataTransfer(); d.items.add(new File([text], '页 1.txt')); return d }",
        HOSTILE,
    )
    page.dispatch_event(".view", "drop", {"dataTransfer": dropped})
    expect(page.locator(".attached")).to_have_text("页 1.txt")
    answer = f"{HOSTILE}\n\n![pixel](http://example.invalid/a.png) [link](javascript:alert(3))"
    copy = call("file_writer", path="副本.html", content=HOSTILE)
    turn = ask(page, served, f"Copy {HOSTILE}", copy, answer, answer)
    expect(turn.locator(".prose")).to_contain_text(HOSTILE)
    with page.expect_download() as download:
        turn.get_by_role("link", name="副本.html").click()
    assert download.value.suggested_filename == "副本.html"
    assert Path(download.value.path()).read_text().strip() == HOSTILE
    for step in turn.locator("summary").all():
        step.click()
    turn.get_by_role("button", name="uploaded/页 1.txt").click()
    expect(page.locator("dialog .passage")).to_contain_text(HOSTILE)
    expect(page.locator("main img, dialog img, aside li img, body script, .prose a")).to_have_count(0)


def test_memory_tools_settings_and_batches(page, served):
    Memory().add(f"The dinghy is called Tern. {HOSTILE}", "boats/dinghy")
    Memory().add("Tea is at four.")
    go_to(page, "Memory")
    page.get_by_label("Search memory").fill("dinghy")
    expect(page.locator(".card")).to_contain_text([HOSTILE])
    expect(page.locator(".card")).to_have_count(1)
    page.locator(".card").click()
    page.get_by_label("Text").fill("小艇叫海燕。")
    button(page, "Save").click()
    expect(page.get_by_text("Earlier versions")).to_be_visible()
    assert Memory()["boats/dinghy"].text == "小艇叫海燕。"
    button(page, "Forget").click()
    button(page.get_by_role("dialog"), "Forget").click()
    expect(page.get_by_text("No memory matches.")).to_be_visible()

    go_to(page, "Tools")
    page.get_by_role("link", name="table_analyzer").click()
    page.get_by_label("path").fill("catch.csv")
    page.get_by_label("max_rows_preview").fill("1")
    button(page, "Run").click()
    expect(page.locator("td")).to_have_text(["2025-05-01", "cod", "12.5"])
    expect(page.locator(".figures dd").first).to_have_text("1")

    go_to(page, "Settings")
    page.get_by_role("combobox").first.select_option("mock")
    page.get_by_label("file_writer").uncheck()
    page.get_by_label("Tea is at four.").evaluate("box => box.checked = true")
    button(page, "Save").click()
    expect(page.locator(".model")).to_have_text("mock")
    saved = served.get("/settings")
    assert (saved["model"], saved["tools_off"], len(saved["load_ids"])) == ("mock", ["file_writer"], 1)

    go_to(page, "Batches")
    page.get_by_label("Questions").fill("Calculate 6*7\n\n计算 8*9")
    button(page, "Submit").click()
    expect(page.locator("tbody tr")).to_contain_text(["42", "72"])


def test_in_chinese_dark_and_narrow_nothing_spills_over(browser, served):
    served.ask("很长的问题" * 30 + "x" * 200, call("table_analyzer", path="catch.csv"), "y" * 300)
    narrow = {"locale": "zh-CN", "color_scheme": "dark", "viewport": {"width": 360, "height": 700}}
    with page_of(browser, served, **narrow) as page:
        box = page.get_by_label("你的问题")
        box.fill("ni")
        box.dispatch_event("keydown", {"key": "Enter", "isComposing": True})
        expect(box).to_have_value("ni")
        expect(page.locator("body")).to_have_css("background-color", "rgb(27, 26, 24)")
        for name in ("很长的问题", "提取", "运行记录", "工具", "记忆", "批量任务", "设置"):
            button(page, "菜单").click()
            page.get_by_role("complementary").get_by_role("link", name=name).click()
            expect(page.locator("main")).to_contain_text(name)
            spilled = "all => all.filter(each => each.scrollWidth > each.clientWidth).length"
            assert page.locator("html, .view, .scroller").evaluate_all(spilled) == 0, name


def test_every_phrase_has_its_chinese_and_no_chinese_is_left_over():
    page = Path(*oxcart.web.__path__, "page")
    scripts = {str(path.relative_to(page)): path.read_text("utf-8") for path in page.rglob("*.js")}
    chinese = dict(re.findall(r'"(.+)":\s+"(.+)"', scripts.pop("chinese.js")))
    assert set(re.findall(r'\bt\(\s*"([^"]+)"', "".join(scripts.values()))) == set(chinese)
    assert all(english.count("{}") == chinese[english].count("{}") for english in chinese)


def test_the_servers_own_refusals_have_their_chinese_and_none_is_for_a_message_that_is_gone():
    package = Path(*oxcart.web.__path__)
    chinese = dict(re.findall(r'"(.+)":\s+"(.+)"', (package / "page/chinese-messages.js").read_text("utf-8")))
    texts = {
        path: [
            each.value
            for each in ast.walk(ast.parse(path.read_text("utf-8")))
            if isinstance(each, ast.Constant)
        ]
        for path in package.parent.rglob("*.py")
    }
    source = " ".join(each for found in texts.values() for each in found if isinstance(each, str))
    for english, said in chinese.items():
        longest = max(re.split(r"{}|[.,:()]", english), key=len).strip().removeprefix("1 ").removesuffix("s")
        assert any(words in source for words in (longest, *longest.split(" ", 3)[3:])), english
        assert len(re.findall(r"{\d?}", said)) in (english.count("{}"), english.count("{}") - 1), english
    for name in (
        "turns",
        "history",
        "batches",
        "routes/chat",
        "routes/batches",
        "routes/files",
        "routes/memory",
        "routes/tables",
    ):
        for refusal in re.findall(r'Refusal\(\d+, f?"(.+)"\)', (package / f"{name}.py").read_text("utf-8")):
            for sentence in re.split(r"(?<=\.) (?=[A-Z])", re.sub(r"{.+?}", "{}", refusal)):
                assert any(sentence in each for each in chinese), sentence


def test_a_chart_is_shown_under_its_answer_or_said_to_be_gone(page, served, tmp_path):
    chart = call("draw_chart", sql="SELECT fish, sum(kilos) FROM catch GROUP BY 1", title="Catch")
    picture = ask(page, served, "Chart catch.csv.", chart, "Here it is.").get_by_role("img", name="chart.png")
    expect(picture).to_have_js_property("naturalWidth", 1200, timeout=30_000)
    (tmp_path / "out/chart.png").unlink()
    page.reload()
    expect(page.locator(".turn")).to_contain_text("chart.png cannot be shown.")
    expect(picture).to_have_count(0)
