"""The page in real Chromium, on `oxcart serve` with the embedded engine."""

import os
import subprocess
import sys
from contextlib import contextmanager
from types import SimpleNamespace

import psutil
import pytest
from playwright.sync_api import expect

from support.browser import button, chromium, go_to, page_of
from support.tiny_model import write_tiny_model
from support.web import eventually

pytestmark = pytest.mark.engine


@contextmanager
def served_until_killed(browser, folder, model, *, loads):
    command = [sys.executable, "-m", "oxcart", "serve", "--port", "0", "--dir", folder, "--model", model]
    command += ["--tools", "calculator", "--max-tokens", "12"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=os.environ | {"OXCART_TOKEN": "t"}) as server:
        children = psutil.Process(server.pid).children
        try:
            if not loads:
                eventually(
                    lambda: [each for each in children() if "oxcart.models.engines.host" in each.cmdline()]
                )[0].suspend()
            url = server.stdout.readline().decode().strip().rstrip("/")
            with page_of(browser, SimpleNamespace(url=url, token="t")) as page:
                yield page
        finally:
            for process in [*children(), server]:
                process.kill()


def test_a_question_while_the_model_loads_a_restart_a_batch_and_another_model(small_model, folder, tmp_path):
    other = write_tiny_model(tmp_path / "other.gguf")
    with chromium() as browser:
        with served_until_killed(browser, folder, small_model, loads=False) as page:
            page.get_by_label("Your question").fill("Who wrote Emma?")
            page.keyboard.press("Enter")
            expect(page.locator(".turn")).to_contain_text("Waiting for the model")
        with served_until_killed(browser, folder, small_model, loads=True) as page:
            page.get_by_role("link", name="Who wrote Emma?").click()
            button(page, "Ask again").click()
            expect(page.locator(".turn").last).to_contain_text("tokens read", timeout=120_000)

            go_to(page, "Batches")
            page.get_by_label("Questions").fill("Who wrote Dracula?\nWho wrote Kim?")
            button(page, "Submit").click()
            expect(page.locator(".heading .badge")).to_have_text("Finished", timeout=120_000)
            expect(page.locator("tbody a")).to_have_text(["Who wrote Dracula?", "Who wrote Kim?"])

            go_to(page, "Settings")
            page.get_by_role("combobox").first.select_option(label="Another…")
            page.get_by_role("textbox", name="Model").fill(str(other))
            button(page, "Save").click()
            expect(page.locator(".model:has(.ready)")).to_contain_text("other")
            page.get_by_role("link", name="New conversation").click()
            page.get_by_label("Your question").fill("Hello.")
            page.keyboard.press("Enter")
            page.get_by_role("link", name="Timeline").click()
            expect(page.locator(".heading")).to_contain_text("other")
