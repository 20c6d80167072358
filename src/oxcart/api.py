"""`Agent`: the public face of the loop."""

import inspect
import logging
import secrets
from collections.abc import Collection, Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, suppress
from functools import partial
from typing import TYPE_CHECKING, Any, Literal, Self, TypedDict, Unpack

from oxcart.core.cancellation import Cancellation
from oxcart.core.errors import Cancelled, InputError
from oxcart.core.events import Event, Live, Notice, RunFinished, RunResult
from oxcart.core.limits import Limits
from oxcart.core.text import well_formed

if TYPE_CHECKING:
    from collections.abc import Callable

    from oxcart.agent.calling import Approver
    from oxcart.agent.styles import Style
    from oxcart.context.strategies import ContextStrategy
    from oxcart.core.messages import Message, Reply
    from oxcart.dialects.base import Dialect
    from oxcart.memory.memory import Memory
    from oxcart.memory.recalling import Recalled
    from oxcart.tools.results import ToolOutput
    from oxcart.tools.tool import Options, Tool
    from oxcart.tools.toolbox import ToolStats
    from oxcart.wiring.runner import LoadedModel
    from oxcart.wiring.settings import ModelLike
    from oxcart.wiring.tools import StrPath

_log = logging.getLogger("oxcart")


class RunOptions(TypedDict, total=False):
    run_id: str | None
    conversation: str | None
    """Runs that share a name see the earlier ones, in any process."""
    model: "ModelLike | None"
    """Another model or a role, for this run alone."""
    system_prompt: str | None
    """Replaces the system prompt, for this turn and the conversation's later ones."""
    instructions: str | None
    """Added to it, likewise."""
    output_dir: "StrPath | None"
    max_steps: int | None
    """This and `output_dir` take the place of the agent's, for this run alone."""
    memories: "Recalled | None"
    """From `Memory.recall`, to go with the question whatever the agent would recall itself."""
    history: "Sequence[Message]"
    """The messages before the question, for a caller that keeps its conversations itself."""


class Agent:
    """A model with tools. The model is fetched and loaded at the first run, and stays loaded until `close`.

    Args:
        model: An alias, a GGUF file, a repository, a transformers folder, a `ModelProfile` or its name in
            `oxcart.toml`, or an engine such as `oxcart.testing.ScriptedEngine`. With `base_url`, the
            server's name for its model.
        base_url: An OpenAI-compatible server, instead of the embedded engine.
        tools: Functions, `@tool` objects, LangChain tools, agents, paths of Python files, of folders or
            of MCP servers' JSON, and built-in tools by name ("builtin" is all of them, and the default).
        system_prompt: "tool_use" (the default), "brief", "analyst", "researcher", or a text of your own.
        instructions: Added to the system prompt.
        workspace: The folder that may be read. It is never written to.
        uploads: Another folder, whose files appear in the workspace under `uploaded/`.
        output_dir: Where files are written; `oxcart-output` by default.
        output_type: A pydantic model, or any type that pydantic validates, for `result.output`.
        memory: A `Memory` or its folder. The agent then recalls what bears on a question, saves each
            successful turn, and has the tools `remember` and `recall`.
        recall: If false, the agent recalls nothing but the `memories` that a run is given.
        save_memory: Turns are saved for this workspace ("conversation"), for all ("global"), or not ("none").
        style: A `Style` or the name of one, such as "react". By default, the model's own function calls.
        approve: Decides on calls that need approval. Without it, such a call pauses the run.
        context_budget: The most tokens that a prompt and its reply may take; by default, the window.
        context_strategy: How to stay within it: "lean", "summary", "token_budget", "sliding_window", "none",
            or an object with `optimize(messages, budget_tokens)`.
        max_steps: The most rounds of tool calls. After them the model gets a last chance to answer.
        last_chance: If false, the model is not told of that limit. An answer is then a success, and one
            more call ends the run.
        profile: "native", "guided", or a profile in `oxcart.toml`. By default it follows from the model.
        engine: "transformers" to run the model on PyTorch instead of llama.cpp.
        dialect: How tools and calls are written. By default it follows from the model.
        thinking: Whether a model that can think does so first, or for how many tokens at most.
        context_size: The window in tokens; 16,384, or the model's own if that is smaller.
        timeout: The seconds for which a server may stay silent; 600.
        slots: How many runs the embedded engine serves at once.
        lend_engine: This user's other processes then use the embedded engine, and load no second copy.
        roles: Other models by role, such as "plan" or "summary".
        config: The path of `oxcart.toml`.
        name: What the agent is called as another agent's tool.
        description: What that other agent is told of it.
        evidence_first: Show the model what the workspace holds on the question before its first reply.
        guards: Give a reply that cannot be used another try, and catch repeated calls.
        figure_check: List the answer's figures that nothing backs in `unverified`.
        without: Aids to switch off by name, to see what they are worth.
        wording: Other descriptions for the tools: a mapping by name, or a YAML or JSON file of one.
        limits: Time, memory and size limits of the built-in tools, and whether they reach hidden files.
    """

    def __init__(
        self,
        model: "ModelLike | None" = None,
        *,
        base_url: str | None = None,
        tools: Iterable[object] | None = None,
        system_prompt: str | None = None,
        instructions: str | None = None,
        workspace: "StrPath | None" = None,
        uploads: "StrPath | None" = None,
        output_dir: "StrPath | None" = None,
        output_type: Any = None,
        memory: "Memory | StrPath | None" = None,
        recall: bool = True,
        save_memory: Literal["none", "conversation", "global"] = "conversation",
        style: "str | Style | None" = None,
        approve: "Approver | None" = None,
        context_budget: int | None = None,
        context_strategy: "str | ContextStrategy" = "lean",
        max_steps: int = 20,
        last_chance: bool = True,
        profile: str | None = None,
        engine: Literal["llamacpp", "transformers"] | None = None,
        dialect: "str | Dialect | None" = None,
        thinking: bool | int | None = None,
        context_size: int | None = None,
        timeout: float | None = None,
        slots: int | None = None,
        lend_engine: bool = False,
        roles: "Mapping[str, ModelLike] | None" = None,
        config: "StrPath | None" = None,
        name: str = "assistant",
        description: str | None = None,
        evidence_first: bool = True,
        guards: bool = True,
        figure_check: bool = True,
        without: str | Collection[str] | None = None,
        wording: "Mapping[str, Any] | StrPath | None" = None,
        limits: Limits | None = None,
    ) -> None:
        tools = list(tools) if isinstance(tools, Iterator) else tools
        # For the journal. It must come before any other local name is bound.
        arguments = {key: value for key, value in locals().items() if key != "self"}
        # Here and not above, so that importing Oxcart stays quick.
        from oxcart.agent.output import OutputType
        from oxcart.agent.styles import Style, style_named
        from oxcart.agent.system_prompts import checked
        from oxcart.context.strategies import shows_excerpts, strategy_of
        from oxcart.core.profile import aids_off
        from oxcart.system.storage import home_folder
        from oxcart.system.trust import not_used, untrusted
        from oxcart.wiring.pool import ModelPool
        from oxcart.wiring.runner import Conduct, Runner
        from oxcart.wiring.settings import ModelProfile, read_settings
        from oxcart.wiring.stored_options import storable
        from oxcart.wiring.tools import Equipment

        for key, value in {"max_steps": max_steps, "context_budget": context_budget}.items():
            if value is not None and value < 1:
                raise InputError(f"{key} is {value}. It must be at least 1.")
        if inspect.iscoroutinefunction(approve):
            raise InputError("approve must not be async. Let the run pause, and call aresume.")
        style = style if isinstance(style, Style) else style_named(style)
        if style.dialect and dialect:
            raise InputError(f"The {style.name} style has a dialect of its own. Leave out one of the two.")
        strategy = strategy_of(context_strategy)
        system_prompt = None if system_prompt is None else checked(system_prompt)
        home = home_folder()
        if found := untrusted(config):
            _log.warning("%s", not_used(found[0]))
        models = ModelPool(
            read_settings(config), roles or {}, style.dialect, context_budget, home, lends=lend_engine
        )
        given = ModelProfile(
            base_url=base_url,
            engine=engine,
            dialect=dialect,
            thinking=thinking,
            context_size=context_size,
            timeout=timeout,
            slots=slots,
        )
        models.choose(model, profile, given)
        off = aids_off(without, evidence=evidence_first, guards=guards, figure_check=figure_check)
        self._equipment = Equipment(
            tools,
            workspace,
            output_dir,
            home,
            limits or Limits(),
            style=style,
            evidence_first="evidence" not in off,
            wording=wording,
            rereads=shows_excerpts(strategy),
            memory=memory,
            recalls=recall,
            uploads=uploads,
        )
        if not all(tool.is_built_in for tool in self._equipment.toolbox):
            models.expect_own_tools()
        conduct = Conduct(
            instructions=instructions,
            style=style,
            output_type=None if output_type in (None, str) else OutputType(output_type),
            approve=approve,
            max_steps=max_steps,
            without=off,
            strategy=strategy,
            system_prompt=system_prompt,
            last_chance=last_chance,
            save_memory=save_memory,
        )
        self._runner = Runner(models, self._equipment, conduct, storable(arguments, off), home)
        self._conversation = f"chat-{secrets.token_hex(6)}" if style.remembers else None
        self.name = name
        self.description = description

    def load(self) -> "Generator[Live, None, LoadedModel]":
        """Do now, with progress, what the first run would wait for: fetch, load and read the instructions."""
        return self._runner.load()

    def run(self, prompt: str, **options: Unpack[RunOptions]) -> RunResult:
        """Answer one question."""
        return _result_of(self.stream(prompt, **options))

    async def arun(self, prompt: str, **options: Unpack[RunOptions]) -> RunResult:
        """`run`, on a thread. Async tools run on the caller's loop. Cancelling the task stops the model."""
        return await _on_a_thread(partial(self.run, prompt, **options))

    def stream(self, prompt: str, **options: Unpack[RunOptions]) -> Generator[Event, None, None]:
        """The run's events as they happen, up to `RunFinished`. Closing the generator cancels the run."""
        from oxcart.wiring.runner import Turn

        if not prompt.strip():
            raise InputError("The prompt is empty. Ask a question.")
        if options.get("conversation") is None and "history" not in options:
            options["conversation"] = self._conversation
        return self._runner.start(Turn(well_formed(prompt.strip()), **options))

    def resume(self, run_id: str, *, approve: bool | str | None = None) -> RunResult:
        """Go on with a run that was cut short, repeating no finished call. A finished run is returned.

        `approve` answers a call that waits for approval: `True`, `False`, or the reason for a no.
        """
        return _result_of(self.stream_resume(run_id, approve=approve))

    async def aresume(self, run_id: str, *, approve: bool | str | None = None) -> RunResult:
        return await _on_a_thread(partial(self.resume, run_id, approve=approve))

    def stream_resume(
        self, run_id: str, *, approve: bool | str | None = None
    ) -> Generator[Event, None, None]:
        return self._runner.resume(run_id, approve)

    def reply(self, messages: "Sequence[Message]") -> "Reply":
        """The model's next reply to these messages. No tool is run, and nothing is stored."""
        return self._runner.reply(messages)

    def prompts(self, run_id: str) -> list[str]:
        """What the model was sent for each reply in a run, as its journal has it."""
        return self._runner.prompts(run_id)

    def as_tool(self, **options: "Unpack[Options]") -> "Tool[[str], ToolOutput]":
        """This agent as another's tool. Each call is a run of its own, and only its answer goes back."""
        from oxcart.agent.delegation import agent_tool
        from oxcart.wiring.runner import Turn

        def run(task: str) -> RunResult:
            return _result_of(self._runner.start(Turn(task)))

        named: Options = {"name": self.name, "description": self.description}
        return agent_tool(run, named | options)

    @property
    def tool_stats(self) -> "dict[str, ToolStats]":
        """Calls, failures and times by tool, over this agent's runs."""
        return dict(self._equipment.toolbox.stats)

    def close(self) -> None:
        """End the engine and the tools' processes. A later run starts them again."""
        self._runner.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _result_of(events: Generator[Event, None, None]) -> RunResult:
    with closing(events):
        for event in events:
            if isinstance(event, Notice):
                _log.warning("%s", event.text)
    assert isinstance(event, RunFinished)
    return event.result


async def _on_a_thread(work: "Callable[[], RunResult]") -> RunResult:
    import asyncio
    import contextvars
    from concurrent.futures import ThreadPoolExecutor

    from oxcart.tools.running import callers_loop

    cancellation, loop = Cancellation(), asyncio.get_running_loop()

    def run() -> RunResult | None:
        cancellation.make_current()
        callers_loop.set(loop)
        with suppress(Cancelled):
            return work()
        return None

    # Not the loop's own executor, which many runs would fill while their tools wait for it.
    executor = ThreadPoolExecutor(1)
    running = loop.run_in_executor(executor, contextvars.copy_context().run, run)
    executor.shutdown(wait=False)
    try:
        result = await asyncio.shield(running)
    except asyncio.CancelledError:
        cancellation.cancel()
        await asyncio.wait([running])
        raise
    assert result is not None
    return result
