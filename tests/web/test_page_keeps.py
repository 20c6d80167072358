"""Nothing that was typed or finished is lost."""

import shutil

from playwright.sync_api import expect

from support.browser import ask, button, come_back, go_to, page_of
from support.servers import dead_address
from support.web import eventually, serving_folder


def as_if_killed(home, tmp_path):
    """The state as it is now, to put back once the server has stopped in good order."""
    shutil.copytree(home, tmp_path / "at the kill")
    return lambda: (shutil.rmtree(home), shutil.copytree(tmp_path / "at the kill", home))


def test_a_question_that_never_began_is_there_after_a_restart(browser, folder, home, tmp_path):
    with serving_folder(folder) as served, page_of(browser, served) as page:
        served.start("Hold the slot", "Wait… done.")
        ask(page, served, "Stopped in the queue")
        page.keyboard.press("Escape")
        expect(button(page, "Ask again")).to_be_visible()
        ask(page, served, "Killed in the queue")
        put_back = as_if_killed(home, tmp_path)
    put_back()
    with serving_folder(folder) as served, page_of(browser, served) as page:
        page.get_by_role("link", name="Stopped in the queue").click()
        expect(page.locator(".turn")).to_contain_text(["Stopped in the queue", "Killed in the queue"])
        button(page, "Ask again").click()
        expect(page.locator(".prose").last).to_have_text("You said: Killed in the queue")
        button(page, "Delete “Stopped in the queue”").dispatch_event("click")
        button(page.get_by_role("dialog"), "Delete").click()
        expect(page.get_by_role("link", name="Stopped in the queue")).to_have_count(0)
    assert list(home.glob("served/*/asked/*")) == []


def test_a_question_to_a_server_that_is_down_tells_so_and_is_kept(browser, folder):
    with dead_address() as url, serving_folder(folder, model=None, base_url=url) as served:
        assert served.ask("Anyone there?")["status"] == "failed"
    with serving_folder(folder) as served, page_of(browser, served) as page:
        page.get_by_role("link", name="Anyone there?").click()
        expect(page.locator(".turn")).to_contain_text("Check that it is running.")
        button(page, "Ask again").click()
        expect(page.locator(".prose").last).to_have_text("You said: Anyone there?")


def test_a_killed_batch_and_a_queued_one_are_stopped_and_go_on(browser, folder, home, tmp_path):
    with serving_folder(folder) as served:
        served.engine.scripts["Fifth"] = ["Never… done."]
        questions = ["A", "B", "C", "D", "Fifth", "F"]
        batch = served.post("/batches", questions=questions, name="Six")
        served.post("/batches", questions=["Queued"], name="Behind")
        eventually(
            lambda: (
                not served.engine.scripts["Fifth"]
                and served.get(f"/batches/{batch['id']}")["batch"]["done"] == 4
            )
        )
        put_back = as_if_killed(home, tmp_path)
    put_back()
    with serving_folder(folder) as served, page_of(browser, served) as page:
        go_to(page, "Batches")
        expect(page.locator("tr", has_text="Behind")).to_contain_text("Stopped0 / 1")
        expect(page.locator("tr", has_text="Six")).to_contain_text("Stopped4 / 6")
        page.get_by_role("link", name="Six").click()
        expect(page.locator("tbody tr").last).to_contain_text("Not runF")
        button(page, "Resume").click()
        expect(page.locator("tbody tr")).to_contain_text([f"You said: {each}" for each in questions])
        assert len(served.engine.prompts) == 2


def test_drafts_outlast_a_stray_click_and_a_change_of_view(page, served):
    uploads = []
    page.route("**/api/uploads/*", lambda route: uploads.append(route))
    expect(page.get_by_label("Your question")).to_be_focused()
    page.locator("[type=file]").set_input_files({"name": "a.txt", "mimeType": "text/plain", "buffer": b"a"})
    go_to(page, "Batches")
    page.get_by_label("Questions").fill("One?\nTwo?")
    go_to(page, "Memory")
    button(page, "Add").click()
    page.get_by_label("Text").fill("Tea is at four.")
    page.mouse.click(3, 3)
    expect(page.get_by_label("Text")).to_have_value("Tea is at four.")
    page.keyboard.press("Escape")
    page.get_by_role("navigation").get_by_role("link", name="Chat").click()
    expect(page.locator(".attached .spinner")).to_be_visible()
    uploads[0].continue_()
    expect(page.locator(".attached")).to_have_text("a.txt")
    page.reload()
    expect(page.locator(".attached")).to_have_text("a.txt")
    go_to(page, "Batches")
    expect(page.get_by_label("Questions")).to_have_value("One?\nTwo?")
    go_to(page, "Memory")
    button(page, "Add").click()
    button(page, "Save").click()
    go_to(page, "Memory")
    expect(page.locator(".card")).to_contain_text(["Tea is at four."])
    button(page, "Add").click()
    expect(page.get_by_label("Text")).to_have_value("")


def test_stop_keeps_the_text_so_far(page, served):
    turn = ask(page, served, "Tell me slowly", "It costs 390 pounds… never.")
    expect(turn.locator(".prose")).to_have_text("It costs 390 pounds")
    button(page, "Stop").click()
    for _ in ("at once", "after a reload"):
        expect(turn.locator(".notice").last.locator("p")).to_have_text("Stopped")
        expect(turn.locator(".prose")).to_contain_text("It costs 390 pounds")
        expect(turn.locator(".prose mark")).to_have_text("390")
        page.reload()


def test_an_old_draft_of_a_memory_replaces_a_newer_text_only_after_asking(page, served):
    path = f"/memories/{served.post('/memories', text='Tea is at four.')['id']}"
    go_to(page, "Memory")
    page.locator(".card").click()
    page.get_by_label("Text").fill("Tea is at five.")
    go_to(page, "Memory")
    served.http.put(f"/api{path}", json={"text": "The key is with Ann."}).raise_for_status()
    come_back(page)
    page.locator(".card", has_text="The key is with Ann.").click()
    expect(page.get_by_label("Text")).to_have_value("Tea is at five.")
    expect(page.locator("form pre")).to_be_visible()
    button(page, "Save").click()
    button(page, "Cancel").click()
    assert served.get(path)["memory"]["text"] == "The key is with Ann."

    served.http.put(f"/api{path}", json={"text": "The key is with Bo."}).raise_for_status()
    for text in ("The key is with Bo.", "Tea is at five."):  # the first yes was to a text that is gone
        button(page, "Save").click()
        button(page, "Replace").click()
        expect(page.locator("form pre")).to_have_text(text)
        assert served.get(path)["memory"]["text"] == text
    expect(page.locator("form pre")).to_be_hidden()
