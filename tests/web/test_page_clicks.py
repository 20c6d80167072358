"""One click has one effect, and what is shown can be acted on."""

import threading

from playwright.sync_api import expect

from oxcart import Agent, Memory, tool
from oxcart.testing import ScriptedEngine, call
from support.browser import ask, button, come_back, downloaded, go_to, page_of
from support.web import eventually, serving_folder

LETTERS = call("send_letter", to="the harbour"), call("send_letter", to="the bank")


def double_click(control):
    """As slowly as a person does, so that the page has changed under the second click."""
    expect(control).to_be_enabled()
    control.scroll_into_view_if_needed()
    box, page = control.bounding_box(), control.page
    page.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
    for count in (1, 2):
        page.mouse.down(click_count=count)
        page.mouse.up(click_count=count)
        page.wait_for_timeout(400)


def test_a_double_click_sends_and_approves_once(page, served):
    served.engine.scripts["Write to both"] = ["First… then." + LETTERS[0], LETTERS[1]]
    page.get_by_label("Your question").fill("Write to both")
    double_click(button(page, "Send"))
    served.engine.go_on.set()
    double_click(button(page, "Approve"))
    expect(page.locator(".approval")).to_contain_text("the bank")
    assert served.sent == ["the harbour"]


def test_two_clicks_save_submit_and_run_once(page, served):
    twice = "button => (button.click(), button.click())"
    go_to(page, "Memory")
    button(page, "Add").click()
    page.get_by_label("Text").fill("Tea is at four.")
    button(page, "Save").evaluate(twice)
    expect(button(page, "Forget")).to_be_visible()
    go_to(page, "Batches")
    page.get_by_label("Questions").fill("One?")
    button(page, "Submit").evaluate(twice)
    expect(page.locator(".heading .badge")).to_have_text("Finished")
    go_to(page, "Tools")
    page.get_by_role("link", name="send_letter").click()
    page.get_by_label("to", exact=True).fill("the bank")
    double_click(button(page, "Run"))
    expect(page.get_by_text("Posted.").first).to_be_in_viewport()
    assert (len(Memory().all()), len(served.get("/batches")), served.sent) == (1, 1, ["the bank"])


def test_a_stale_tab_neither_approves_what_was_left_nor_undoes_a_setting(page, served):
    turn = ask(page, served, "Write", LETTERS[0])
    expect(page.locator("aside .badge")).to_have_text("Needs approval")
    served.ask("Never mind", conversation=page.url.rpartition("/")[2])
    button(turn, "Approve").click()
    expect(page.locator(".toast")).to_contain_text("has gone on")
    expect(page.get_by_text("It was not run")).to_be_visible()
    expect(page.locator("aside .badge")).to_have_count(0)
    assert served.get("/runs", status="needs_approval")["runs"] == []
    left = served.get("/runs", status="overtaken")["runs"][0]["run_id"]
    assert served.http.post(f"/api/runs/{left}/resume", json={"approve": True}).status_code == 409
    assert served.sent == []
    go_to(page, "Runs")
    expect(page.locator("tr", has_text="Write")).to_contain_text("Not run")
    page.get_by_role("main").get_by_role("link", name="Write").click()
    expect(page.locator(".notice")).to_have_text("It was not run, since the conversation went on.")

    go_to(page, "Settings")
    served.set(tools_off=["send_letter"], max_steps=7).raise_for_status()
    page.get_by_label("file_writer").uncheck()
    button(page, "Save").click()
    expect(page.get_by_label("send_letter")).not_to_be_checked()
    saved = served.get("/settings")
    assert (saved["tools_off"], saved["max_steps"]) == (["send_letter", "file_writer"], 7)


def test_stop_says_that_an_approved_call_goes_on(browser, folder):
    begun, over = threading.Event(), threading.Event()

    @tool(needs_approval=True)
    def pay() -> None:
        """Pay the bill."""
        begun.set()
        over.wait(30)

    with serving_folder(folder, tools=[pay]) as served, page_of(browser, served) as page:
        button(ask(page, served, "Pay", call("pay")), "Approve").click()
        eventually(begun.is_set)
        button(page, "Stop").click()
        expect(page.locator(".turn .notice")).to_contain_text(
            "pay had already begun, and may still take effect."
        )
        over.set()
        assert served.get("/tools")[0]["stats"]["calls"] == 1
        button(page, "Resume").click()
        expect(page.locator(".turn")).to_contain_text("Timeline")
        assert served.get("/tools")[0]["stats"]["calls"] == 1


def test_a_run_is_approved_stopped_and_resumed_from_the_runs(page, served):
    served.ask("Write", LETTERS[0], "It is… on its way.", "Sent.")
    go_to(page, "Runs")
    page.get_by_role("main").get_by_role("link", name="Write").click()
    button(page, "Approve").click()
    eventually(lambda: len(served.engine.prompts) == 2)
    button(page, "Stop").click()
    button(page, "Resume").click()
    expect(page.locator(".prose")).to_have_text("Sent.")
    assert served.sent == ["the harbour"]


def test_the_runs_are_searched_caught_up_with_and_found_again_on_the_way_back(page, served, folder):
    with Agent(ScriptedEngine(lambda _: "So."), workspace=folder, tools=[]) as agent:
        for number in range(55):
            agent.run(f"Tide {number}.")
    go_to(page, "Runs")
    rows = page.locator("tbody a")
    expect(rows).to_have_count(50)
    served.ask("Write", LETTERS[0])
    button(page, "Show more").click()
    expect(rows).to_have_text(["Write", *(f"Tide {number}." for number in reversed(range(55)))])
    rows.last.click()
    expect(page.get_by_role("heading", name="Tide 0.")).to_be_visible()
    page.go_back()
    expect(rows.last).to_be_in_viewport()
    served.ask("The latest")
    come_back(page)
    expect(rows).to_have_count(57)
    page.get_by_label("Search the runs").fill("tide 54.")
    expect(rows).to_have_text(["Tide 54."])
    page.get_by_label("Search the runs").fill("")
    page.get_by_label("Status").select_option("needs_approval")
    expect(rows).to_have_text(["Write"])


def test_a_conversation_and_a_batch_are_named_and_taken_away(page, served):
    expect(ask(page, served, "What is the mooring fee?", "415 pounds.")).to_contain_text("Timeline")
    button(page, "Rename").click()
    page.get_by_label("Name", exact=True).fill("Fees")
    page.keyboard.press("Enter")
    expect(page.locator("aside li")).to_have_text("Fees")
    expect(ask(page, served, "Thanks", "Welcome.")).to_contain_text("Timeline")
    exported = downloaded(page, button(page, "Export")).decode()
    assert exported.startswith("## What is the mooring fee?\n\n415 pounds.\n\n- notes/boat.md")
    assert served.get("/conversations")[0]["title"] == "Fees"

    go_to(page, "Batches")
    page.get_by_label("Questions").fill("One?")
    page.get_by_label("Name").fill("Monday")
    button(page, "Submit").click()
    expect(page.locator(".heading")).to_contain_text("Finished")
    assert b"One?,You said: One?" in downloaded(page, page.get_by_role("link", name="CSV"))
    button(page, "Rename").click()
    page.get_by_label("Name", exact=True).fill("Tuesday")
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", level=1)).to_have_text("Tuesday")
    button(page, "Delete").click()
    button(page.get_by_role("dialog"), "Delete").click()
    expect(page.get_by_text("There are no batches yet.")).to_be_visible()


def test_a_live_run_leaves_the_reader_where_they_scrolled_to(page, served):
    lines = "\n\n".join(f"Line {chr(0x4E00 + number)}" for number in range(60))
    turn = ask(page, served, "At length", f"{lines}… {lines.lower()} The end.")
    expect(turn.locator(".prose p").nth(59)).to_be_in_viewport()
    page.locator(".scroller").evaluate("element => element.scrollTop = 100")
    served.engine.go_on.set()
    expect(turn).to_contain_text("Timeline")
    expect(page.locator(".scroller")).to_have_js_property("scrollTop", 100)


def test_an_upload_is_deleted_only_after_asking(page, served):
    served.http.post("/api/uploads/lease.txt", content=b"The rent is 900.").raise_for_status()
    go_to(page, "Settings")
    for choice, left in [("Cancel", 1), ("Delete", 0)]:
        button(page, "Remove lease.txt").click()
        expect(page.get_by_role("dialog")).to_contain_text("answers and extracted rows that rest on it go")
        button(page.get_by_role("dialog"), choice).click()
        expect(page.get_by_role("dialog")).to_have_count(0)
        expect(button(page, "Remove lease.txt")).to_have_count(left)
        assert len(served.get("/uploads")) == left


def test_a_settings_draft_has_only_what_differs_and_is_marked_and_discarded(page, served):
    go_to(page, "Settings")
    mark, letter = page.get_by_text("Unsaved changes"), page.get_by_label("send_letter")
    letter.uncheck()
    page.reload()
    expect(letter).not_to_be_checked()
    expect(mark).to_be_visible()
    button(page, "Discard").click()
    expect(letter).to_be_checked()
    letter.uncheck()
    letter.check()
    expect(mark).to_be_hidden()
    served.set(tools_off=["send_letter"]).raise_for_status()
    come_back(page)
    expect(letter).not_to_be_checked()
    page.get_by_label("Step limit").fill("9")
    button(page, "Save").click()
    expect(page.locator(".toast")).to_have_text("Saved")
    expect(mark).to_be_hidden()
    saved = served.get("/settings")
    assert (saved["tools_off"], saved["max_steps"]) == (["send_letter"], 9)


def test_a_tool_that_is_being_tried_cannot_be_run_again_and_keeps_its_result(browser, folder):
    paid, over = [], threading.Event()

    def pay() -> str:
        """Pay the bill."""
        paid.append(True)
        over.wait(30)
        return "Receipt 77"

    with serving_folder(folder, tools=[pay]) as served, page_of(browser, served) as page:
        page.goto(f"{served.url}/#/tools/pay")
        button(page, "Run").click()
        eventually(lambda: paid)
        go_to(page, "Runs")
        page.go_back()
        (other := page.context.new_page()).goto(page.url)
        for tab in (page, other):
            expect(button(tab, "Run")).to_be_disabled()
        over.set()
        expect(button(other, "Run")).to_be_enabled()
        for _ in ("as it ends", "afterwards"):
            expect(page.get_by_text("Receipt 77").first).to_be_visible()
            expect(button(page, "Run")).to_be_enabled()
            go_to(page, "Runs")
            page.go_back()
    assert paid == [True]


def test_a_yes_that_is_stopped_in_the_queue_leaves_the_call_waiting(page, served):
    turn = ask(page, served, "Write", LETTERS[0], "Sent.")
    expect(button(turn, "Approve")).to_be_enabled()
    served.start("Hold the slot", "Wait… done.")
    button(turn, "Approve").click()
    button(page, "Stop").click()
    expect(button(turn, "Approve")).to_be_enabled()
    expect(page.locator("aside .badge")).to_have_text("Needs approval")
    served.engine.go_on.set()
    assert served.sent == []
    button(turn, "Approve").click()
    expect(turn.locator(".prose")).to_have_text("Sent.")
    assert served.sent == ["the harbour"]


def test_the_way_back_to_a_batch_finds_the_place(page, served):
    served.ended(batch := served.post("/batches", questions=[f"Tide {number}." for number in range(15)]))
    page.goto(f"{served.url}/#/batches/{batch['id']}")
    last = page.locator("tbody a").last
    expect(last).to_be_visible()
    expect(last).not_to_be_in_viewport()
    last.click()
    expect(page.get_by_role("link", name="Open the batch")).to_be_visible()
    page.go_back()
    expect(last).to_be_in_viewport()
