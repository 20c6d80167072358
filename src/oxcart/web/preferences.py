"""The page's settings, which are kept for each workspace."""

import json
from pathlib import Path

from pydantic import BaseModel, ConfigDict, Field

from oxcart.core.errors import StorageError
from oxcart.core.system.storage import private_folder, refuse_if_newer, replacing, storing
from oxcart.settings import SaveAs

VERSION = 1


class Preferences(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, use_attribute_docstrings=True)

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
            stored = json.loads(self._path.read_bytes())
            refuse_if_newer(self._path, stored["version"], VERSION)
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
