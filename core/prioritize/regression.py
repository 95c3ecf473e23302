"""Logistic and Poisson regression with a normal prior on each weight, which scikit-learn lacks."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

_STEPS = 50
_TOLERANCE = 1e-3
_LONGEST_STEP = 2.0  # in any row's linear score: a full Newton step can overshoot from far away


@dataclass(frozen=True)
class Family:
    mean: Callable[[np.ndarray], np.ndarray]
    variance: Callable[[np.ndarray], np.ndarray]  # of the mean


LOGISTIC = Family(expit, lambda mean: mean * (1 - mean))
POISSON = Family(np.exp, lambda mean: mean)


def fit_weights(
    features: np.ndarray,
    targets: np.ndarray,
    family: Family,
    *,
    centre: np.ndarray,
    spread: np.ndarray,
    row_weights: np.ndarray | float = 1.0,
) -> np.ndarray:
    """The most probable weights, when each is believed to lie within about `spread` of `centre`."""
    weights, precision = np.array(centre, dtype=float), spread**-2.0
    for _ in range(_STEPS):
        mean = family.mean(features @ weights)
        slope = features.T @ (row_weights * (targets - mean)) - precision * (weights - centre)
        curvature = (features.T * (row_weights * family.variance(mean))) @ features + np.diag(precision)
        step = np.linalg.solve(curvature, slope)
        moved = np.abs(features @ step).max(initial=0)
        weights += step / max(1, moved / _LONGEST_STEP)
        if moved < _TOLERANCE:
            break
    return weights


def fit_offsets(groups: np.ndarray, scores: np.ndarray, targets: np.ndarray, spread: float) -> np.ndarray:
    """For each group, the most probable shift of its rows' log-odds, believed to lie near zero."""
    offsets = np.zeros(groups.max(initial=-1) + 1)
    for _ in range(_STEPS):
        mean = expit(scores + offsets[groups])
        slope = np.bincount(groups, targets - mean) - offsets / spread**2
        step = slope / (np.bincount(groups, mean * (1 - mean)) + 1 / spread**2)
        offsets += np.clip(step, -1, 1)
        if np.abs(step).max(initial=0) < _TOLERANCE:
            break
    return offsets
