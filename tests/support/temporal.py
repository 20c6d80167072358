"""A real Temporal server on loopback, and workers on it."""

import os
import socket
import subprocess
import time
from contextlib import contextmanager

from support.command import COMMAND


def until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.05)


@contextmanager
def started(*command, **options):
    with subprocess.Popen(list(map(str, command)), **options) as process:
        try:
            yield process
        finally:
            process.kill()


@contextmanager
def temporal_server():
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    address = f"127.0.0.1:{port}"
    # Otherwise the server reports its version to its makers.
    offline = os.environ | {"TEMPORAL_VERSION_CHECK_DISABLED": "1"}
    offline["GOGC"] = "400"  # it collects its garbage less often
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, "env": offline}
    flags = [
        "--ip",
        "127.0.0.1",
        "--port",
        port,
        "--dynamic-config-value",
        "frontend.enableServerVersionCheck=false",
    ]
    with started("temporal", "server", "start-dev", "--headless", *flags, **quiet):
        probe = ["temporal", "operator", "namespace", "describe", "-n", "default", "--address", address]
        until(lambda: subprocess.run(probe, **quiet).returncode == 0)
        yield address


@contextmanager
def worker(address, home, *flags):
    """With a home of its own, as on another machine. It comes once it takes tasks."""
    home.mkdir(parents=True, exist_ok=True)
    log, own = home / "log.txt", os.environ | {"OXCART_HOME": str(home)}
    command = [*COMMAND, "worker", "--temporal", address, *flags]
    with log.open("w") as stream, started(*command, stderr=stream, env=own, cwd=home) as process:
        until(lambda: "Taking tasks" in log.read_text() or process.poll() is not None)
        assert process.poll() is None, log.read_text()
        yield process
