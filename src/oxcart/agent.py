"""`Agent`: a model with tools."""

import inspect
import logging
import os
import secrets
from collections.abc import AsyncGenerator, Callable, Generator, Mapping, Sequence
from contextlib import aclosing, closing, suppress
from dataclasses import fields
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec, Self, Unpack

from oxcart.core.cancellation import Cancellation
from oxcart.core.errors import Cancelled
from oxcart.core.events import Event, Live, Notice, RunFinished, RunResult
from oxcart.core.messages import Message, Reply
from oxcart.settings import RunOptions, Settings

if TYPE_CHECKING:
    from oxcart.runtime.extracting import Extraction, M
    from oxcart.runtime.runner import LoadedModel
    from oxcart.tools.results import ToolOutput
    from oxcart.tools.tool import Options, Tool
    from oxcart.tools.toolbox import ToolStats

P = ParamSpec("P")
Events = Generator[Event, None, None]


def _takes(settings: Callable[P, Settings]) -> Callable[[Any], Callable[Concatenate[Any, P], None]]:
    """Shows type checkers and `help` the settings as the arguments of `Agent`."""

    def declared(init: Any) -> Any:
        named = {each.name: each for each in fields(Settings)}
        first = list(inspect.signature(init).parameters.values())[:2]
        others = (
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=each.default)
            for name, each in named.items()
            if name != "model"
        )
        init.__signature__ = inspect.Signature([*first, *others])
        init.__doc__ = "\n".join(f"{name}: {each.metadata['description']}" for name, each in named.items())
        return init

    return declared


class Agent:
    """A model with tools. The model is loaded at the first run, and stays loaded until `close`."""

    @_takes(Settings)
    def __init__(self, model: Any = None, **options: Any) -> None:
        from oxcart.runtime.runner import Runner  # here, so that importing Oxcart stays quick

        settings = Settings(model, **options)
        self._runner = Runner(settings)
        self._conversation = f"chat-{secrets.token_hex(6)}" if self._runner.toolkit.style.remembers else None
        self.name, self.description = settings.name, settings.description

    @classmethod
    def from_settings(cls, settings: Settings) -> Self:
        return cls(**vars(settings))

    def load(self) -> "Generator[Live, None, LoadedModel]":
        """Do now, with progress, what the first run would wait for: fetch, load and read the instructions."""
        return self._runner.load()

    def run(self, prompt: str, **options: Unpack[RunOptions]) -> RunResult:
        """Answer one question."""
        return _result_of(self.stream(prompt, **options))

    def stream(self, prompt: str, **options: Unpack[RunOptions]) -> Events:
        """The run's events as they happen, up to `RunFinished`. Closing the generator cancels the run."""
        if options.get("conversation") is None and "history" not in options:
            options["conversation"] = self._conversation
        return self._runner.start(prompt, options)

    async def arun(self, prompt: str, **options: Unpack[RunOptions]) -> RunResult:
        """`run`, on a thread. Async tools run on the caller's loop. Cancelling the task stops the model."""
        return await _awaited_result_of(self.stream(prompt, **options))

    def astream(self, prompt: str, **options: Unpack[RunOptions]) -> AsyncGenerator[Event, None]:
        """`stream`, for `async for`."""
        return _on_a_thread(self.stream(prompt, **options))

    def resume(self, run_id: str, *, approve: bool | str | None = None) -> RunResult:
        """Go on with a run that was cut short, repeating no finished call. A finished run is returned.

        `approve` answers a call that waits for approval: `True`, `False`, or the reason for a no.
        """
        return _result_of(self.stream_resume(run_id, approve=approve))

    async def aresume(self, run_id: str, *, approve: bool | str | None = None) -> RunResult:
        return await _awaited_result_of(self.stream_resume(run_id, approve=approve))

    def stream_resume(self, run_id: str, *, approve: bool | str | None = None) -> Events:
        return self._runner.resume(run_id, approve)

    def extract(self, model: "type[M]", pattern: str) -> "Extraction[M]":
        """Fill a pydantic model from each file in a folder or a pattern, such as `invoices/*.pdf`."""
        from oxcart.runtime.extracting import extraction_from, options_for

        options = options_for(model, pattern := os.fspath(pattern))
        return extraction_from(self.run(f"Extract {model.__name__} from {pattern}.", **options), model)

    def reply(self, messages: Sequence[Message | Mapping[str, Any]]) -> Reply:
        """The model's next reply to these messages. No tool is run, and nothing is stored."""
        return self._runner.reply(messages)

    def prompts(self, run_id: str) -> list[str]:
        """What the model was sent for each reply in a run, as its journal has it."""
        return self._runner.runs.transcript(run_id).prompts

    def as_tool(self, **options: "Unpack[Options]") -> "Tool[[str], ToolOutput]":
        """This agent as another's tool. Each call is a run of its own, and only its answer goes back."""
        from oxcart.loop.delegation import agent_tool

        named: Options = {"name": self.name, "description": self.description}
        return agent_tool(lambda task: _result_of(self._runner.start(task, {})), named | options)

    @property
    def tool_stats(self) -> "dict[str, ToolStats]":
        """Calls, failures and times by tool, over this agent's runs."""
        return dict(self._runner.toolkit.toolbox.stats)

    def close(self) -> None:
        """End the engine and the tools' processes. A later run starts them again."""
        self._runner.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _log_notice(event: Event) -> None:
    if isinstance(event, Notice):
        logging.getLogger("oxcart").warning("%s", event.text)


def _result_of(events: Events) -> RunResult:
    with closing(events):
        for event in events:
            _log_notice(event)
    assert isinstance(event, RunFinished)
    return event.result


async def _awaited_result_of(events: Events) -> RunResult:
    async with aclosing(_on_a_thread(events)) as awaited:
        async for event in awaited:
            _log_notice(event)
    assert isinstance(event, RunFinished)
    return event.result


async def _on_a_thread(events: Events) -> AsyncGenerator[Event, None]:
    import asyncio
    import contextvars
    from concurrent.futures import ThreadPoolExecutor

    from oxcart.tools.running import callers_loop

    cancellation, loop, context = Cancellation(), asyncio.get_running_loop(), contextvars.copy_context()
    context.run(cancellation.make_current)
    context.run(callers_loop.set, loop)

    def advance() -> Event | None:
        with suppress(Cancelled):
            return next(events, None)
        return None

    # Not the loop's own executor, which many runs would fill while their tools wait for it.
    thread = ThreadPoolExecutor(1)
    try:
        while event := await loop.run_in_executor(thread, context.run, advance):
            yield event
    except BaseException:
        cancellation.cancel()
        raise
    finally:
        closed = loop.run_in_executor(thread, context.run, events.close)
        thread.shutdown(wait=False)
        await asyncio.shield(closed)
