"""A run's result, taken from what happened and not from the model's say-so."""

from collections.abc import Sequence
from dataclasses import replace

from oxcart.context.state import RunState
from oxcart.core.errors import ContextOverflow, EngineError
from oxcart.core.events import RunResult, Status, Working
from oxcart.core.figures import Backing, figures_in, trusted_text, unverified
from oxcart.core.guidance import Situation
from oxcart.core.messages import Message, Reply, Source, ToolResult
from oxcart.core.prompting import PromptSettings
from oxcart.core.text import shorten
from oxcart.search.terms import content_terms
from oxcart.tools.results import without_notes

EXPLANATIONS = {
    Status.MAX_STEPS: "The step limit was reached, so the answer may be incomplete. Raise --max-steps.",
    Status.ANSWER_CUT_OFF: "The answer reached the limit for one reply and is cut off. Ask for less at once.",
    Status.UNREADABLE_REPLY: "The model's replies could not be read. Reword the question, or change models.",
    Status.REPEATED_CALLS: "The model kept repeating its calls. Reword the question, or change models.",
    Status.INVALID_OUTPUT: "The answer does not fit the output type. Simplify the type, or change models.",
    Status.NEEDS_APPROVAL: "A call waits for approval. Resume the run with a yes or a no.",
    Status.CANCELLED: "The run was cancelled.",
}
_ANSWERED = (Status.SUCCESS, Status.MAX_STEPS, Status.ANSWER_CUT_OFF, Status.INVALID_OUTPUT)


def outcome(
    state: RunState, prompting: PromptSettings, status: Status, error: str | None = None
) -> RunResult:
    answer = state.reply.text if state.reply and status in _ANSWERED else ""
    situation = state.situation
    notes = [*situation.evidence.notes, *(note for result in situation.results for note in result.notes)]
    files = list(dict.fromkeys(file for result in situation.results for file in result.files))
    if answer and "remember" in state.started.tools and _may_claim_a_change(answer, situation):
        notes.append("Memory was only read: nothing in it was forgotten or replaced.")
    return RunResult(
        status=status,
        answer=answer,
        run_id=state.started.run_id,
        sources=_cited(state, answer),
        unverified=unverified(answer, _with_whole_results(state)) if prompting.uses("figure_check") else [],
        usage=state.usage,
        notes=[note for note in dict.fromkeys([*state.notices, *notes]) if note not in answer],
        files=files,
        error=error or EXPLANATIONS.get(status),
        working=_working(answer, situation.results),
        plan=state.plan,
        pending=state.pending_calls[0] if status == Status.NEEDS_APPROVAL else None,
    )


def after_failure(state: RunState, prompting: PromptSettings, error: EngineError) -> RunResult:
    if state.doubted and state.awaiting == "check":
        # The first answer stands, with its figures marked.
        return outcome(replace(state, reply=state.doubted), prompting, Status.SUCCESS)
    status = Status.CONTEXT_OVERFLOW if isinstance(error, ContextOverflow) else Status.ENGINE_ERROR
    return outcome(state, prompting, status, str(error))


def after_a_stop(state: RunState, prompting: PromptSettings, draft: str, begun: Sequence[str]) -> RunResult:
    """With the text so far. `begun`: the tools under way that may have an effect."""
    error = f"{', '.join(begun)} had already begun, and may still take effect." if begun else None
    if not draft.strip():
        return outcome(state, prompting, Status.CANCELLED, error)
    so_far = outcome(replace(state, reply=Reply(draft.strip())), prompting, Status.ANSWER_CUT_OFF)
    return replace(so_far, status=Status.CANCELLED, error=EXPLANATIONS[Status.CANCELLED])


def _may_claim_a_change(answer: str, situation: Situation) -> bool:
    """Asked to forget, a model may say "Done" and call nothing. An answer that only quotes claims nothing."""
    shown = (*situation.evidence.recalled, *situation.sources)
    if not any(each.memory_id for each in shown) or situation.has_run("remember", "forget"):
        return False
    read = "\n".join([*(each.excerpt for each in shown), *(each.text for each in situation.results)])
    return not content_terms(answer) <= content_terms(read)


def _with_whole_results(state: RunState) -> list[Message]:
    """An answer that code gave is the result itself, of which a model is shown only a part."""
    if not (state.results and state.reply and state.reply.generated is None):
        return list(state.messages)
    last = state.results[-1]
    return [*state.messages, replace(last, text=f"{last.whole_text}\n{last.output}", error=None)]


def _working(answer: str, results: Sequence[ToolResult]) -> list[Working]:
    """The calls behind the answer: those that gave its figures, and those that gave them their inputs."""
    steps: list[Working] = []
    wanted, answered = answer, figures_in(answer)
    for result in reversed(results):
        lacking = Backing(trusted_text(result)).lacks(wanted)
        given = [figure for figure in dict.fromkeys(figures_in(wanted)) if figure not in lacking]
        if not result.error and (given or result.gist):
            in_answer = tuple(figure for figure in given if figure in answered)
            shown = shorten(without_notes(result), 200)
            steps.append(Working(result.call.name, result.call.args, shown, in_answer))
            wanted += f"\n{result.call.args}"
    return steps[::-1]


def _cited(state: RunState, answer: str) -> list[Source]:
    """The files that tools used whole, and the excerpts that hold the answer's figures or else its words.

    Where neither tells, every excerpt that the model saw is named. What a model wrote never is.
    """
    situation = state.situation
    seen = [each for each in (*situation.sources, *situation.evidence.recalled) if not each.by_model]
    files = [each for each in seen if each.memory_id is None]
    said = "\n".join([answer, *(str(result.call.args) for result in situation.results)])
    figures = Backing(situation.question).lacks(said)
    own_words = content_terms(said) - content_terms(situation.question)
    from_tools = (each for result in situation.results for each in result.sources)
    used = [each for each in from_tools if each in files and not each.excerpt]
    with_figures = [each for each in files if any(map(Backing(each.excerpt).holds, figures))]
    shared = {each: len(own_words & content_terms(each.excerpt)) for each in files}
    with_words = [each for each in files if shared[each] > max(shared.values()) / 2]
    only_shown = situation.evidence.tables if situation.has_run("table_query") else ()
    quoted = with_figures or ([] if used else with_words)
    cited = [*used, *(each for each in quoted if each.path not in only_shown)]
    memories = [each for each in seen if each.memory_id is not None]
    drawn_on = [each for each in memories if own_words & content_terms(each.excerpt)]
    # A saved turn may be only the same question, asked before.
    shown = [*(cited or files), *(drawn_on or (each for each in memories if not each.is_a_turn))]
    by_place: dict[str, Source] = {}
    for source in dict.fromkeys(shown):  # a long line may be several passages
        before = by_place.get(str(source))
        excerpt = f"{before.excerpt}\n{source.excerpt}".strip() if before else source.excerpt
        by_place[str(source)] = replace(source, excerpt=excerpt)
    return list(by_place.values())
