"""JSON over HTTP to a model server, with its failures turned into Oxcart's errors."""

import json
import re
import socket
import ssl
import time
from collections.abc import Generator, Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any

import httpx2

from oxcart.core.cancellation import current_cancellation
from oxcart.core.errors import ContextOverflow, EngineError, InputError
from oxcart.core.text import LOOPBACK, shorten, well_formed

DONE = object()
"""Stands for the `[DONE]` that ends a chat stream."""

_OVERFLOW = re.compile(
    r"(?i)exceed_context_size|context_length_exceeded|maximum (?:context|model) length|context size has been"
    r"|(?:exceeds?|greater than|larger than|longer than) (?:the )?(?:\w+ ){0,2}context"
    r"|context (?:the )?overflow|context length (?:is|of) only|cannot truncate prompt with n_keep"
    r"|input token count .{0,20}exceeds|prompt is too long"
)


class Unreachable(EngineError):
    """The connection could not be made, or broke."""


class Stalled(EngineError):
    """The server stayed silent for too long."""


class Refused(EngineError):
    def __init__(self, message: str, status: int | None, body: str, retry_after: float | None) -> None:
        super().__init__(message)
        self.status = status
        self.body = body
        self.retry_after = retry_after


def http_client(**options: Any) -> httpx2.Client:
    try:
        return httpx2.Client(**options)
    except ValueError:
        raise InputError(
            "The proxy in ALL_PROXY, HTTPS_PROXY or HTTP_PROXY must start with http://, https:// or socks5://."
        ) from None


class JsonClient:
    def __init__(self, url: str, key: str | None, *, read_seconds: float | None) -> None:
        self.url = httpx2.URL(url)
        self._key = key
        self._read_seconds = read_seconds
        self._client = http_client(
            base_url=url,
            headers={"Content-Type": "application/json"}
            | ({"Authorization": f"Bearer {key}"} if key else {}),
            # A proxy from the environment must never see what is meant for this machine.
            trust_env=self.url.host not in LOOPBACK,
            # Loading the certificates takes a tenth of a second. Plain HTTP gets a context that trusts none.
            verify=self.url.scheme != "http" or ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT),
            # llama.cpp closes a connection after a stream without saying so, which would break its reuse.
            limits=httpx2.Limits(max_keepalive_connections=0),
        )

    @property
    def where(self) -> str:
        return f"the server at {self.url.copy_with(userinfo=b'', query=None)}"

    def get(self, path: str, seconds: float) -> Any:
        with self._request("GET", path, None, min(seconds, self._read_seconds or seconds)) as response:
            return json.loads(response.read())

    def post(self, path: str, body: dict[str, Any]) -> Any:
        with self._request("POST", path, body, self._read_seconds) as response:
            return json.loads(response.read())

    def stream(self, path: str, body: dict[str, Any]) -> Generator[Any, None, None]:
        """The JSON of each server-sent event, or of the whole reply if the server does not stream."""
        with self._request("POST", path, body, self._read_seconds) as response:
            for data in _events(response, self._read_seconds):
                chunk = DONE if data == b"[DONE]" else json.loads(data)
                if chunk is not DONE and (
                    not isinstance(chunk, dict) or chunk.get("error") or chunk.get("object") == "error"
                ):
                    raise self._refusal(data.decode(errors="replace"))
                yield chunk

    def broke_off(self) -> Unreachable:
        return Unreachable(f"The reply of {self.where} broke off before its end.")

    def close(self) -> None:
        self._client.close()

    @contextmanager
    def _request(
        self, method: str, path: str, body: dict[str, Any] | None, seconds: float | None
    ) -> Iterator[httpx2.Response]:
        content = None if body is None else well_formed(json.dumps(body, ensure_ascii=False)).encode()
        sockets: list[socket.socket] = []

        def note_socket(event: str, info: dict[str, Any]) -> None:
            if event.endswith(("connect_tcp.complete", "start_tls.complete")):
                sockets.append(info["return_value"].get_extra_info("socket"))

        def hang_up() -> None:
            for connection in sockets:
                with suppress(OSError):
                    connection.shutdown(socket.SHUT_RDWR)

        timeout = httpx2.Timeout(10.0, read=seconds)
        request = self._client.stream(
            method, path, content=content, timeout=timeout, extensions={"trace": note_socket}
        )
        try:
            with current_cancellation().interrupting(hang_up), request as response:
                if not response.is_success:
                    raise self._refusal(response.read().decode(errors="replace"), response)
                yield response
        except httpx2.ReadTimeout:
            raise Stalled(
                f"Nothing came from {self.where} for {seconds:g} s. Raise --timeout if it is slow."
            ) from None
        except httpx2.HTTPError as error:
            cause = shorten(self._without_key(str(error)) or type(error).__name__, 120)
            raise Unreachable(f"No reply from {self.where} ({cause}). Check that it is running.") from None
        except (json.JSONDecodeError, UnicodeDecodeError):
            raise EngineError(f"The reply of {self.where} is not JSON. Check the address.") from None

    def _without_key(self, text: str) -> str:
        return text.replace(self._key, "[key]") if self._key else text

    def _refusal(self, body: str, response: httpx2.Response | None = None) -> EngineError:
        message = body = self._without_key(body)
        with suppress(ValueError, LookupError, TypeError, AttributeError):
            error = json.loads(body)
            error = error.get("error") or error.get("detail") or error
            message = error if isinstance(error, str) else str(error["message"])
        message = shorten(message, 240).rstrip(".")
        if _OVERFLOW.search(body):
            return ContextOverflow(f"The prompt does not fit the model's window: {message}. Shorten it.")
        status = response.status_code if response else _status_in(body)
        remedy = {401: " Set OXCART_API_KEY.", 404: " Check the model's name, and that the URL ends in /v1."}
        text = f"Error {status or 'event'} from {self.where}: {message}.{remedy.get(status or 0, '')}"
        return Refused(text, status, body, None if response is None else retry_after(response.headers))


def _status_in(event: str) -> int | None:
    """An error inside a stream has no status of its own, but may name one that calls for a retry."""
    code = re.search(r'"code": ?(5\d\d|429)\b', event)
    return int(code[1]) if code else None


def retry_after(headers: httpx2.Headers) -> float | None:
    with suppress(KeyError, ValueError):
        return max(0.0, float(headers["retry-after-ms"]) / 1000)
    with suppress(KeyError, ValueError):
        return max(0.0, float(headers["retry-after"]))
    with suppress(KeyError, ValueError, TypeError):
        return max(0.0, (parsedate_to_datetime(headers["retry-after"]) - datetime.now(UTC)).total_seconds())
    return None


def _events(response: httpx2.Response, seconds: float | None) -> Iterator[bytes]:
    # Not `iter_lines`, which also splits at U+2028 and the like inside a JSON string.
    unfinished, others, streams = b"", [], False
    heard_at = time.monotonic()
    for chunk in response.iter_bytes():
        *lines, unfinished = (unfinished + chunk).split(b"\n")
        for line in lines:
            if line.startswith(b"data:"):
                streams = True
                yield from filter(None, [line.removeprefix(b"data:").strip()])
            elif not streams and not line.startswith((b":", b"event:")):
                others.append(line)
        if any(line.strip() and not line.startswith(b":") for line in (*lines, unfinished)):
            heard_at = time.monotonic()
        elif seconds and time.monotonic() - heard_at > seconds:  # a proxy may ping for a server that hangs
            raise httpx2.ReadTimeout("only comments")
    if unfinished.startswith(b"data:"):
        data = unfinished.removeprefix(b"data:").strip()
        if data == b"[DONE]" or _is_json(data):  # otherwise the stream was cut inside it
            yield data
    elif not streams and not b"data:".startswith(whole := b"\n".join([*others, unfinished]).strip()):
        yield whole


def _is_json(data: bytes) -> bool:
    try:
        return isinstance(json.loads(data), dict)
    except ValueError:
        return False
