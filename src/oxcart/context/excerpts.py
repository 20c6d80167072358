"""A large result enters the context as a short part: its start, and what matters for the task."""

import re
from dataclasses import replace

from oxcart.context.salience import first_that_fit, salient, with_neighbours
from oxcart.core.messages import ToolResult
from oxcart.core.text import clip_to_tokens, estimate_tokens, sentences_in, whole_words
from oxcart.tools.results import with_notes

_SMALLEST_SHARE = 4
_REMARK = re.compile(r"(?m)^\((?:Parts only|Left out|Cut here|Go on with|The best match).*\)$|^… ")


def excerpted(result: ToolResult, task: str, limit: int, large_before: int) -> ToolResult:
    """The result, cut to `limit` tokens if need be. After a run's first large result, each gets less."""
    if len(clip_to_tokens(result.text, limit)) == len(result.text):
        return with_notes(result)
    part = short_part(result.text, task, limit // min(large_before + 1, _SMALLEST_SHARE))
    shown = with_notes(replace(result, text=f"{part}\n(Parts only.{how_to_read(result)})"))
    note = f"A long result of {result.call.name} was shown to the model only in part."
    return replace(shown, whole_text=result.text, notes=(*result.notes, note))


def how_to_read(result: ToolResult) -> str:
    return f" read_result has it as {result.handle}." if result.handle else ""


def without_remarks(text: str) -> str:
    """A result's own words, without those that say what was left out."""
    return _REMARK.sub("", text)


def short_part(text: str, task: str, room: int) -> str:
    sentences = sentences_in(text)
    wanted = with_neighbours(salient(sentences, task), sentences)
    chosen = [sentences[at] for at in first_that_fit(wanted, sentences, room * 3 // 4)]
    start = whole_words(text, room - estimate_tokens("\n… ".join(chosen)))
    return "\n… ".join([start, *(sentence for sentence in chosen if sentence not in start)])


def ends_of(text: str, limit: int) -> str:
    """A long task's start and its end, which is where people put what they want."""
    if estimate_tokens(text) <= limit:
        return text
    end = whole_words(text[::-1], limit // 2)[::-1]
    return f"{whole_words(text, limit // 2)} … {end}"
