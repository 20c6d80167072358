"""What a chat holds from line to line: an agent, a conversation and a system prompt."""

import secrets
from dataclasses import replace
from pathlib import Path

from oxcart.agent import Events
from oxcart.cli.chat.loading import Loader
from oxcart.core.journal.conversations import Conversation
from oxcart.core.journal.store import Runs
from oxcart.core.system.storage import home_folder
from oxcart.loop.system_prompts import SystemPrompt
from oxcart.settings import Settings

DEFAULT_PROMPT = "tool_use"


class Chat:
    def __init__(self, settings: Settings, conversation: str | None) -> None:
        self.loader = Loader(replace(settings, system_prompt=None, instructions=None))
        self.home = home_folder()
        self.runs = Runs(self.home)
        self.prompt = SystemPrompt()
        self.open(conversation)
        self.prompt = self.prompt.changed(settings.system_prompt, settings.instructions)

    @property
    def settings(self) -> Settings:
        return self.loader.settings

    @property
    def workspace(self) -> Path:
        return Path(self.settings.workspace or "").expanduser().resolve()

    def turns_of(self, conversation: str) -> list[str]:
        return Conversation(self.home, conversation).turns_in(str(self.workspace))

    @property
    def turns(self) -> list[str]:
        return self.turns_of(self.conversation)

    def open(self, conversation: str | None) -> None:
        """`None` starts a new one. One that has turns brings the system prompt of its latest."""
        name = f"chat-{secrets.token_hex(4)}" if conversation is None else conversation
        if turns := self.turns_of(name):
            self.prompt = SystemPrompt.of(self.runs.start_of(turns[-1]))
        self.conversation = name

    def change_memory(self, *, is_on: bool) -> None:
        """It takes another agent, since memory's tools are part of the prompt."""
        if is_on != self.settings.memory:
            self.replace_agent(replace(self.settings, memory=is_on), loads=False)

    def replace_agent(self, settings: Settings, *, loads: bool) -> None:
        """The old model goes before the new one is loaded, since there may be no room for both."""
        new = Loader(settings)
        try:
            new.check()
            self.loader.unload()
            if loads:
                new.finish()
        except BaseException:
            new.unload()
            raise
        self.loader = new

    def start(self) -> None:
        self.loader.check()
        self.load_ahead()

    def load_ahead(self) -> None:
        if self._has_default_prompt:
            self.loader.start()

    def stream(self, question: str) -> Events:
        if self._has_default_prompt:
            self.loader.finish()
        else:
            self.loader.stop()
        return self.loader.agent.stream(
            question,
            conversation=self.conversation,
            system_prompt=self.prompt.base or DEFAULT_PROMPT,
            instructions="\n".join(self.prompt.additions),
        )

    def close(self) -> None:
        self.loader.unload()

    @property
    def _has_default_prompt(self) -> bool:
        """Loading ahead has the model read the default prompt: a minute lost on a CPU if another is used."""
        return self.prompt.base in (None, DEFAULT_PROMPT) and not self.prompt.additions
