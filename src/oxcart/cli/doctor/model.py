"""The model, and whatever runs it."""

import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import replace
from importlib.util import find_spec

import psutil

from oxcart.agent import Agent
from oxcart.cli.doctor.findings import Diagnosis
from oxcart.core.errors import ModelError
from oxcart.core.generators import returned_by
from oxcart.core.text import shorten, size_of
from oxcart.models.catalog import DEFAULT
from oxcart.models.engines.http import Refused
from oxcart.models.engines.mock.model import MOCK
from oxcart.models.engines.servers import examine
from oxcart.models.gguf_header import read_header
from oxcart.models.store import ModelStore
from oxcart.settings import ModelProfile

_ROOM_TO_WORK = 1_000_000_000
_SERVER_SECONDS = 10
_MOCK_NEEDS_NONE = Diagnosis("ok", "The mock needs none.")


def check_model(chosen: ModelProfile) -> Iterator[Diagnosis]:
    name = _name_of(chosen)
    if chosen.base_url:
        yield from _on_the_server(chosen.base_url, chosen)
    elif name == MOCK:
        yield _MOCK_NEEDS_NONE
    elif chosen.needs_transformers:
        yield Diagnosis("ok", f"{name or DEFAULT} is left to transformers, and was not looked at.")
    elif local := ModelStore().find(name):
        read_header(local.path)
        size, free = local.path.stat().st_size, psutil.virtual_memory().available
        yield Diagnosis("ok", f"{local.name}, {size_of(size)}, at {local.path}")
        if name is None and local.name != DEFAULT:
            yield Diagnosis("warning", f"It stands in for a stronger one. Run `oxcart model pull {DEFAULT}`.")
        if free < size + _ROOM_TO_WORK:
            yield Diagnosis(
                "warning", f"Only {size_of(free)} of RAM is free. Close programs, or use a smaller one."
            )
    else:
        wanted = name or DEFAULT
        yield Diagnosis("fault", f"{wanted} is not on this machine. Run `oxcart model pull {wanted}`.")


def check_engine(chosen: ModelProfile) -> Iterator[Diagnosis]:
    if chosen.base_url:
        yield Diagnosis("ok", "The server has its own.")
    elif chosen.model == MOCK:
        yield _MOCK_NEEDS_NONE
    elif not chosen.needs_transformers:
        yield _try_llama_with_model(chosen) if _has_a_whole_model(chosen) else _try_llama_alone()
    elif lacking := [name for name in ("torch", "transformers") if find_spec(name) is None]:
        yield Diagnosis("fault", f"{lacking[0]} is missing. Install Oxcart with its extra: .[transformers]")
    else:
        yield Diagnosis("ok", "transformers is installed. No model was loaded.")


def _on_the_server(url: str, chosen: ModelProfile) -> Iterator[Diagnosis]:
    name = _name_of(chosen)
    server = returned_by(examine(url, chosen.api_key_env, _SERVER_SECONDS))
    with closing(server.client) as client:
        try:  # `examine` passes over a dead server or a refused key
            client.get(f"{server.prefixes[0]}/models", _SERVER_SECONDS)
        except Refused as refusal:
            if refusal.status != 404:
                raise
    choices = f" It has: {', '.join(server.models[:12])}." if server.models else ""
    is_listed = name is not None and server.lists(name)
    gets_the_only_one = len(server.models) == 1 and (name is None or server.kind == "llama-server")
    if is_listed or gets_the_only_one:
        yield Diagnosis("ok", f"{name or server.models[0]}, on {client.where}")
    elif name is None:
        yield Diagnosis("fault", f"Name one of the models of {client.where} with --model.{choices}")
    else:
        yield Diagnosis("warning", f"{name} is not listed by {client.where}. Check --model.{choices}")


def _try_llama_with_model(chosen: ModelProfile) -> Diagnosis:
    started = time.perf_counter()
    with Agent(
        replace(chosen, thinking=False), tools=[], system_prompt="Say hello.", without="examples"
    ) as agent:
        loaded = returned_by(agent.load())
    seconds = time.perf_counter() - started
    return Diagnosis(
        "ok", f"llama.cpp loaded and ran it in {seconds:.0f} s, with a window of {loaded.window:,} tokens."
    )


def _try_llama_alone() -> Diagnosis:
    """In a process of its own, since a build for another processor crashes."""
    command = [sys.executable, "-P", "-c", "import xllamacpp; xllamacpp.get_device_info()"]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", errors="replace")
    if done.returncode == 0:
        return Diagnosis("ok", "llama.cpp starts. It had no model to try.")
    cause = shorten(done.stderr.strip().rpartition("\n")[2], 160) or f"exit code {done.returncode}"
    return Diagnosis(
        "fault", f"llama.cpp does not start ({cause}). Install xllamacpp again, or use --base-url."
    )


def _has_a_whole_model(chosen: ModelProfile) -> bool:
    with suppress(ModelError):  # `check_model` reports it
        local = ModelStore().find(_name_of(chosen))
        return bool(local and read_header(local.path))
    return False


def _name_of(chosen: ModelProfile) -> str | None:
    return chosen.model if isinstance(chosen.model, str) else None
