"""Tokens that a grammar forces are appended unsampled, and the reply stays what the server would write."""

from dataclasses import replace

import pytest

from oxcart.core.events import TextDelta
from oxcart.core.model import Completion, Constraint, Sampling
from oxcart.engines.binding import Binding, Unfollowable
from oxcart.engines.embedded import EmbeddedEngine
from oxcart.engines.llama_process import LlamaProcess
from oxcart.engines.prefix_cache import PrefixCache
from oxcart.models.gguf_header import read_header

pytestmark = pytest.mark.engine

PROMPT = "<|im_start|>user\nWhat colour is the sky?<|im_end|>\n<|im_start|>assistant\n"
CHOICE = 'root ::= "On a clear day the sky is " ("purple" | "blue") " from end to end."'


@pytest.fixture(scope="module")
def engine(small_model, tmp_path_factory):
    cache = PrefixCache(tmp_path_factory.mktemp("prefixes"))
    started = EmbeddedEngine(
        "small", LlamaProcess(read_header(small_model), 512, cache.folder, 1), cache, 512, None
    )
    yield started
    started.close()


def written(engine, gbnf, **changes):
    """The reply, and the pieces in which it came."""
    completion = Completion(engine.tokenize(PROMPT, special=True), 0, 24, constraint=Constraint(gbnf))
    events, pieces = engine.complete(replace(completion, **changes)), []
    while True:
        try:
            event = next(events)
        except StopIteration as end:
            return end.value, pieces
        if isinstance(event, TextDelta):
            pieces.append(event.text)


def by_the_server(engine, gbnf):
    return written(engine, gbnf, stop=("never written",))[0]


def test_forced_stretches_come_whole_and_the_model_still_chooses(engine):
    reply, pieces = written(engine, CHOICE)
    assert reply.text == "".join(pieces) == "On a clear day the sky is blue from end to end."
    assert (len(pieces), reply.cut_off) == (3, False)
    assert reply.tokens == engine.tokenize(reply.text, special=False)


@pytest.mark.parametrize(
    "gbnf",
    [
        'root ::= "The sky" [a-z ]{1,20} "."',
        'root ::= "The sky is blue" ("." | " and" [^\\n]*)?',
        'root ::= "The sky is " nested "."\nnested ::= "blue" | "(" nested ")"',
    ],
    ids=["free text", "an open end", "recursion"],
)
def test_the_reply_is_the_one_that_the_server_writes(engine, gbnf):
    (reply, pieces), expected = written(engine, gbnf), by_the_server(engine, gbnf)
    assert (reply.text, "".join(pieces), reply.cut_off) == (expected.text, expected.text, expected.cut_off)


def test_a_choice_may_fall_inside_a_character(engine):
    reply, pieces = written(engine, 'root ::= ("鳕" | "鲱") "鱼和" ("鳗" | "鲈") "鱼"')
    assert reply.text == "".join(pieces)
    assert reply.text in {f"{first}鱼和{second}鱼" for first in "鳕鲱" for second in "鳗鲈"}
    assert engine.client.post("/detokenize", {"tokens": reply.tokens})["content"] == reply.text


def test_a_forced_stretch_stops_at_the_token_limit(engine):
    reply, _ = written(engine, CHOICE, max_tokens=3)
    assert (reply.text, reply.cut_off) == ("On a clear", True)


def test_a_banned_token_stays_banned(engine):
    reply, _ = written(engine, CHOICE, banned=engine.tokenize(" blue", special=False))
    assert set(reply.tokens).isdisjoint(engine.tokenize(" blue", special=False))


def test_a_sampled_reply_is_left_to_the_server(engine):
    reply, pieces = written(engine, CHOICE, sampling=Sampling(temperature=0.7, seed=1))
    assert len(pieces) >= len(reply.tokens)


def test_a_grammar_that_is_given_up_midway_is_left_to_the_server(engine, monkeypatch):
    def give_up(self):
        raise Unfollowable("out of fuel")

    monkeypatch.setattr(Binding, "allowed", give_up)
    reply, pieces = written(engine, CHOICE)
    assert (reply.text, pieces) == (by_the_server(engine, CHOICE).text, ["On a clear day the sky is"])


def test_ctrl_c_while_forced_text_is_tokenized_is_not_swallowed(engine, monkeypatch):
    post = engine.client.post

    def interrupted(path, body):
        if "unseen" in body.get("content", ""):
            raise KeyboardInterrupt
        return post(path, body)

    monkeypatch.setattr(engine.client, "post", interrupted)
    with pytest.raises(KeyboardInterrupt):
        written(engine, 'root ::= "A text as yet unseen " [a-z]')
