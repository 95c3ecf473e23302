"""The figures measured for each curve, and the levels at which they are taken."""

from collections.abc import Sequence
from dataclasses import dataclass

BASELINES = {"loudness": "Loudness", "random": "Random"}
MASKED_SHARES = (0.01, 0.05, 0.1, 0.2, 0.5)
TRIMS = (0.25, 0.5, 1.0, 2.0)
_QUERY_COUNTS = (30, 100, 300, 1000, 3000, 10_000, 30_000)


@dataclass(frozen=True)
class Scores:
    """One curve's figures. A baseline asks the model nothing, so its fill matters only to faithfulness.

    `faithfulness` follows MASKED_SHARES, `trimmed` TRIMS, `grid` each p's d's, `by_queries` `query_counts`.
    """

    method: str
    fill: str
    auc: float
    faithfulness: Sequence[float]
    trimmed: Sequence[float | None]
    grid: Sequence[float] = ()
    by_queries: Sequence[float] = ()


def query_counts(queries: int) -> list[int]:
    return [*(count for count in _QUERY_COUNTS if count < queries), queries]
