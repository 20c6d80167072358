import pytest

from support.web import serving_folder


@pytest.fixture(autouse=True)
def _keyword_memory(home, monkeypatch):
    monkeypatch.setenv("OXCART_EMBEDDING_MODEL", "none")


@pytest.fixture
def served(folder):
    with serving_folder(folder) as served:
        yield served
