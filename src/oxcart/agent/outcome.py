"""A run's result, taken from what happened and not from the model's say-so."""

from oxcart.agent.figures import backed_by, figures_in, unverified
from oxcart.context.state import RunState
from oxcart.core.events import RunResult, Status
from oxcart.core.messages import Source
from oxcart.core.profile import Profile

_EXPLANATIONS = {
    Status.MAX_STEPS: "The step limit was reached, so the answer may be incomplete. Raise --max-steps.",
    Status.ANSWER_CUT_OFF: "The answer reached the limit for one reply and is cut off. Ask for less at once.",
    Status.UNREADABLE_REPLY: "The model's replies could not be read. Reword the question, or change models.",
    Status.REPEATED_CALLS: "The model kept repeating its calls. Reword the question, or change models.",
    Status.INVALID_OUTPUT: "The answer does not fit the output type. Simplify the type, or change models.",
    Status.NEEDS_APPROVAL: "A call waits for approval. Resume the run with a yes or a no.",
    Status.CANCELLED: "The run was cancelled.",
}
_ANSWERED = (Status.SUCCESS, Status.MAX_STEPS, Status.ANSWER_CUT_OFF, Status.INVALID_OUTPUT)


def outcome(state: RunState, profile: Profile, status: Status, error: str | None = None) -> RunResult:
    answer = state.reply.text if state.reply and status in _ANSWERED else ""
    situation = state.situation
    notes = [*situation.evidence.notes, *(note for result in situation.results for note in result.notes)]
    return RunResult(
        status=status,
        answer=answer,
        run_id=state.started.run_id,
        sources=_cited(state, answer),
        unverified=unverified(answer, state.messages) if profile.figure_check else [],
        usage=state.usage,
        notes=list(dict.fromkeys([*state.notices, *notes])),
        files=list(dict.fromkeys(file for result in situation.results for file in result.files)),
        error=error or _EXPLANATIONS.get(status),
        plan=state.plan,
        pending=state.pending_calls[0] if status == Status.NEEDS_APPROVAL else None,
    )


def _cited(state: RunState, answer: str) -> list[Source]:
    """The files that tools used whole, and the excerpts that hold a figure of the answer or of a call.

    Where figures do not tell, every excerpt that the model saw is named.
    """
    situation = state.situation
    said = "\n".join([answer, *(str(result.call.args) for result in situation.results)])
    figures = set(figures_in(said)) - set(backed_by(figures_in(said), situation.question))
    cited = [
        source for source in situation.sources if not source.excerpt or backed_by(figures, source.excerpt)
    ]
    return list({str(source): source for source in cited or situation.sources}.values())
