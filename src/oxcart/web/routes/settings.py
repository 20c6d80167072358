"""How the server stands, and how its agent is set up."""

from dataclasses import dataclass

from fastapi import APIRouter

from oxcart.agent.styles import STYLES
from oxcart.agent.system_prompts import SHIPPED
from oxcart.core.profile import PROFILES
from oxcart.core.text import well_formed
from oxcart.engines.mock.model import MOCK
from oxcart.models.catalog import ALIASES
from oxcart.models.store import ModelStore
from oxcart.web.agents import ModelStatus
from oxcart.web.desk import TheDesk
from oxcart.web.guard import BODY_BYTES, UPLOAD_BYTES
from oxcart.web.preferences import Preferences
from oxcart.web.turns import MOST_WAITING
from oxcart.wiring.settings import read_settings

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
async def read_status(desk: TheDesk) -> ServerStatus:
    statuses = [feed.status for feed in desk.turns.feeds().values()]
    return ServerStatus(
        well_formed(str(desk.launch.root)),
        desk.agents.current.status,
        desk.memory is not None,
        statuses.count("running"),
        statuses.count("queued"),
        RequestLimits(),
    )


@router.get("/settings")
async def read_preferences(desk: TheDesk) -> Preferences:
    return desk.agents.current.preferences


@router.put("/settings")
def change_preferences(preferences: Preferences, desk: TheDesk) -> Preferences:
    """They hold from the next run on, and are kept for this workspace."""
    desk.change(preferences)
    return preferences


@router.get("/settings/choices")
def read_choices(desk: TheDesk) -> Choices:
    profiles, is_local = list(read_settings(None).profiles), desk.launch.server is None
    here = [model.name for model in ModelStore().installed()] if is_local else []
    named = [desk.launch.preferences.get("model"), desk.agents.current.preferences.model]
    models = list(dict.fromkeys([*filter(None, named), *here, *(profiles if is_local else ()), MOCK]))
    others = [alias for alias in ALIASES if is_local and alias not in here]
    return Choices(models, others, [*PROFILES, *profiles], list(STYLES), list(SHIPPED))
