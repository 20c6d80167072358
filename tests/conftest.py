import gc
import os
import shutil
from functools import cache

import pytest
from hypothesis import HealthCheck, settings

from oxcart.core.system.worker import Worker
from oxcart.models.embedding_models import DEFAULT_MODEL
from oxcart.models.store import ModelStore
from oxcart.search.embeddings import embedder_named
from support.bench import Bench

# The threads of llama.cpp, PyTorch and NumPy spin as they wait, so each worker keeps to its share of cores.
if workers := os.environ.get("PYTEST_XDIST_WORKER_COUNT"):
    for variable in ("OMP_THREAD_LIMIT", "OMP_NUM_THREADS"):
        os.environ.setdefault(variable, str(max(1, os.cpu_count() // int(workers))))

settings.register_profile(
    "quick", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")


def pytest_collection_finish():
    """Or each full collection of garbage would search all that the tests have imported."""
    gc.collect()
    gc.freeze()
    gc.set_threshold(20_000)


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """No test sees the user's state or settings, except for the downloaded models."""
    for name in [name for name in os.environ if name.startswith("OXCART_") and name != "OXCART_MODELS"]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("OXCART_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("OXCART_EMBEDDING_MODEL", "none")  # but for the tests that take `embedder`
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    monkeypatch.chdir(tmp_path)
    return tmp_path / "home"


@pytest.fixture
def folder(tmp_path):
    """A small workspace."""
    root = tmp_path / "folder"
    (root / "notes").mkdir(parents=True)
    (root / "notes/boat.md").write_text("# Boat\n\n## Mooring\nThe mooring fee is 415 pounds a year.\n")
    (root / "notes/钥匙.txt").write_text("备用钥匙放在 27 号储物柜。\n", encoding="utf-8")
    (root / "catch.csv").write_text(
        "day,fish,kilos\n2025-05-01,cod,12.5\n2025-05-02,hake,7\n2025-05-03,cod,3\n"
    )
    return root


@pytest.fixture(scope="session")
def small_model():
    """SmolLM2-135M, fetched into the usual place if it is not there."""
    store = ModelStore()
    list(store.ensure("smollm2-135m"))
    return store.find("smollm2-135m").path


@pytest.fixture(scope="session")
def running_embedder():
    embedder = embedder_named(DEFAULT_MODEL)
    embedder.start()
    return embedder


@pytest.fixture
def embedder(running_embedder, monkeypatch):
    """Search goes by meaning too, as by default. The model is started once for all tests."""
    monkeypatch.delenv("OXCART_EMBEDDING_MODEL")
    return running_embedder


@cache
class _LastingWorker(Worker):
    def close(self):
        pass  # it ends with this process


@pytest.fixture
def one_worker(monkeypatch):
    """Agents share the process that runs SQL, which takes a second to start."""
    monkeypatch.setattr("oxcart.builtin.resources.Worker", _LastingWorker)


@pytest.fixture(scope="session")
def shared_bench(tmp_path_factory):
    root = tmp_path_factory.mktemp("bench")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("OXCART_HOME", str(root / "home"))
        bench = Bench(root)
    yield bench
    bench.agent.close()


@pytest.fixture
def bench(shared_bench):
    """The built-in tools over an empty workspace. One agent serves all tests, to start its worker once."""
    for place in (shared_bench.folder, shared_bench.out):
        shutil.rmtree(place, ignore_errors=True)
    shared_bench.folder.mkdir()
    return shared_bench


@pytest.fixture
def without_ocr(tmp_path, monkeypatch):
    """The built-in tools, with a worker that lacks the extra."""
    (tmp_path / "site").mkdir()
    (tmp_path / "site/sitecustomize.py").write_text("import sys\nsys.modules['rapidocr'] = None")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"), prepend=os.pathsep)
    bench = Bench(tmp_path)
    yield bench
    bench.agent.close()
