"""What the tests of disks do inside their mount namespace."""

import json
import os
import shutil
from pathlib import Path

from oxcart.testing import call
from privacy.sealed import command
from support.chat import said
from support.servers import serving

REPORT = "".join(f"The mooring fee is {a}{b} pounds. " for a in "abcdefghij" for b in "abcdefghijklmnopqrst")


def respond(handler):
    """A model that writes a report, and then answers."""
    if handler.path != "/v1/chat/completions":
        return 404, {}, b""
    messages = json.loads(handler.rfile.read(int(handler.headers["Content-Length"])))["messages"]
    if messages[-1]["role"] == "tool":
        return said("It is 415 pounds.")
    return said(call("file_writer", path="report.txt", content=REPORT))


_server = serving(respond)


def start_server():
    return _server.__enter__()


def oxcart_at(home, *args):
    return command(*args, OXCART_HOME=home, OXCART_EMBEDDING_MODEL="none")


def restore(disk, original):
    for each in disk.iterdir():
        shutil.rmtree(each) if each.is_dir() else each.unlink()
    shutil.copytree(original, disk / "home")


def fill(disk, leaving_blocks, leaving_files):
    (ballast := disk / "ballast").mkdir()
    free = os.statvfs(disk)
    if leaving_blocks is not None:
        (ballast / "blocks").write_bytes(bytes((free.f_bavail - leaving_blocks) * free.f_frsize))
    if leaving_files is not None:
        for number in range(free.f_favail - leaving_files):
            (ballast / str(number)).touch()


def contents(folder):
    files = filter(Path.is_file, folder.rglob("*"))
    return {file.relative_to(folder).as_posix(): file.read_bytes() for file in files}
