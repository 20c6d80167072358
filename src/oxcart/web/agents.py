"""The server's tools and its agent, which is loaded ahead and replaced when the settings change."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Literal

from pydantic import BaseModel

from oxcart.agent import Agent
from oxcart.builtin import remembering
from oxcart.core.cancellation import Cancellation, current_cancellation
from oxcart.core.errors import Cancelled, ErrorCode, InputError, ModelError, OxcartError
from oxcart.core.events import Event, Notice, Progress, ToolFinished, ToolStarted
from oxcart.core.generators import returned_by
from oxcart.core.prompting import GUIDANCE
from oxcart.loop.styles import style_named
from oxcart.models.engines.mock.model import MOCK
from oxcart.models.store import ModelStore
from oxcart.runtime.config_file import read_config
from oxcart.runtime.toolkit import Toolkit
from oxcart.settings import Settings
from oxcart.tools.toolbox import ToolStats
from oxcart.web.config import Preferences, SavedPreferences, ServerConfig

_NOT_RUN = (ErrorCode.DENIED, ErrorCode.REPEATED_CALL, ErrorCode.INTERRUPTED)
_log = logging.getLogger("oxcart")


class ServerTools:
    """It outlives the agents, so that a change of settings starts no tool's server again."""

    def __init__(self, config: ServerConfig) -> None:
        self.toolkit = Toolkit(
            replace(config.settings, workspace=config.root, uploads=config.uploads, style=None)
        )
        self.tools = {tool.name: tool for tool in self.toolkit.toolbox}
        self.stats = dict.fromkeys(self.tools, ToolStats())
        self.progress: dict[str, Progress] = {}
        """By tool, of a call that is being tried."""
        self._counting = threading.Lock()

    def can_switch_off(self, name: str) -> bool:
        """Memory's tools follow the memory settings."""
        return not (name in remembering.NAMES and self.tools[name].is_built_in)

    def without(self, names: list[str]) -> list[object]:
        """As an agent takes them. It makes built-in tools itself, to share their index with its evidence."""
        kept = (tool for name, tool in self.tools.items() if name not in names and self.can_switch_off(name))
        return [tool.name if tool.is_built_in else tool for tool in kept]

    def count(self, event: Event) -> None:
        """A call counts from its start, since one that is stopped has no result and may still take effect."""
        with self._counting:
            match event:
                case ToolStarted(call) if stats := self.stats.get(call.name):
                    self.stats[call.name] = replace(stats, calls=stats.calls + 1)
                case ToolFinished(result) if stats := self.stats.get(result.call.name):
                    if not (result.error and result.error.code in _NOT_RUN):
                        self.stats[result.call.name] = replace(stats.including(result), calls=stats.calls)


class ModelStatus(BaseModel):
    state: Literal["loading", "ready", "failed"] = "loading"
    name: str = ""
    progress: Progress | None = None
    notices: list[str] = []
    error: str | None = None


class LoadedAgent:
    """An agent, for as long as it is the current one or still has work."""

    def __init__(self, settings: Settings, preferences: Preferences) -> None:
        self.agent = Agent.from_settings(settings)
        self.settings = settings
        self.preferences = preferences
        self.status = ModelStatus(name=preferences.model or "")
        self.is_settled = threading.Event()
        self.loading = Cancellation()
        self._holders = 2  # its loader, and whoever made it
        self._lock = threading.Lock()

    def hold(self) -> None:
        with self._lock:
            self._holders += 1

    def release(self) -> None:
        with self._lock:
            self._holders -= 1
            is_last = not self._holders
        if is_last:
            self.agent.close()

    def load(self) -> None:
        self.loading.make_current()
        try:
            with suppress(Cancelled):
                self.loading.check()
                self.mark_ready(returned_by(self.agent.load(), self._note).name)
        except Exception as error:  # each run will try again
            _log.warning("%s", error, exc_info=not isinstance(error, OxcartError))
            self.status = ModelStatus(state="failed", name=self.status.name, error=str(error))
        finally:
            self.is_settled.set()
            self.release()

    def mark_ready(self, name: str) -> None:
        self.status = ModelStatus(state="ready", name=name, notices=self.status.notices)

    def _note(self, event: object) -> None:
        if isinstance(event, Progress):
            self.status.progress = event
        elif isinstance(event, Notice):
            _log.warning("%s", event.text)
            self.status.notices.append(event.text)
        self.loading.check()


class CurrentAgent:
    """The agent for the page's settings."""

    def __init__(self, config: ServerConfig, tools: ServerTools) -> None:
        self._config = config
        self._tools = tools
        self._saved = SavedPreferences(config.state, config.settings.base_url)
        self._changing = threading.Lock()  # apart from `_lock`, so that no run waits on a slow check
        self._lock = threading.Lock()
        try:
            self.current = self._made_for(config.with_flags(self._saved.read()))
        except (InputError, ModelError) as error:
            # This fails too if the fault is in a flag.
            self.current = self._made_for(config.with_flags(Preferences()))
            _log.warning("The page's saved settings are not used: %s", error)
        self._loader = threading.Thread(target=self.current.load, daemon=True)
        self._loader.start()

    def change(self, preferences: Preferences) -> None:
        """Runs that have begun keep the old agent."""
        with self._changing:
            old, old_loader, new = self.current, self._loader, self._made_for(preferences)
            self._saved.write(preferences)
            # The same engine is handed over while loaded. Another must first make room in memory.
            keeps_engine = _engine_of(old.preferences) == _engine_of(preferences)

            def hand_over() -> None:
                if not keeps_engine:
                    old.loading.cancel()
                old_loader.join()
                steps = [new.load, old.release] if keeps_engine else [old.release, new.load]
                for step in steps:
                    step()

            if keeps_engine:
                new.loading = old.loading  # so that a later change of model cancels both
            with self._lock:
                self.current, self._loader = new, threading.Thread(target=hand_over, daemon=True)
                self._loader.start()

    @contextmanager
    def held(self) -> Iterator[LoadedAgent]:
        """The current agent, once its loading has come to some end."""
        while True:
            with self._lock:
                if (loaded := self.current).is_settled.is_set():
                    loaded.hold()
                    break
            current_cancellation().sleep(0.02)
        try:
            yield loaded
        finally:
            loaded.release()

    def close(self) -> None:
        self.current.loading.cancel()
        self._loader.join(timeout=2)  # converting a model cannot be interrupted
        self.current.release()

    def _made_for(self, preferences: Preferences) -> LoadedAgent:
        """Nothing is loaded yet, but bad settings are refused."""
        has_own_tools = style_named(preferences.style).tools
        settings = replace(
            self._config.settings_for(preferences),
            tools=None if has_own_tools else self._tools.without(preferences.tools_off),
            memory=self._tools.toolkit.memory,
            slots=self._config.runs_at_once,
            lend_engine=True,
        )
        chosen = read_config().chosen(settings)
        is_local = not (chosen.model == MOCK or chosen.base_url or chosen.needs_transformers)
        if is_local and isinstance(chosen.model, str):
            with suppress(OSError, RuntimeError):  # loading will tell of a path that cannot be one
                ModelStore().find(chosen.model)
        return LoadedAgent(settings, preferences)


def _engine_of(preferences: Preferences) -> tuple[str | None, str | None]:
    """A profile of the user's own may name a model too."""
    return preferences.model, None if preferences.profile in GUIDANCE else preferences.profile
