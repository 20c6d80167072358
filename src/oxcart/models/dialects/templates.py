"""How a model's turns are framed, and how text is kept from passing for that frame."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple


@dataclass(frozen=True)
class Marker:
    """Markup, which may become a special token. A plain string in a prompt never does."""

    text: str


Piece = str | Marker

_MARKUP = re.compile(r"(<[^\s<>]{1,40}>|\[/?g?[A-Z_]{3,20}\]|(?<=\[gMASK\])sop)")
_MARKER_START = re.compile(r"<(?=[|｜/]?[^\s<>]{1,40}>)|\[(?=/?g?[A-Z_]{3,20}\])")


def markup(text: str) -> list[Piece]:
    """Oxcart's own text, in which whatever looks like a marker is one."""
    return [Marker(part) if index % 2 else part for index, part in enumerate(_MARKUP.split(text)) if part]


def plain(pieces: Sequence[Piece]) -> str:
    return "".join(piece.text if isinstance(piece, Marker) else piece for piece in pieces)


def split_markers(text: str) -> list[str]:
    """Cut inside everything that looks like a marker, so that no part can be tokenized as one.

    Asking for no special tokens is not enough: llama.cpp still matches "user-defined" ones, which is
    what `<tool_call>`, `</tool_response>` and `<think>` are in Qwen's vocabulary.
    """
    cuts = [0, *(opening.end() for opening in _MARKER_START.finditer(text)), len(text)]
    return [text[start:end] for start, end in pairwise(cuts)]


def defuse_markers(text: str) -> str:
    """The same protection where a server does the tokenizing: a zero-width space in each cut."""
    return "\u200b".join(split_markers(text))


class ChatTurn(NamedTuple):
    role: str
    content: Sequence[Piece]


@dataclass(frozen=True, eq=False)
class ChatTemplate:
    roles: Mapping[str, tuple[str, str]]
    """What stands before and after a turn. A role that is missing here is framed like the user."""
    start: str = ""
    thinking: tuple[str, str] | None = None
    """For a model that can think: how a reply opens with thinking on, and with it off."""
    when_thinking: "ChatTemplate | None" = None
    """For a model whose every turn is framed otherwise with thinking on."""

    def frame(self, turns: Sequence[ChatTurn]) -> list[Piece]:
        pieces: list[Piece] = []
        for role, content in turns:
            before, after = self.roles.get(role, self.roles["user"])
            pieces += [*markup(before), *content, *markup(after)]
        return pieces

    def reply_start(self, *, think: bool) -> list[Piece]:
        thinking_on, thinking_off = self.thinking or ("", "")
        return markup(self.roles["assistant"][0] + (thinking_on if think else thinking_off))

    def reply_end(self) -> list[Piece]:
        return markup(self.roles["assistant"][1])


def _alike(before: str, after: str, *extra_roles: str) -> dict[str, tuple[str, str]]:
    """One frame for all roles. `{}` in `before` stands for the role's name."""
    return {role: (before.format(role), after) for role in ("system", "user", "assistant", *extra_roles)}


CHATML = ChatTemplate(_alike("<|im_start|>{}\n", "<|im_end|>\n"))
QWEN3 = replace(CHATML, thinking=("<think>\n", "<think>\n\n</think>\n\n"))
# SmolLM3's own template also gives today's date, which would spoil a saved prefix.
SMOLLM3 = ChatTemplate(
    {
        **CHATML.roles,
        "system": ("<|im_start|>system\nReasoning Mode: /no_think\n\n", "<|im_end|>\n"),
        "assistant": ("<|im_start|>assistant\n<think>\n\n</think>\n", "<|im_end|>\n"),
    },
    when_thinking=ChatTemplate(
        {**CHATML.roles, "system": ("<|im_start|>system\nReasoning Mode: /think\n\n", "<|im_end|>\n")},
        thinking=QWEN3.thinking,
    ),
)
LLAMA3 = ChatTemplate(
    _alike("<|start_header_id|>{}<|end_header_id|>\n\n", "<|eot_id|>", "ipython"), "<|begin_of_text|>"
)
MISTRAL = ChatTemplate(
    {"system": ("", ""), "user": ("[INST]", "[/INST]"), "assistant": ("", "</s>"), "results": ("", "")}, "<s>"
)
# In GLM's replies the first line is for a tool's name, so the model writes the line break itself.
GLM4 = ChatTemplate(
    _alike("<|{}|>\n", "", "observation") | {"assistant": ("<|assistant|>", "")}, "[gMASK]<sop>"
)
CHATGLM3 = replace(GLM4, start="[gMASK]sop")
GLM46 = replace(GLM4, thinking=("\n<think>", "\n<think></think>\n"))

Renderer = Callable[[list[dict[str, str]], bool], str]
"""A model's own chat template: from messages, and whether a reply is to follow, to a prompt."""


def derived_template(render: Renderer) -> ChatTemplate:
    """Learn any model's frame by having its template render a few placeholders."""

    def gaps(*roles: str, reply: bool = False) -> list[str]:
        """What the template writes before, between and after turns of these roles."""
        return re.split(r"@turn@", render([{"role": role, "content": "@turn@"} for role in roles], reply))

    user_end = gaps("user")[-1]
    start, _, after_reply, prompt_end = gaps("user", "assistant", "user", reply=True)
    while not prompt_end.startswith(user_end):  # a finished chat may end in a marker of its own
        user_end = plain(markup(user_end)[:-1])
    # The first marker after a reply closes it, unless it is the only one and so opens the next turn.
    markers = list(_MARKUP.finditer(after_reply))
    user_start = after_reply[markers[1].start() :] if len(markers) > 1 else after_reply
    roles = {
        "user": (user_start, user_end),
        "assistant": (prompt_end.removeprefix(user_end), after_reply.removesuffix(user_start)),
    }
    try:
        before, after, _ = gaps("system", "user")
    except Exception:  # a template refuses a role by raising whatever it likes
        before = after = ""
    if not after or not after.endswith(user_start):
        return ChatTemplate(roles, start.removesuffix(user_start))
    return ChatTemplate(roles | {"system": (before, after.removesuffix(user_start))})
