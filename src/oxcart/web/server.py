"""The routes and the page, behind their guard, on a port of the loopback interface."""

import errno
import os
import re
import secrets
import socket
import threading
from contextlib import ExitStack
from importlib.metadata import version
from pathlib import Path
from typing import Any, Self

import uvicorn
from fastapi import APIRouter, Depends, FastAPI
from fastapi.responses import FileResponse
from fastapi.security import HTTPBearer

from oxcart.core.errors import InputError
from oxcart.web.config import ServerConfig
from oxcart.web.errors import ErrorBody, Refusal, answer_errors
from oxcart.web.guard import Guard
from oxcart.web.routes import batches, chat, files, memory, openai, settings, tables, tools
from oxcart.web.state import ServerState

_PAGE = Path(__file__).with_name("page")
# Not from the system's table, in which Windows may have a script as plain text.
_MEDIA = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
# Said in full, or the errors of a route that streams would be declared as a stream.
_ERROR = {
    "model": ErrorBody,
    "content": {"application/json": {"schema": {"$ref": "#/components/schemas/ErrorBody"}}},
}
_ERRORS: dict[int | str, dict[str, Any]] = {
    "4XX": _ERROR | {"description": "Refused. 413 and 429 are for what is over a limit."},
    "5XX": _ERROR
    | {"description": "502: the model failed. 503: the server is stopping. 507: the disk failed."},
}


def application(server: ServerState, token: str) -> FastAPI:
    # Without FastAPI's own pages of documentation, which load their scripts from the network.
    app = FastAPI(
        title="Oxcart", version=version("oxcart"), docs_url=None, redoc_url=None, redirect_slashes=False
    )
    app.state.server = server
    app.add_middleware(Guard, token=token)
    answer_errors(app)
    declared = [Depends(HTTPBearer(auto_error=False))]  # for the schema; the guard does the checking
    for module in (chat, tables, files, tools, memory, batches, settings, openai):
        app.include_router(module.router, dependencies=declared, responses=_ERRORS)
    app.include_router(_page_router(), include_in_schema=False)
    return app


def _page_router() -> APIRouter:
    router = APIRouter()
    shipped = {file.relative_to(_PAGE).as_posix(): file for file in _PAGE.rglob("*") if file.suffix in _MEDIA}

    @router.get("/page/{name:path}")
    async def page_file(name: str) -> FileResponse:
        if name not in shipped:
            raise Refusal(404, "The page has no such file.")
        return FileResponse(shipped[name], media_type=_MEDIA[shipped[name].suffix])

    @router.get("/")
    async def page() -> FileResponse:
        return await page_file("index.html")

    return router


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
