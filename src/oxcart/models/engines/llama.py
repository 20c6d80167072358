"""llama.cpp's server at token level, whether Oxcart started it or the user did."""

import math
import re
from collections.abc import Generator, Sequence
from contextlib import closing
from typing import Any

from oxcart.core.events import Live, Progress, TextDelta
from oxcart.core.messages import Usage
from oxcart.core.model import Completed, Completion
from oxcart.models.engines.http import DONE, JsonClient

_WORD_TRIGGER = 1
_LABEL = re.compile(r"[^:(]*[:(]")
"""It only picks the kind of a reply, and may be forced, so it does not count in the likelihood."""


class LlamaEngine:
    def __init__(self, name: str, client: JsonClient, fingerprint: str, context_size: int) -> None:
        self.name = name
        self.fingerprint = fingerprint
        self.context_size = context_size
        self.client = client

    def close(self) -> None:
        self.client.close()

    def tokenize(self, text: str, *, special: bool) -> Sequence[int]:
        return tuple(self._post("/tokenize", {"content": text, "parse_special": special})["tokens"])

    def _post(self, path: str, body: dict[str, Any]) -> Any:
        return self.client.post(path, body | {"model": self.name})  # a router goes by the name

    def render(self, messages: list[dict[str, str]], reply: bool) -> str:
        """The messages in the model's own chat template."""
        body = {
            "messages": messages,
            "add_generation_prompt": reply,
            "chat_template_kwargs": {"enable_thinking": False},
        }
        # The server leaves out the first token, which it would add when tokenizing.
        added = self._post("/tokenize", {"content": "", "add_special": True, "with_pieces": True})
        first = "".join(token["piece"] for token in added["tokens"][:1])
        return first + str(self._post("/apply-template", body)["prompt"])

    def complete(self, completion: Completion) -> Generator[Live, None, Completed]:
        return self._generate(completion)

    def _generate(self, completion: Completion, label: str = "Reading") -> Generator[Live, None, Completed]:
        text = ""
        tokens: list[int] = []
        counted = 0
        chances: list[float] = []
        in_doubt = False  # whether `tokens` may differ from those that the engine generated
        body = _request_body(completion) | {"model": self.name}
        with closing(self.client.stream("/completion", body)) as chunks:
            for chunk in filter(lambda chunk: chunk is not DONE, chunks):
                if progress := chunk.get("prompt_progress"):
                    done, total = (progress[key] - progress["cache"] for key in ("processed", "total"))
                    yield Progress(label, done, total, "tokens")
                elif chunk["stop"]:
                    if in_doubt:
                        tokens[:-1] = self._tokens_after(completion) or tokens[:-1]
                    text += chunk["stopping_word"]
                    written = tuple(tokens[:-1] if chunk["stop_type"] == "eos" else tokens)
                    cut_off = chunk["stop_type"] not in ("eos", "word")
                    likelihood = math.exp(sum(chances)) if chances else None
                    return Completed(text, written, cut_off, _usage(chunk), likelihood)
                else:
                    tokens += self._tokens_of(chunk, chunk["tokens_predicted"] - counted)
                    counted = chunk["tokens_predicted"]
                    in_doubt |= len(tokens) != counted or "\ufffd" in chunk["content"]
                    text += chunk["content"]
                    if _LABEL.match(text):
                        chances += [each["logprob"] for each in chunk.get("completion_probabilities", ())]
                    if completion.max_tokens:
                        yield TextDelta(chunk["content"])
        raise self.client.broke_off()

    def _tokens_of(self, chunk: dict[str, Any], expected: int) -> Sequence[int]:
        """A stream leaves out the tokens that end inside a character, which Chinese is full of."""
        if len(chunk["tokens"]) == expected or not chunk["content"]:
            return list(chunk["tokens"])
        return self.tokenize(chunk["content"], special=False)

    def _tokens_after(self, completion: Completion) -> list[int]:
        """The reply as the engine holds it, without its last token, if that can be found out."""
        return []


def _request_body(completion: Completion) -> dict[str, Any]:
    sampling = completion.sampling
    body: dict[str, Any] = {
        "prompt": completion.prompt,
        "n_predict": completion.max_tokens,
        "temperature": sampling.temperature,
        "top_p": sampling.top_p,
        "top_k": sampling.top_k,
        "min_p": 0.0,
        "n_probs": 1 if completion.is_bound_throughout else 0,
        "seed": -1 if sampling.seed is None else sampling.seed,
        "logit_bias": [[token, False] for token in completion.banned],
        "preserved_tokens": completion.markers,
        "stop": completion.stop,
        "cache_prompt": True,
        "stream": True,
        "return_tokens": True,
        "return_progress": True,
    }
    if completion.slot is not None:
        body["id_slot"] = completion.slot
    if (constraint := completion.constraint) and constraint.schema:
        body["json_schema"] = constraint.schema
    elif constraint:
        body["grammar"] = constraint.gbnf
        if constraint.trigger:
            body["grammar_lazy"] = True
            body["grammar_triggers"] = [{"type": _WORD_TRIGGER, "value": constraint.trigger}]
    return body


def _usage(last_chunk: dict[str, Any]) -> Usage:
    timings = last_chunk["timings"]
    return Usage(
        model_calls=1,
        prompt_tokens=timings["cache_n"] + timings["prompt_n"],
        cached_tokens=timings["cache_n"],
        completion_tokens=timings["predicted_n"],
        engine_seconds=round((timings["prompt_ms"] + timings["predicted_ms"]) / 1000, 3),
    )
