"""Making an agent and loading its model, as far as possible while the user types."""

import threading
from collections.abc import Generator
from contextlib import closing, suppress
from typing import TYPE_CHECKING

from oxcart.agent import Agent
from oxcart.cli.terminal import Terminal, print_safely
from oxcart.core.cancellation import Cancellation
from oxcart.core.errors import Cancelled
from oxcart.core.events import Live, Notice, Progress
from oxcart.settings import Settings

if TYPE_CHECKING:
    from oxcart.runtime.runner import LoadedModel

_POLL_SECONDS = 0.1
_PATIENCE_SECONDS = 3


class Loader:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self._agent: Agent | None = None
        self.model: LoadedModel | None = None
        self._notices_shown: set[Live] = set()
        self._progress: Live = Progress("Loading")
        self._cancellation = Cancellation()
        self._thread: threading.Thread | None = None

    @property
    def agent(self) -> Agent:
        self._agent = self._agent or Agent.from_settings(self.settings)
        return self._agent

    def check(self) -> None:
        """Raise for a bad flag or an unknown model, by loading only as far as the first slow step."""
        with closing(self._steps()) as steps:
            for event in steps:
                if not isinstance(event, Notice):
                    return
                self._notices_shown.add(event)
                print_safely(event.text, err=True)  # plainly, since the editor may be open

    def start(self) -> None:
        """Load on a thread, showing nothing."""
        if self.model is None and self._thread is None:
            self._thread = threading.Thread(target=self._load_quietly, daemon=True)
            self._thread.start()

    def finish(self) -> "LoadedModel":
        """Wait for the model, showing progress. Ctrl-C ends the wait, but not the thread's loading."""
        if self.model is None and self._thread:
            with Terminal() as terminal:
                while self._thread.is_alive():
                    terminal.show(self._progress)
                    self._thread.join(_POLL_SECONDS)
        if self.model is None:
            with closing(self._steps()) as steps, Terminal() as terminal:
                for event in steps:
                    terminal.show(event)
        assert self.model is not None
        return self.model

    def stop(self) -> None:
        self._cancellation.cancel()
        if self._thread:
            self._thread.join(_PATIENCE_SECONDS)
        self._thread, self._cancellation = None, Cancellation()

    def unload(self) -> None:
        """The agent stays usable, and loads its model again when it needs it."""
        self.stop()
        if self._agent:
            self._agent.close()
        self.model = None

    def _load_quietly(self) -> None:
        """Stops at a notice or an error, which the user must see. `finish` meets it again and shows it."""
        cancellation = self._cancellation
        cancellation.make_current()
        with suppress(Exception, Cancelled), closing(self._steps()) as steps:
            for event in steps:
                cancellation.check()
                if isinstance(event, Notice):
                    return
                self._progress = event

    def _steps(self) -> Generator[Live, None, None]:
        def load() -> Generator[Live, None, None]:
            self.model = yield from self.agent.load()

        with closing(load()) as events:
            yield from (event for event in events if event not in self._notices_shown)
