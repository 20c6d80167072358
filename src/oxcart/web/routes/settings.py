"""How the server stands, and how its agent is set up."""

from dataclasses import dataclass

from fastapi import APIRouter

from oxcart.core.prompting import GUIDANCE
from oxcart.core.text import well_formed
from oxcart.loop.styles import STYLES
from oxcart.loop.system_prompts import SHIPPED
from oxcart.models.catalog import ALIASES
from oxcart.models.engines.mock.model import MOCK
from oxcart.models.store import ModelStore
from oxcart.runtime.config_file import read_config
from oxcart.web.agents import ModelStatus
from oxcart.web.config import Preferences
from oxcart.web.guard import BODY_BYTES, UPLOAD_BYTES
from oxcart.web.state import TheServer
from oxcart.web.turns import MOST_WAITING

router = APIRouter(prefix="/api", tags=["settings"])


@dataclass(frozen=True)
class RequestLimits:
    body_bytes: int = BODY_BYTES
    upload_bytes: int = UPLOAD_BYTES
    waiting_runs: int = MOST_WAITING


@dataclass(frozen=True)
class ServerStatus:
    workspace: str
    model: ModelStatus
    has_memory: bool
    running: int
    queued: int
    limits: RequestLimits


@dataclass(frozen=True)
class Choices:
    models: list[str]
    downloadable_models: list[str]
    profiles: list[str]
    styles: list[str]
    system_prompts: list[str]


@router.get("/status")
async def read_status(server: TheServer) -> ServerStatus:
    statuses = [feed.status for feed in server.turns.feeds().values()]
    return ServerStatus(
        well_formed(str(server.config.root)),
        server.agents.current.status,
        server.memory is not None,
        statuses.count("running"),
        statuses.count("queued"),
        RequestLimits(),
    )


@router.get("/settings")
async def read_preferences(server: TheServer) -> Preferences:
    return server.agents.current.preferences


@router.put("/settings")
def change_preferences(preferences: Preferences, server: TheServer) -> Preferences:
    """They hold from the next run on, and are kept for this workspace."""
    server.agents.change(preferences)
    return preferences


@router.get("/settings/choices")
def read_choices(server: TheServer) -> Choices:
    profiles, is_local = list(read_config().profiles), server.config.server is None
    here = [model.name for model in ModelStore().installed()] if is_local else []
    named = [server.config.preferences.get("model"), server.agents.current.preferences.model]
    models = list(dict.fromkeys([*filter(None, named), *here, *(profiles if is_local else ()), MOCK]))
    others = [alias for alias in ALIASES if is_local and alias not in here]
    return Choices(models, others, [*GUIDANCE, *profiles], list(STYLES), list(SHIPPED))
