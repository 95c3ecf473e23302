"""The model as `auto` sees it: masks in, log-odds out, within a budget."""

from collections.abc import Callable, Sequence

import numpy as np

from ..masks import Query


class Oracle:
    """`score` gives the log-odds of queries. `asked` holds each distinct one so far, in order."""

    def __init__(self, score: Callable[[Sequence[Query]], np.ndarray], segments: int, budget: int) -> None:
        self.segments, self.budget = segments, budget
        self.asked: list[Query] = []
        self._score = score
        self._known: dict[tuple[bytes, int], float] = {}

    @property
    def left(self) -> int:
        return self.budget - len(self.asked)

    def __call__(self, masks: np.ndarray | Sequence[np.ndarray], noise_seed: int) -> np.ndarray:
        """The log-odds under each mask. `noise_seed` names the fill."""
        queries = [Query(kept, noise_seed) for kept in masks]
        if new := {query.key: query for query in queries if query.key not in self._known}:
            self._known.update(zip(new, self._score(list(new.values())), strict=True))
            self.asked += new.values()
        return np.array([self._known[query.key] for query in queries])

    def untouched(self, repeat: int = 0) -> float:
        return float(self([np.ones(self.segments, bool)], repeat)[0])

    def blank(self, noise_seed: int) -> float:
        """With every segment masked."""
        return float(self([np.zeros(self.segments, bool)], noise_seed)[0])
