"""What a server is started with, and where it keeps its things."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from oxcart.core.limits import Limits
from oxcart.core.model import Engine
from oxcart.engines.mock.model import MOCK
from oxcart.files.output import DEFAULT_OUTPUT
from oxcart.system.storage import home_folder
from oxcart.wiring.settings import RUNS_PER_SERVER, ModelProfile, read_settings


@dataclass(frozen=True)
class Launch:
    workspace: Path
    output: Path = Path(DEFAULT_OUTPUT)
    base_url: str | None = None
    engine: Engine | None = None
    """In place of the default model."""
    tools: Sequence[object] | None = None
    uses_memory: bool = True
    concurrency: int | None = None
    preferences: Mapping[str, Any] = field(default_factory=dict)
    """They win over the saved ones, and the page may change them."""
    agent_options: Mapping[str, Any] = field(default_factory=dict)
    """Those that the page cannot change."""
    limits: Limits = field(default_factory=Limits)

    def chosen(self, model: str | None, profile: str | None) -> ModelProfile:
        """Where that model would run, once `oxcart.toml` has had its say."""
        given = ModelProfile(
            base_url=None if model == MOCK else self.base_url, engine=self.agent_options.get("engine")
        )
        return read_settings(None).chosen(model or self.engine, profile, given)

    @cached_property
    def server(self) -> str | None:
        """That of the model with which it starts."""
        return self.chosen(self.preferences.get("model"), self.preferences.get("profile")).base_url

    @property
    def runs_at_once(self) -> int:
        """Runs that took turns at one slot would each undo the other's cache."""
        return self.concurrency or (RUNS_PER_SERVER if self.server else 1)

    @property
    def root(self) -> Path:
        return self.workspace.expanduser().resolve()

    @property
    def state(self) -> Path:
        return home_folder() / "served" / hashlib.sha256(bytes(self.root)).hexdigest()[:24]

    @property
    def uploads(self) -> Path:
        return self.state / "uploads"
