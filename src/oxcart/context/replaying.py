"""A run's state from messages that come from elsewhere, and not from a journal."""

from collections.abc import Sequence

from oxcart.context.rounds import unpaired_call
from oxcart.context.state import Past, RunState
from oxcart.core.errors import InputError
from oxcart.core.events import EvidenceGathered, HintGiven, ModelReplied, RunStarted, ToolFinished
from oxcart.core.messages import Evidence, Hint, Message, Question, Reply, ToolResult, Usage


def state_after(messages: Sequence[Message]) -> RunState:
    """The state of a run that has had these messages, and whose next step is a reply."""
    questions = [(at, each) for at, each in enumerate(messages) if isinstance(each, Question)]
    if not questions or isinstance(messages[-1], Reply):
        raise InputError("The messages must hold a question, and end with that or with a tool's result.")
    if tool := unpaired_call(messages):
        raise InputError(f"The messages part a call of {tool} from its result. Give both, or neither.")
    start, question = questions[-1]
    earlier = tuple(messages[:start])
    state = RunState.after(Past(earlier, earlier), RunStarted("", question.text, "", "", "", ()))
    state.apply(EvidenceGathered(Evidence(question.evidence)))
    for message in messages[start + 1 :]:
        match message:
            case Reply():
                state.apply(ModelReplied(message, Usage()))
            case ToolResult():
                state.apply(ToolFinished(message))
            case Hint(text):
                state.apply(HintGiven(text))
    return state
