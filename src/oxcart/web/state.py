"""All that a server holds, put together and taken apart in the right order."""

import logging
import threading
from contextlib import ExitStack, closing
from typing import Annotated

from fastapi import Depends, Request

from oxcart.core.errors import InputError, ModelError
from oxcart.core.journal.store import Runs
from oxcart.core.system.storage import home_folder
from oxcart.web.agents import CurrentAgent, ServerTools
from oxcart.web.asked import AskedQuestions
from oxcart.web.batches import Batches
from oxcart.web.config import Preferences, SavedPreferences, ServerConfig
from oxcart.web.history import History
from oxcart.web.turns import Turns

_log = logging.getLogger("oxcart")


class ServerState:
    def __init__(self, config: ServerConfig) -> None:
        self.config, home = config, home_folder()
        self._saved = SavedPreferences(config.state, config.settings.base_url)
        self._changing = threading.Lock()
        with ExitStack() as parts:
            self.tools = parts.enter_context(closing(ServerTools(config)))
            self.files, self.memory = self.tools.toolkit.resources, self.tools.toolkit.memory
            if self.memory:
                parts.enter_context(self.memory)
            self.agents = parts.enter_context(closing(self._agents()))
            asked = AskedQuestions(config.state / "asked")
            turns = Turns(self.agents, self.tools, Runs(home), asked, config.runs_at_once)
            self.turns = parts.enter_context(closing(turns))
            self.batches = parts.enter_context(closing(Batches(config, self.agents, self.tools)))
            self.history = History(home, config.root, self.turns, self.batches)
            self.close = parts.pop_all().close

    def change(self, preferences: Preferences) -> None:
        with self._changing:
            loaded = self.agents.made_for(preferences)
            self._saved.write(preferences)
            self.agents.replace_with(loaded)

    def _agents(self) -> CurrentAgent:
        def starting_from(base: Preferences) -> CurrentAgent:
            preferences = base.model_copy(update=self.config.preferences)
            return CurrentAgent(self.config, self.tools, preferences)

        try:
            return starting_from(self._saved.read())
        except (InputError, ModelError) as error:
            agents = starting_from(Preferences())  # which fails too if the fault is in a flag
            _log.warning("The page's saved settings are not used: %s", error)
            return agents


async def _state_of(request: Request) -> ServerState:
    server: ServerState = request.app.state.server
    return server


TheServer = Annotated[ServerState, Depends(_state_of)]
