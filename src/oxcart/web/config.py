"""What a server is started with, and the page's settings, which are kept for each workspace."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field

from oxcart.core.errors import StorageError
from oxcart.core.system.storage import (
    home_folder,
    private_folder,
    read_versioned,
    replacing,
    storing,
)
from oxcart.models.engines.mock.model import MOCK
from oxcart.runtime.config_file import read_config
from oxcart.settings import RUNS_PER_SERVER, SaveAs, Settings

VERSION = 1


class Preferences(BaseModel, extra="forbid", frozen=True, use_attribute_docstrings=True):
    model: str | None = Field(default=None, min_length=1, max_length=500, pattern=r"^[^\x00-\x1f]*$")
    """As `--model` takes it, or "mock". Left out: the default."""
    profile: str | None = None
    style: str = "function_calls"
    system_prompt: str | None = Field(default=None, max_length=20_000)
    """A shipped prompt's name, or a text."""
    instructions: str | None = Field(default=None, max_length=20_000)
    tools_off: list[str] = []
    max_steps: int = Field(default=20, ge=1, le=10_000)
    recall: bool = True
    """Load the memories that bear on a question."""
    load_global: bool = False
    """Load all global memories with every question."""
    load_ids: list[str] = Field(default=[], max_length=100)
    """Load these with every question."""
    save_memory: SaveAs = "conversation"


class SavedPreferences:
    def __init__(self, folder: Path, base_url: str | None) -> None:
        self._path = folder / "settings.json"
        self._server = (base_url or "").rpartition("@")[2].partition("?")[0]  # without any secret

    def read(self) -> Preferences:
        try:
            stored = read_versioned(self._path, VERSION)
            saved = Preferences.model_validate(stored["settings"])
            # One server's name for a model means nothing to another.
            return saved if stored["server"] == self._server else saved.model_copy(update={"model": None})
        except (FileNotFoundError, NotADirectoryError):
            return Preferences()
        except (ValueError, LookupError, TypeError) as error:
            raise StorageError(f"{self._path} is damaged. Delete it to go back to the defaults.") from error

    def write(self, preferences: Preferences) -> None:
        stored = {"format": "oxcart-page-settings", "version": VERSION, "server": self._server}
        with storing(private_folder(self._path.parent)), replacing(self._path) as temporary:
            temporary.write_text(json.dumps(stored | {"settings": preferences.model_dump()}, indent=2))


@dataclass(frozen=True)
class ServerConfig:
    settings: Settings
    preferences: Mapping[str, Any] = field(default_factory=dict)
    """They win over the saved ones, and the page may change them."""
    concurrency: int | None = None

    def settings_for(self, preferences: Preferences) -> Settings:
        base, model = self.settings, preferences.model
        return replace(
            base,
            **preferences.model_dump(exclude={"model", "tools_off", "load_global", "load_ids"}),
            model=model or base.model,
            base_url=None if model == MOCK else base.base_url,
            workspace=self.root,
            uploads=self.uploads,
        )

    def with_flags(self, saved: Preferences) -> Preferences:
        return saved.model_copy(update=self.preferences)

    @cached_property
    def server(self) -> str | None:
        """That of the model with which it starts."""
        return read_config().chosen(self.settings_for(self.with_flags(Preferences()))).base_url

    @property
    def runs_at_once(self) -> int:
        """Runs that took turns at one slot would each undo the other's cache."""
        return self.concurrency or (RUNS_PER_SERVER if self.server else 1)

    @property
    def root(self) -> Path:
        return Path(self.settings.workspace or "").expanduser().resolve()

    @property
    def state(self) -> Path:
        return home_folder() / "served" / hashlib.sha256(bytes(self.root)).hexdigest()[:24]

    @property
    def uploads(self) -> Path:
        return self.state / "uploads"
