"""A run in the terminal. Steps and progress go to standard error, the result to standard output.

Rich is imported only where it is used, so that every command can import this and still start quickly.
"""

import json
import os
import re
import sys
import time
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Self

from oxcart.core import events
from oxcart.core.errors import OxcartError
from oxcart.core.events import Event, Progress, RunResult
from oxcart.core.journal.transcript import Transcript
from oxcart.core.messages import ToolCall
from oxcart.core.text import duration_of, shorten, size_of

if TYPE_CHECKING:
    from rich.console import RenderableType

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
"""Control characters, and those that make text read backward."""
_DROPPED = {
    "unreadable_reply": "That reply could not be read",
    "failed_call": "That call failed",
    "repeated_call": "That call was a repeat",
    "made_up_call": "That call had arguments that nothing backs",
    "too_few_calls": "Those calls left something out",
    "no_answer": "That was no answer",
    "unverified_figure": "That answer had a figure that nothing backs",
}
_BASES = {
    "computation": "Computed",
    "quotation": "From the files",
    "tool": "From a tool",
    "memory": "From memory",
    "conversation": "From this conversation",
    "general knowledge": "From the model's general knowledge",
}
_PLAIN_PROGRESS_SECONDS = 10


def printable(text: str) -> str:
    """Text from a file or a model must not be able to steer the terminal."""
    return _CONTROL.sub("\ufffd", text)


def print_safely(text: str, *, err: bool = False) -> None:
    print(printable(text), file=sys.stderr if err else sys.stdout)


def print_error(error: Exception) -> None:
    kind = "" if isinstance(error, OxcartError | OSError) else f"{type(error).__name__}: "
    print(f"oxcart: {kind}{' '.join(printable(str(error)).split())}", file=sys.stderr)


def wants_plain() -> bool:
    return bool(os.environ.get("NO_COLOR"))


def print_table(rows: Sequence[Sequence[str]]) -> None:
    from rich.cells import cell_len, set_cell_size

    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        print_safely("  ".join(map(set_cell_size, row, widths)).rstrip())


class Terminal:
    def __init__(self, *, stderr: bool = True) -> None:
        from rich.console import Console
        from rich.live import Live
        from rich.spinner import Spinner

        # Left to itself, Rich keeps bold and dim under NO_COLOR.
        console = partial(Console, highlight=False, color_system=None if wants_plain() else "auto")
        self._steps, self._results = console(stderr=stderr), console()
        self._spinner = Spinner("dots", style="cyan")
        self._progress = Progress("Starting")
        self._draft = ""
        self._live = Live(
            console=self._steps, transient=True, get_renderable=self._now, redirect_stdout=False
        )
        self._last_plain_progress = time.monotonic()

    def __enter__(self) -> Self:
        if self._steps.is_interactive:
            self._live.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self._live.is_started:
            self._live.stop()

    def show(self, event: Event) -> None:
        match event:
            case events.TextDelta(text):
                self._draft += text
            case events.Progress():
                self._progress = event
                self._report_long_wait(event)
            case events.Notice(text):
                self._draft = ""
                self.say(text, "yellow")
            case events.EvidenceGathered(evidence):
                if evidence.sources:
                    self.say(f"• Found {shorten('; '.join(map(str, evidence.sources)), 200)}")
                for memory in evidence.recalled:
                    self.say(f"• Recalled {shorten(memory.excerpt, 160)}")
                self._progress = Progress("Thinking")
            case events.ModelReplied(reply):
                if reply.calls and reply.text:
                    self.say(f"• {reply.text}")
                self._draft = ""
            case events.ToolStarted(call):
                self.say(f"• {_show_call(call)}", "cyan")
                self._progress = Progress(f"Running {call.name}")
            case events.ToolFinished(result):
                self.say(f"  {shorten(result.text, 160)}", "red" if result.error else "dim")
                if result.error and result.error.traceback and os.environ.get("OXCART_DEBUG"):
                    self.say(result.error.traceback, "red")
                # The run may never come to its notes.
                if result.call.name in ("remember", "forget") and result.notes:
                    self.say(f"  {result.notes[0]}", "yellow")
                self._progress = Progress("Thinking")
            case events.AttemptDropped(reason):
                self.say(f"• {_DROPPED[reason]}; trying again")
            case events.HintGiven(text, asks_for=None | "check"):
                self.say(f"• {text}")
            case events.ContextCompacted(_, before, after) if after < before:
                self.say(f"• Compacted the context from {before:,} to {after:,} tokens")
            case events.PlanMade(steps, revised):
                lines = "".join(f"\n  {number}. {step}" for number, step in enumerate(steps, start=1))
                self.say(f"• {'New plan' if revised else 'Plan'}:{lines}", "none")

    def show_again(self, transcript: Transcript, status: str) -> None:
        started = transcript.started
        self.say(f"Run {started.run_id} on {started.model}: {status}")
        self.say(f"> {started.prompt}", "bold")
        for record in transcript.records:
            self.show(record)
        if result := transcript.result:
            self.show_result(result)
            if result.error:
                self.say(result.error, "red")
        self.say("")

    def show_outcome(self, task: str, seconds: float, answer: str, *, right: bool) -> None:
        self._last_plain_progress = time.monotonic()
        self.say(
            f"{'right' if right else 'WRONG'} {task} {seconds:.0f}s {shorten(answer, 90)}",
            "dim" if right else "red",
        )

    def show_pending(self, call: ToolCall) -> None:
        """In full, since what is left out cannot be judged."""
        self.say(f"• {call.name} needs approval: {json.dumps(call.args, ensure_ascii=False)}", "yellow")

    def show_result(self, result: RunResult) -> None:
        from rich.text import Text

        if not result.answer:
            return
        if self._results.is_terminal:
            self._results.print()
        answer = Text(printable(result.answer), "bold")
        answer.highlight_words(result.unverified, "yellow underline")
        self._results.print(answer, soft_wrap=True)
        sections = {
            "May be wrong": result.doubts or result.unverified,  # a stored run may have only these
            "Notes": result.notes,
            "Working": [
                f"{_show_call(ToolCall(each.tool, each.args))} = {shorten(each.result)}"
                for each in result.working
            ],
            "Saved": result.files,
            "Sources": [str(source) for source in result.sources],
        }
        if result.basis in _BASES:
            self.say(f"({_BASES[result.basis]})")
        for title, lines in sections.items():
            if lines:
                body = "".join(f"\n  {printable(line)}" for line in lines)
                style = "yellow" if title == "May be wrong" else "dim"
                self._results.print(Text.assemble((f"\n{title}:", style), body), soft_wrap=True)

    def say(self, text: str, style: str = "dim") -> None:
        from rich.text import Text

        self._steps.print(Text(printable(text), style), soft_wrap=True)

    def _report_long_wait(self, progress: Progress) -> None:
        """Without a terminal there is no bar, only a line now and then."""
        quiet_for = time.monotonic() - self._last_plain_progress
        if not self._steps.is_interactive and quiet_for > _PLAIN_PROGRESS_SECONDS:
            self._last_plain_progress = time.monotonic()
            self.say(f"{progress.label} {_amount(progress)}".strip())

    def _now(self) -> "RenderableType":
        from rich.console import Group
        from rich.progress_bar import ProgressBar
        from rich.table import Table
        from rich.text import Text

        if self._draft:
            lines = Text(printable(self._draft[-8000:]), "bold").wrap(self._steps, self._steps.width)
            return Group(Text(), *lines[-max(1, self._steps.height - 3) :])
        progress = self._progress
        if progress.unit == "tokens" and progress.done == progress.total:
            progress = Progress("Writing")
        line = Table.grid(padding=(0, 1))
        bar = [ProgressBar(progress.total, progress.done, width=24)] if progress.total else []
        line.add_row(self._spinner, Text(printable(progress.label)), *bar, Text(_amount(progress), "dim"))
        return line


def _amount(progress: Progress) -> str:
    if not progress.total:
        return ""
    if progress.unit == "bytes":
        return f"{size_of(progress.done)} of {size_of(progress.total)}"
    left = f", about {duration_of(progress.seconds_left)} left" if progress.seconds_left else ""
    return f"{progress.done:,} of {progress.total:,}{' tokens' * (progress.unit == 'tokens')}{left}"


def _show_call(call: ToolCall) -> str:
    if len(call.args) == 1:
        return f"{call.name}({shorten(str(*call.args.values()), 300)})"
    return f"{call.name}({', '.join(f'{key}={shorten(str(value))}' for key, value in call.args.items())})"
