"""The events that `Agent.stream` yields."""

from oxcart.core.events import *  # noqa: F403
