"""Signs that a model is being read wrongly, in which case nothing else in the audit means much."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.optimize import linear_sum_assignment

from ...errors import EarmarkError
from ...models.scores import probabilities
from .check import accuracy_of, confusion
from .result import Answer
from .subject import Subject, heard_clip

_RATES = (8000, 16_000, 22_050, 32_000, 44_100, 48_000)
_RATE_TRIALS = 24
_POOR, _FAR_BETTER = 0.65, 0.25  # in accuracy
_FEWEST_TO_JUDGE = 10


def doubts(subject: Subject, folder: Path, answers: Sequence[Answer]) -> list[str]:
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
    said = (subject.predicted(row) for row in probabilities(logits, multi_label=model.multi_label))
    return float(np.mean([subject.labels[at] == each.label for at, each in zip(said, sample, strict=True)]))
