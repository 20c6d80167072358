"""What an answer rests on, and why it may be wrong. No check changes the answer."""

import math
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from decimal import Decimal
from difflib import get_close_matches
from pathlib import Path

from oxcart.answering import messages
from oxcart.answering.messages import Text, say
from oxcart.answering.results import COMPUTING, QUERYING, is_empty, is_of_a_job, is_of_a_query, tied_rows
from oxcart.builtin.calculator import without_step_names
from oxcart.context.state import RunState
from oxcart.core.errors import ErrorCode
from oxcart.core.events import Basis, RunResult
from oxcart.core.figures import Backing, figures_in, numbers_in, trusted_text, unverified
from oxcart.core.messages import Question, Reply, Source, ToolResult
from oxcart.core.text import is_chinese, shorten
from oxcart.files.file import fold
from oxcart.files.mentions import file_names_in, without_names
from oxcart.files.readers import is_data
from oxcart.files.tables.kinds import MOST_TIED, NO_SUCH_CELL, ORDERED_AS_TEXT, SHARED_ROWS
from oxcart.search.terms import content_terms, is_found_in

Doubts = Iterator[tuple[Text, *tuple[object, ...]]]
"""Each is a message with its values."""

_SEARCHING = ("local_file_search", "recall")
_EMPTY_WORDS = frozenset(["yes", "不", "不是", "是的"])
_ENOUGH = 0.34
"""Of an answer's new words, the share that a text must have to be what it rests on."""
_DATA = (".json", ".jsonl", ".yaml", ".yml")
_TEXT_IN_SQL = re.compile(r"'((?:[^']|'')*)'")
_NAMED_FIGURE = re.compile(r'(?i)\w\(([^()]+)\) AS "?(\w+)')
_DATE_OR_ITS_FORMAT = re.compile(r"\d{4}-\d\d(?:-\d\d)?[\d :%]*|(?:%-?[A-Za-z][-/ :]?)+")
"""A question gives a date in other words."""
_NAME = re.compile(
    r"(?<![.!?:*-] )(?<!^)\b[A-Z][a-z]+(?: [A-Z][a-z]+)*|^[A-Z][a-z]+(?: [A-Z][a-z]+)+", re.MULTILINE
)
_ON_THE_SUBJECT = 0.35
"""The share of the question's words, by their rarity, that a cited passage should have."""
_MOST_SOURCES = 30
_TYPED = {
    "file_writer": "content",
    "format_converter": "text",
    "write_report": "title",
    "draw_chart": "title",
}
"""The argument of each that goes into its file as the model wrote it."""
_SURE_OF_A_CALL = 0.5
_SURPRISE_IN_A_QUERY, _SURPRISE_IN_WORDS = 0.58, 0.77
"""The most -log(probability) for the root of a reply's tokens. Words vary more freely than SQL."""


def checked(result: RunResult, state: RunState) -> RunResult:
    if not result.answer:
        return result
    basis = _basis_of(result, state)
    result = replace(result, basis=basis)
    doubts, jobs = list(_of_any_answer(result, state)), list(filter(is_of_a_job, state.results))
    if basis == "computation":
        doubts += _of_a_computation(state)
    elif basis == "quotation" and not jobs:
        doubts += _of_a_quotation(result, state)
    elif basis == "tool" and not (result.files or jobs):
        doubts += _of_guessed_values(state)
    elif basis == "general knowledge" and state.situation.sources:
        doubts.append((messages.NOT_READ,))
    said = dict.fromkeys(say(message, state.started.prompt, *values) for message, *values in doubts)
    sources = [] if basis in ("general knowledge", "not found") else result.sources
    evidence = state.situation.evidence
    written = tuple(f"{name} " for name in evidence.missing if _was_written(name, result))
    notes = [note for note in result.notes if not (note in evidence.notes and note.startswith(written))]
    notes += [note for note in evidence.unread if messages.says_not_found(result) and note not in notes]
    if jobs:  # which read the files themselves, whatever part of them was shown
        said |= dict.fromkeys(doubt for job in jobs for doubt in job.output["doubts"])
        sources = [each for job in jobs for each in job.sources if not each.by_model][:_MOST_SOURCES]
        notes = [note for note in notes if note not in evidence.notes]
    return replace(result, doubts=list(said), sources=sources, notes=notes)


def _basis_of(result: RunResult, state: RunState) -> Basis:
    """Going by the calls that were made, and by where the answer's words are found."""
    worked = [each for each in state.results if not each.error]
    if messages.is_not_found(result.answer):
        return "not found"
    if any(each.call.name in COMPUTING for each in state.results):
        return "computation"
    if any(each.files or not (each.sources or each.call.name in _SEARCHING) for each in worked):
        return "tool"
    files = _text_of(each for each in result.sources if not each.memory_id)
    texts: dict[Basis, str] = {
        "memory": _text_of(each for each in result.sources if each.memory_id),
        "quotation": files and "\n".join([files, *map(trusted_text, worked)]),
        "conversation": "\n".join(map(trusted_text, state.history)),
    }
    words = content_terms(result.answer) - content_terms(state.started.prompt) - _EMPTY_WORDS
    shares = {basis: _share_backed(words, text, result.answer) for basis, text in texts.items() if text}
    best = max(shares, key=shares.__getitem__, default=None)
    return best if best and shares[best] >= _ENOUGH else "general knowledge"


def _text_of(sources: Iterable[Source]) -> str:
    return "\n".join(f"{each.path}\n{each.excerpt}" for each in sources)


def _share_backed(words: set[str], text: str, answer: str) -> float:
    """A figure that is there counts for all. Words cannot be compared across languages."""
    figures = [each for each in figures_in(answer) if content_terms(each) <= words]
    if not words or (figures and not Backing(text).lacks(" ".join(figures))):
        return 1.0
    known = content_terms(text)
    share = sum(is_found_in(word, known) for word in words) / len(words)
    is_translated = is_chinese(answer) != is_chinese(text) and not figures and len(words) > 3
    return max(share, _ENOUGH) if is_translated else share


def _was_written(name: str, result: RunResult) -> bool:
    return any(Path(each).name == Path(name).name for each in result.files)


def _of_any_answer(result: RunResult, state: RunState) -> Doubts:
    missing = [each for each in state.situation.evidence.missing if not _was_written(each, result)]
    yield from _of_written_files(result, state)
    if result.unverified:
        yield messages.UNBACKED, ", ".join(result.unverified[:8])
    if missing and result.basis != "not found":
        yield messages.NOT_WRITTEN, ", ".join(missing)
    for tool in state.started.tools:
        if f"{tool}(" in result.answer.lower() and not state.situation.has_run(tool):
            yield messages.NOT_CALLED, tool
    if state.results and (error := state.results[-1].error) and error.code != ErrorCode.DENIED:
        yield messages.CALL_FAILED, shorten(error.message, 160)
    data = [name for name in state.situation.evidence.named if is_data(name) or name.lower().endswith(_DATA)]
    if data and result.files and state.situation.has_run("file_writer"):
        yield messages.RETYPED, data[0]
    if result.basis in ("computation", "quotation") and _was_unsure(state):
        yield (messages.UNSURE,)


def _of_written_files(result: RunResult, state: RunState) -> Doubts:
    is_by_model = state.reply is None or state.reply.generated is not None
    if is_by_model and "file_writer" in state.started.tools and (named := file_names_in(result.answer)):
        seen = [*map(trusted_text, state.messages), *map(str, state.situation.sources), *result.files]
        known = fold("\n".join(seen))
        if unwritten := [name for name in named if fold(Path(name).name) not in known]:
            yield messages.NOT_WRITTEN, ", ".join(unwritten[:4])
    for at, each in enumerate(state.messages):
        if isinstance(each, ToolResult) and each.files and each in state.results and each.call.name in _TYPED:
            text = str(each.call.args.get(_TYPED[each.call.name], ""))
            if figures := [*unverified(text, state.messages[:at]), *each.unverified]:
                yield messages.UNBACKED_IN_FILE, ", ".join(figures[:8]), Path(each.files[0]).name


def _was_unsure(state: RunState) -> bool:
    replies = [each for each in state.turn if isinstance(each, Reply) and each.generated]
    written = replies[-1].generated if replies else None
    # A title and a file's name are free choices, which says nothing of the query.
    if written is None or written.likelihood is None or any(map(is_of_a_job, state.results)):
        return False
    is_a_query = any(call.name == "table_query" for call in replies[-1].calls)
    most = _SURPRISE_IN_A_QUERY if is_a_query else _SURPRISE_IN_WORDS
    return written.likelihood < math.exp(-most * math.sqrt(len(written.tokens)))


def _of_guessed_values(state: RunState) -> Doubts:
    """Given no tool that fits, a small model calls one on the same subject, and makes its arguments up."""
    for at, reply in enumerate(state.turn):
        if not (isinstance(reply, Reply) and reply.generated and reply.generated.likelihood is not None):
            continue
        if reply.generated.likelihood < _SURE_OF_A_CALL:
            known = "\n".join(map(trusted_text, (*state.history, *state.turn[:at])))
            for call in reply.calls:
                new = [name for name, value in call.args.items() if _is_new(value, known)]
                if guessed := [f"{name}={shorten(repr(call.args[name]))}" for name in new[:4]]:
                    yield messages.GUESSED, call.name, ", ".join(guessed)


def _is_new(value: object, known: str) -> bool:
    """A search or a letter is in the model's own words, so text is new only if all of its words are."""
    if isinstance(value, dict | list):
        return any(_is_new(each, known) for each in (value.values() if isinstance(value, dict) else value))
    if isinstance(value, str):
        return value.lower() not in known.lower() and content_terms(value).isdisjoint(content_terms(known))
    is_number = isinstance(value, int | float) and not isinstance(value, bool)
    return is_number and not all(map(Backing(known).holds, numbers_in(str(value))))


def _of_a_quotation(result: RunResult, state: RunState) -> Doubts:
    known = content_terms("\n".join(map(trusted_text, state.messages)))
    if names := [name for name in _NAME.findall(result.answer) if not content_terms(name) <= known]:
        yield messages.NO_SUCH_NAME, ", ".join(dict.fromkeys(names))
    weights = {} if state.history else state.situation.evidence.weights
    cited = content_terms(_text_of(each for each in result.sources if not each.memory_id))
    found = sum(weight for term, weight in weights.items() if is_found_in(term, cited))
    if found < _ON_THE_SUBJECT * sum(weights.values()):
        yield (messages.OFF_THE_SUBJECT,)


def _of_a_computation(state: RunState) -> Doubts:
    result = [each for each in state.results if each.call.name in COMPUTING][-1]
    if result.error:
        return
    if is_empty(result):
        yield (messages.EMPTY,)
    if any(each.error or is_empty(each) for each in state.results if each is not result):
        yield (messages.RETRIED,)
    if is_of_a_query(result) or (result.call.name in QUERYING and is_of_a_job(result)):
        yield from _of_a_query(result, state)
    evidence = state.situation.evidence
    asked = without_names(state.started.prompt, (*evidence.named, *evidence.missing))
    written = " ".join(str(value) for each in state.results for value in each.call.args.values())
    if result.call.name == "calculator" and not evidence.sources:
        written = without_step_names(written)
    if unused := _unused_numbers(asked, written, has_files=bool(evidence.sources)):
        yield messages.UNUSED_NUMBER, ", ".join(unused)


def _of_a_query(result: ToolResult, state: RunState) -> Doubts:
    sql, evidence = str(result.call.args.get("sql")), state.situation.evidence
    asked = content_terms("\n".join(each.text for each in state.messages if isinstance(each, Question)))
    texts = _TEXT_IN_SQL.findall(sql)
    worded = [text for text in texts if not _DATE_OR_ITS_FORMAT.fullmatch(text)]
    if unasked := [f"'{shorten(text)}'" for text in worded if not _is_among(content_terms(text), asked)]:
        yield messages.UNASKED_VALUE, ", ".join(unasked[:3])
    first, _, rest = state.started.prompt.lower().partition(" ")
    if first in texts and first not in rest:  # in small letters, so it is an ordinary word and may be a verb
        yield messages.FIRST_WORD, f"'{first}'"
    if any(note.startswith(NO_SUCH_CELL) for note in result.notes):
        yield (messages.NO_SUCH_VALUE,)
    if any(note.endswith(ORDERED_AS_TEXT) for note in result.notes):
        yield (messages.AS_TEXT,)
    if any(note.endswith(SHARED_ROWS) for note in result.notes):
        yield (messages.COPIES,)
    if other := result.output.get("otherwise"):
        yield messages.TWO_READINGS, other["column"]
    if tied_rows(result.output) > MOST_TIED:
        yield (messages.MANY_TIED,)
    firsts = [row[0] for row in result.output["rows"] if isinstance(row[0], str)]
    if len(set(firsts)) < len(firsts) and re.search(r"(?i)\bLIMIT\b", sql):
        yield messages.NOT_GROUPED, result.output["columns"][0]
    yield from _of_extra_products(sql, state)
    used = content_terms(sql)
    unused = [value for value in evidence.values if len(value) > 2 and not content_terms(value) & used]
    if unused and "rowid" not in used:
        yield messages.UNUSED_VALUE, ", ".join(map(repr, unused[:3]))
    queried = {each.path for each in result.sources}
    left_out = [name for name in evidence.alike if name not in queried]
    if 0 < len(left_out) < len(evidence.alike):
        yield messages.FILES_LEFT_OUT, len(left_out), left_out[0]


def _of_extra_products(sql: str, state: RunState) -> Doubts:
    """Beside the figure that was asked for, a small model may add one whose formula it makes up."""
    asked = content_terms(without_names(state.started.prompt, state.situation.evidence.named))
    figures = {name: formula for formula, name in _NAMED_FIGURE.findall(sql)}
    extra = [name for name, formula in figures.items() if not asked & content_terms(f"{formula} {name}")]
    for name in extra if len(extra) < len(figures) else ():
        if re.search(r'[\w"] *\* *[\w"]', figures[name]):
            yield messages.EXTRA_FIGURE, name, figures[name]


def _is_among(words: set[str], asked: set[str]) -> bool:
    """In part, or as it may be misspelt."""
    is_there = any(is_found_in(word, asked) or get_close_matches(word, asked, 1, 0.8) for word in words)
    return is_there or not words or any(is_found_in(word, words) for word in asked)


def _unused_numbers(question: str, written: str, *, has_files: bool) -> list[str]:
    """Small ones may count decimal places, and a year may only say which column or file is meant."""
    used = map(Decimal, re.findall(r"[0-9]+(?:\.[0-9]+)?", written))
    backing = Backing(" ".join(f"{each} {each * 100} {abs(each - 1) * 100} {each * 10}" for each in used))
    values = {
        each: Decimal(each.replace(",", "")) for each in numbers_in(question) if not backing.holds(each)
    }
    small = 31 if has_files else 4
    return [each for each, value in values.items() if value > small and not 1900 <= value <= 2100]
