"""A conversation as Markdown, with what the chat shows beside each answer, in each question's language."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from oxcart.answering.messages import say
from oxcart.core.events import Status
from oxcart.core.messages import Source
from oxcart.files.conversion.exporting import markdown_text
from oxcart.web.history import OVERTAKEN, Run

_UNFINISHED = ("This answer was not finished.", "这个回答没有完成。")
_GOING_ON = ("This answer is still being worked on.", "这个回答还在进行中。")
_ENDINGS = {
    Status.CANCELLED: ("This answer was stopped before its end.", "这个回答在完成之前被停止了。"),
    Status.NEEDS_APPROVAL: ("{} waits for approval, and has not been run.", "{} 在等待批准，还没有执行。"),
    OVERTAKEN: ("{} was not run, since the conversation went on.", "对话已经继续，{} 没有执行。"),
    "queued": _GOING_ON,
    "running": _GOING_ON,
}
_DOUBT = ("May be wrong: {}", "可能有误：{}")
_FILES = ("Files written: {}", "写出的文件：{}")


def as_markdown(turns: Iterable[Run]) -> str:
    return "\n\n".join(block for run in turns for block in _blocks(run) if block) + "\n"


def _blocks(run: Run) -> Iterator[str]:
    result = run.events[-1]["result"] if run.events and run.events[-1]["type"] == "run_finished" else {}
    yield f"## {markdown_text(run.prompt)}"
    yield run.answer
    if run.status != Status.SUCCESS:
        waiting = result.get("pending")
        ending = say(_ENDINGS.get(run.status, _UNFINISHED), run.prompt, waiting and waiting["name"])
        yield f"> {markdown_text(ending if waiting or not run.error else f'{ending} {run.error}')}"
    if files := ", ".join(Path(each).name for each in result.get("files", ())):
        yield say(_FILES, run.prompt, markdown_text(files))
    if run.answer:
        yield from (say(_DOUBT, run.prompt, markdown_text(each)) for each in result.get("doubts", ()))
        yield "\n".join(f"- {markdown_text(str(Source(**each)))}" for each in result.get("sources", ()))
