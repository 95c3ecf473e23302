"""From scores to a script: the order, pins and exclusions, and the budget. Sentences are indices."""

from collections.abc import Collection, Sequence

import numpy as np

from .cost import Budget


def order(scores: np.ndarray, *, pinned: Sequence[int] = (), excluded: Collection[int] = ()) -> np.ndarray:
    """Pinned sentences, then the rest by falling score, ties in input order. Excluding beats pinning."""
    is_pinned = np.zeros(len(scores), dtype=bool)
    is_pinned[list(pinned)] = True
    ranked = np.lexsort((-np.asarray(scores), ~is_pinned))
    return ranked[~np.isin(ranked, list(excluded))]


def select(ranked: np.ndarray, seconds: np.ndarray, budget: Budget | None) -> np.ndarray:
    """The longest start of `ranked` that fits the budget. `seconds` is each sentence's studio cost."""
    if budget is None:
        return ranked
    if budget.unit == "sentences":
        return ranked[: int(budget.amount)]
    return ranked[np.cumsum(seconds[ranked]) <= budget.amount * 60 + 1e-6]
