"""The `oxcart` command in a process of its own."""

import subprocess
import sys

COMMAND = [sys.executable, "-m", "oxcart"]


def oxcart(*args, **options):
    return subprocess.run(
        [*COMMAND, *map(str, args)], capture_output=True, encoding="utf-8", timeout=300, **options
    )


def error_line(done):
    """What a failed command says, which must be one last line and no traceback."""
    assert done.returncode == 1, done.stderr
    assert "Traceback" not in done.stderr
    (line,) = (line for line in done.stderr.splitlines() if line.startswith("oxcart: "))
    assert done.stderr.endswith(line + "\n")
    return line
