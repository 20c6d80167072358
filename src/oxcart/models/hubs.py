"""Hugging Face and ModelScope: which files a repository has, and fetching one, resumed and verified."""

import hashlib
import os
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote, urlsplit

import httpx2
from filelock import FileLock, Timeout

from oxcart.core.cancellation import current_cancellation
from oxcart.core.errors import InputError, ModelError
from oxcart.core.events import Progress
from oxcart.core.text import shorten
from oxcart.models.engines.http import http_client, retry_after
from oxcart.models.engines.retrying import LONGEST_PAUSE_SECONDS

_TRIES = 3
FIRST_PAUSE_SECONDS = 1.0
_REPORT_SECONDS = 0.1


class HubRefused(ModelError):
    """The hub answered, and will not serve the repository."""


class HubUnreachable(ModelError):
    """The hub did not answer, or not to the end. Trying again may help."""

    answer: httpx2.Response | None = None


@dataclass(frozen=True)
class RemoteFile:
    path: str
    size: int
    url: str
    digest: str
    is_git_blob: bool = False
    """Then the digest is git's: of a header and the content, and SHA-1 in older repositories."""


class Hub:
    title: str
    _default_endpoint: str
    _endpoint_variable: str
    _alternative: str

    def __init__(self) -> None:
        self.endpoint = (os.environ.get(self._endpoint_variable) or self._default_endpoint).rstrip("/")

    def files(self, repository: str, *, waits: bool) -> list[RemoteFile]:
        """`waits` for a hub that is busy. With no network, it says so at once."""
        failures = 0
        while True:
            try:
                return list(self._list(repository))
            except (ValueError, LookupError, TypeError) as error:
                message = f"{self.endpoint} did not answer as {self.title} does. {self._alternative}"
                raise ModelError(message) from error
            except HubUnreachable as error:
                if not (waits and error.answer):
                    raise
                _pause_or_raise(error, failures := failures + 1)

    def _list(self, repository: str) -> Iterator[RemoteFile]:
        raise NotImplementedError

    def _token(self) -> str | None:
        return None

    def _read(self, url: str, repository: str) -> httpx2.Response:
        with self.get(url, repository) as response:
            response.read()
            return response

    def _check(self, response: httpx2.Response, subject: str) -> None:
        if response.status_code in (401, 403, 404, 451):
            raise HubRefused(
                f"{self.endpoint} refused {subject} (HTTP {response.status_code})."
                f" Check the name, or choose another model. {self._alternative}"
            )

    @contextmanager
    def get(self, url: str, subject: str, start: int = 0) -> Iterator[httpx2.Response]:
        headers = {"Accept-Encoding": "identity"} | ({"Range": f"bytes={start}-"} if start else {})
        timeout = httpx2.Timeout(15.0, read=float(os.environ.get("HF_HUB_DOWNLOAD_TIMEOUT") or 60))
        try:
            with (
                http_client(headers=headers, timeout=timeout, follow_redirects=True) as client,
                ExitStack() as opened,
            ):
                signed = {"Authorization": f"Bearer {token}"} if (token := self._token()) else {}
                response = opened.enter_context(client.stream("GET", url, headers=signed))
                if response.status_code == 401 and signed:  # a public model needs no token
                    response = opened.enter_context(client.stream("GET", url))
                    if not response.is_success:
                        raise ModelError(
                            f"{self.endpoint} did not take your HF_TOKEN or login for {subject} (HTTP 401)."
                            " It may have expired: renew it, and check the name."
                        )
                self._check(response, subject)
                yield response.raise_for_status()
        except (httpx2.HTTPError, httpx2.InvalidURL) as error:
            failed = isinstance(error, httpx2.HTTPStatusError)
            cause = f"HTTP {response.status_code}" if failed else shorten(str(error) or type(error).__name__)
            unreachable = HubUnreachable(
                f"Cannot get {subject} from {self.title} at {self.endpoint} ({cause})."
                f" {'Try later' if failed else 'Check the network'}, or give --model a .gguf file."
                f" {self._alternative}"
            )
            unreachable.answer = response if failed else None
            raise unreachable from error


class HuggingFace(Hub):
    title = "Hugging Face"
    _default_endpoint = "https://huggingface.co"
    _endpoint_variable = "HF_ENDPOINT"
    _alternative = "To use ModelScope, set OXCART_HUB=modelscope; for a mirror, set HF_ENDPOINT."

    def _list(self, repository: str) -> Iterator[RemoteFile]:
        from huggingface_hub import hf_hub_url

        query = "recursive=true"
        while query:
            page = self._read(f"{self.endpoint}/api/models/{repository}/tree/main?{query}", repository)
            for entry in page.json():
                if entry["type"] == "file":
                    path, lfs = entry["path"], entry.get("lfs")
                    url = hf_hub_url(repository, path, endpoint=self.endpoint)
                    yield RemoteFile(path, entry["size"], url, (lfs or entry)["oid"], is_git_blob=not lfs)
            # Only the query, since a mirror passes on links to the hub itself.
            query = urlsplit(page.links.get("next", {}).get("url", "")).query

    def _token(self) -> str | None:
        from huggingface_hub import constants, get_token

        # The saved login is for the hub, and not for a mirror.
        if self.endpoint != self._default_endpoint or constants.HF_HUB_DISABLE_IMPLICIT_TOKEN:
            return os.environ.get("HF_TOKEN", "").strip()
        return get_token()  # which renews a login that has expired

    def _check(self, response: httpx2.Response, subject: str) -> None:
        from huggingface_hub import hf_raise_for_status
        from huggingface_hub.errors import GatedRepoError, HfHubHTTPError

        if response.is_success:
            return
        try:
            hf_raise_for_status(response)
        except GatedRepoError:
            raise HubRefused(
                f"{subject} is gated. Accept its terms on the hub, then set HF_TOKEN or run `hf auth login`."
            ) from None
        except HfHubHTTPError:
            super()._check(response, subject)


class ModelScope(Hub):
    title = "ModelScope"
    _default_endpoint = "https://www.modelscope.cn"
    _endpoint_variable = "MODELSCOPE_ENDPOINT"
    _alternative = "To use Hugging Face, set OXCART_HUB=huggingface."

    def _list(self, repository: str) -> Iterator[RemoteFile]:
        base = f"{self.endpoint}/api/v1/models/{repository}/repo"
        listing = self._read(f"{base}/files?Revision=master&Recursive=True", repository).json()
        for entry in listing["Data"]["Files"]:
            if entry["Type"] != "tree":
                url = f"{base}?Revision=master&FilePath={quote(entry['Path'], safe='')}"
                yield RemoteFile(entry["Path"], entry["Size"], url, entry["Sha256"])


def choose_hub(name: str | None = None) -> Hub:
    hubs = {"huggingface": HuggingFace, "modelscope": ModelScope}
    name = (name or os.environ.get("OXCART_HUB") or "huggingface").lower()
    if name not in hubs:
        raise InputError(f"Unknown hub {name!r}. Set OXCART_HUB to {' or '.join(hubs)}.")
    return hubs[name]()


def bytes_on_disk(remote: RemoteFile, target: Path) -> int:
    return sum(path.stat().st_size for path in (target, _partial(remote, target)) if path.exists())


def download(hub: Hub, remote: RemoteFile, target: Path) -> Iterator[Progress]:
    if target.exists():
        return
    partial = _partial(remote, target)
    partial.touch()
    furthest, failures = partial.stat().st_size, 0
    while partial.stat().st_size < remote.size:
        failure = HubUnreachable(f"{hub.endpoint} sent only a part of {remote.path}. Try again.")
        try:
            yield from _append(hub, remote, partial)
        except HubUnreachable as error:
            failure = error
        if partial.stat().st_size > furthest:
            furthest, failures = partial.stat().st_size, 0
        else:
            _pause_or_raise(failure, failures := failures + 1)
    yield Progress(f"Checking {remote.path}")
    if _digest(remote, partial) != remote.digest.lower():
        partial.unlink()
        raise ModelError(f"{remote.path} did not match the hash that {hub.endpoint} gives for it. Try again.")
    partial.replace(target)


def _pause_or_raise(error: HubUnreachable, failures: int) -> None:
    asked = (error.answer and retry_after(error.answer.headers)) or 0
    if failures == _TRIES or asked > LONGEST_PAUSE_SECONDS:
        raise error
    current_cancellation().sleep(max(asked, FIRST_PAUSE_SECONDS * 4 ** (failures - 1)))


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
    header = b"blob %d\0" % remote.size if remote.is_git_blob else b""
    digest = hashlib.new("sha1" if len(remote.digest) == 40 else "sha256", header)
    with path.open("rb") as file:
        return hashlib.file_digest(file, lambda: digest).hexdigest()
