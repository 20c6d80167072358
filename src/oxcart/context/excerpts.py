"""A large result enters the context as a short part: its start, and what matters for the task."""

from dataclasses import replace

from oxcart.context.rounds import how_to_read
from oxcart.context.salience import first_that_fit, salient, sentences_in
from oxcart.core.messages import ToolResult
from oxcart.core.text import clip_to_tokens, estimate_tokens
from oxcart.tools.results import with_notes

_SMALLEST_SHARE = 4


def excerpted(result: ToolResult, task: str, limit: int, large_before: int) -> ToolResult:
    """Most runs have one large result, which may fill the limit. Each further one gets less."""
    if len(clip_to_tokens(result.text, limit)) == len(result.text):
        return with_notes(result)
    part = _short_part(result.text, task, limit // min(large_before + 1, _SMALLEST_SHARE))
    shown = with_notes(replace(result, text=f"{part}\n(Parts only.{how_to_read(result)})"))
    note = f"A long result of {result.call.name} was shown to the model only in part."
    return replace(shown, whole_text=result.text, notes=(*result.notes, note))


def _short_part(text: str, task: str, room: int) -> str:
    sentences = sentences_in(text)
    wanted = salient(sentences, task)
    if wanted and wanted[0] + 1 < len(sentences) and not any(map(str.isdigit, sentences[wanted[0]])):
        wanted.insert(2, wanted[0] + 1)  # it may be the heading of what is sought
    chosen = [sentences[at] for at in first_that_fit(wanted, sentences, room * 3 // 4)]
    start = whole_words(text, room - estimate_tokens("\n… ".join(chosen)))
    return "\n… ".join([start, *(sentence for sentence in chosen if sentence not in start)])


def whole_words(text: str, limit: int) -> str:
    """Its start, cut where no figure is cut in two."""
    start = clip_to_tokens(text, limit)
    if len(start) == len(text):
        return text
    for ends in ("\n。", ".", " ，"):
        end = max(start.rfind(each + " " * (each == ".")) for each in ends)
        if end >= len(start) // 2:
            return start[: end + 1]
    return start
