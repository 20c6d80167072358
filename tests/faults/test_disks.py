"""A real disk that is full or read-only. Permissions would not do, since root passes them."""

import json
import shutil
from types import SimpleNamespace

import pytest

from faults.disks import REPORT, contents, fill, oxcart_at, restore, start_server
from privacy.sealed import mount, sealed
from support.command import error_line

QUESTION = "What is the mooring fee?"


@pytest.fixture(scope="module")
def place(tmp_path_factory):
    """A home that has been used, and a small disk to copy it to."""
    root = tmp_path_factory.mktemp("disks")
    for name in ("folder", "disk"):
        (root / name).mkdir()
    (root / "folder/boat.md").write_text("The mooring fee is 415 pounds a year.\n")
    with sealed(root) as inside:
        inside(mount, "-t", "tmpfs", "-o", "size=2m,nr_inodes=100", "none", root / "disk")
        model = ("--model", "any", "--base-url", f"{inside(start_server)}/v1")
        ask = ("ask", QUESTION, "--dir", "folder", "--conversation", "c", "--tools", "file_writer", *model)
        for first in (ask, ("memory", "add", "The gate code is 4821.", "--id", "gate", "--global")):
            assert inside(oxcart_at, root / "used", *first).returncode == 0
        yield SimpleNamespace(inside=inside, ask=ask, disk=root / "disk", used=root / "used")


@pytest.fixture
def oxcart(place):
    place.inside(restore, place.disk, place.used)
    return lambda *args: place.inside(oxcart_at, place.disk / "home", *args)


def runs_in(oxcart):
    return json.loads(oxcart("runs", "--conversation", "c", "--json").stdout)


@pytest.mark.parametrize(
    ("blocks", "files"),
    [*((each, None) for each in (0, 1, 2, 10, 12)), *((None, each) for each in (0, 3))],
)
def test_wherever_the_disk_fills_the_run_can_be_finished_and_nothing_is_lost(place, oxcart, blocks, files):
    ask = (*place.ask, "--out", place.disk / "out")
    place.inside(fill, place.disk, blocks, files)
    done = oxcart(*ask)
    if done.returncode:
        assert f"The disk that holds {place.disk}" in error_line(done)
    else:
        assert done.stdout.startswith("It is 415 pounds.")
        assert ("is full" in done.stderr, "Traceback" in done.stderr) == (True, False)
    left = place.inside(contents, place.disk)
    assert [name for name in left if name.endswith(".partial")] == []
    assert {left[name] for name in left if name.startswith("out/")} <= {REPORT.encode()}
    kept = contents(place.used)
    assert [name for name in kept if name.endswith(".jsonl") and kept[name] != left[f"home/{name}"]] == []
    assert b"Answered: It is 415" in left["home/memory/conversations/c.md"]

    place.inside(shutil.rmtree, place.disk / "ballast")
    if done.returncode:
        has_begun = sum(name.endswith(".jsonl") for name in left) > 1
        assert oxcart(*(["resume"] if has_begun else ask)).stdout.startswith("It is 415 pounds.")
    assert [run["status"] for run in runs_in(oxcart)] == ["success"] * 2
    assert "4821" in oxcart("memory", "search", "gate").stdout


def test_a_memory_that_cannot_be_changed_stays_as_it_was_and_is_still_found(place, oxcart):
    place.inside(fill, place.disk, 0, None)
    assert "is full" in error_line(oxcart("memory", "update", "gate", "The gate code is 7733."))
    assert "The gate code is 4821." in oxcart("memory", "search", "gate").stdout


def test_a_read_only_home_is_named_by_what_writes_and_no_hindrance_to_what_reads(place, oxcart):
    (run,) = runs_in(oxcart)
    journal = place.disk / f"home/runs/{run['run_id']}.jsonl"
    *cut_short, _ = place.inside(journal.read_bytes).splitlines(keepends=True)
    place.inside(journal.write_bytes, b"".join(cut_short))
    place.inside(mount, "-o", "remount,bind,ro", place.disk)
    try:
        writes = [place.ask, ("resume",), ("runs", "delete", run["run_id"]), ("memory", "add", "Hi.")]
        for write in (*writes, ("memory", "forget", "gate")):
            line = error_line(oxcart(*write))
            assert f"Cannot write to {place.disk}" in line
            assert "Read-only file system. Point" in line
        assert [each["status"] for each in runs_in(oxcart)] == ["interrupted"]
        assert QUESTION in oxcart("runs", "export", run["run_id"]).stdout
        assert "4821" in oxcart("memory", "search", "gate").stdout
        search = ("tool", "call", "local_file_search", "--dir", "folder", "--args", '{"query": "fee"}')
        assert "415" in oxcart(*search).stdout
    finally:
        place.inside(mount, "-o", "remount,bind,rw", place.disk)
