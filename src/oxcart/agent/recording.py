"""Driving the loop: each event is journalled and applied before anyone else sees it."""

from collections.abc import Generator, Sequence
from contextlib import suppress

from oxcart.agent.loop import Loop
from oxcart.agent.outcome import outcome
from oxcart.context.state import RunState
from oxcart.core.errors import Cancelled, StorageError
from oxcart.core.events import Event, Progress, RunFinished, Status, TextDelta
from oxcart.core.messages import Message
from oxcart.journal.store import Journal, Runs


def recorded(loop: Loop, state: RunState, journal: Journal) -> Generator[Event, None, None]:
    events = loop.run(state)
    try:
        for event in events:
            if not isinstance(event, TextDelta | Progress):
                journal.append(event)
                state.apply(event)
            yield event
    except (KeyboardInterrupt, Cancelled, GeneratorExit):
        if state.result is None:
            with suppress(StorageError):
                journal.append(RunFinished(outcome(state, loop.profile, Status.CANCELLED)))
        raise
    finally:
        events.close()


def history_of(runs: Runs, run_ids: Sequence[str]) -> tuple[Message, ...]:
    """A question that was too long for the window is left out, or it would sink every later turn."""
    states = [RunState.replay(runs.read(run_id)) for run_id in run_ids]
    fitting = (
        state for state in states if not (state.result and state.result.status == Status.CONTEXT_OVERFLOW)
    )
    return tuple(message for state in fitting for message in state.as_history())
