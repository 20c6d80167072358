"""A run as it goes on, for any number of followers. Each may come late, and none can hold the run up."""

import asyncio
import json
import threading
from collections.abc import AsyncGenerator, Sequence
from contextlib import suppress
from dataclasses import asdict
from datetime import UTC, datetime
from typing import Any

from oxcart.core.cancellation import Cancellation
from oxcart.core.events import Event, Progress, Status, TextDelta
from oxcart.core.journal import codec
from oxcart.loop.outcome import EXPLANATIONS

Json = dict[str, Any]

_TICK_SECONDS = 0.25


def as_json(line: bytes) -> Json:
    """A journal's line. A browser would choke on a bare NaN."""
    fields: Json = json.loads(line, parse_constant=str)
    return fields


def cause_in(error: str | None) -> str | None:
    """A plain stop has none: its status says it all."""
    return None if error == EXPLANATIONS[Status.CANCELLED] else error


def end_event(status: str, error: str | None) -> Json:
    return {"type": "end", "status": status, "error": error}


class Feed:
    def __init__(
        self, run_id: str, prompt: str, conversation: str | None, earlier: Sequence[Json] = ()
    ) -> None:
        self.run_id = run_id
        self.prompt = prompt
        self.conversation = conversation
        self.asked_at = datetime.now(UTC).isoformat(timespec="milliseconds")
        self.cancellation = Cancellation()
        self.records = list(earlier)
        self.status = "queued"
        self.error: str | None = None
        self.is_over = False
        self._resumed_at = len(earlier) or None
        self._draft = ""
        self.progress: Progress | None = Progress("Waiting its turn")
        self._followers: dict[asyncio.Event, asyncio.AbstractEventLoop] = {}
        self._lock = threading.Lock()

    def add(self, event: Event) -> None:
        with self._lock:
            self.status = "running"
            if isinstance(event, TextDelta):
                self._draft += event.text
            elif isinstance(event, Progress):
                self.progress = event
            else:
                resumed = len(self.records) == self._resumed_at
                self.records.append(as_json(codec.encode(event, resumed=resumed)))
                self._draft, self.progress = "", None
        self._wake()

    def end(self, status: str, error: str | None) -> None:
        with self._lock:
            self.status, self.error, self.is_over = status, cause_in(error), True
        self._wake()

    async def follow(self) -> AsyncGenerator[Json | None, None]:
        """From the start to `end`, with a `None` for each moment in which nothing happens."""
        changed = asyncio.Event()
        told, drafted, shown = 0, 0, None
        self._followers[changed] = asyncio.get_running_loop()
        try:
            while True:
                changed.clear()
                with self._lock:
                    news, is_over = self.records[told:], self.is_over
                    draft, progress = self._draft, self.progress
                told, drafted = told + len(news), 0 if news else drafted
                if progress and progress is not shown:
                    news.append({"type": "progress", **asdict(shown := progress)})
                if draft[drafted:]:
                    news.append({"type": "text_delta", "text": draft[drafted:]})
                    drafted = len(draft)
                for event in news:
                    yield event
                if is_over:
                    yield end_event(self.status, self.error)
                    return
                try:
                    await asyncio.wait_for(changed.wait(), _TICK_SECONDS)
                except TimeoutError:
                    yield None
        finally:
            del self._followers[changed]

    def _wake(self) -> None:
        for changed, loop in self._followers.copy().items():
            with suppress(RuntimeError):  # the loop has closed
                loop.call_soon_threadsafe(changed.set)
