"""Guidance for a tool that brings none of its own, drawn from its schema."""

from oxcart.core.guidance import Example, Offer, Situation
from oxcart.core.specs import ToolSpec
from oxcart.tools.toolbox import Toolbox


def examples_for(toolbox: Toolbox) -> tuple[Example, ...]:
    return ()


def offer(tool: ToolSpec, situation: Situation) -> Offer | None:
    return Offer()
