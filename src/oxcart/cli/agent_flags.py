"""The flags that say what agent to make, declared once for the commands that take them all."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from oxcart.cli import options

if TYPE_CHECKING:
    from oxcart.api import Agent
    from oxcart.wiring.settings import ModelProfile

STRATEGIES = "lean, summary, token_budget, sliding_window or none."


@dataclass(frozen=True)
class AgentFlags:
    folder: options.Folder = Path()
    out: options.Output = None
    model: options.Model = None
    base_url: options.BaseUrl = None
    tools: options.Tools = None
    mcp: options.Mcp = None
    style: options.Style = None
    max_steps: options.MaxSteps = 20
    profile: options.Profile = None
    engine: Annotated[str | None, typer.Option(envvar="OXCART_ENGINE", help="llamacpp or transformers.")] = (
        None
    )
    dialect: Annotated[
        str | None,
        typer.Option(
            envvar="OXCART_DIALECT", help="How calls are written; by default it follows from the model."
        ),
    ] = None
    thinking: Annotated[
        bool | None, typer.Option("--thinking/--no-thinking", envvar="OXCART_THINKING", help="Think first.")
    ] = None
    thinking_budget: Annotated[int | None, typer.Option(min=1, help="Think, for so many tokens at most.")] = (
        None
    )
    context_size: options.ContextSize = None
    context_budget: options.ContextBudget = None
    context_strategy: Annotated[str, typer.Option(envvar="OXCART_CONTEXT_STRATEGY", help=STRATEGIES)] = "lean"
    timeout: Annotated[
        float | None,
        typer.Option(
            envvar="OXCART_TIMEOUT", help="Seconds for which a server may stay silent.  [default: 600]"
        ),
    ] = None
    evidence: Annotated[
        bool, typer.Option(envvar="OXCART_EVIDENCE", help="Look in the folder before the first model call.")
    ] = True
    memory: options.UsesMemory = True

    def agent(self, system_prompt: str | None = None) -> "Agent":
        from oxcart.api import Agent
        from oxcart.memory.memory import Memory

        return Agent(
            self.model,
            base_url=self.base_url,
            tools=options.tools_with(self.tools, self.mcp),
            workspace=self.folder,
            output_dir=self.out,
            style=self.style,
            system_prompt=system_prompt,
            max_steps=self.max_steps,
            profile=self.profile,
            memory=Memory() if self.memory else None,
            **self.tuning,
        )

    def model_profile(self) -> "ModelProfile":
        from oxcart.wiring.settings import ModelProfile

        given = {name: value for name, value in self.tuning.items() if hasattr(ModelProfile, name)}
        return ModelProfile(base_url=self.base_url, **given)

    @property
    def tuning(self) -> dict[str, Any]:
        """The arguments that say how the model is run."""
        return {
            "engine": self.engine,
            "dialect": self.dialect,
            "thinking": self.thinking_budget or self.thinking,
            "context_size": self.context_size,
            "context_budget": self.context_budget,
            "context_strategy": self.context_strategy,
            "timeout": self.timeout,
            "evidence_first": self.evidence,
        }


def with_agent_flags(command: Callable[..., None]) -> Callable[..., None]:
    """Typer knows only flat parameters, so it is shown the fields in place of the command's `flags`."""
    fields = inspect.signature(AgentFlags).parameters
    shown = [
        parameter
        for own in inspect.signature(command).parameters.values()
        for parameter in (fields.values() if own.annotation is AgentFlags else [own])
    ]

    @wraps(command)
    def flat(**given: Any) -> None:
        flags = AgentFlags(**{name: given.pop(name) for name in fields})
        command(flags=flags, **given)

    flat.__signature__ = inspect.Signature(shown)  # type: ignore[attr-defined]
    return flat
