"""All that a server holds, put together and taken apart in the right order."""

from contextlib import ExitStack, closing
from typing import Annotated

from fastapi import Depends, Request

from oxcart.core.system.storage import home_folder
from oxcart.web.agents import CurrentAgent, ServerTools
from oxcart.web.batches import Batches
from oxcart.web.config import ServerConfig
from oxcart.web.history import History
from oxcart.web.turns import Turns


class ServerState:
    def __init__(self, config: ServerConfig) -> None:
        self.config = config
        with ExitStack() as parts:
            self.tools = ServerTools(config)
            toolkit = parts.enter_context(closing(self.tools.toolkit))
            self.files, self.memory = toolkit.resources, toolkit.memory
            if self.memory:
                parts.enter_context(self.memory)
            self.agents = parts.enter_context(closing(CurrentAgent(config, self.tools)))
            self.turns = parts.enter_context(closing(Turns(config, self.agents, self.tools)))
            self.batches = parts.enter_context(closing(Batches(config, self.agents, self.tools)))
            self.history = History(home_folder(), config.root, self.turns, self.batches)
            self.close = parts.pop_all().close


async def _state_of(request: Request) -> ServerState:
    server: ServerState = request.app.state.server
    return server


TheServer = Annotated[ServerState, Depends(_state_of)]
