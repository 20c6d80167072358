"""A memory's passages, with when and by whom each was said, and what was said around it."""

from collections import Counter

import numpy as np

from oxcart.memory.index import Index
from oxcart.memory.passages import Details
from oxcart.search.corpus import Corpus

_SAME_SITTING_SECONDS = 600
_ROW = np.dtype([("number", "i8"), *zip(Details._fields, ("i4", "i4", "?", "?", "?", "f8"), strict=True)])


class Timeline(Corpus):
    index: Index

    def __init__(self, index: Index) -> None:
        super().__init__(index)
        self.rows = np.zeros(0, _ROW)
        """Each place's details."""
        self.codes: dict[str, int] = {}
        """Of labels and workspaces, as `rows` holds them."""
        self.labels: Counter[str] = Counter()
        self.ranks = np.zeros(0, np.int64)
        """Each place's, in the order in which the memories were made."""
        self.neighbours = np.zeros((2, 0), np.int64)
        """The places before and after each, where short passages came one soon after another; or itself."""

    def refresh(self) -> bool:
        if not super().refresh():
            return False
        known = self.rows[np.isin(self.rows["number"], self.numbers)]
        new = self.numbers[len(known) :].tolist()
        # One that another process has removed meanwhile is blank, and never shown.
        details = dict(self.index.details_of(new[0], new[-1])) if new else {}
        added = [Details(*details.get(number, ())) for number in new]
        self.labels.update(each.label for each in added if each.label)
        coded = [
            (number, self._code(each.label), self._code(each.workspace), *each[2:])
            for number, each in zip(new, added, strict=True)
        ]
        self.rows = np.concatenate([known, np.array(coded, _ROW)])
        self._link()
        return True

    def _link(self) -> None:
        order = np.argsort(self.rows["created"], kind="stable")
        rows = self.rows[order]
        follows = (np.diff(rows["created"]) < _SAME_SITTING_SECONDS) & (np.diff(rows["workspace"]) == 0)
        follows &= rows["short"][1:] & rows["short"][:-1]
        earlier, later = order[:-1][follows], order[1:][follows]
        self.ranks = np.argsort(order)
        self.neighbours = np.tile(np.arange(len(rows)), (2, 1))
        self.neighbours[0, later], self.neighbours[1, earlier] = earlier, later

    def _code(self, name: str) -> int:
        return self.codes.setdefault(name, len(self.codes))
