"""The system's Chromium, driven by Playwright."""

import os
import shutil
from contextlib import contextmanager
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

_NAMES = ("chromium", "chromium-browser", "google-chrome", "chrome")
_FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--no-proxy-server"]


@contextmanager
def chromium():
    path = next(filter(None, map(shutil.which, _NAMES)), None)
    if path is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not on the PATH.")
    expect.set_options(timeout=30_000)
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=path, args=_FLAGS) as browser,
    ):
        yield browser


@contextmanager
def page_of(browser, served, **options):
    """It fails on a script's error, on a breach of the content policy, and on any request to elsewhere."""
    faults = []
    with browser.new_context(**{"locale": "en-GB"} | options) as context:
        page = context.new_page()
        # A refusal is a plain Error, which the page shows.
        page.on("pageerror", lambda error: error.name == "Error" or faults.append(error))
        page.on("console", lambda message: "Policy" in message.text and faults.append(message.text))
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        context.on(
            "request", lambda request: request.url.startswith(served.url) or faults.append(request.url)
        )
        page.goto(f"{served.url}/?token={served.token}")
        yield page
    assert faults == []


def ask(page, served, question, *replies):
    served.engine.scripts[question] = list(replies)
    expect(button(page, "Send")).to_be_visible()
    page.get_by_label("Your question").fill(question)
    page.keyboard.press("Enter")
    turn = page.locator(".turn").last
    expect(turn).to_contain_text(question)
    return turn


def button(scope, name):
    return scope.get_by_role("button", name=name, exact=True)


def go_to(page, view):
    page.get_by_role("navigation").get_by_role("link", name=view).click()
    expect(page.get_by_role("heading", name=view, level=1)).to_be_visible()


def come_back(page):
    page.evaluate("dispatchEvent(new Event('focus'))")


def downloaded(page, link):
    with page.expect_download() as download:
        link.click()
    return Path(download.value.path()).read_bytes()


def copied(page):
    return page.evaluate("navigator.clipboard.readText()").splitlines()
