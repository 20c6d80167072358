"""An agent's models: its own, and those for a task or a role. Each is opened when first needed."""

import logging
import threading
from collections.abc import Generator, Hashable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import replace
from functools import partial

from oxcart.core.errors import EngineError
from oxcart.core.events import Live, ModelReplied, Notice
from oxcart.core.generators import reported, returned_by
from oxcart.core.messages import Question
from oxcart.core.model import Form, JobModel, Model, Preamble, Request
from oxcart.core.system.idle import busy
from oxcart.core.system.storage import home_folder
from oxcart.core.system.trust import not_used, untrusted
from oxcart.models.dialects.base import Dialect
from oxcart.models.dialects.families import dialect_named
from oxcart.runtime.config_file import read_config
from oxcart.runtime.opening import Opened, Opener
from oxcart.settings import ModelLike, ModelProfile, Settings

_ASIDE = Preamble("Do what is asked, briefly, and reply with the result alone.")
_USUAL_ROLES = ("default", "plan", "summary")


class ModelPool:
    def __init__(self, settings: Settings, style_dialect: Dialect | None, *, has_own_tools: bool) -> None:
        if found := untrusted(settings.config):
            logging.getLogger("oxcart").warning("%s", not_used(found[0]))
        self._config = read_config(settings.config)
        self._roles = settings.roles or {}
        self._own = own = self._config.chosen(settings)
        if not isinstance(own.dialect, Dialect | None):
            dialect_named(str(own.dialect))  # so that a wrong name does not wait for the model
        self._opener = Opener(
            own, style_dialect, settings.context_budget, home_folder(), settings.lend_engine, has_own_tools
        )
        self._notice: Notice | None = None
        # The file may have come with the folder, and it decides where text is sent.
        if own.base_url and not (settings.base_url or isinstance(settings.model, ModelProfile)):
            host = own.base_url.partition("://")[2].partition("/")[0].rpartition("@")[2]
            self._notice = Notice(f"Using the server at {host}, as {self._config.path} says.")
        self._open: dict[tuple[object, ...], Opened] = {}
        self._lock = threading.Lock()
        self._loader: int | None = None
        """The thread that holds the lock."""
        self._users: list[None] = []
        """One item for each run under way: a count that threads can change without a lock."""
        self._discarded: list[Model] = []

    def opened(
        self, model: ModelLike | None = None, *, has_own_tools: bool | None = None
    ) -> Generator[Live, None, Opened]:
        opener = replace(self._opener, settings=self._own if model is None else self._for_task(model))
        if has_own_tools is not None:
            opener = replace(opener, has_own_tools=has_own_tools)
        values = (*vars(opener.settings).values(), opener.has_own_tools)
        key = tuple(value if isinstance(value, Hashable) else repr(value) for value in values)
        if key not in self._open:
            if self._notice:
                yield self._notice
            # A stream that is left unfinished while it loads must not block its own thread.
            with nullcontext() if self._loader == threading.get_ident() else self._loading():
                if key not in self._open:
                    self._open[key] = yield from opener.open()
        return self._open[key]

    @contextmanager
    def _loading(self) -> Iterator[None]:
        with self._lock:
            self._loader = threading.get_ident()
            try:
                yield
            finally:
                self._loader = None

    @contextmanager
    def in_use(self) -> Iterator[None]:
        """A discarded model is closed only when no run can still be using it."""
        self._users.append(None)
        try:
            with busy():
                yield
        finally:
            self._users.pop()
            with suppress(IndexError):  # none is left; another thread may have taken the last
                while not self._users:
                    self._discarded.pop().close()

    def is_unfilled_role(self, model: ModelLike | None) -> bool:
        named = {*self._roles, *self._config.roles, *self._config.profiles}
        return model is None or (model in _USUAL_ROLES and model not in named)

    def ask_aside(self, own: ModelLike | None, prompt: str, model: str | None) -> ModelReplied:
        replied = self.reply_aside(own, model, Request(_ASIDE, (Question(prompt),), form=Form()))
        if replied.reply.problem or not replied.reply.text:
            raise EngineError("The model gave no text.")
        return replied

    def reply_aside(self, own: ModelLike | None, model: str | None, request: Request) -> ModelReplied:
        """A reply outside the conversation, from `model` or else the run's `own`. It is not streamed."""
        return returned_by(self._reply(own if self.is_unfilled_role(model) else model, request))

    def for_memory(self, prompt: str) -> str:
        return self.ask_aside(None, prompt, None).reply.text

    def for_jobs(self) -> JobModel:
        return JobModel(reported(self.opened()).model.name, partial(self._reply, None))

    def _reply(self, model: ModelLike | None, request: Request) -> Generator[Live, None, ModelReplied]:
        with self.in_use():
            opened = yield from self.opened(model)
            return (yield from opened.model.reply(request))

    def discard(self, *models: Model) -> None:
        for key, opened in list(self._open.items()):
            if opened.model in models and self._open.pop(key, None) is not None:
                self._discarded.append(opened.model)

    def close(self) -> None:
        opened, self._open = self._open, {}
        for each in opened.values():
            each.model.close()

    def _for_task(self, model: ModelLike) -> ModelProfile:
        if self.is_unfilled_role(model):
            return self._own
        model = self._roles.get(model, model) if isinstance(model, str) else model
        settings = self._config.of(model)
        if not isinstance(settings.model, str) or settings in (model, *self._config.profiles.values()):
            return settings
        # A bare name is another model in the same place: on the same server, with the same engine.
        return replace(self._own, model=settings.model, guidance=None, dialect=None)
