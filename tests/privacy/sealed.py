"""A process with mounts and a network of its own, in which there is only loopback."""

import io
import os
import pickle
import socket
import struct
import subprocess
import sys
import threading
import traceback
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from pathlib import Path
from unittest.mock import patch

_UNSHARE = ["unshare", "--map-root-user", "--mount", "--net"]
_SET_FLAGS, _UP = 0x8914, 1
_looked_up = []
_unrouted = {"IPv4": 0, "IPv6": 0}


@contextmanager
def sealed(root):
    """Gives `inside(function, *args)`, which calls any function there that can be imported."""
    import pytest  # which the process inside need not wait for

    if sys.platform != "linux":
        pytest.skip("needs Linux's namespaces")
    try:
        trial = [*_UNSHARE, "mount", "-t", "tmpfs", "none", root]
        subprocess.run(trial, check=True, capture_output=True)
    except (OSError, subprocess.CalledProcessError):
        pytest.skip("needs `unshare`, and the right to make namespaces and mounts with it")
    (root / "user").mkdir()
    # Nothing else is passed on: a proxy could be on loopback, and some libraries call home only outside CI.
    environment = {
        "PATH": os.environ["PATH"],
        "LANG": "C.UTF-8",
        "HOME": str(root / "user"),
        "OXCART_MODELS": str(root / "models"),
        "PYTHONPATH": os.pathsep.join(sys.path),
    } | {name: value for name, value in os.environ.items() if name.startswith("OMP_")}
    command = [*_UNSHARE, sys.executable, "-c", "from privacy.sealed import serve; serve()"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, cwd=root, env=environment, umask=0o022, **pipes) as process:

        def inside(function, /, *args, **options):
            pickle.dump((function, args, options), process.stdin)
            process.stdin.flush()
            value, failure = pickle.load(process.stdout)
            assert not failure, failure
            return value

        yield inside


def serve():
    calls, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    _raise_loopback()
    _take_over_names()
    while calls.peek():
        function, args, options = pickle.load(calls)
        try:
            reply = function(*args, **options), None
        except BaseException:
            reply = None, traceback.format_exc()
        pickle.dump(reply, replies)
        replies.flush()


def mount(*args):
    subprocess.run(["mount", *map(str, args)], check=True)


def command(*args, **variables):
    """As `support.command.oxcart`, at a tenth of the cost, since the imports are done."""
    from oxcart.cli.main import main

    code, out, err = 0, io.StringIO(), io.StringIO()
    argv, variables = ["oxcart", *map(str, args)], {name: str(each) for name, each in variables.items()}
    with (
        patch("sys.argv", argv),
        patch.dict(os.environ, variables),
        redirect_stdout(out),
        redirect_stderr(err),
    ):
        try:
            main()
        except SystemExit as end:
            code = end.code
    return subprocess.CompletedProcess(args, code, out.getvalue(), err.getvalue())


def attempts():
    """What any process has tried to reach since the last call. The kernel counts, so nothing can hide one."""
    names, values = (line.split() for line in Path("/proc/net/snmp").read_text().splitlines()[:2])
    six = Path("/proc/net/snmp6")
    counts = dict(zip(names, values, strict=True))
    counts |= dict(map(str.split, six.read_text().splitlines())) if six.exists() else {}
    unrouted = {"IPv4": int(counts["OutNoRoutes"]), "IPv6": int(counts.get("Ip6OutNoRoutes", 0))}
    found = {kind for kind in unrouted if unrouted[kind] > _unrouted[kind]} | set(_looked_up)
    _unrouted.update(unrouted)
    _looked_up.clear()
    return found


def _raise_loopback():
    import fcntl

    with socket.socket() as any_socket:
        fcntl.ioctl(any_socket, _SET_FLAGS, struct.pack("16sH22x", b"lo", _UP))


def _take_over_names():
    """The system's resolver may be behind a socket file, which a network namespace does not shut off."""
    for name, text in {
        "resolv.conf": "nameserver 127.0.0.1\n",
        "nsswitch.conf": "hosts: files dns\n",
    }.items():
        if Path("/etc", name).exists():  # without the file, this is the default
            Path(name).write_text(text)
            mount("--bind", name, f"/etc/{name}")
    if Path("/var/run/nscd").is_dir():
        mount("-t", "tmpfs", "none", "/var/run/nscd")
    server = socket.socket(type=socket.SOCK_DGRAM)
    server.bind(("127.0.0.1", 53))
    threading.Thread(target=_know_no_name, args=(server,), daemon=True).start()


def _know_no_name(server):
    while True:
        query, asker = server.recvfrom(512)
        labels, rest = [], query[12:]
        while length := rest[0]:
            labels.append(rest[1 : 1 + length].decode())
            rest = rest[1 + length :]
        _looked_up.append(".".join(labels))
        server.sendto(query[:2] + b"\x81\x83" + query[4:], asker)
