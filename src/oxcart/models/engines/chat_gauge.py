"""How large a chat request is and may be, where there is no tokenizer to ask."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from oxcart.core.errors import ContextOverflow
from oxcart.core.events import Notice
from oxcart.core.text import HAN, estimate_tokens
from oxcart.models.dialects.base import to_json
from oxcart.models.engines.servers import ModelServer

_ASSUMED_WINDOW, _OLLAMAS_WINDOW = 16384, 4096
_FAR_OVER = 1.5
"""Times the window. Sizes are estimates, so a nearer case is left to the server."""
_REPLY_LIMITS = ("max_tokens", "max_completion_tokens")
_FRAME_TOKENS = 4
_SAMPLE, _MOST_SURCHARGE = 120, 2
_AT_LEAST_A_TOKEN = re.compile(rf"[A-Za-z]+|[0-9]{{1,3}}|[{HAN}]{{1,2}}")
_USUAL_WINDOWS = [2**power for power in range(11, 18)]
_STATED_WINDOW = re.compile(
    r"(?i)(?:context (?:length|size) (?:is |of (?:only )?|\()|n_ctx(?: \(|: ))(\d{3,})"
)


class Gauge:
    """An estimate, and a window, that are corrected by what the server reports."""

    def __init__(self, name: str, server: ModelServer, window: int | None, budget: int | None) -> None:
        self._name = name
        self._server = server
        self._budget = budget
        self._is_ollama = server.kind == "ollama"
        self._window = window or (_OLLAMAS_WINDOW if self._is_ollama else budget or _ASSUMED_WINDOW)
        self._is_window_known = window is not None
        self._correction = 1.0
        self._surcharge: float | None = None
        """The tokens beyond one that a character outside ASCII takes. Some tokenizers spell Chinese out."""
        self._ask_for_the_window()

    @property
    def window(self) -> int:
        return min(self._window, self._budget or self._window)

    def size_of(self, body: Mapping[str, Any]) -> int:
        return round(self._estimate(body) * self._correction)

    def fitted(self, body: dict[str, Any]) -> dict[str, Any]:
        """With its reply limited to the room that is left."""
        if self._is_ollama and self._surcharge is None:
            self._find_surcharge(body)
        size = self.size_of(body)
        if self._budget and size > self._budget:
            raise ContextOverflow(
                f"The prompt (about {size:,} tokens) is over the context budget ({self._budget:,})."
                " Shorten it, or raise the budget."
            )
        if (room := self.window - size) > 0:
            return body | {name: min(body[name], room) for name in _REPLY_LIMITS if name in body}
        # Ollama refuses nothing: it drops the first messages in silence.
        if (self._is_ollama and room < 0) or (self._is_window_known and size > self.window * _FAR_OVER):
            raise ContextOverflow(
                f"The prompt (about {size:,} tokens) does not fit the model's window ({self.window:,})."
                f" Shorten it{', or raise OLLAMA_CONTEXT_LENGTH' * self._is_ollama}."
            )
        return body

    def learn_from_reply(self, body: Mapping[str, Any], read: int) -> Iterator[Notice]:
        self._ask_for_the_window()
        if self._was_cut(body, read):
            self._window = min(self._window, next((each for each in _USUAL_WINDOWS if each >= read), read))
            yield Notice(
                f"The server read only {read:,} tokens of a longer prompt, so the rest was"
                " probably cut and the answer may be wrong. For Ollama, raise OLLAMA_CONTEXT_LENGTH."
            )
        else:
            ratio = read / self._estimate(body)
            # A count that no tokenizer could give is a placeholder, or leaves out what was cached.
            self._correction = ratio if 0.5 <= ratio <= 4 else 1.0

    def learn_from_refusal(self, message: str) -> None:
        if stated := _STATED_WINDOW.search(message):
            self._window, self._is_window_known = min(self._window, int(stated[1])), True

    def _ask_for_the_window(self) -> None:
        """Each time, since another client may have had the model loaded with another."""
        if window := self._server.loaded_window(self._name):
            self._window, self._is_window_known = window, True

    def _estimate(self, body: Mapping[str, Any]) -> float:
        text = _text_of(body)
        plain = estimate_tokens(text) + _FRAME_TOKENS * len(body["messages"])
        return plain + self._surcharge * len(_outside_ascii(text)) if self._surcharge else plain

    def _find_surcharge(self, body: Mapping[str, Any]) -> None:
        """From a sample of the prompt, if Ollama would cut it should its characters prove costly."""
        text = _outside_ascii(_text_of(body))
        if text and self.size_of(body) + _MOST_SURCHARGE * len(text) > self._window:
            sample = text[-_SAMPLE:]
            tokens_each = self._server.count(self._name, sample) / len(sample)
            self._surcharge, self._correction = min(max(0, tokens_each - 1), _MOST_SURCHARGE), 1.0

    def _was_cut(self, body: Mapping[str, Any], read: int) -> bool:
        """Ollama cuts a prompt to its window without a word. Only the count that it reports shows it."""
        may_cut = self._is_ollama or (self._server.kind == "other" and read >= 1000)
        if not (read and may_cut):
            return False
        if any(0 <= window - read <= 8 for window in _USUAL_WINDOWS):
            return self._estimate(body) > read
        text = " ".join(message["content"] for message in body["messages"])
        return len(_AT_LEAST_A_TOKEN.findall(text)) * 0.95 > read


def _text_of(body: Mapping[str, Any]) -> str:
    calls = [message["tool_calls"] for message in body["messages"] if "tool_calls" in message]
    structure = to_json([body.get("tools"), calls]).replace('"', "")
    return " ".join([*(message["content"] for message in body["messages"]), structure])


def _outside_ascii(text: str) -> str:
    return re.sub(r"[\x00-\x7f]+", "", text)
