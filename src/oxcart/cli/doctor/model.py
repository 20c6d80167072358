"""The model, and whatever runs it."""

import re
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from statistics import median

import psutil

from oxcart.agent import Agent
from oxcart.batch.evaluation.results import Score
from oxcart.batch.evaluation.running import Variant, scores_of
from oxcart.batch.evaluation.suite import load_suite
from oxcart.cli.doctor.findings import Diagnosis
from oxcart.core.errors import ModelError
from oxcart.core.events import Event
from oxcart.core.generators import returned_by
from oxcart.core.text import shorten, size_of
from oxcart.models.catalog import DEFAULT
from oxcart.models.engines.http import Refused
from oxcart.models.engines.llama_process import engine_devices
from oxcart.models.engines.mock.model import MOCK
from oxcart.models.engines.servers import examine
from oxcart.models.gguf_header import read_header
from oxcart.models.store import ModelStore
from oxcart.settings import ModelProfile, Settings

_ROOM_TO_WORK = 1_000_000_000
_SERVER_SECONDS, _SELF_TEST_SECONDS = 10, 120
_BUILDS = "https://xorbitsai.github.io/xllamacpp/whl"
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
        if engine_devices() == 1 and (build := _build_for_the_gpu()):
            pip = f"{subprocess.list2cmdline([sys.executable])} -m pip"
            command = f"{pip} install --force-reinstall --no-deps xllamacpp --index-url {_BUILDS}/{build}"
            yield Diagnosis(
                "warning", f"There is a GPU, but this build of the engine cannot use it. Run `{command}`."
            )
        has_a_model = _has_a_whole_model(chosen)
        yield (
            _try_llama(chosen)
            if has_a_model
            else Diagnosis("ok", "llama.cpp starts. It had no model to try.")
        )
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


def _try_llama(chosen: ModelProfile) -> Diagnosis:
    started = time.perf_counter()
    with Agent(
        replace(chosen, thinking=False), tools=[], system_prompt="Say hello.", without="examples"
    ) as agent:
        loaded = returned_by(agent.load())
    seconds = time.perf_counter() - started
    return Diagnosis(
        "ok", f"llama.cpp loaded and ran it in {seconds:.0f} s, with a window of {loaded.window:,} tokens."
    )


def _build_for_the_gpu() -> str | None:
    """Vulkan serves AMD's and Intel's cards, and NVIDIA's with an old driver. The macOS wheel has Metal."""
    if cuda := re.search(r"CUDA (?:UMD )?Version: (\d+)\.(\d+)", _printed_by("nvidia-smi")):
        version = int(cuda[1]), int(cuda[2])
        return "cu132" if version >= (13, 2) else "cu128" if version >= (12, 8) else "vulkan"
    has_a_card = "DISCRETE_GPU" in _printed_by("vulkaninfo", "--summary") or "GPU" in _printed_by("rocm-smi")
    return "vulkan" if has_a_card else None


def _printed_by(*command: str) -> str:
    with suppress(OSError, subprocess.SubprocessError):
        return subprocess.run(
            command, capture_output=True, text=True, errors="replace", timeout=10, check=True
        ).stdout
    return ""


def check_answers(chosen: ModelProfile, show: Callable[[Event], None]) -> Iterator[Diagnosis]:
    """The shipped questions, for two minutes at most once the model has read its instructions."""
    suite, scores = load_suite(Path(__file__).with_name("questions")), list[Score]()
    with closing(scores_of(suite, suite.tasks, Variant("Self-test", Settings(chosen)), show)) as scored:
        for score in scored:
            scores.append(score)
            seconds = median(each.seconds for each in scores)
            if len(scores) > 3 and len(scores) * seconds > _SELF_TEST_SECONDS:
                break
    wrong = [each for each in scores if not each.right]
    told = f"{len(scores) - len(wrong)} of {len(scores)} right, typically in {seconds:.0f} s."
    if 4 * len(wrong) <= len(scores):
        yield Diagnosis("ok", told)
    else:
        example = f"To {wrong[0].prompt!r} it said {shorten(wrong[0].answer or wrong[0].status)!r}."
        yield Diagnosis("warning", f"{told} {example} Try --profile guided, or another model.")


def _has_a_whole_model(chosen: ModelProfile) -> bool:
    with suppress(ModelError):  # `check_model` reports it
        local = ModelStore().find(_name_of(chosen))
        return bool(local and read_header(local.path))
    return False


def _name_of(chosen: ModelProfile) -> str | None:
    return chosen.model if isinstance(chosen.model, str) else None
