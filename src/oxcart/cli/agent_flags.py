"""The flags that say what agent to make, declared once for the commands that take them all."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, fields
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any

from oxcart.cli import options
from oxcart.core.limits import Limits

if TYPE_CHECKING:
    from oxcart.api import Agent
    from oxcart.wiring.settings import ModelProfile


@dataclass(frozen=True)
class AgentFlags:
    given_folder: options.Folder = None
    out: options.Output = None
    model: options.Model = None
    base_url: options.BaseUrl = None
    tools: options.Tools = None
    mcp: options.Mcp = None
    style: options.Style = None
    max_steps: options.MaxSteps = 20
    profile: options.Profile = None
    engine: options.Engine = None
    dialect: options.Dialect = None
    thinking: options.Thinking = None
    thinking_budget: options.ThinkingBudget = None
    context_size: options.ContextSize = None
    context_budget: options.ContextBudget = None
    context_strategy: options.ContextStrategy = "lean"
    timeout: options.Timeout = None
    evidence: options.UsesEvidence = True
    memory: options.UsesMemory = True
    hidden_files: options.HiddenFiles = False

    @property
    def folder(self) -> Path:
        return self.given_folder or Path()

    @property
    def limits(self) -> Limits:
        return options.limits_for(self.given_folder, self.hidden_files)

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
            limits=self.limits,
            **self.tuning,
        )

    def model_profile(self) -> "ModelProfile":
        from oxcart.wiring.settings import ModelProfile

        of_a_profile = {field.name for field in fields(ModelProfile)}
        given = {name: value for name, value in self.tuning.items() if name in of_a_profile}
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
    flag_parameters = inspect.signature(AgentFlags).parameters
    shown: list[inspect.Parameter] = []
    for parameter in inspect.signature(command).parameters.values():
        shown += flag_parameters.values() if parameter.annotation is AgentFlags else [parameter]

    @wraps(command)
    def flat(**given: Any) -> None:
        flags = AgentFlags(**{name: given.pop(name) for name in flag_parameters})
        command(flags=flags, **given)

    flat.__signature__ = inspect.Signature(shown)  # type: ignore[attr-defined]
    return flat
