"""The model's answers on the folder, and what they say before any shortcut is looked for."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment
from scipy.stats import binomtest

from ...ask.asker import Asker
from ...audio.codec import load_audio
from ...corpora.clip_set import Listed
from ...errors import EarmarkError
from ...models.target import percent
from ..reading import front_end_doubts
from .classes import AuditedModel
from .result import NONE, Answer

_QUARTERED_ABOVE = 12  # distinct numbers
_RATES = (8000, 16_000, 22_050, 32_000, 44_100, 48_000)
_RATE_TRIALS = 24
_POOR, _FAR_BETTER = 0.65, 0.25  # in accuracy
_FEWEST_TO_JUDGE = 10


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
    """The columns that put the clips in groups, unlike an id or a constant."""
    names = dict.fromkeys(name for each in answers for name in each.metadata)
    return [name for name in names if 1 < _groups(answers, name).nunique() <= max(2, len(answers) / 2)]


def breakdown(answers: Sequence[Answer], column: str) -> list[Slice]:
    """The accuracy for each of a column's values, worst first."""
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


def misreading_warnings(audited: AuditedModel, folder: Path, answers: Sequence[Answer]) -> list[str]:
    """Signs that the model is being read wrongly, in which case nothing else in the audit means much."""
    overall, warnings = accuracy_of("", answers), []
    warnings += front_end_doubts(audited.model.spec, [(each.label, each.is_right) for each in answers])
    if audited.threshold is not None and not any(each.heard for each in answers):
        highest = max(1 - each.confidence for each in answers)
        warnings.append(
            f"None of the audited classes fires for any clip: the highest score is {percent(highest)}, "
            f"and the threshold is {100 * audited.threshold:g}%."
        )
    # On clips of one class, any reading that makes the model always say it would look like a cure.
    if overall.accuracy >= _POOR or len(answers) < _FEWEST_TO_JUDGE or overall.commonest_share == 1:
        return warnings
    if cure := _better_order(audited, answers) or _better_rate(audited, folder, answers):
        return [*warnings, cure]
    if warnings or overall.low > overall.commonest_share:
        return warnings
    suspects = "its labels' order" if audited.threshold is None else "the threshold"
    return [
        f"Within the 95% interval, the model does no better than always giving one answer, which would get "
        f"{overall.commonest_share:.0%} right. Check its sample rate and {suspects}."
    ]


def _better_order(audited: AuditedModel, answers: Sequence[Answer]) -> str | None:
    said = [
        (each.label, name)
        for each in answers
        if each.label != NONE
        for name in ((each.predicted,) if audited.threshold is None else each.heard)
    ]
    if len(audited.targets) < 2 or not said:
        return None
    counts = pd.crosstab(*(pd.Series(column) for column in zip(*said, strict=True)))
    rows, columns = linear_sum_assignment(counts, maximize=True)
    positives = [each.is_right for each in answers if each.label != NONE]
    if (right := counts.to_numpy()[rows, columns].sum() / len(positives)) <= np.mean(positives) + _FAR_BETTER:
        return None
    pairs = zip(counts.columns[columns], counts.index[rows], strict=True)
    swaps = ", ".join(f"{name!r} as {meant!r}" for name, meant in pairs if name != meant)
    clips = "" if len(positives) == len(answers) else ", leaving the negatives aside"
    return f"The labels may be in the wrong order. Reading {swaps} would make it {right:.0%} accurate{clips}."


def _better_rate(audited: AuditedModel, folder: Path, answers: Sequence[Answer]) -> str | None:
    answers = sorted((each for each in answers if not each.scanned), key=lambda each: each.digest)
    sample = [answers[row] for row in np.random.default_rng(0).permutation(len(answers))[:_RATE_TRIALS]]

    def accuracy_at(rate: int) -> float:
        model = replace(audited.model, spec=replace(audited.model.spec, sample_rate=rate))
        try:  # read at another rate it is another model, with an asker of its own
            rows = replace(audited, asker=Asker(model)).rows(load_audio(folder / a.name) for a in sample)
        except EarmarkError:
            return 0.0  # a model with a fixed input length cannot take another rate
        again = [audited.answer(Listed(a.name, a.label), row) for a, row in zip(sample, rows, strict=True)]
        return accuracy_of("", again).accuracy

    by_rate = {rate: accuracy_at(rate) for rate in _RATES if rate != audited.model.sample_rate}
    best, now = max(by_rate, key=by_rate.__getitem__), accuracy_of("", sample)
    bar = max(accuracy_of("", answers).accuracy, now.accuracy) + _FAR_BETTER
    # A wrong rate can make the model give one answer to everything, which suits a lopsided folder.
    if by_rate[best] <= max(bar, now.commonest_share):
        return None
    return (
        f"The sample rate may be wrong. At {best} Hz, not {audited.model.sample_rate}, "
        f"the model gets {by_rate[best]:.0%} of {len(sample)} clips right."
    )
