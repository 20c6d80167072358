"""The application on a port of the loopback interface."""

import errno
import os
import re
import secrets
import socket
import threading
from contextlib import ExitStack
from typing import Self

import uvicorn

from oxcart.core.errors import InputError
from oxcart.web.app import application
from oxcart.web.config import ServerConfig
from oxcart.web.state import ServerState


class Server:
    """It answers from the start of a `with` block to its end, where the runs under way are stopped."""

    def __init__(self, config: ServerConfig, port: int = 0, token: str | None = None) -> None:
        if token and not re.fullmatch(r"[!-~]+", token):
            raise InputError(
                "OXCART_TOKEN may have only ASCII letters, digits and punctuation. Choose another."
            )
        self.token = token or secrets.token_urlsafe(24)
        self._config = config
        self._port = port

    def __enter__(self) -> Self:
        with ExitStack() as started:
            listener = started.enter_context(_listening_on(self._port))
            self.url = f"http://127.0.0.1:{listener.getsockname()[1]}"
            self._state = ServerState(self._config)
            config = uvicorn.Config(
                application(self._state, self.token),
                log_config=None,
                access_log=False,  # the first address holds the token
                lifespan="off",
                ws="none",
                proxy_headers=False,
                server_header=False,
                timeout_keep_alive=75,
                timeout_graceful_shutdown=2,
            )
            self._uvicorn = uvicorn.Server(config)
            self._thread = threading.Thread(target=self._uvicorn.run, args=([listener],), daemon=True)
            self._thread.start()
            started.pop_all()
        return self

    def wait(self) -> None:
        while self._thread.is_alive():
            self._thread.join(0.2)  # with a time-out, so that Ctrl-C is heard on Windows too

    def __exit__(self, *_: object) -> None:
        self._uvicorn.should_exit = True
        self._state.close()
        self._thread.join()


def _listening_on(port: int) -> socket.socket:
    try:
        listener = socket.create_server(("127.0.0.1", port), backlog=512)
    except OSError as error:
        cause = (
            "is in use"
            if error.errno == errno.EADDRINUSE
            else f"cannot be used ({os.strerror(error.errno or 0)})"
        )
        raise InputError(f"Port {port} {cause}. Choose another with --port.") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or each answer's body waits 40 ms
    return listener
