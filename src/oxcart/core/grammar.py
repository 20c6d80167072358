"""Composable grammars in GBNF, the notation with which llama.cpp constrains a reply."""

import hashlib
import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Grammar:
    """A GBNF expression and the named rules that it uses. `+` joins; a plain string is a literal."""

    expression: str
    rules: Mapping[str, str] = field(default_factory=dict)

    def __add__(self, other: "Grammar | str") -> "Grammar":
        following = _as_grammar(other)
        return Grammar(f"{self.expression} {following.expression}", {**self.rules, **following.rules})

    def __radd__(self, other: str) -> "Grammar":
        return literal(other) + self

    def to_gbnf(self) -> str:
        return "".join(
            f"{name} ::= {body}\n" for name, body in {"root": self.expression, **self.rules}.items()
        )


def literal(text: str) -> Grammar:
    # JSON's escapes are a subset of GBNF's, but for these two.
    escaped = "".join(
        f"\\x{ord(char):02x}" if char in "\b\f" else json.dumps(char, ensure_ascii=False)[1:-1]
        for char in text
    )
    return Grammar(f'"{escaped}"')


def one_of(choices: Iterable[Grammar | str]) -> Grammar:
    """Any one of the choices, as a named rule, so that using it often keeps the grammar small."""
    grammars = [_as_grammar(choice) for choice in choices]
    if not grammars:
        raise ValueError("a grammar needs at least one choice")
    body = " | ".join(dict.fromkeys(grammar.expression for grammar in grammars))
    name = "r" + hashlib.sha256(body.encode()).hexdigest()[:10]
    rules = {key: rule for grammar in grammars for key, rule in grammar.rules.items()}
    return Grammar(name, {**rules, name: body})


def repeat(item: Grammar | str, at_least: int = 0, at_most: int | None = None) -> Grammar:
    # As a rule of its own, since llama.cpp multiplies nested counts and refuses a large product.
    grammar = one_of([item])
    return Grammar(f"{grammar.expression}{{{at_least},{at_most or ''}}}", grammar.rules)


def optional(item: Grammar | str) -> Grammar:
    return repeat(item, 0, 1)


def separated(item: Grammar, separator: Grammar | str, at_most: int | None = None) -> Grammar:
    """One or more items; `at_most`, if given, is at least 2."""
    return item + repeat(separator + item, 0, at_most - 1 if at_most else None)


def text_without(marker: str) -> Grammar:
    """Any text in which `marker` does not occur. It is ASCII, and its first character does not recur."""
    first, *rest = (f"\\x{ord(char):02x}" for char in marker)  # llguidance misreads the longer escapes
    # After the first character, `partial` matches any part of the marker short of all of it, and `broken`
    # matches such a part and then a character that neither continues the marker nor starts it anew.
    partial = ""
    for char in reversed(rest[:-1]):
        partial = f"([{char}] {partial})?"
    broken = " | ".join(
        " ".join([*(f"[{char}]" for char in rest[:length]), f"[^{first}{rest[length]}]"])
        for length in range(len(rest))
    )
    start = f"([{first}] {partial})*"
    return Grammar(f"([^{first}] | {start} [{first}] ({broken}))* {start}")


def _as_grammar(item: Grammar | str) -> Grammar:
    return literal(item) if isinstance(item, str) else item
