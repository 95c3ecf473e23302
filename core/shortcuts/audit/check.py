"""The model's answers on the folder, and what they say before any shortcut is looked for."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.stats import binomtest

from .result import Answer

_QUARTERED_ABOVE = 12  # distinct numbers


@dataclass(frozen=True)
class Slice:
    """The clips with one `value` in a column. If all are of the `commonest` class, that gives it away."""

    value: str
    clips: int
    accuracy: float
    low: float
    high: float
    commonest: str
    commonest_share: float


def confusion(answers: Sequence[Answer]) -> pd.DataFrame:
    """A row for each true class. Its columns are the same classes, then any others that were predicted."""
    counts = pd.crosstab(
        pd.Series([each.label for each in answers]), pd.Series([each.predicted for each in answers])
    )
    columns = [*counts.index, *counts.columns.difference(counts.index)]
    return counts.reindex(columns=columns, fill_value=0).rename_axis(index=None, columns=None)


def accuracy_of(value: str, answers: Sequence[Answer]) -> Slice:
    right = sum(each.is_right for each in answers)
    low, high = binomtest(right, len(answers)).proportion_ci(method="wilson")
    ((commonest, count),) = Counter(each.label for each in answers).most_common(1)
    return Slice(
        value, len(answers), right / len(answers), float(low), float(high), commonest, count / len(answers)
    )


def columns_of(answers: Sequence[Answer]) -> list[str]:
    """Those that put the clips in groups, unlike an id or a constant."""
    names = dict.fromkeys(name for each in answers for name in each.metadata)
    return [name for name in names if 1 < _groups(answers, name).nunique() <= max(2, len(answers) / 2)]


def breakdown(answers: Sequence[Answer], column: str) -> list[Slice]:
    """Worst first."""
    groups = _groups(answers, column)
    slices = [
        accuracy_of(value, [answers[row] for row in rows])
        for value, rows in groups.groupby(groups).groups.items()
    ]
    return sorted(slices, key=lambda each: each.accuracy)


def _groups(answers: Sequence[Answer], column: str) -> pd.Series:
    """A column of measurements, such as durations, is cut into quarters."""
    cells = pd.Series([each.metadata.get(column, "") for each in answers])
    numbers = pd.to_numeric(cells[cells != ""], errors="coerce")
    is_measured = np.isfinite(numbers).all() and (numbers.nunique() > len(cells) / 2 or (numbers % 1).any())
    if is_measured and numbers.nunique() > _QUARTERED_ABOVE:
        quarters = numbers.groupby(pd.qcut(numbers, 4, duplicates="drop"), observed=True)
        cells[numbers.index] = quarters.transform("min").map("{:g} to ".format) + quarters.transform(
            "max"
        ).map("{:g}".format)
    return cells.replace("", "(empty)")
