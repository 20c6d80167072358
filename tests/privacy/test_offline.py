"""The commands as a user runs them, with the real engine and embedding model, where there is no network."""

import os
import subprocess
import sys
from types import SimpleNamespace

import pytest

from oxcart.core.generators import returned_by
from oxcart.models.catalog import DEFAULT
from oxcart.models.embedding_models import DEFAULT_MODEL, ensure
from privacy.sealed import attempts, command, sealed
from privacy.visits import modes_under, store_the_rest, visit
from support.command import error_line, oxcart
from support.tiny_model import write_tiny_model

pytestmark = pytest.mark.engine

# Fewer tools and a smaller window spare the engine time.
FLAGS = ("--dir", "folder", "--tools", "code_executor", "--context-size", "4096", "--profile", "native")
SWALLOWED = """
import contextlib, socket
with contextlib.suppress(OSError):
    {}
"""


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    return tmp_path_factory.mktemp("offline")


@pytest.fixture(scope="module")
def inside(root):
    with sealed(root) as inside:
        assert inside(os.readlink, "/proc/self/ns/net") != os.readlink("/proc/self/ns/net")  # noqa: PTH115
        yield inside


@pytest.fixture(scope="module")
def day(root, inside):
    """A new user's commands, one after another, with the default model and the default home."""
    (root / "models").mkdir()
    write_tiny_model(root / f"models/{DEFAULT}.gguf")
    (root / "models/embeddings").symlink_to(returned_by(ensure(DEFAULT_MODEL)).parent)
    (root / "folder").mkdir()
    (root / "folder/boat.md").write_text("The mooring fee is 415 pounds a year.\n")
    (root / "folder/catch.csv").write_text("fish,kilos\ncod,15.5\nhake,7\n")
    home = root / "user/.local/share/oxcart"
    inside(attempts)
    for name in ("Rex", "Biscuit"):  # twice, for a history
        inside(command, "memory", "add", f"My dog is called {name}.", "--id", "dog", "--global")
    asked = inside(oxcart, "ask", "Name the pet.", *FLAGS, "--json", "--conversation", "pets")
    chatted = inside(oxcart, "chat", *FLAGS, "--json", input="What is the mooring fee?\n")
    inside(store_the_rest, home)
    modes = inside(visit, home, *FLAGS) | modes_under(home)
    return SimpleNamespace(asked=asked, chatted=chatted, modes=modes, home=home, attempts=inside(attempts))


def test_ask_chat_and_serve_work_and_try_no_other_address(day):
    assert day.attempts == set()
    assert (day.asked.returncode, day.chatted.returncode) == (0, 0), day.asked.stderr + day.chatted.stderr
    # It shares no word with the question, so the embedding model has run.
    assert "Recalled My dog is called Biscuit." in day.asked.stderr
    assert "Found boat.md" in day.chatted.stderr


def test_no_library_keeps_anything_of_its_own(day, root):
    """A library that calls home first stores an id and its reports, and may wait longer than any test."""
    others = [path for path in (root / "user").rglob("*") if not path.is_relative_to(day.home)]
    assert sorted(others) == [root / "user/.local", root / "user/.local/share"]


def test_all_state_is_private_and_output_is_not(day, root):
    kinds = {path.relative_to(day.home).parts[0] for path in day.modes if path != day.home}
    assert kinds >= {"runs", "conversations", "memory", "served", "engines", "indexes", "prefixes", "jobs"}
    folders = {path.parent for path in day.modes} | set(filter(lambda path: path.is_dir(), day.modes))
    wrong = {
        str(path): oct(mode)
        for path, mode in day.modes.items()
        if mode != (0o700 if path in folders else 0o600)
    }
    assert wrong == {}
    assert set(modes_under(root / "oxcart-output").values()) == {0o755, 0o644}


@pytest.mark.parametrize(
    ("attempt", "seen"),
    [
        # These addresses are reserved for documentation, and the namespace has no route to any.
        ("socket.socket().connect(('192.0.2.1', 443))", "IPv4"),
        ("socket.socket(type=socket.SOCK_DGRAM).sendto(b'', ('192.0.2.1', 443))", "IPv4"),
        ("socket.socket(socket.AF_INET6).connect(('2001:db8::1', 443))", "IPv6"),
        ("socket.getaddrinfo('oxcart.invalid.', 443)", "oxcart.invalid"),
    ],
)
def test_an_attempt_is_seen_though_a_child_process_swallows_the_error(inside, attempt, seen):
    if seen == "IPv6" and not inside(subprocess.getoutput, "cat /proc/net/if_inet6 2>/dev/null"):
        pytest.skip("needs IPv6")
    inside(attempts)
    inside(subprocess.run, [sys.executable, "-S", "-c", SWALLOWED.format(attempt)], check=True)
    assert inside(attempts) == {seen}


def test_a_model_that_is_not_on_disk_is_such_an_attempt(inside):
    inside(attempts)
    done = inside(command, "ask", "Hello.", "--model", "smollm2-135m", HF_ENDPOINT="https://hub.invalid")
    assert "hub.invalid" in error_line(done)
    assert "hub.invalid" in inside(attempts)
