"""Whether a measure tells the labels: a small model of it, cross-validated, against shuffled labels.

The model is ridge regression, which is linear in the labels. So one fit serves every shuffle of them.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import rankdata
from sklearn.model_selection import GroupKFold

from ...progress import Progress
from ...stats import BY_CHANCE, permutation_p

SHUFFLES = 499
_FOLDS, _RIDGE = 10, 0.03
_BUMPS, _MOST_VALUES, _FURTHEST = 5, 100, 4


@dataclass(frozen=True)
class LabelTest:
    """How well a measure tells one class. Each clip's score is from a model that had not seen its group."""

    label: str
    auc: float
    shuffled: float
    p: float
    scores: np.ndarray


def label_tests(
    checks: Mapping[str, Sequence[Any]],
    labels: np.ndarray,
    groups: np.ndarray,
    classes: Sequence[str],
    rng: np.random.Generator,
    progress: Progress,
) -> dict[str, list[LabelTest]]:
    """A test for each check whose values vary, and each class. A p-value is against each shuffle's best."""
    names, codes = np.unique(labels, return_inverse=True)
    versions = np.column_stack([codes, *(_shuffled(codes, groups, rng) for _ in range(SHUFFLES))])
    splitter = GroupKFold(min(_FOLDS, len(set(groups))), shuffle=True, random_state=int(rng.integers(2**31)))
    folds, found = list(splitter.split(codes, groups=groups)), {}
    best = np.full(1 + SHUFFLES, -np.inf)
    for done, (key, values) in enumerate(checks.items()):
        progress("Testing against shuffled labels", done, len(checks))
        if (features := _features(values)) is None:
            continue
        predict = _cross_validated(features, folds)
        for label in classes:
            is_own = versions == names.searchsorted(label)
            scores = predict(is_own.astype(float))
            aucs = auc_of(scores, is_own)
            standard = (aucs - aucs.mean()) / (aucs.std() + 1e-9)
            best = np.maximum(best, standard)
            luck = np.quantile(aucs[1:], 1 - BY_CHANCE)
            found[key, label] = aucs[0], luck, standard[0], scores[:, 0].copy()
    result: dict[str, list[LabelTest]] = {}
    for (key, label), (auc, bar, standing, scores) in found.items():
        p = permutation_p(standing, best)
        result.setdefault(key, []).append(LabelTest(label, float(auc), float(bar), float(p), scores))
    return result


def confirmed_among(
    ordered: Sequence[LabelTest], labels: np.ndarray, least_auc: float
) -> Iterator[LabelTest]:
    """The tests that hold among the classes left, since a cue in one class sets the others apart a little."""
    is_left = np.ones(len(labels), dtype=bool)
    for each in ordered:
        among_rest = auc_of(each.scores[is_left, None], labels[is_left, None] == each.label)[0]
        if each.p <= BY_CHANCE and min(each.auc, among_rest) >= least_auc:
            is_left &= labels != each.label
            yield each


def auc_of(scores: np.ndarray, is_own: np.ndarray) -> np.ndarray:
    """The AUC of each column, which is 0.5 where one side is empty."""
    own = is_own.sum(axis=0)
    above = (rankdata(scores.round(9), axis=0) * is_own).sum(axis=0) - own * (own + 1) / 2
    pairs = own * (len(scores) - own)
    return np.where(pairs > 0, above / np.maximum(pairs, 1), 0.5)


def _shuffled(codes: np.ndarray, groups: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Shuffled labels. Groups with one label exchange it whole, and the others shuffle within themselves."""
    by_group, at_random = (np.lexsort((key, groups)) for key in (codes, rng.random(len(codes))))
    shuffled = np.empty_like(codes)
    shuffled[at_random] = codes[by_group]
    ends = np.cumsum(np.bincount(groups))
    lowest, highest = codes[by_group[np.r_[0, ends[:-1]]]], codes[by_group[ends - 1]]
    is_pure = lowest == highest
    lowest[is_pure] = rng.permutation(lowest[is_pure])
    return np.where(is_pure[groups], lowest[groups], shuffled)


def _features(values: Sequence[Any]) -> np.ndarray | None:
    """The values as columns, if most are known: one for each word, or a few bumps along a number's ranks."""
    known = [each for each in values if each is not None]
    if 2 * len(known) < len(values) or all(each == known[0] for each in known):
        return None
    if isinstance(known[0], str):
        cells = pd.Series(values)
        table = cells.to_numpy()[:, None] == cells.value_counts().index[:_MOST_VALUES].to_numpy()
    else:
        table = np.array(known)
    if table.ndim == 1:
        ranks = rankdata(table.round(6))[:, None] / len(table)
        table = np.exp(-np.square((ranks - np.linspace(0, 1, _BUMPS)) * _BUMPS) / 2)
    features = np.zeros((len(values), table.shape[1]))  # so a clip with no value says nothing
    features[[each is not None for each in values]] = (table - table.mean(0)) / (table.std(0) + 1e-9)
    return features.clip(-_FURTHEST, _FURTHEST)


def _cross_validated(
    features: np.ndarray, folds: Sequence[tuple[np.ndarray, np.ndarray]]
) -> Callable[[np.ndarray], np.ndarray]:
    """What gives held-out scores for targets. An intercept would favour a fold's rarer class."""
    fits = []
    for train, test in folds:
        known, new = (features[rows] - features[train].mean(axis=0) for rows in (train, test))
        strength = max(_RIDGE, (features.shape[1] / len(train)) ** 2 / 2)  # more, for few clips a feature
        ridge = strength * len(train) * np.eye(features.shape[1])
        fits.append((train, test, new, np.linalg.solve(known.T @ known + ridge, known.T)))

    def predict(targets: np.ndarray) -> np.ndarray:
        scores = np.empty_like(targets)
        for train, test, new, solution in fits:
            scores[test] = new @ (solution @ targets[train])
        return scores

    return predict
