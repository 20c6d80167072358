"""Seeing a run through to its result, with the user's say on each call that needs approval."""

import os
import re
from collections.abc import Callable
from contextlib import closing

from oxcart.agent import Agent, Events
from oxcart.cli import keyboard
from oxcart.cli.keyboard import typed_line
from oxcart.cli.terminal import Terminal
from oxcart.core.errors import OxcartError
from oxcart.core.events import RunFinished, RunResult, Status
from oxcart.core.text import well_formed

AskUser = Callable[[str], str]
"""Shows a label and returns what is typed after it."""

_YES = re.compile(r"(?:y|yes|ok|是的?|好的?|可以|同意)[.!。！]?", re.IGNORECASE)
_NO = re.compile(r"(?:no?|否|不[行要]?)[.!。！]?", re.IGNORECASE)


def is_attended() -> bool:
    """What comes through a pipe was written before any call was shown, and so can approve none."""
    return os.isatty(0) and os.isatty(2)


def follow_run(agent: Agent, events: Events, ask_user: AskUser = typed_line) -> RunResult:
    """Show the run's steps. Each time that it stops for approval, ask the user and resume it."""
    while True:
        with closing(events), Terminal() as terminal:
            for event in events:
                terminal.show(event)
        assert isinstance(event, RunFinished)
        result = event.result
        if result.pending is None or not is_attended():
            return result
        terminal.show_pending(result.pending)
        events = agent.stream_resume(result.run_id, approve=_verdict(ask_user))


def raise_unless_success(result: RunResult) -> None:
    if result.pending:
        Terminal().show_pending(result.pending)
        raise OxcartError(
            f"A call waits for approval. Run `oxcart resume {result.run_id} --approve`, or --deny."
        )
    if result.status != Status.SUCCESS:
        raise OxcartError(result.error)


def is_yes(question: str) -> bool:
    return _verdict(typed_line, question) is True


def _verdict(ask_user: AskUser, question: str = "Run it? [y, N, or why not] ") -> bool | str:
    """Yes, no, or a reason to refuse. Only a bare yes approves: "yes, but not to Ida" is a reason."""
    keyboard.discard_typed_ahead()
    try:
        reply = well_formed(ask_user(question)).strip()
    except EOFError:
        return False
    if _YES.fullmatch(reply):
        return True
    if not reply or _NO.fullmatch(reply):
        return False
    return reply
