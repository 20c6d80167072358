"""What is left of a journal's records once something that its run saw has been deleted."""

from collections.abc import Sequence
from dataclasses import replace

from oxcart.builtin.recalling import parted
from oxcart.core.events import (
    ContextCompacted,
    EvidenceGathered,
    ModelReplied,
    Prompt,
    Record,
    RunFinished,
    RunResult,
    RunStarted,
    Status,
    ToolFinished,
)
from oxcart.core.messages import Evidence, Reply, Source, ToolResult, Usage

_GONE = "(Not kept: it held something that has been deleted.)"
_COPYING_TOOLS = ("recall", "read_result")


def without_copies(records: Sequence[Record]) -> list[Record | None]:
    """Without what came from other turns or from memory. The run's own question, steps and answer stay."""
    has_recalled = any(_has_memories(sources_in(each)) for each in records)

    def cleared(record: Record) -> Record | None:
        match record:
            case RunStarted(memories=Evidence() as memories):
                return replace(record, memories=_without_memories(memories))
            case EvidenceGathered(evidence):
                return replace(record, evidence=_without_memories(evidence))
            case ModelReplied(prompt=Prompt()):
                return replace(record, prompt=Prompt(0, _GONE))
            case ToolFinished(result) if result.call.name in _COPYING_TOOLS:
                return ToolFinished(ToolResult(result.call, _GONE, handle=result.handle))
            case ContextCompacted():
                return None  # the next turn compacts what is left
            case RunFinished(result):
                sources = [replace(each, excerpt="") if each.memory_id else each for each in result.sources]
                working = [each for each in result.working if each.tool not in _COPYING_TOOLS]
                notes = [] if has_recalled else result.notes
                return RunFinished(replace(result, sources=sources, notes=notes, working=working))
        return record

    return list(map(cleared, records))


def only_its_question(records: Sequence[Record], answer: str) -> list[Record | None]:
    """The run then reads as one that got this answer."""
    started = records[0]
    assert isinstance(started, RunStarted)
    result = RunResult(Status.SUCCESS, answer, started.run_id, [], [], Usage(), [], [])
    start = replace(started, memories=None, history=())
    return [start, EvidenceGathered(Evidence()), ModelReplied(Reply(answer), Usage()), RunFinished(result)]


def sources_in(record: Record) -> tuple[Source, ...]:
    match record:
        case EvidenceGathered(evidence) | RunStarted(memories=Evidence() as evidence):
            return (*evidence.sources, *evidence.recalled)
        case ToolFinished(result):
            return result.sources
    return ()


def _has_memories(sources: tuple[Source, ...]) -> bool:
    return any(each.memory_id for each in sources)


def _without_memories(evidence: Evidence) -> Evidence:
    notes = () if evidence.recalled else evidence.notes
    return replace(
        evidence, text=parted(evidence.text)[1], recalled=(), unbacked=(), whole_question="", notes=notes
    )
