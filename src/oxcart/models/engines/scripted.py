"""An engine that says what it is told to, for tests."""

import re
from collections.abc import Callable, Generator, Iterable, Sequence
from functools import lru_cache

from oxcart.core.errors import EngineError
from oxcart.core.events import Live, TextDelta
from oxcart.core.messages import Usage
from oxcart.core.model import Completed, Completion
from oxcart.core.text import common_prefix_length

_WORD = re.compile(r" ?[A-Za-z]{1,8}|.", re.DOTALL)
_MARKER = re.compile(r"<[^<>]+>|\[[^\[\]]+\]|[^<\[]+")
_Scripted = str | BaseException


class ScriptedEngine:
    """Replies with the given texts in order, written in the dialect of the agent's profile.

    A function in their place is given each prompt, and returns the reply.

    An exception in the script is raised in its turn. Like llama.cpp, the engine counts as cached the tokens
    that a prompt shares with the previous prompt and reply. It records grammars and does not enforce them.
    """

    name = "scripted"
    fingerprint = "scripted"

    def __init__(
        self, replies: Iterable[_Scripted] | Callable[[str], _Scripted], *, context_size: int = 16384
    ) -> None:
        self.context_size = context_size
        self.completions: list[Completion] = []
        """Every request so far."""
        self._replies = replies if callable(replies) else iter(replies)
        self._cached: tuple[int, ...] = ()

    @property
    def prompts(self) -> list[str]:
        """Every prompt so far, as text."""
        return list(map(_text_in, self.completions))

    def tokenize(self, text: str, *, special: bool) -> Sequence[int]:
        return tuple(map(_token_of, (_MARKER if special else _WORD).findall(text)))

    def complete(self, completion: Completion) -> Generator[Live, None, Completed]:
        self.completions.append(completion)
        if callable(self._replies):
            reply = self._replies(_text_in(completion))
        else:
            reply = next(self._replies, EngineError("The scripted engine has no reply left."))
        if isinstance(reply, BaseException):
            raise reply
        for stop in completion.stop:
            reply = "".join(reply.partition(stop)[:2])
        whole = self.tokenize(reply, special=False)
        tokens = tuple(whole[: completion.max_tokens])
        cached = common_prefix_length(self._cached, completion.prompt)
        self._cached = completion.prompt + tokens
        for token in tokens:
            yield TextDelta(_text_of(token))
        usage = Usage(1, len(completion.prompt), cached, len(tokens))
        return Completed("".join(map(_text_of, tokens)), tokens, len(tokens) < len(whole), usage)

    def close(self) -> None:
        pass


@lru_cache(maxsize=4096)
def _token_of(text: str) -> int:
    """A token is its own bytes, so that it means the same in every process without a vocabulary."""
    return int.from_bytes(b"\x01" + text.encode(errors="surrogatepass"))


def _text_in(completion: Completion) -> str:
    return "".join(map(_text_of, completion.prompt))


@lru_cache(maxsize=4096)
def _text_of(token: int) -> str:
    return token.to_bytes((token.bit_length() + 7) // 8)[1:].decode(errors="surrogatepass")
