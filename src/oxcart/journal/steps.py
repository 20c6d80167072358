"""A run's events in words, for traces and exports."""

from oxcart.core import events
from oxcart.core.events import Event, Notice, RunFinished


def step_of(event: Event) -> tuple[str, str] | None:
    """Its kind, and its text."""
    match event:
        case events.EvidenceGathered(evidence) if evidence.text:
            return "evidence", evidence.text
        case events.QuestionTranslated(text):
            return "translation", text
        case events.ToolsShortlisted(tools):
            return "tools", ", ".join(tool.name for tool in tools) or "all"
        case events.ModelReplied(reply) if reply.generated:
            return "model", reply.generated.text
        case events.ToolFinished(result):
            return "result", result.whole_text or result.text
        case events.ContextCompacted(_, before, after):
            return "compacted", f"from {before:,} to {after:,} tokens"
        case events.TaskRestated(text):
            return "reminder", text
        case events.AttemptDropped(reason):
            return "dropped", reason
        case events.HintGiven(text) | Notice(text):
            return "hint", text
        case RunFinished(outcome) if outcome.error:
            return "error", outcome.error
    return None
