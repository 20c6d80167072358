"""What jobs share: small questions to the model, progress with an estimate, and the form of a result."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import Any, TypeVar

from oxcart.builtin.jobs.cache import JobCache
from oxcart.builtin.resources import BuiltinTool, Resources
from oxcart.core.cancellation import current_cancellation
from oxcart.core.errors import ContextOverflow, EngineError, EngineFailedInJob, ErrorCode, ToolError
from oxcart.core.events import Live, Notice, Progress
from oxcart.core.generators import report, returned_by
from oxcart.core.grammar import Grammar
from oxcart.core.messages import Question, Usage
from oxcart.core.model import READING_INSTRUCTIONS, Form, JobModel, Preamble, Request
from oxcart.core.scope import scope_if_any
from oxcart.core.text import is_chinese
from oxcart.files.conversion.exporting import FORMAT_OF_TARGET
from oxcart.files.conversion.reports import Block, Picture, as_markdown, as_word
from oxcart.files.documents import Document
from oxcart.files.readers import listed_format
from oxcart.tools.results import ToolOutput

T = TypeVar("T")
MOST_CHARACTERS = 3_000_000
REPORT_SUFFIXES = (".docx", ".md")


class JobTool(BuiltinTool):
    def _with_report(self, output: ToolOutput, name: str, blocks: Sequence[Block]) -> ToolOutput:
        """A report in Markdown has its pictures in files beside it."""
        name, save = with_suffix_among(name, REPORT_SUFFIXES), self._resources.save
        if name.lower().endswith(".docx"):
            return with_files(output, save(name, as_word(blocks)))
        placed, pictures = list(blocks), []
        for at, block in enumerate(blocks):
            if isinstance(block, Picture):
                pictures.append(save(f"{name[:-3]}.png", block.content))
                placed[at] = replace(block, file_name=pictures[-1].name)
        return with_files(output, save(name, as_markdown(placed)), *pictures)


class Asker:
    """For one call of one job."""

    def __init__(self, resources: Resources) -> None:
        self._resources = resources
        self._cache = JobCache(resources.home)
        self.usage = Usage()
        self.reused = 0

    @cached_property
    def _model(self) -> JobModel:
        scope = scope_if_any()
        return scope.model if scope else self._resources.model_outside_a_run()

    def ask(self, instructions: str, text: str, grammar: Grammar) -> str:
        """The engine caches the instructions. Not every model can be held to the grammar."""
        request = Request(
            Preamble(instructions),
            (Question(text, is_whole_prompt=True),),
            form=Form(grammar=grammar),
            is_factual=True,
        )
        try:
            replied = returned_by(self._model.reply(request), _report_long_waits)
        except ContextOverflow as error:
            raise ToolError(str(error), ErrorCode.TOO_LARGE) from error
        except EngineError as error:
            raise EngineFailedInJob(str(error)) from error
        self.usage += replied.usage
        generated = replied.reply.generated
        return (generated.text if generated else replied.reply.text).rpartition("</think>")[2].strip()

    def kept(self, key: object, location: str, work: Callable[[], Any]) -> Any:
        """The JSON value that `work` gave for this key and model before, or gives now."""
        key = (self._model.name, key)
        if (value := self._cache.get(key)) is not None:
            self.reused += 1
            return value
        self._cache.put(key, location, value := work())
        return value

    def each(self, items: Sequence[T], label: str) -> Iterator[T]:
        """With progress. The estimate goes by the items that were not cached."""
        seconds, timed = 0.0, 0
        for done, item in enumerate(items):
            current_cancellation().check()
            left = seconds / timed * (len(items) - done) if timed else None
            report(Progress(label, done, len(items), seconds_left=left))
            began, reused = time.monotonic(), self.reused
            yield item
            if self.reused == reused:
                seconds, timed = seconds + time.monotonic() - began, timed + 1


def _report_long_waits(event: Live) -> None:
    """The progress of each small question would hide the job's own."""
    if isinstance(event, Notice) or (isinstance(event, Progress) and event.label == READING_INSTRUCTIONS):
        report(event)


def within_limit(document: Document) -> Document:
    if len(document.text()) > MOST_CHARACTERS:
        message = f"{document.name} is over a job's limit of {MOST_CHARACTERS:,} characters. Split it."
        raise ToolError(message, ErrorCode.TOO_LARGE)
    return document


def asked_in_chinese() -> bool:
    return bool((scope := scope_if_any()) and is_chinese(scope.situation.question))


def worded(english: str, chinese: str, *values: object) -> str:
    return (chinese if asked_in_chinese() else english).format(*values)


def first_rows(shown: int, total: int) -> str:
    return worded("The first {} of {:,} rows.", "共 {1:,} 行，以上是前 {0} 行。", shown, total)


def job_output(text: str, value: dict[str, Any], doubts: Sequence[str] = (), **more: Any) -> ToolOutput:
    """`text` is the answer as it stands."""
    return ToolOutput(value | {"text": text, "doubts": list(doubts)}, text, **more)


def with_files(output: ToolOutput, *paths: Path) -> ToolOutput:
    saved = worded("Saved as {}.", "已保存为 {}。", ", ".join(path.name for path in paths))
    text = f"{output.text}\n\n{saved}".strip()
    value = output.value | {"text": text, "generated_file_path": str(paths[0])}
    return replace(output, value=value, text=text, files=tuple(map(str, paths)))


def with_suffix_among(name: str, suffixes: Sequence[str]) -> str:
    """The first of them if the name has none. Another format's is refused, and not swapped in silence."""
    if not name.rpartition("/")[2].strip():
        raise ToolError(f"The file needs a name, such as result{suffixes[0]}.", ErrorCode.INVALID_ARGUMENTS)
    suffix = PurePosixPath(name.strip()).suffix.lower()
    if suffix in suffixes:
        return name.strip()
    if suffix in FORMAT_OF_TARGET or listed_format(name.strip()):
        raise ToolError(
            f"It cannot be saved as {suffix}. Use {', '.join(suffixes)}.", ErrorCode.UNSUPPORTED_FORMAT
        )
    return name.strip() + suffixes[0]
