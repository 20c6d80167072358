"""`/context`, read from the conversation's journals."""

from oxcart.cli.chat.state import Chat
from oxcart.cli.terminal import print_table
from oxcart.core.events import ContextCompacted, ModelReplied
from oxcart.core.messages import Usage
from oxcart.core.text import count_of


def context(chat: Chat, _argument: str) -> None:
    from oxcart.context.services import estimated_size
    from oxcart.loop.loop import past_of

    model, turns = chat.loader.finish(), chat.turns
    records = [record for turn in turns for record in chat.runs.read(turn)]
    calls = [each.usage for each in records if isinstance(each, ModelReplied) and each.usage.prompt_tokens]
    compactions = [
        each
        for each in records
        if isinstance(each, ContextCompacted) and each.tokens_after < each.tokens_before
    ]
    if calls:
        used, basis = calls[-1].prompt_tokens + calls[-1].completion_tokens, "at the latest reply"
    else:
        used = sum(map(estimated_size, past_of(chat.runs, turns).view))
        basis = "estimated, without the instructions"
    print_table(
        [
            ("Conversation", f"{chat.conversation}, {count_of(len(turns), 'turn')}"),
            ("Model", f"{model.name} ({model.profile})"),
            ("Used", f"{used:,} of {model.window:,} tokens ({used / model.window:.0%}), {basis}"),
            ("Cached", _cached(calls)),
            ("Compactions", _compacted(compactions)),
        ]
    )


def _cached(calls: list[Usage]) -> str:
    if not calls:
        return "not reported yet"
    latest, total = _cached_share(calls[-1]), _cached_share(sum(calls, Usage()))
    return f"{latest:.0%} of the latest prompt, {total:.0%} over {count_of(len(calls), 'model call')}"


def _cached_share(usage: Usage) -> float:
    return usage.cached_tokens / usage.prompt_tokens


def _compacted(compactions: list[ContextCompacted]) -> str:
    if not compactions:
        return "none"
    latest = compactions[-1]
    return f"{len(compactions)}, the latest from {latest.tokens_before:,} to {latest.tokens_after:,} tokens"
