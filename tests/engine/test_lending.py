"""`oxcart ask` on the engine of a running server."""

import os

import psutil
import pytest

from oxcart import Agent
from support.tiny_model import write_tiny_model
from support.web import eventually, serving_folder

pytestmark = pytest.mark.engine


def engines():
    children = psutil.Process().children(recursive=True)
    return {
        each.pid
        for each in children
        if each.status() != "zombie" and "oxcart.models.engines.host" in each.cmdline()
    }


def test_a_servers_engine_is_borrowed_while_it_lasts(folder, tmp_path, home):
    model, others = str(write_tiny_model(tmp_path / "tiny.gguf")), engines()
    options = {"model": None, "tools": ["calculator"], "memory": False, "preferences": {"model": model}}
    with Agent(model, tools=[], instructions="Be another agent altogether. " * 5) as borrower:
        with serving_folder(folder, **options) as served:
            eventually(lambda: served.get("/status")["model"]["state"] == "ready")
            loaded = engines() - others
            first = served.ask("Hello.")["usage"]
            assert first["cached_tokens"] > first["prompt_tokens"] / 2  # the prefix was read ahead
            assert borrower.run("Hello.").usage.completion_tokens
            # The borrower left its own prompt in the slot, so the server must restore its prefix.
            assert served.ask("Hello.")["usage"]["cached_tokens"] >= first["cached_tokens"]
            served.set(max_steps=3).raise_for_status()
            served.ask("Hello.")
            assert (len(loaded), engines() - others) == (1, loaded)
            if os.name == "posix":
                assert [file.stat().st_mode & 0o077 for file in home.glob("engines/*/engine.json")] == [0]
        assert engines() == others
        stranded = borrower.run("Hello again.")
        assert "`oxcart serve`, which has stopped it" in stranded.error
        assert borrower.resume(stranded.run_id).usage.completion_tokens
        assert len(engines() - others) == 1
