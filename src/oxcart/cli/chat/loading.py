"""Loading an agent's model: a quick check of its name, and the rest while the user types."""

import threading
from collections.abc import Generator
from contextlib import closing, suppress

from oxcart.api import Agent
from oxcart.cli.terminal import Terminal
from oxcart.core.cancellation import Cancellation
from oxcart.core.errors import Cancelled
from oxcart.core.events import Live, Notice, Progress
from oxcart.wiring.runner import LoadedModel

_POLL_SECONDS = 0.1
_PATIENCE_SECONDS = 3


class Loader:
    def __init__(self, agent: Agent) -> None:
        self.agent = agent
        self.model: LoadedModel | None = None
        self._told: set[Live] = set()
        self._progress: Live = Progress("Loading")
        self._cancellation = Cancellation()
        self._thread: threading.Thread | None = None

    def check(self) -> None:
        """Go as far as the first slow step. A name that means nothing fails before that."""
        with closing(self._steps()) as steps, Terminal() as terminal:
            for event in steps:
                if isinstance(event, Progress):
                    return
                self._told.add(event)
                terminal.show(event)

    def start(self) -> None:
        if self.model is None and self._thread is None:
            self._thread = threading.Thread(target=self._load_unseen, daemon=True)
            self._thread.start()

    def finish(self) -> LoadedModel:
        """Ctrl-C ends the wait, and leaves what `start` began to go on."""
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

    def unload(self) -> None:
        """The agent stays usable, and loads its model again when it needs it."""
        self._cancellation.cancel()
        if self._thread:
            self._thread.join(_PATIENCE_SECONDS)
        self._thread, self._cancellation = None, Cancellation()
        self.agent.close()
        self.model = None

    def _load_unseen(self) -> None:
        """A download or an error must be seen, so each is left for `finish` to come upon again."""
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
            yield from (event for event in events if event not in self._told)
