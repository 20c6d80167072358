import pytest

from support.browser import chromium, page_of
from support.web import serving_folder


@pytest.fixture(autouse=True)
def _keyword_memory(home, monkeypatch):
    monkeypatch.setenv("OXCART_EMBEDDING_MODEL", "none")


@pytest.fixture
def served(folder):
    with serving_folder(folder) as served:
        yield served


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def page(browser, served):
    with page_of(browser, served) as page:
        yield page
