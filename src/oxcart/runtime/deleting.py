"""Deleting a run or a dropped file, with the copies of its text in journals, memory and the indexes."""

import re
import time
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from oxcart.answering.results import is_of_a_job
from oxcart.builtin.jobs.cache import JobCache
from oxcart.core.errors import OxcartError, StorageError
from oxcart.core.events import Record, RunFinished, RunStarted, ToolFinished
from oxcart.core.figures import figures_in
from oxcart.core.journal.archive import Archive
from oxcart.core.journal.store import Runs
from oxcart.core.journal.typed import TypedLines
from oxcart.core.messages import Source
from oxcart.files.file import File
from oxcart.memory import records as memories
from oxcart.memory.conversations import Turn, parts_of, section_of
from oxcart.memory.erasing import Eraser, without_turns, without_words
from oxcart.memory.memory import Memory
from oxcart.models.engines.prefix_cache import drop_text_from_files
from oxcart.runtime.redacting import only_its_question, sources_in, without_copies
from oxcart.search.indexing import remove_from_index
from oxcart.search.terms import content_terms

_TASKS_RUN = re.compile(r"(.*)-[0-9a-f]{8}-\d+")
"""A task's runs are named after it, and so is what it saves."""


@dataclass(frozen=True)
class _Run:
    started: RunStarted
    turn: Turn
    sources: tuple[Source, ...]
    remembered: tuple[tuple[str, str], ...]
    """The id and the text of each fact that it stored."""
    has_jobs: bool

    @property
    def id(self) -> str:
        return self.started.run_id

    @property
    def has_no_source(self) -> bool:
        return all(each.memory_id for each in self.sources)

    @property
    def new_words(self) -> set[str]:
        """Those of its answer that its question lacks."""
        asked, answer = (
            content_terms(text).union(figures_in(text)) for text in (self.turn.asked, self.turn.answer)
        )
        return answer - asked

    @property
    def saved_as(self) -> str:
        task = _TASKS_RUN.fullmatch(self.started.run_id)
        return task[1] if task else self.started.conversation or self.started.run_id


def delete_runs(home: Path, run_ids: Sequence[str], *, keep_facts: bool = False) -> None:
    """All of them or, if one is missing or still going on, none. `keep_facts`: those given to `remember`."""
    archive, gone = Archive(home), set(run_ids)
    archive.check_idle(run_ids)
    runs = list(_readable(archive.runs))
    deleted = [run for run in runs if run.id in gone]
    facts = set() if keep_facts else {memory_id for run in deleted for memory_id, _ in run.remembered}
    copying = _copying(runs, deleted, facts)
    words = {
        word for run in deleted for word in (*content_terms(run.turn.asked), *figures_in(run.turn.answer))
    }
    echoing = [run for run in copying if run.has_no_source and not words.isdisjoint(run.new_words)]
    _clear(home, copying, echoing, "(This answer rested on a turn that has been deleted.)")
    folders = ((Path(run.started.workspace), run) for run in deleted if run.started.workspace)
    read = (folder / each.path for folder, run in folders if run.has_jobs for each in run.sources)
    JobCache(home).forget(read)
    archive.delete(run_ids)  # before memory, so that a turn which is being saved finds its run gone
    _erase_from_memory(deleted, only_answers=False, with_facts=not keep_facts)
    prompts, typed = {run.turn.asked for run in deleted}, TypedLines(home)
    with suppress(StorageError):  # a chat tells of a damaged history
        if any(each.strip() in prompts for each in typed.read()):
            typed.change(lambda entries: [each for each in entries if each.strip() not in prompts])
    archive.runs.remove_idle_locks()


def runs_older_than(home: Path, days: float) -> list[str]:
    """Those that were last written to before then, and are not going on."""
    runs, limit = Runs(home), time.time() - days * 86400
    return [
        each for each in runs.ids() if runs.path(each).stat().st_mtime <= limit and not runs.is_going_on(each)
    ]


def forget_file(home: Path, root: Path, file: File) -> None:
    """Remove it. A run that read it keeps only its question, as does a later turn with no other source."""
    runs = list(_readable(Runs(home)))
    own = (run for run in runs if run.started.workspace == str(root))
    readers = [run for run in own if any(each.path == file.name for each in run.sources)]
    copying = _copying(runs, readers, ())
    emptied = [*readers, *(run for run in copying if run.has_no_source)]
    _clear(home, copying, emptied, f"(This answer rested on {file.name}, which has been removed.)")
    Path(file.location).unlink(missing_ok=True)
    JobCache(home).forget([Path(file.location)])
    remove_from_index(file.name, root, home)


def _clear(home: Path, copying: Sequence[_Run], emptied: Sequence[_Run], answer: str) -> None:
    archive = Archive(home)
    archive.check_idle(run.id for run in (*copying, *emptied))
    drop_text_from_files(home)
    for run in copying:
        archive.runs.rewrite(run.id, without_copies)
    _erase_from_memory(emptied, only_answers=True, with_facts=False)
    for run in emptied:
        archive.runs.rewrite(run.id, lambda records: only_its_question(records, answer))


def _readable(runs: Runs) -> Iterator[_Run]:
    for run_id in runs.ids():
        with suppress(OxcartError):  # damaged, or deleted meanwhile
            yield _run_of(runs.read(run_id))


def _run_of(records: Sequence[Record]) -> _Run:
    started, last = records[0], records[-1]
    assert isinstance(started, RunStarted)
    results = (each.result for each in records if isinstance(each, ToolFinished) and not each.result.error)
    stored = (each for each in results if each.call.name == "remember" and isinstance(each.output, dict))
    return _Run(
        started,
        Turn(started.prompt, last.result.answer if isinstance(last, RunFinished) else ""),
        tuple(source for record in records for source in sources_in(record)),
        tuple(
            (each.output["id"], str(each.call.args["text"]).strip())
            for each in stored
            if each.output.get("change") in ("addition", "contradiction")
        ),
        any(isinstance(each, ToolFinished) and is_of_a_job(each.result) for each in records),
    )


def _copying(runs: Sequence[_Run], origins: Sequence[_Run], facts: Collection[str]) -> list[_Run]:
    """The others that saw these runs' turns or facts: from memory, or earlier in their conversation."""
    lines = {parts_of(line)[1] for run in origins for line in section_of(run.turn).lines}

    def is_theirs(source: Source) -> bool:
        shown = (parts_of(line)[1] for line in source.excerpt.split("\n"))
        return source.memory_id is not None and (source.memory_id in facts or not lines.isdisjoint(shown))

    own = {run.id for run in origins}
    seen = own | {run.id for run in runs if any(map(is_theirs, run.sources))}
    return [
        run for run in runs if run.id not in own and not seen.isdisjoint([run.id, *run.started.earlier_runs])
    ]


def _erase_from_memory(runs: Sequence[_Run], *, only_answers: bool, with_facts: bool) -> None:
    by_name: dict[str, list[_Run]] = {}
    facts: dict[str, list[str]] = {}
    for run in runs:
        by_name.setdefault(run.saved_as, []).append(run)
        for memory_id, text in run.remembered if with_facts else ():
            facts.setdefault(memory_id, []).append(text)

    def eraser_for(record: memories.Record) -> Eraser | None:
        if record.id in facts:
            return without_words(*facts[record.id])
        named = by_name.get(record.conversation_id, ())
        turns = [run.turn for run in named if record.workspace in ("", run.started.workspace)]
        return without_turns(turns, only_answers=only_answers) if turns else None

    # A task's run names no memory, and saves to the usual one.
    for folder in {run.started.options.get("memory") for run in runs}:
        with Memory(folder, embedding_model="none") as memory:
            if memory.folder.is_dir():
                memory.forgetter.erase(eraser_for)
