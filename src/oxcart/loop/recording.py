"""Driving the loop: each event is journalled and applied before anyone else sees it."""

from collections.abc import Generator, Sequence
from contextlib import suppress

from oxcart.context.past import Past
from oxcart.context.state import RunState
from oxcart.core.errors import Cancelled, StorageError
from oxcart.core.events import Event, Progress, RunFinished, Status, TextDelta
from oxcart.core.journal.store import Journal, Runs
from oxcart.loop.loop import Loop
from oxcart.loop.outcome import outcome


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
                journal.append(RunFinished(outcome(state, loop.prompting, Status.CANCELLED)))
        raise
    finally:
        events.close()


def past_of(runs: Runs, run_ids: Sequence[str]) -> Past:
    """Replay a conversation's runs, but not one whose question overflowed: so would every later turn."""
    past = Past()
    for run_id in filter(runs.exists, run_ids):
        state = RunState.replay(runs.read(run_id), past)
        if state.rounds or not (state.result and state.result.status == Status.CONTEXT_OVERFLOW):
            past = state.as_past()
    return past
