"""The agent that the settings describe, loaded ahead of the first question and replaced when they change."""

import logging
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from typing import Literal

from pydantic import BaseModel

from oxcart.agent.styles import style_named
from oxcart.api import Agent
from oxcart.core.cancellation import Cancellation, current_cancellation
from oxcart.core.errors import Cancelled, OxcartError
from oxcart.core.events import Notice, Progress
from oxcart.core.profile import PROFILES
from oxcart.engines.mock.model import MOCK
from oxcart.memory.memory import Memory
from oxcart.models.store import ModelStore
from oxcart.web.launch import Launch
from oxcart.web.preferences import Preferences
from oxcart.web.toolshed import Toolshed
from oxcart.wiring.settings import ModelProfile

_log = logging.getLogger("oxcart")


class ModelStatus(BaseModel):
    state: Literal["loading", "ready", "failed"] = "loading"
    name: str = ""
    progress: Progress | None = None
    notices: list[str] = []
    error: str | None = None


class Hire:
    """An agent, for as long as it is the current one or still has work."""

    def __init__(self, agent: Agent, preferences: Preferences) -> None:
        self.agent = agent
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
            with suppress(Cancelled), closing(self.agent.load()) as steps:
                while True:
                    self.loading.check()
                    self._note(next(steps))
        except StopIteration as end:
            self.mark_ready(end.value.name)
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


class Agents:
    def __init__(self, launch: Launch, toolshed: Toolshed, memory: Memory | None, first: Preferences) -> None:
        self._launch = launch
        self._toolshed = toolshed
        self._memory = memory
        self._lock = threading.Lock()
        self.current = Hire(self.made_for(first), first)
        self._loader = threading.Thread(target=self.current.load, daemon=True)
        self._loader.start()

    def made_for(self, preferences: Preferences) -> Agent:
        """Nothing is loaded yet, but bad settings are refused."""
        launch, model = self._launch, preferences.model
        _refuse_if_unknown(launch.chosen(model, preferences.profile))
        return Agent(
            model or launch.engine,
            base_url=None if model == MOCK else launch.base_url,
            tools=None
            if style_named(preferences.style).tools
            else self._toolshed.without(preferences.tools_off),
            workspace=launch.root,
            uploads=launch.uploads,
            output_dir=launch.output,
            memory=self._memory,
            slots=launch.runs_at_once,
            lend_engine=True,
            limits=launch.limits,
            **preferences.model_dump(exclude={"model", "tools_off", "load_global", "load_ids"}),
            **launch.agent_options,
        )

    def replace_with(self, agent: Agent, preferences: Preferences) -> None:
        """Runs that have begun keep the old one."""
        with self._lock:
            old, old_loader, new = self.current, self._loader, Hire(agent, preferences)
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
            self.current, self._loader = new, threading.Thread(target=hand_over, daemon=True)
            self._loader.start()

    @contextmanager
    def hired(self) -> Iterator[Hire]:
        """The current agent, once its loading has come to some end."""
        while True:
            with self._lock:
                if (hire := self.current).is_settled.is_set():
                    hire.hold()
                    break
            current_cancellation().sleep(0.02)
        try:
            yield hire
        finally:
            hire.release()

    def close(self) -> None:
        self.current.loading.cancel()
        self._loader.join(timeout=2)  # converting a model cannot be interrupted
        self.current.release()


def _engine_of(preferences: Preferences) -> tuple[str | None, str | None]:
    """A profile of the user's own may name a model too."""
    return preferences.model, None if preferences.profile in PROFILES else preferences.profile


def _refuse_if_unknown(chosen: ModelProfile) -> None:
    with suppress(OSError, RuntimeError):  # loading will tell of a path that cannot be one
        if isinstance(chosen.model, str) and not (
            chosen.model == MOCK or chosen.base_url or chosen.needs_transformers
        ):
            ModelStore().find(chosen.model)
