"""How large a chat request is and may be, where there is no tokenizer to ask."""

import re
from collections.abc import Mapping
from typing import Any

from oxcart.core.text import HAN, estimate_tokens
from oxcart.models.dialects.base import to_json
from oxcart.models.engines.servers import Kind

_FRAME_TOKENS = 4
_SAMPLE, _MOST_SURCHARGE = 120, 2
_AT_LEAST_A_TOKEN = re.compile(rf"[A-Za-z]+|[0-9]{{1,3}}|[{HAN}]{{1,2}}")
_USUAL_WINDOWS = [2**power for power in range(11, 18)]
_STATED_WINDOW = re.compile(
    r"(?i)(?:context (?:length|size) (?:is |of (?:only )?|\()|n_ctx(?: \(|: ))(\d{3,})"
)


class Gauge:
    """An estimate, and a window, that are corrected by what the server reports."""

    def __init__(self, kind: Kind, window: int | None, guess: int) -> None:
        self.window = window or guess
        self.is_window_known = window is not None
        self._kind = kind
        self._correction = 1.0
        self._surcharge: float | None = None
        """The tokens beyond one that a character outside ASCII takes. Some tokenizers spell Chinese out."""

    def size_of(self, body: Mapping[str, Any]) -> int:
        return round(self._estimate(body) * self._correction)

    def _estimate(self, body: Mapping[str, Any]) -> float:
        text = _text_of(body)
        plain = estimate_tokens(text) + _FRAME_TOKENS * len(body["messages"])
        return plain + self._surcharge * len(_outside_ascii(text)) if self._surcharge else plain

    def text_to_count(self, body: Mapping[str, Any]) -> str:
        """A sample of the prompt, if Ollama would cut it should its characters prove costly."""
        if self._kind != "ollama" or self._surcharge is not None:
            return ""
        text = _outside_ascii(_text_of(body))
        return text[-_SAMPLE:] if self.size_of(body) + _MOST_SURCHARGE * len(text) > self.window else ""

    def learn_from_sample(self, sample: str, count: int) -> None:
        self._surcharge = min(max(0, count / len(sample) - 1), _MOST_SURCHARGE)
        self._correction = 1.0

    def learn_from_count(self, body: Mapping[str, Any], read: int) -> None:
        ratio = read / self._estimate(body)
        # A count that no tokenizer could give is a placeholder, or leaves out what was cached.
        self._correction = ratio if 0.5 <= ratio <= 4 else 1.0

    def learn_from_refusal(self, message: str) -> None:
        if stated := _STATED_WINDOW.search(message):
            self.window, self.is_window_known = min(self.window, int(stated[1])), True

    def was_cut(self, body: Mapping[str, Any], read: int) -> bool:
        """Ollama cuts a prompt to its window without a word. Only the count that it reports shows it."""
        may_cut = self._kind == "ollama" or (self._kind == "other" and read >= 1000)
        if not (read and may_cut):
            return False
        if any(0 <= window - read <= 8 for window in _USUAL_WINDOWS):
            return self._estimate(body) > read
        text = " ".join(message["content"] for message in body["messages"])
        return len(_AT_LEAST_A_TOKEN.findall(text)) * 0.95 > read

    def learn_from_cut(self, read: int) -> None:
        self.window = min(self.window, next((each for each in _USUAL_WINDOWS if each >= read), read))


def _text_of(body: Mapping[str, Any]) -> str:
    calls = [message["tool_calls"] for message in body["messages"] if "tool_calls" in message]
    structure = to_json([body.get("tools"), calls]).replace('"', "")
    return " ".join([*(message["content"] for message in body["messages"]), structure])


def _outside_ascii(text: str) -> str:
    return re.sub(r"[\x00-\x7f]+", "", text)
