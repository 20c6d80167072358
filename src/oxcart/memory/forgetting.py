"""Removing text from a memory's folder for good: from its files, their histories and the indexes."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from functools import cache

from oxcart.core.text import shorten
from oxcart.memory.conversations import ASKED, SAID, sections_in
from oxcart.memory.erasing import Eraser, without_facts, without_words
from oxcart.memory.records import Record
from oxcart.memory.store import Store


class Forgetter:
    def __init__(self, store: Store) -> None:
        self._store = store

    def forget(self, memory_ids: Collection[str], records: Sequence[Record]) -> None:
        """Whole memories. `records` are those of them whose files are there."""
        folder, paths = self._store.folder, {record.id: record.path for record in records}
        with self._store.writing():
            # Each version, since a saved turn may repeat what a fact was before it was corrected.
            versions = [
                replace(old, workspace=each.workspace)
                for each in records
                for old in folder.readable_history(each)
            ]
            for memory_id in memory_ids:
                folder.delete(memory_id, paths.get(memory_id))
            self._store.flush()
            told = [(each.workspace, _told_in(each)) for each in (*records, *versions)]
            self._store.scrub([*memory_ids, *self._erase_repeats(told)])

    def forget_words(self, record: Record, words: str) -> None:
        """Some sentences of a memory, and the saved turns that repeat them."""
        without_them = without_words(words)
        with self._store.writing():
            if not record.conversation_id and not without_them(record.text):
                self.forget([record.id], [record])
                return
            self._erase(record, without_facts([words]) if record.conversation_id else without_them)
            self._store.scrub([record.id, *self._erase_repeats([(record.workspace, words)])])

    def erase(self, eraser_for: Callable[[Record], Eraser | None]) -> None:
        """Leave of each memory, and of its earlier versions, what its eraser does."""
        with self._store.writing():
            if changed := self._erase_each(eraser_for):
                self._store.scrub(changed)

    def _erase_repeats(self, told: Sequence[tuple[str, str]]) -> list[str]:
        """`told`: each text with its workspace. A global one may be repeated in any."""

        @cache
        def eraser_in(owner: str) -> Eraser:
            return without_facts(text for its, text in told if its in ("", owner) or not owner)

        return self._erase_each(lambda each: eraser_in(each.workspace) if each.conversation_id else None)

    def _erase_each(self, eraser_for: Callable[[Record], Eraser | None]) -> list[str]:
        records = self._store.records()
        return [each.id for each in records if (eraser := eraser_for(each)) and self._erase(each, eraser)]

    def _erase(self, listed: Record, eraser: Eraser) -> bool:
        """Whether anything went. A memory that is left empty gives way to its latest version that is not."""
        folder, record = self._store.folder, self._store.get(listed.id) or listed
        versions = [*folder.readable_history(record), record]
        left = [with_text(each, eraser(each.text)) for each in versions]
        if left == versions:
            return False
        standing = [each for each in left if each.text]
        if not standing:
            folder.delete(record.id, record.path)
            return True
        self._store.put(replace(standing[-1], path=record.path))
        for before, after in zip(versions[:-1], left, strict=False):
            if not after.text or after is standing[-1]:
                folder.delete_version(before)
            elif after != before:
                folder.write(after)
        return True


def _told_in(record: Record) -> str:
    if not record.conversation_id:
        return record.text
    return "\n".join(line for section in sections_in(record.text) for line in section.told)


def with_text(record: Record, text: str) -> Record:
    """A title that was taken from the text goes with those words. A conversation's is its first message."""
    if text == record.text:
        return record
    if record.conversation_id:
        lines = (line for section in sections_in(text) for line in section.lines)
        title = next((shorten(line.text) for line in lines if line.label in (ASKED, SAID)), "")
    else:
        words = record.title.rstrip("…")
        title = "" if words in record.text and words not in text else record.title
    return replace(record, text=text, title=title, summary="")
