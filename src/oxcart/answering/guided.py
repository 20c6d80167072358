"""Guidance for a small model: it picks a step from examples, under a grammar, and code carries the result."""

from collections.abc import Generator, Sequence
from dataclasses import dataclass, replace
from pathlib import PurePath

from oxcart.answering import messages, own_tools
from oxcart.answering.guidance import Native
from oxcart.answering.messages import is_not_found, say
from oxcart.answering.offers import offer_of
from oxcart.answering.prefix import lasting_start, with_examples
from oxcart.answering.results import COMPUTING, as_answer, is_empty
from oxcart.context.state import RunState
from oxcart.core.errors import ErrorCode
from oxcart.core.events import (
    AttemptDropped,
    DropReason,
    Event,
    HintGiven,
    ModelReplied,
    RunResult,
    TextDelta,
    ToolsShortlisted,
)
from oxcart.core.figures import unverified
from oxcart.core.guidance import Offer
from oxcart.core.messages import Message, Reply, ToolResult, Usage
from oxcart.core.model import Preamble, Request
from oxcart.core.text import is_question, mentions, shorten
from oxcart.files.tables.kinds import NO_SUCH_CELL
from oxcart.loop.compacting import BudgetedModel
from oxcart.loop.guards import RETRIES, is_repeat, may_correct

_TRY_AGAIN = "Write a different one."
_INSTEAD = {
    "code_executor": "Write it in Python instead, and print the result.",
    "table_query": "Write it as a query instead.",
}


@dataclass(frozen=True)
class Guided(Native):
    results_answer: bool = True
    """False where the model must word the answer: for a prompt or a plan, or to go on with other tools."""
    has_examples: bool = True

    def preamble_for(self, messages: Sequence[Message]) -> Preamble:
        return with_examples(self.preamble, self.toolbox, messages) if self.has_examples else self.preamble

    def intervention(self, state: RunState) -> Event | None:
        unlisted = [tool for tool in own_tools.unguided(self.toolbox) if tool.name in self.preamble.unlisted]
        if unlisted and not state.has_shortlist:
            return ToolsShortlisted(own_tools.shortlist(unlisted, state.started.prompt))
        if not (state.reply and may_correct(state, self.prompting)):
            return None
        if reason := self._reason_to_drop(state.reply, state):
            return AttemptDropped(reason)
        if state.reply_results and not state.pending_calls and _may_retry(state):
            tool = self._tool_for_retry(state)
            return HintGiven(_TRY_AGAIN if tool == state.results[-1].call.name else _INSTEAD[tool])
        return None

    def reply(self, state: RunState, model: BudgetedModel) -> Generator[Event, None, ModelReplied]:
        if answer := self._answer_by_code(state):
            yield TextDelta(answer)
            return ModelReplied(Reply(answer), Usage())
        replied = yield from model.reply(self._request(state), state)
        return replace(replied, reply=own_tools.without_repeats(replied.reply, self.toolbox))

    def checked(self, result: RunResult, state: RunState) -> RunResult:
        result = super().checked(result, state)
        evidence, question = state.situation.evidence, state.started.prompt
        if state.awaiting == "format" or not result.answer:
            return result
        has_computed = any(each.call.name in COMPUTING and not each.error for each in state.results)
        has_nothing_else = is_not_found(result.answer) or not (evidence.named or has_computed)
        if evidence.missing and not result.files and has_nothing_else:
            absent = [note for note in evidence.notes if any(name in note for name in evidence.missing)]
            notes = [each for each in result.notes if each not in absent]
            bare = replace(result, sources=[], unverified=[], working=[], doubts=[], notes=notes)
            return replace(bare, answer=" ".join(absent), basis="not found")
        if result.basis == "general knowledge" and evidence.sources and is_question(question):
            return replace(result, answer=say(messages.GENERAL, question, result.answer))
        if self.results_answer and result.answer in messages.NOT_FOUND:  # copied from either example
            return replace(result, answer=say(messages.NOT_FOUND, question))
        return result

    def _reason_to_drop(self, reply: Reply, state: RunState) -> DropReason | None:
        """A small model would repeat a complaint as its answer, so such a reply leaves its view instead."""
        if len(state.drops) >= RETRIES:
            return None
        if not (state.reply_results or state.running) and is_repeat(state, self.toolbox):
            return "repeated_call"
        if reply.problem:
            return "unreadable_reply"
        if reply.calls or state.drops or state.awaiting or not self.prompting.uses("figure_check"):
            return None
        # A year is known, and not worked out.
        doubted = [each for each in unverified(reply.text, state.messages) if not _is_a_year(each)]
        can_do_better = reply.generated and not any(each.call.name in COMPUTING for each in state.results)
        if doubted and can_do_better and self._harmless(self._offers(state, reserves=True)):
            return "unverified_figure"
        return None

    def _request(self, state: RunState) -> Request:
        # If a reply stands, `state.drops` came before it and have no bearing on this request.
        drops = [] if state.reply else state.drops
        is_retry, attempt = _may_retry(state), sum(each != "unverified_figure" for each in drops)
        preamble, lasting = self.preamble_for(state.messages), lasting_start(state.view.messages)
        request = Request(preamble, parallel=self.parallel, attempt=attempt, lasting=lasting)
        if state.last_chance or ("repeated_call" in drops and not is_retry):
            return request
        if not self.prompting.uses("narrowing"):
            return replace(request, offers={tool.name: Offer() for tool in self.preamble.tools})
        is_pressed = "unverified_figure" in drops
        offers = self._offers(state, reserves=is_pressed)
        if is_retry:
            tool = self._tool_for_retry(state)
            wanted = {tool: offers[tool]} if tool in offers else {}
        elif is_pressed:
            wanted = self._harmless(offers)
        else:
            wanted = {name: offer for name, offer in offers.items() if offer.needed}
        # A tool that may have an effect is never forced, not even as one choice of several.
        may_answer = not wanted or self._harmless(wanted) != wanted
        return replace(request, offers=wanted or offers, may_answer=may_answer)

    def _tool_for_retry(self, state: RunState) -> str:
        """What the calculator cannot read is mostly on a table's columns, or is Python already."""
        last = state.results[-1]
        if not (last.error and last.error.code == ErrorCode.INVALID_EXPRESSION):
            return last.call.name
        formula = str(last.call.args).lower()
        has_column = any(mentions(formula, name.strip('"')) for name in state.situation.evidence.names)
        other = "table_query" if has_column else "code_executor"
        return other if any(tool.name == other for tool in self.toolbox) else last.call.name

    def _offers(self, state: RunState, *, reserves: bool) -> dict[str, Offer]:
        situation, offers = state.situation, {}
        for tool in (*self.toolbox, *self.toolbox.helpers):
            if tool.guide:
                offer = tool.guide.offer(situation)
            else:
                offer = offer_of(tool.name, situation) if tool.is_built_in else Offer(several=True)
            if offer and (reserves or not offer.in_reserve):
                offers[tool.name] = offer
        return offers

    def _harmless(self, offers: dict[str, Offer]) -> dict[str, Offer]:
        tools = (*self.toolbox, *self.toolbox.helpers)
        names = {tool.name for tool in tools if tool.policy.read_only and not tool.policy.needs_approval}
        return {name: offer for name, offer in offers.items() if name in names}

    def _answer_by_code(self, state: RunState) -> str | None:
        if not (self.results_answer and state.results and self.prompting.uses("result_in_answer")):
            return None
        last, question = state.results[-1], state.started.prompt
        if _wants_a_missing_file(state):
            return say(messages.NOT_FOUND, question)
        if _may_retry(state) and not state.last_chance:
            return None
        if last.error and last.call.name in COMPUTING:
            return say(messages.FAILED, question, shorten(last.error.message, 200))
        evidence = state.situation.evidence
        is_still_to_write = evidence.missing and evidence.named and not last.files
        return None if is_still_to_write else as_answer(last, question)


def _may_retry(state: RunState) -> bool:
    """A repeat of a failed call counts as a try."""
    if not (state.results and _has_failed(state.results[-1])) or _wants_a_missing_file(state):
        return False
    tries = state.usage.model_calls - sum(not _has_failed(each) for each in state.results)
    return tries <= RETRIES


def _wants_a_missing_file(state: RunState) -> bool:
    """The last call tried to read it, so it is no file to write. Another try would stand in for it."""
    last, evidence = state.results[-1], state.situation.evidence
    if not (last.error and last.error.code == ErrorCode.NOT_FOUND):
        return False
    cause, given = last.error.message.partition(". ")[0], str(last.call.args)
    found = {PurePath(name).stem for name in evidence.named}
    missing = (PurePath(name) for name in evidence.missing if name != last.call.args.get("output_filename"))
    names = (each.name if each.stem in found else each.stem for each in missing)
    return any(mentions(cause, name) and mentions(given, name) for name in names)


def _has_failed(result: ToolResult) -> bool:
    """Whether a query, a formula or a program failed, or found nothing where that may be a slip."""
    is_a_misspelling = result.gist == ("0",) and any(note.startswith(NO_SUCH_CELL) for note in result.notes)
    return result.call.name in COMPUTING and bool(result.error or is_empty(result) or is_a_misspelling)


def _is_a_year(figure: str) -> bool:
    return len(figure) == 4 and figure.isdigit() and figure < "2100"
