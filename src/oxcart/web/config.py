"""What a server is started with, and where it keeps its things."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from oxcart.core.system.storage import home_folder
from oxcart.models.engines.mock.model import MOCK
from oxcart.runtime.config_file import read_config
from oxcart.settings import RUNS_PER_SERVER, Settings
from oxcart.web.preferences import Preferences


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

    @cached_property
    def server(self) -> str | None:
        """That of the model with which it starts."""
        return (
            read_config()
            .chosen(self.settings_for(Preferences().model_copy(update=self.preferences)))
            .base_url
        )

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
