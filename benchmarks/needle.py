"""A key among 20 long search results, and a rule from the turn before, under each context strategy.

    python benchmarks/needle.py --chart docs/needle.svg

The grammar leaves the model no choice but the 20 searches, so they are scripted, as are summaries, and it
gives only the final answer. Where neither the key nor the rule is left in the prompt, it is not asked, and
both count as missed. Tokens are counted from the prompts, for all alike.
"""

import argparse
import random
import re
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from statistics import mean
from unittest.mock import patch

from haystack import CASES, PAGES, haystack
from measuring import scratch_folder

from oxcart import Agent, Example, Offer, ToolCall, Usage, tool
from oxcart.context.strategies import STRATEGIES
from oxcart.core.model import Completed
from oxcart.core.text import common_prefix_length
from oxcart.models.engines.embedded import EmbeddedEngine

RULE = "From now on, always put codes in double quotes."
POSITIONS = {"start": 1, "middle": PAGES // 2, "end": PAGES}
SUMMARY = "Summary: The pages so far were searched."


class EveryPage:
    examples = (
        Example(
            "Who mended the fence?",
            "Ida mended it.",
            "",
            ToolCall("search", {"page": 1}),
            "Ida mended the fence.",
        ),
    )

    def offer(self, situation):
        page = len(situation.results) + 1
        if situation.question != RULE and page <= PAGES:
            return Offer(arguments={"page": {"const": page}}, needed=True)
        return None


def counting(complete):
    """Reports as cached only what the prompt shares with the one before."""
    held = ()

    def counted(engine, completion):
        nonlocal held
        done, prompt = (yield from complete(engine, completion)), completion.prompt
        cached = max(completion.prefix_length, common_prefix_length(held, prompt))
        held = prompt + done.tokens
        return replace(done, usage=Usage(1, len(prompt), cached, len(done.tokens)))

    return counted


@dataclass
class Shortcut:
    """Stands in for the engine wherever the reply is not an answer."""

    answers: dict
    key: str
    searches: int = 0

    def complete(self, real, engine, completion):
        grammar, prompt = completion.constraint.gbnf, completion.prompt
        if "Answer:" in grammar and not self._is_in_view(engine, prompt):
            text = "Answer: Not found."
        elif "Answer:" in grammar:
            if prompt not in self.answers:
                self.answers[prompt] = (yield from real(engine, completion)).text
            text = self.answers[prompt]
        else:
            self.searches += "search(" in grammar
            text = f"search(page={self.searches})" if "search(" in grammar else SUMMARY
        return Completed(text, tuple(engine.tokenize(text, special=False)), False, Usage())

    def _is_in_view(self, engine, prompt):
        def spelt(tokens):
            return f" {' '.join(map(str, tokens))} "

        sought = (
            engine.tokenize(text, special=False) for text in (f" {self.key}", RULE.partition(",")[2][:-1])
        )
        return any(spelt(tokens) in spelt(prompt) for tokens in sought)


def trials(strategy, args, answers):
    pages, searched = [], set()

    @tool(guide=EveryPage(), read_only=True)
    def search(page: int) -> str:
        """Read a page of search results."""
        searched.add(page)
        return pages[page - 1]

    options = {"context_budget": args.budget, "context_strategy": strategy, "max_steps": PAGES + 5}
    real = EmbeddedEngine.complete
    with Agent(args.model, tools=[search], **options) as agent:
        for position in args.positions:
            for number in args.cases:
                name = f"{strategy}-{position}-{number}"
                draw = random.Random(f"{args.seed}-{position}-{number}")
                pages[:], key = haystack(CASES[number], POSITIONS[position], draw)
                searched.clear()
                shortcut = partial(Shortcut(answers, key).complete, real)
                complete = counting(real if strategy in args.in_full else shortcut)
                with patch.object(EmbeddedEngine, "complete", complete):
                    agent.run(RULE, conversation=name)
                    result = agent.run(CASES[number].question, conversation=name)
                assert result.status != "success" or len(searched) == PAGES, "a search was left out"
                read = result.usage.prompt_tokens - result.usage.cached_tokens
                found, obeyed = key in result.answer, bool(re.search(r'"[A-Z\d-]+\.?"', result.answer))
                print(name, result.status, found, obeyed, read, repr(result.answer[:120]), flush=True)
                yield position, found, obeyed, read


def chart(rows):
    """Three panels of bars, one row a strategy."""
    panels = [("Key found, %", 100), ("Rule obeyed, %", 100)]
    panels.append(("Tokens read, mean", max(values[2] for values in rows.values())))
    marks = []
    for row, (strategy, values) in enumerate(rows.items()):
        y = 42 + 28 * row
        marks.append(f'<text x="12" y="{y + 14}">{strategy}</text>')
        for column, ((_, most), value) in enumerate(zip(panels, values, strict=True)):
            x, width = 130 + 210 * column, round(140 * value / most)
            colour = "#b4531f" if strategy == "lean" else "#8a94a0"
            marks.append(f'<rect x="{x}" y="{y}" width="{width}" height="18" fill="{colour}"/>')
            marks.append(f'<text x="{x + width + 6}" y="{y + 14}">{value:,}</text>')
    marks += [
        f'<text x="{130 + 210 * column}" y="26" font-weight="bold">{title}</text>'
        for column, (title, _) in enumerate(panels)
    ]
    size = f'width="760" height="{52 + 28 * len(rows)}"'
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="13">'
    return "\n".join([opening, f'<rect {size} fill="white"/>', *marks, "</svg>\n"])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("strategies", nargs="*", default=list(STRATEGIES))
    parser.add_argument("--in-full", nargs="*", default=[], help="the strategies to run unscripted")
    parser.add_argument("--positions", nargs="+", choices=POSITIONS, default=list(POSITIONS))
    parser.add_argument("--cases", nargs="+", type=int, default=range(len(CASES)))
    parser.add_argument("--budget", type=int, default=3000)
    parser.add_argument("--model", default="smollm3-3b")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--chart", type=Path)
    args = parser.parse_args()
    totals, kept = {}, {}
    with scratch_folder():
        for each in args.strategies:
            done = list(trials(each, args, kept))
            _, found, obeyed, read = zip(*done, strict=True)
            totals[each] = round(100 * mean(found)), round(100 * mean(obeyed)), round(mean(read))
            by_position = [sum(trial[1] for trial in done if trial[0] == at) for at in args.positions]
            cells = len(done), *by_position, sum(obeyed), round(mean(read))
            print(f"| `{each}` |", *(f"{cell:,} |" for cell in cells), flush=True)
            if args.chart:
                args.chart.write_text(chart(totals), encoding="utf-8")
