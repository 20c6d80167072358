"""Deleting a run or a dropped file, with the copies of its text in journals, memory and the indexes."""

import re
import time
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from oxcart.answering.results import is_of_a_job
from oxcart.builtin.jobs.cache import JobCache
from oxcart.builtin.recalling import parted
from oxcart.core import events
from oxcart.core.errors import OxcartError, StorageError
from oxcart.core.events import Prompt, Record, RunFinished, RunResult, RunStarted, Status, ToolFinished
from oxcart.core.figures import figures_in
from oxcart.core.journal.archive import Archive
from oxcart.core.journal.store import Runs
from oxcart.core.journal.typed import TypedLines
from oxcart.core.messages import Evidence, Reply, Source, ToolResult, Usage
from oxcart.files.file import File
from oxcart.memory import records as memories
from oxcart.memory.conversations import Turn, line_of, section_of
from oxcart.memory.erasing import Eraser, without_turns, without_words
from oxcart.memory.memory import Memory
from oxcart.models.engines.prefix_cache import drop_text_from_files
from oxcart.runtime.saving import words_in
from oxcart.search.indexing import remove_from_index
from oxcart.search.terms import content_terms

_GONE = "(Not kept: it held something that has been deleted.)"
_COPYING_TOOLS = ("recall", "read_result")
_TASKS_RUN = re.compile(r"(.*)-[0-9a-f]{8}-\d+")
"""A task's runs are named after it, and so is what it saves."""


class _Run:
    """What deleting needs of a journal."""

    def __init__(self, records: Sequence[Record]) -> None:
        started, last = records[0], records[-1]
        assert isinstance(started, RunStarted)
        self.started, self.id = started, started.run_id
        task = _TASKS_RUN.fullmatch(self.id)
        self.saved_as = task[1] if task else started.conversation or self.id
        self.turn = Turn(started.prompt, last.result.answer if isinstance(last, RunFinished) else "")
        self.sources = [source for record in records for source in _sources_in(record)]
        self.has_no_source = all(each.memory_id for each in self.sources)
        results = [each.result for each in records if isinstance(each, ToolFinished)]
        self.has_jobs = any(map(is_of_a_job, results))
        self.remembered = [
            (each.output["id"], str(each.call.args["text"]).strip())
            for each in results
            if each.call.name == "remember" and not each.error and isinstance(each.output, dict)
            if each.output.get("change") in ("addition", "contradiction")
        ]
        """The id and the text of each fact that it stored."""

    @property
    def new_words(self) -> set[str]:
        """Those of its answer that its question lacks."""
        return words_in(self.turn.answer) - words_in(self.turn.asked)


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
        archive.runs.rewrite(run.id, _without_copies)
    _erase_from_memory(emptied, only_answers=True, with_facts=False)
    for run in emptied:
        archive.runs.rewrite(run.id, lambda records: _only_its_question(records, answer))


def _readable(runs: Runs) -> Iterator[_Run]:
    for run_id in runs.ids():
        with suppress(OxcartError):  # damaged, or deleted meanwhile
            yield _Run(runs.read(run_id))


def _copying(runs: Sequence[_Run], origins: Sequence[_Run], facts: Collection[str]) -> list[_Run]:
    """The others that saw these runs' turns or facts: from memory, or earlier in their conversation."""
    lines = {line.text for run in origins for line in section_of(run.turn).lines}

    def is_theirs(source: Source) -> bool:
        shown = (line_of(line).text for line in source.excerpt.split("\n"))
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


def _without_copies(records: Sequence[Record]) -> list[Record | None]:
    """Without what came from other turns or from memory. The run's own question, steps and answer stay."""
    has_recalled = any(source.memory_id for record in records for source in _sources_in(record))

    def cleared(record: Record) -> Record | None:
        match record:
            case RunStarted(memories=Evidence() as memories):
                return replace(record, memories=_without_memories(memories))
            case events.EvidenceGathered(evidence):
                return replace(record, evidence=_without_memories(evidence))
            case events.ModelReplied(prompt=Prompt()):
                return replace(record, prompt=Prompt(0, _GONE))
            case ToolFinished(result) if result.call.name in _COPYING_TOOLS:
                return ToolFinished(ToolResult(result.call, _GONE, handle=result.handle))
            case events.ContextCompacted():
                return None  # the next turn compacts what is left
            case RunFinished(result):
                sources = [replace(each, excerpt="") if each.memory_id else each for each in result.sources]
                working = [each for each in result.working if each.tool not in _COPYING_TOOLS]
                notes = [] if has_recalled else result.notes
                return RunFinished(replace(result, sources=sources, notes=notes, working=working))
        return record

    return list(map(cleared, records))


def _only_its_question(records: Sequence[Record], answer: str) -> list[Record | None]:
    """The run then reads as one that got this answer."""
    started = records[0]
    assert isinstance(started, RunStarted)
    result = RunResult(Status.SUCCESS, answer, started.run_id, [], [], Usage(), [], [])
    start = replace(started, memories=None, history=())
    replied = events.ModelReplied(Reply(answer), Usage())
    return [start, events.EvidenceGathered(Evidence()), replied, RunFinished(result)]


def _sources_in(record: Record) -> tuple[Source, ...]:
    match record:
        case events.EvidenceGathered(evidence) | RunStarted(memories=Evidence() as evidence):
            return (*evidence.sources, *evidence.recalled)
        case ToolFinished(result):
            return result.sources
    return ()


def _without_memories(evidence: Evidence) -> Evidence:
    notes = () if evidence.recalled else evidence.notes
    return replace(
        evidence, text=parted(evidence.text)[1], recalled=(), unbacked=(), whole_question="", notes=notes
    )
