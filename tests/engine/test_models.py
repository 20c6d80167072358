"""Fetching models, against a mock hub."""

import hashlib
import itertools
import json
import os
import re
import shutil
from types import SimpleNamespace

import pytest

from oxcart import Agent, OxcartError
from oxcart.models.catalog import ALIASES, ModelSpec
from oxcart.models.store import ModelStore
from support.command import error_line, oxcart
from support.servers import MockHub, dead_address, serving
from support.tiny_model import write_tiny_model

QWEN, QWEN_FILE = "unsloth/Qwen3.5-4B-GGUF", "Qwen3.5-4B-Q4_K_M.gguf"


@pytest.fixture(scope="module")
def weights(tmp_path_factory):
    return write_tiny_model(tmp_path_factory.mktemp("tiny") / "tiny.gguf").read_bytes()


@pytest.fixture(autouse=True)
def models(tmp_path, monkeypatch):
    monkeypatch.setenv("OXCART_MODELS", str(tmp_path / "models"))
    monkeypatch.delenv("HF_TOKEN", raising=False)
    monkeypatch.setattr("oxcart.models.hubs.FIRST_PAUSE_SECONDS", 0.001)
    return tmp_path / "models"


@pytest.fixture(autouse=True)
def hub(monkeypatch, weights):
    hub = MockHub()
    hub.repositories[QWEN] = {
        "Qwen3.5-4B-Q8_0.gguf": b"other",
        "mmproj-Q4_K_M.gguf": b"other",
        QWEN_FILE: weights,
    }
    with serving(hub) as url:
        monkeypatch.setenv("HF_ENDPOINT", url)
        monkeypatch.setenv("MODELSCOPE_ENDPOINT", url)
        yield hub


def pull(name=None):
    return list(ModelStore().ensure(name))


def test_pull_list_path_and_remove(models, weights):
    path = models / "qwen3.5-4b.gguf"
    assert "oxcart model pull" in error_line(oxcart("model", "path", "qwen3.5-4b"))
    assert oxcart("model", "pull").stdout == oxcart("model", "path", "qwen3.5-4b").stdout == f"{path}\n"
    assert path.read_bytes() == weights
    assert str(path) in oxcart("model", "list").stdout
    assert json.loads(oxcart("model", "list", "--json").stdout)[0]["bytes"] == len(weights)
    assert oxcart("model", "remove", "qwen3.5-4b").returncode == 0
    assert not path.exists()
    assert "is not in" in error_line(oxcart("model", "remove", "qwen3.5-4b"))


def test_the_default_is_fetched_at_the_first_run_and_then_the_hub_is_left_alone(hub):
    with Agent(tools=[]) as agent:
        assert agent.run("Hi").usage.model_calls >= 1
    asked = hub.requests
    with Agent(tools=[]) as agent:
        agent.run("Hi")
    assert hub.requests == asked == 2


def test_modelscope_is_a_setting(hub, monkeypatch, models, weights):
    monkeypatch.setenv("OXCART_HUB", "modelscope")
    with dead_address() as url:
        monkeypatch.setenv("HF_ENDPOINT", url)
        progress = [event for event in pull() if getattr(event, "unit", "") == "bytes"]
    assert (models / "qwen3.5-4b.gguf").read_bytes() == weights
    assert progress[0].total == len(weights)


@pytest.mark.parametrize(("name", "file"), [("a/b", "model-Q4_K_M.gguf"), ("a/b:q8_0", "sub/m-Q8_0.gguf")])
def test_a_repository_gives_its_usual_or_its_named_quantization(hub, weights, name, file):
    files = [
        "m-F16.gguf",
        "sub/m-Q8_0.gguf",
        "model-Q4_K_M.gguf",
        "Q4_K_M-00001-of-00002.gguf",
        "mtp-Q4_K_M.gguf",
    ]
    hub.repositories["a/b"] = dict.fromkeys(files, weights)
    pull(name)
    assert hub.downloads == [(file, 0)]
    assert [model.name for model in ModelStore().installed()] == [name]


@pytest.mark.parametrize(
    ("name", "files", "taken"),
    [
        ("a/b", ["dspark-m-Q4_K_M.gguf", "m-mtp-Q4_K_M.gguf", "m-Q8_0.gguf"], "m-Q8_0.gguf"),
        ("a/b", ["mtp-Q4_K_M.gguf", "m-MTP-Q8_0.gguf"], "m-MTP-Q8_0.gguf"),
        ("a/b", ["MTP/m-Q4_0.gguf", "m-it-UD-Q4_K_XL.gguf"], "m-it-UD-Q4_K_XL.gguf"),
        ("a/b:mtp", ["m-Q4_K_M.gguf", "m-MTP-Q8_0.gguf"], "m-MTP-Q8_0.gguf"),
    ],
)
def test_what_may_be_a_draft_is_taken_only_if_it_is_named_or_alone(hub, weights, name, files, taken):
    hub.repositories["a/b"] = dict.fromkeys(files, weights)
    pull(name)
    assert hub.downloads == [(taken, 0)]


def test_a_listing_is_followed_to_its_last_page_on_the_same_mirror(hub, monkeypatch):
    def respond(handler):
        if "/tree/" in handler.path and "cursor=2" not in handler.path:
            return 200, {"Link": f'<{elsewhere}/tree/main?recursive=true&cursor=2>; rel="next"'}, b"[]"
        return hub(handler)

    with dead_address() as elsewhere, serving(respond) as url:
        monkeypatch.setenv("HF_ENDPOINT", url)
        pull()
    assert hub.downloads == [(QWEN_FILE, 0)]


@pytest.mark.parametrize("honours_ranges", [True, False])
def test_a_broken_download_is_resumed_by_the_next_pull(hub, models, weights, honours_ranges):
    hub.sends_at_most = 300_000
    with pytest.raises(OxcartError, match="Cannot get"):
        pull()
    assert ModelStore().installed() == []
    hub.sends_at_most, hub.honours_ranges = None, honours_ranges
    pull()
    assert hub.downloads[-1] == (QWEN_FILE, 300_000 if honours_ranges else 0)
    assert (models / "qwen3.5-4b.gguf").read_bytes() == weights


def test_a_file_with_the_wrong_hash_is_not_kept(hub, models):
    hub.corrupts = True
    with pytest.raises(OxcartError, match="did not match the hash"):
        pull()
    assert not [path for path in models.rglob("*") if path.is_file() and path.stat().st_size]


@pytest.mark.parametrize("algorithm", ["sha1", "sha256"])
def test_a_file_that_git_itself_stores_is_checked_by_gits_hash(hub, monkeypatch, models, weights, algorithm):
    oid = hashlib.new(algorithm, b"blob %d\0" % len(weights) + weights).hexdigest()
    listing = json.dumps([{"type": "file", "path": QWEN_FILE, "size": len(weights), "oid": oid}]).encode()
    with serving(lambda handler: (200, {}, listing) if "/tree/" in handler.path else hub(handler)) as url:
        monkeypatch.setenv("HF_ENDPOINT", url)
        pull()
    assert (models / "qwen3.5-4b.gguf").read_bytes() == weights


def test_too_little_disk_is_found_before_the_download(hub, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=1_000_000))
    with pytest.raises(OxcartError, match=r"Not enough disk space.*OXCART_MODELS"):
        pull()
    assert hub.downloads == []


def test_a_refused_default_falls_back_aloud_and_a_named_model_does_not(hub, monkeypatch):
    hub.repositories["small/model"] = hub.repositories.pop(QWEN)
    monkeypatch.setitem(ALIASES, "smollm3-3b", ModelSpec("smollm3-3b", "small/model"))
    notices = " ".join(getattr(event, "text", "") for event in pull())
    assert all(part in notices for part in ("refused the default model, qwen3.5-4b", "smollm3-3b", "--model"))
    asked = hub.requests
    assert "Using smollm3-3b" in pull()[0].text
    assert hub.requests == asked
    with pytest.raises(OxcartError, match="refused unsloth/Qwen"):
        pull("qwen3.5-4b")


def test_no_network_and_no_model(monkeypatch, models, home):
    with dead_address() as url:
        monkeypatch.setenv("HF_ENDPOINT", url)
        done = oxcart("ask", "Hi")
    assert done.stderr.count("\n") == 1
    assert "OXCART_HUB=modelscope" in error_line(done)
    assert not models.exists()
    assert not list(home.rglob("*.jsonl"))


@pytest.mark.parametrize(
    ("kept", "message"),
    [(0, "not a GGUF"), (30, "truncated"), (2000, "truncated"), (400_000, "truncated"), (-100, "truncated")],
)
def test_a_truncated_model_is_one_line(tmp_path, weights, kept, message):
    (tmp_path / "cut.gguf").write_bytes(weights[:kept])
    done = oxcart("ask", "Hi", "--model", "cut.gguf")
    assert message in error_line(done)
    assert done.stderr.count("\n") == 1


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["Hi", "--dir", "nowhere"], "The folder nowhere does not exist"),
        ([" "], "The prompt is empty"),
        (["Hi", "--model", "gone.gguf"], "no model file at gone.gguf"),
        (["Hi", "--model", "gpt"], "Unknown model 'gpt'"),
    ],
)
def test_bad_input_is_refused_before_any_download(hub, args, message):
    assert message in error_line(oxcart("ask", *args))
    assert hub.requests == 0


def test_a_split_model_is_pulled_run_and_removed(hub, models, tmp_path):
    (parts := tmp_path / "parts").mkdir()
    write_tiny_model(parts / "big-Q4_K_M.gguf", tensors_a_file=20)
    hub.repositories["a/big"] = {f"Q4_K_M/{file.name}": file.read_bytes() for file in parts.iterdir()}
    with Agent("a/big", tools=[], max_tokens=5) as agent:
        assert agent.run("Hi").usage.completion_tokens
    assert len(hub.downloads) == len(hub.repositories["a/big"]) > 1
    assert [model.name for model in ModelStore().installed()] == ["a/big"]
    ModelStore().remove("a/big")
    assert list(models.glob("*.gguf")) == []


def test_each_fruitless_try_is_followed_by_a_longer_pause(hub, monkeypatch):
    pauses, hub.sends_at_most = [], 0
    monkeypatch.setattr(
        "oxcart.core.cancellation.Cancellation.sleep", lambda _, seconds: pauses.append(seconds)
    )
    with pytest.raises(OxcartError, match="Cannot get"):
        pull()
    assert 0 < pauses[0] < pauses[1]


def test_a_busy_hub_is_waited_for_as_long_as_it_asks_and_progress_renews_the_tries(hub, monkeypatch, weights):
    pauses, turns = [], itertools.count()
    monkeypatch.setattr("oxcart.core.cancellation.Cancellation.sleep", lambda _, pause: pauses.append(pause))

    def respond(handler):
        if (turn := next(turns)) % 2 == 0:
            return 429, {"Retry-After": 8}, b""
        hub.sends_at_most = len(weights) * (turn // 2) // 4
        return hub(handler)

    with serving(respond) as url:
        monkeypatch.setenv("HF_ENDPOINT", url)
        pull()
    assert (pauses, len(hub.downloads)) == ([8] * 5, 4)


def test_an_expired_token_does_not_stop_a_public_model_and_is_named_for_another(hub, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", "hf_old")
    with serving(lambda handler: (401, {}, b"") if handler.headers["Authorization"] else hub(handler)) as url:
        monkeypatch.setenv("HF_ENDPOINT", url)
        pull()
        with pytest.raises(OxcartError, match=r"HF_TOKEN.*expired"):
            pull("private/model")
    assert hub.downloads == [(QWEN_FILE, 0)]


@pytest.mark.parametrize(("is_the_hub", "sent"), [(True, "Bearer hf_saved"), (False, None)])
def test_a_saved_login_goes_to_the_hub_and_not_to_a_mirror(hub, monkeypatch, tmp_path, is_the_hub, sent):
    (tmp_path / "token").write_text("hf_saved\n")
    monkeypatch.setattr("huggingface_hub.constants.HF_TOKEN_PATH", str(tmp_path / "token"))
    seen = set()
    with serving(lambda handler: seen.add(handler.headers["Authorization"]) or hub(handler)) as url:
        monkeypatch.setenv("HF_ENDPOINT", url)
        if is_the_hub:
            monkeypatch.setattr("oxcart.models.hubs.HuggingFace._default_endpoint", url)
        pull()
    assert seen == {sent}


def test_a_gated_model_is_not_called_a_wrong_name(hub, monkeypatch):
    gate = 401, {"X-Error-Code": "GatedRepo"}, b"Access is restricted."
    with serving(lambda handler: gate if "/resolve/" in handler.path else hub(handler)) as url:
        monkeypatch.setenv("HF_ENDPOINT", url)
        done = oxcart("model", "pull", "qwen3.5-4b")
    assert "is gated. Accept its terms" in error_line(done)


@pytest.mark.parametrize(("scheme", "said"), [("socks5", "Cannot get"), ("socks", "ALL_PROXY")])
def test_a_socks_proxy_is_used_and_its_fault_is_one_line(monkeypatch, scheme, said):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    with dead_address() as proxy:
        monkeypatch.setenv("ALL_PROXY", proxy.replace("http", scheme))
        assert said in error_line(oxcart("model", "pull"))


@pytest.mark.parametrize(
    ("error", "remedy"),
    [("libgomp.so.1: cannot open shared object file", "libgomp1"), ("DLL load failed", "Visual C++")],
)
def test_an_engine_that_cannot_start_is_found_before_the_download(
    hub, tmp_path, weights, monkeypatch, error, remedy
):
    (tmp_path / "site").mkdir()
    (tmp_path / "site/xllamacpp.py").write_text(f"raise ImportError({error!r})")
    (tmp_path / "own.gguf").write_bytes(weights)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"), prepend=os.pathsep)
    for model in (None, "own.gguf"):
        with pytest.raises(OxcartError, match=re.escape(remedy)):
            Agent(model).run("Hi")
    assert hub.requests == 0
