"""`oxcart chat` on a pseudo-terminal, seen through a terminal emulator."""

import os
import select
import subprocess
import sys
import time
from contextlib import suppress

import pyte
import pytest

from support.command import COMMAND

ROWS, COLUMNS = 150, 140
_PATIENCE_SECONDS = 120
# Only a process's controlling terminal turns Ctrl-C and a closed window into signals.
_TAKE_TERMINAL = """
import os, signal, sys
signal.signal(signal.SIGHUP, signal.SIG_DFL)  # the tests may run under nohup
os.login_tty(0)
os.execv(sys.argv[1], sys.argv[1:])
"""


class Window:
    """It is tall enough never to scroll."""

    def __init__(self, args, environment):
        import pty
        import termios

        self._master, inner = pty.openpty()
        termios.tcsetwinsize(inner, (ROWS, COLUMNS))
        self.process = subprocess.Popen(
            [sys.executable, "-S", "-c", _TAKE_TERMINAL, *COMMAND, *map(str, args)],
            stdin=inner,
            env=environment,
        )
        os.close(inner)
        self.screen = pyte.Screen(COLUMNS, ROWS)
        self.received = b""
        self._stream = pyte.ByteStream(self.screen)
        self._first_row = 0

    @property
    def text(self):
        """From the row on which something was last typed."""
        return "\n".join(map(self._row, range(self._first_row, ROWS))).strip()

    @property
    def line(self):
        return self._row(self.screen.cursor.y)

    def press(self, keys):
        os.write(self._master, keys.encode())

    def start(self, keys):
        self._first_row = self.screen.cursor.y
        self.press(keys)

    def enter(self, keys, then=">"):
        """Returns what was shown up to the next prompt."""
        self.start(f"{keys}\r")
        return self.prompted(then)

    def prompted(self, label=">"):
        self.wait_until(lambda: self.screen.cursor.y > self._first_row and self.line == label)
        return self.text

    def wait_until(self, holds):
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while not holds():
            assert time.monotonic() < deadline, f"Still waiting, at:\n{self.text}"
            assert self._read(), f"It ended, at:\n{self.text}"

    def exit_code(self):
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while self._master is not None and self._read():
            assert time.monotonic() < deadline, f"It goes on, at:\n{self.text}"
        return self.process.wait(_PATIENCE_SECONDS)

    def close(self):
        if self._master is not None:
            os.close(self._master)
            self._master = None

    def _row(self, number):
        cells = self.screen.buffer.get(number, {})
        return "".join(cells[column].data for column in range(max(cells, default=-1) + 1)).rstrip()

    def _read(self):
        if not select.select([self._master], [], [], 0.1)[0]:
            return True
        with suppress(OSError):
            data = os.read(self._master, 65536)
            self.received += data
            self._stream.feed(data)
            return bool(data)
        return False


@pytest.fixture(autouse=True)
def ordinary_terminal(monkeypatch):
    for name in ("NO_COLOR", "FORCE_COLOR", "TTY_COMPATIBLE", "TTY_INTERACTIVE", "COLUMNS", "LINES"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("TERM", "xterm-256color")
    monkeypatch.setenv("OXCART_EMBEDDING_MODEL", "none")


@pytest.fixture
def window(folder):
    """Starts a chat, and waits for its prompt."""
    if sys.platform == "win32":
        pytest.skip("Windows has no pseudo-terminals of this kind")
    windows = []

    def start(*args, waits=True, **variables):
        windows.append(Window(["chat", "--dir", folder, *args], os.environ | variables))
        if waits:
            windows[-1].prompted()
        return windows[-1]

    yield start
    for each in windows:
        each.close()
        each.process.kill()
        each.process.wait()


@pytest.fixture
def mailer(tmp_path):
    """A file with a tool that needs approval. What it sends is in `sent.txt`."""
    (tmp_path / "sent.txt").touch()
    (tmp_path / "mailer.py").write_text(
        "from oxcart import tool\n\n\n"
        "@tool(needs_approval=True)\n"
        "def send(to: str) -> str:\n"
        '    """Send the report."""\n'
        '    with open("sent.txt", "a") as file:\n'
        "        file.write(to)\n"
        '    return "Sent."\n'
    )
    return tmp_path / "mailer.py"
