"""Files that go in, files that come out, and the passages that answers cite."""

import os
import re
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Request
from fastapi.responses import FileResponse

from oxcart.core.errors import InputError
from oxcart.core.messages import Source
from oxcart.core.system.storage import home_folder, private_folder
from oxcart.core.text import shorten
from oxcart.files.output import OutputFolder
from oxcart.files.private import is_private
from oxcart.files.workspace import UPLOADED
from oxcart.runtime.deleting import forget_file
from oxcart.web import passages
from oxcart.web.downloads import BYTES
from oxcart.web.errors import Refusal
from oxcart.web.state import TheServer

router = APIRouter(prefix="/api", tags=["files"])

_MOST_LISTED = 500
_PICTURES = {".png": "image/png", ".svg": "image/svg+xml"}
TAKES_A_FILE: dict[str, Any] = {"requestBody": {"content": BYTES, "required": True}}


async def _content(request: Request) -> bytes:
    return await request.body()


Content = Annotated[bytes, Depends(_content)]


def portable(name: str) -> str:
    """A name that the sender's system allows need not be one that every system does."""
    return re.sub('[<>:"|?*]', "_", name)


@dataclass(frozen=True)
class Upload:
    path: str
    """What a question calls it."""
    size: int


@router.post("/uploads/{name}", status_code=201, openapi_extra=TAKES_A_FILE)
def upload(name: str, content: Content, server: TheServer) -> Upload:
    """Let the agent read a file. The workspace is not written to. A name that is taken gets a number."""
    if name.strip().startswith((".", "~$")) or "\\" in name:
        raise InputError(f"{shorten(name)!r} is the name of a hidden file, or a path. Rename the file.")
    if is_private(portable(name).strip()) and not server.files.limits.hidden_files:
        raise InputError(
            f"{shorten(name)!r} is the name of a key file. Start with --hidden-files to allow that."
        )
    own = server.config.root / UPLOADED
    shadowed = [each.name for each in own.iterdir()] if own.is_dir() else []
    private_folder(server.config.state)
    path = OutputFolder(private_folder(server.config.uploads), shadowed).write(portable(name), content)
    return Upload(f"{UPLOADED}/{path.name}", len(content))


@router.get("/uploads")
def list_uploads(server: TheServer) -> list[Upload]:
    return [Upload(file.name, file.size) for file in server.files.workspace.uploaded()]


@router.delete("/uploads/{name}", status_code=204)
def delete_upload(name: str, server: TheServer) -> None:
    """Its text goes from the index too, and from the runs that read it, which keep only their questions."""
    files = {PurePosixPath(file.name).name: file for file in server.files.workspace.uploaded()}
    if name not in files:
        raise Refusal(404, f"No file was uploaded as {shorten(name)!r}.")
    batches = server.batches.all()
    is_answering = any(not feed.is_over for feed in server.turns.feeds().values())
    if is_answering or any(each.is_live for each in batches):
        raise Refusal(409, "A run is still going on, and may be reading it. Wait for that, or stop it.")
    forget_file(home_folder(), server.config.root, files[name])
    for batch in batches:
        server.batches[batch.id].forget_file(files[name].name)


@router.get("/files", response_class=FileResponse, responses={200: {"content": BYTES}})
def download(path: str, server: TheServer, run: str | None = None) -> FileResponse:
    """A file of the output folder, by its path there or as a result has it; or one that `run` wrote."""
    output = server.files.output
    if run and any(path in each.result.files for each in server.history.calls_of(run)):
        output = OutputFolder(Path(path).parent)
    file = output.locate(path.removeprefix(f"{output.root}{os.sep}"))
    if not os.path.isfile(file):  # noqa: PTH113  (which does not raise for a name that is too long)
        raise Refusal(404, f"{shorten(path, 200)} is no longer there. It was moved or deleted.")
    # Always a download, so that a page which a model wrote cannot run here. An <img> runs no script.
    kind = _PICTURES.get(file.suffix.lower(), "application/octet-stream")
    return FileResponse(file, media_type=kind, filename=file.name)


@router.post("/passage")
def open_source(source: Source, server: TheServer, version: str | None = None) -> passages.PassageView:
    """One of a result's `sources`, as the file is now. `version` is the one that the run's events give."""
    passage = passages.opened(source, server.files)
    if version is None:
        return passage
    return replace(passage, has_changed=version != server.files.workspace.version_of(source.path))


@dataclass(frozen=True)
class Matches:
    files: list[str]
    """The first few hundred."""
    total: int
    folders: list[str]


@router.get("/folder")
def find_files(server: TheServer, pattern: str = ".") -> Matches:
    """The files in a folder of the workspace, or those that fit a pattern."""
    names = [file.name for file in server.files.workspace.matching(pattern)]
    folders = sorted({name.rpartition("/")[0] for name in names} - {""})
    return Matches(names[:_MOST_LISTED], len(names), folders[:_MOST_LISTED])
