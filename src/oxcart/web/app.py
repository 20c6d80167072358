"""The routes and the page as one application, behind its guard."""

from importlib.metadata import version
from pathlib import Path
from typing import Any

from fastapi import APIRouter, Depends, FastAPI
from fastapi.responses import FileResponse
from fastapi.security import HTTPBearer

from oxcart.web.errors import ErrorBody, Refusal, answer_errors
from oxcart.web.guard import Guard
from oxcart.web.routes import batches, chat, files, memory, openai, runs, settings, tools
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
    for module in (chat, runs, files, tools, memory, batches, settings, openai):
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
