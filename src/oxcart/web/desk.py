"""All that a server holds, put together and taken apart in the right order."""

import logging
import threading
from contextlib import ExitStack, closing
from typing import Annotated

from fastapi import Depends, Request

from oxcart.core.errors import InputError, ModelError
from oxcart.files.output import OutputFolder
from oxcart.files.workspace import Workspace
from oxcart.journal.store import Runs
from oxcart.memory.memory import Memory
from oxcart.skills.resources import Resources
from oxcart.system.storage import home_folder
from oxcart.web.agents import Agents
from oxcart.web.batches import Batches
from oxcart.web.history import History
from oxcart.web.launch import Launch
from oxcart.web.preferences import Preferences, SavedPreferences
from oxcart.web.toolshed import Toolshed
from oxcart.web.turns import Turns

_log = logging.getLogger("oxcart")


class Desk:
    def __init__(self, launch: Launch) -> None:
        self.launch, home = launch, home_folder()
        self._saved = SavedPreferences(launch.state, launch.base_url)
        self._changing = threading.Lock()
        with ExitStack() as parts:
            workspace = Workspace(
                launch.workspace, launch.uploads, (output := OutputFolder(launch.output)).root, launch.limits
            )
            self.files = parts.enter_context(closing(Resources(workspace, output, home, launch.limits)))
            self.memory = parts.enter_context(Memory()) if launch.uses_memory else None
            self.toolshed = parts.enter_context(closing(Toolshed(launch, self.memory)))
            self.agents = parts.enter_context(closing(self._agents()))
            turns = Turns(self.agents, self.toolshed, self.memory, Runs(home), launch.runs_at_once)
            self.turns = parts.enter_context(closing(turns))
            self.batches = parts.enter_context(closing(Batches(launch, self.agents)))
            self.history = History(home, launch.root, self.turns)
            self.close = parts.pop_all().close

    def change(self, preferences: Preferences) -> None:
        with self._changing:
            agent = self.agents.made_for(preferences)
            self._saved.write(preferences)
            self.agents.replace_with(agent, preferences)

    def _agents(self) -> Agents:
        def starting_from(base: Preferences) -> Agents:
            preferences = base.model_copy(update=self.launch.preferences)
            return Agents(self.launch, self.toolshed, self.memory, preferences)

        try:
            return starting_from(self._saved.read())
        except (InputError, ModelError) as error:
            agents = starting_from(Preferences())  # which fails too if the fault is in a flag
            _log.warning("The page's saved settings are not used: %s", error)
            return agents


async def _desk_of(request: Request) -> Desk:
    desk: Desk = request.app.state.desk
    return desk


TheDesk = Annotated[Desk, Depends(_desk_of)]
