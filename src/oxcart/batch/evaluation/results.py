"""What became of each task, kept as it comes so that an evaluation can be resumed."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from statistics import mean
from typing import Any

from pydantic import TypeAdapter

from oxcart.core.errors import StorageError
from oxcart.core.messages import Usage
from oxcart.core.system.storage import refuse_if_newer, replacing, storing

VERSION = 1
_HEADER = json.dumps({"format": "oxcart-eval", "version": VERSION}).encode() + b"\n"


@dataclass(frozen=True)
class Score:
    setup: str
    id: str
    digest: str
    category: str
    lang: str
    prompt: str
    expected: dict[str, Any]
    right: bool
    status: str
    answer: str
    unverified: list[str]
    usage: Usage
    seconds: float
    run_id: str
    trace: list[tuple[str, str]]
    """Each step's kind and text."""
    doubts: list[str] = field(default_factory=list)
    not_found: bool = False
    """The answer says that the files do not tell."""

    @property
    def is_flagged(self) -> bool:
        is_given_up = self.not_found and not self.expected.get("absent")
        return bool(self.status != "success" or self.unverified or self.doubts or is_given_up)

    @property
    def tokens_read(self) -> int:
        return self.usage.prompt_tokens - self.usage.cached_tokens


_OUTCOME = TypeAdapter(Score)


class ResultsFile:
    def __init__(self, folder: Path) -> None:
        self.path = folder / "results.jsonl"

    def read(self) -> list[Score]:
        try:
            header, *lines, _torn = self.path.read_bytes().split(b"\n")
            refuse_if_newer(self.path, json.loads(header)["version"], VERSION)
            return [_OUTCOME.validate_json(line) for line in lines]
        except FileNotFoundError:
            return []
        except (ValueError, LookupError, TypeError) as error:
            raise StorageError(f"{self.path} is damaged. Choose another folder with --out.") from error

    def rewrite(self, outcomes: Sequence[Score]) -> None:
        with storing(self.path.parent, "--out"):
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with replacing(self.path) as temporary:
                temporary.write_bytes(
                    _HEADER + b"".join(_OUTCOME.dump_json(each) + b"\n" for each in outcomes)
                )

    def append(self, outcome: Score) -> None:
        with storing(self.path.parent, "--out"), self.path.open("ab") as file:
            file.write(_OUTCOME.dump_json(outcome) + b"\n")


@dataclass(frozen=True)
class ScoreSummary:
    setup: str
    right: int
    total: int
    by_category: dict[str, tuple[int, int]]
    """Right, and total."""
    wrong_unflagged: int
    """Wrong, yet a success with no doubt, and no word that nothing was found."""
    right_flagged: int
    mean_tokens_read: float
    mean_tokens_written: float
    mean_model_calls: float
    mean_seconds: float
    share_outside_engine: float
    right_per_minute: float


def summarise(outcomes: Sequence[Score]) -> list[ScoreSummary]:
    setups = dict.fromkeys(outcome.setup for outcome in outcomes)
    return [_summary(setup, [each for each in outcomes if each.setup == setup]) for setup in setups]


def _summary(setup: str, outcomes: Sequence[Score]) -> ScoreSummary:
    totals = Counter(each.category for each in outcomes)
    rights = Counter(each.category for each in outcomes if each.right)
    right = rights.total()
    seconds = sum(each.seconds for each in outcomes) or 1e-9
    return ScoreSummary(
        setup=setup,
        right=right,
        total=len(outcomes),
        by_category={category: (rights[category], total) for category, total in totals.items()},
        wrong_unflagged=sum(not (each.right or each.is_flagged) for each in outcomes),
        right_flagged=sum(each.right and each.is_flagged for each in outcomes),
        mean_tokens_read=round(mean(each.tokens_read for each in outcomes), 1),
        mean_tokens_written=round(mean(each.usage.completion_tokens for each in outcomes), 1),
        mean_model_calls=round(mean(each.usage.model_calls for each in outcomes), 2),
        mean_seconds=round(seconds / len(outcomes), 2),
        share_outside_engine=round(
            max(0, 1 - sum(each.usage.engine_seconds for each in outcomes) / seconds), 3
        ),
        right_per_minute=round(right * 60 / seconds, 2),
    )
