"""One file from a hub: resumed where it stopped, and kept only if its hash is right."""

import hashlib
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from filelock import FileLock, Timeout

from oxcart.core.cancellation import current_cancellation
from oxcart.core.errors import ModelError
from oxcart.core.events import Progress
from oxcart.models.hubs import Hub, HubUnreachable, RemoteFile

_TRIES = 3
_REPORT_SECONDS = 0.1


def bytes_on_disk(remote: RemoteFile, target: Path) -> int:
    return sum(path.stat().st_size for path in (target, _partial(remote, target)) if path.exists())


def download(hub: Hub, remote: RemoteFile, target: Path) -> Iterator[Progress]:
    if target.exists():
        return
    partial = _partial(remote, target)
    partial.touch()
    fruitless = 0
    while (before := partial.stat().st_size) < remote.size and fruitless < _TRIES:
        try:
            yield from _append(hub, remote, partial)
        except HubUnreachable:
            if fruitless == _TRIES - 1:
                raise
        if partial.stat().st_size <= before:
            fruitless += 1
    yield Progress(f"Checking {remote.path}")
    if _digest(remote, partial) != remote.digest.lower():
        partial.unlink()
        raise ModelError(f"{remote.path} did not match the hash that {hub.endpoint} gives for it. Try again.")
    partial.replace(target)


def wait_for(lock: FileLock, name: str) -> Iterator[Progress]:
    while True:
        with suppress(Timeout):
            lock.acquire()
            return
        yield Progress(f"Waiting for another process that is fetching {name}")
        current_cancellation().sleep(0.2)


def _partial(remote: RemoteFile, target: Path) -> Path:
    # The hash is in the name, so that a file which changed on the hub is not resumed.
    return target.with_name(f"{hashlib.sha256(remote.digest.encode()).hexdigest()[:16]}.partial")


def _append(hub: Hub, remote: RemoteFile, partial: Path) -> Iterator[Progress]:
    reported = 0.0
    with (
        hub.get(remote.url, remote.path, start=partial.stat().st_size) as response,
        partial.open("ab" if "content-range" in response.headers else "wb") as file,
    ):
        for block in response.iter_bytes():
            current_cancellation().check()
            file.write(block)
            if file.tell() > remote.size:
                return
            if time.monotonic() - reported > _REPORT_SECONDS:
                reported = time.monotonic()
                yield Progress(f"Downloading {remote.path}", file.tell(), remote.size, "bytes")


def _digest(remote: RemoteFile, path: Path) -> str:
    digest = hashlib.sha256() if remote.algorithm == "sha256" else hashlib.sha1(b"blob %d\0" % remote.size)
    with path.open("rb") as file:
        return hashlib.file_digest(file, lambda: digest).hexdigest()
