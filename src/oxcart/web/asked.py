"""Questions that were accepted and have no journal yet, so that a restart loses none."""

import json
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from oxcart.core.errors import StorageError
from oxcart.core.system.storage import private_folder, refuse_if_newer, replacing, storing
from oxcart.web.feed import Feed

VERSION = 1


class AskedQuestions:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def keep(self, feed: Feed) -> None:
        stored = {
            "format": "oxcart-question",
            "version": VERSION,
            "prompt": feed.prompt,
            "conversation": feed.conversation,
            "asked_at": feed.asked_at,
            "status": feed.status if feed.is_over else "interrupted",
            "error": feed.error,
        }
        path = private_folder(self._folder) / f"{feed.run_id}.json"
        with storing(self._folder), replacing(path, private=True) as temporary:
            temporary.write_text(json.dumps(stored))

    def drop(self, run_id: str) -> None:
        with suppress(OSError):
            (self._folder / f"{run_id}.json").unlink()

    def all(self) -> Iterator[Feed]:
        for path in self._folder.glob("*.json"):
            with suppress(OSError, ValueError, LookupError, TypeError, StorageError):
                stored = json.loads(path.read_bytes())
                refuse_if_newer(path, stored["version"], VERSION)
                feed = Feed(path.stem, stored["prompt"], stored["conversation"])
                feed.asked_at = stored["asked_at"]
                feed.end(stored["status"], stored["error"])
                yield feed
