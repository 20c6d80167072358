"""The terminal's input, below any line editor."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress


def typed_line(label: str) -> str:
    """Like `input`, but the label stays off standard output."""
    print(label, end="", file=sys.stderr, flush=True)
    if line := sys.stdin.readline():
        return line.rstrip("\r\n")
    print(file=sys.stderr)
    raise EOFError


if sys.platform == "win32":
    import msvcrt

    def discard_typed_ahead() -> None:
        while msvcrt.kbhit():
            msvcrt.getwch()

    @contextmanager
    def holding_keys() -> Iterator[None]:
        """A Windows console leaves keys alone until they are read."""
        yield

else:
    import termios

    _LOCAL_MODES = 3

    def discard_typed_ahead() -> None:
        termios.tcflush(sys.stdin, termios.TCIFLUSH)

    @contextmanager
    def holding_keys() -> Iterator[None]:
        """Keys wait unseen for whoever reads next, rather than land in the middle of an answer."""
        usual, holding = termios.tcgetattr(sys.stdin), termios.tcgetattr(sys.stdin)
        holding[_LOCAL_MODES] &= ~(termios.ECHO | termios.ICANON)
        termios.tcsetattr(sys.stdin, termios.TCSANOW, holding)
        try:
            yield
        finally:
            with suppress(termios.error):  # the terminal may be gone
                # What was meant for a model must not reach the shell.
                termios.tcsetattr(sys.stdin, termios.TCSAFLUSH, usual)
