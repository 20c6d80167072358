"""A Chinese question put into English, so that it can be matched to tools that are described in English."""

from collections.abc import Iterator

from oxcart.agent.compacting import BudgetedModel
from oxcart.agent.schema_guide import needs_english
from oxcart.context.state import RunState
from oxcart.core.events import Event, QuestionTranslated
from oxcart.core.grammar import Grammar
from oxcart.core.model import Form, Preamble, Request
from oxcart.core.profile import Profile
from oxcart.tools.toolbox import Toolbox

_OPENING = 'In English, the question is: "'
_FORM = Form(grammar=_OPENING + Grammar(r'[^\n"]{1,300}') + '"')


def is_due(state: RunState, profile: Profile, toolbox: Toolbox) -> bool:
    is_wanted = profile.guided and profile.uses("translation") and state.in_english is None
    return is_wanted and needs_english(state.started.prompt, toolbox)


def translate(state: RunState, model: BudgetedModel, preamble: Preamble) -> Iterator[Event]:
    replied = yield from model.reply(Request(preamble, form=_FORM), state)
    yield QuestionTranslated(replied.reply.text.removeprefix(_OPENING).removesuffix('"'), replied.usage)
