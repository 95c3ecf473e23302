"""The model's answers on the folder, and what they say before any shortcut is looked for."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment
from scipy.stats import binomtest

from ...errors import EarmarkError
from ...models.scores import probabilities
from .result import Answer
from .subject import Subject, heard_clip

_RATES = (8000, 16_000, 22_050, 32_000, 44_100, 48_000)
_RATE_TRIALS = 24
_POOR, _FAR_BETTER = 0.65, 0.25  # in accuracy
_FEWEST_TO_JUDGE = 10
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


def predicted_class(subject: Subject, scores: np.ndarray) -> int:
    """Where several classes can be right at once, only the folder's own compete."""
    if not subject.model.multi_label:
        return int(scores.argmax())
    return max(sorted(map(subject.labels.index, subject.classes.values())), key=scores.__getitem__)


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


def doubts(subject: Subject, folder: Path, answers: Sequence[Answer]) -> list[str]:
    """Signs that the model is being read wrongly, in which case nothing else in the audit means much."""
    counts = confusion(answers)
    accuracy = np.trace(counts) / len(answers)
    if accuracy >= _POOR or len(answers) < _FEWEST_TO_JUDGE:
        return []
    rows, columns = linear_sum_assignment(counts, maximize=True)
    if (reordered := counts.to_numpy()[rows, columns].sum() / len(answers)) > accuracy + _FAR_BETTER:
        pairs = zip(counts.columns[columns], counts.index[rows], strict=True)
        swaps = ", ".join(f"{said!r} as {meant!r}" for said, meant in pairs if said != meant)
        return [
            f"The labels may be in the wrong order. Reading {swaps} would make it {reordered:.0%} accurate."
        ]
    sample = [answers[row] for row in np.random.default_rng(0).permutation(len(answers))[:_RATE_TRIALS]]
    by_rate = {
        rate: _accuracy_at(rate, subject, folder, sample)
        for rate in _RATES
        if rate != subject.model.sample_rate
    }
    best = max(by_rate, key=by_rate.__getitem__)
    if by_rate[best] > max(accuracy, accuracy_of("", sample).accuracy) + _FAR_BETTER:
        return [
            f"The sample rate may be wrong. At {best} Hz, not {subject.model.sample_rate}, "
            f"the model gets {by_rate[best]:.0%} of {len(sample)} clips right."
        ]
    overall = accuracy_of("", answers)
    note = (
        "The model does no better than always naming one class. Check its sample rate and its labels' order."
    )
    return [note] if overall.low <= overall.commonest_share else []


def _accuracy_at(rate: int, subject: Subject, folder: Path, sample: Sequence[Answer]) -> float:
    model = replace(subject.model, spec=replace(subject.model.spec, sample_rate=rate))
    try:
        logits = [model.logits(heard_clip(model, folder, each.name)) for each in sample]
    except EarmarkError:
        return 0.0  # a model with a fixed input length cannot take another rate
    said = (predicted_class(subject, row) for row in probabilities(logits, multi_label=model.multi_label))
    return float(np.mean([subject.labels[at] == each.label for at, each in zip(said, sample, strict=True)]))
