"""JSON over HTTP to a model server, with its failures turned into Oxcart's errors."""

import json
import socket
from collections.abc import Generator, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import httpx2

from oxcart.core.cancellation import current_cancellation
from oxcart.core.errors import ContextOverflow, EngineError
from oxcart.core.text import shorten, well_formed


class Unreachable(EngineError):
    """The connection could not be made, or broke."""


class JsonClient:
    def __init__(self, url: str, key: str | None, *, read_seconds: float | None) -> None:
        self._url = httpx2.URL(url)
        local = self._url.host in ("127.0.0.1", "localhost", "::1")
        self._client = httpx2.Client(
            base_url=url,
            headers={"Content-Type": "application/json"}
            | ({"Authorization": f"Bearer {key}"} if key else {}),
            timeout=httpx2.Timeout(10.0, read=read_seconds),
            # A proxy from the environment must never see what is meant for this machine.
            trust_env=not local,
            # llama.cpp closes a connection after a stream without saying so, which would break its reuse.
            limits=httpx2.Limits(max_keepalive_connections=0),
        )

    def post(self, path: str, body: dict[str, Any]) -> Any:
        with self._request(path, body) as response:
            return json.loads(response.read())

    def stream(self, path: str, body: dict[str, Any]) -> Generator[Any, None, None]:
        """The JSON of each server-sent event."""
        with self._request(path, body) as response:
            for line in _lines(response):
                data = line.removeprefix(b"data:").strip()
                if line.startswith(b"data:") and data != b"[DONE]":
                    chunk = json.loads(data)
                    if "error" in chunk:
                        raise self._refusal(data.decode())
                    yield chunk

    def close(self) -> None:
        self._client.close()

    @contextmanager
    def _request(self, path: str, body: dict[str, Any]) -> Iterator[httpx2.Response]:
        content = well_formed(json.dumps(body, ensure_ascii=False)).encode()
        sockets: list[socket.socket] = []

        def note_socket(event: str, info: dict[str, Any]) -> None:
            if event.endswith(("connect_tcp.complete", "start_tls.complete")):
                sockets.append(info["return_value"].get_extra_info("socket"))

        def hang_up() -> None:
            for connection in sockets:
                with suppress(OSError):
                    connection.shutdown(socket.SHUT_RDWR)

        try:
            with (
                current_cancellation().interrupting(hang_up),
                self._client.stream(
                    "POST", path, content=content, extensions={"trace": note_socket}
                ) as response,
            ):
                if not response.is_success:
                    raise self._refusal(response.read().decode(errors="replace"), response.status_code)
                yield response
        except httpx2.HTTPError as error:
            cause = shorten(str(error) or type(error).__name__, 120)
            raise Unreachable(f"No reply from {self._where} ({cause}). Check that it is running.") from error
        except json.JSONDecodeError as error:
            raise EngineError(f"{self._where} did not answer in JSON. Check the address.") from error

    @property
    def _where(self) -> str:
        return f"the server at {self._url.copy_with(userinfo=b'', query=None)}"

    def _refusal(self, body: str, status: int | None = None) -> EngineError:
        message = body
        with suppress(ValueError, LookupError, TypeError):
            error = json.loads(body)["error"]
            message = error if isinstance(error, str) else error["message"]
        message = shorten(message, 240).rstrip(".")
        if any(
            sign in body for sign in ("exceed_context_size", "context_length_exceeded", "context length is")
        ):
            return ContextOverflow(f"The prompt does not fit the model's window: {message}. Shorten it.")
        remedies = {
            401: " Set OXCART_API_KEY.",
            404: " Check the model's name, and that the URL ends in /v1.",
        }
        return EngineError(
            f"Error {status or 'event'} from {self._where}: {message}.{remedies.get(status or 0, '')}"
        )


def _lines(response: httpx2.Response) -> Iterator[bytes]:
    # Not `iter_lines`, which also splits at U+2028 and the like inside a JSON string.
    unfinished = b""
    for chunk in response.iter_bytes():
        *lines, unfinished = (unfinished + chunk).split(b"\n")
        yield from lines
    yield unfinished
