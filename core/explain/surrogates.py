"""Simple models from mask to score, whose parts are the segments' importance.

Each takes masks (queries, segments), their scores (queries,), the untouched clip's score and a seed.
"""

import warnings
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

_TREES, _FOLDS = 100, 5


@dataclass(frozen=True)
class Fit:
    """The parts that cost more are computed on demand, since a preview needs neither.

    `signed` is each segment's share of the untouched clip's score: below 0 is evidence against.
    `held_out` predicts each query's score without having been fitted to it.
    """

    importance: np.ndarray
    signed: Callable[[], np.ndarray]
    held_out: Callable[[], np.ndarray]


def fit_linear(masks: np.ndarray, scores: np.ndarray, untouched: float, seed: int) -> Fit:
    """Least squares. LIME's kernel and penalty made no difference in the paper."""

    def solve(rows: np.ndarray) -> tuple[np.ndarray, float]:
        centre, level = masks[rows].mean(axis=0), scores[rows].mean()
        weights = np.linalg.lstsq(masks[rows] - centre, scores[rows] - level)[0]
        return weights, level - centre @ weights

    return _linear_fit(masks, solve)


def fit_kernel(masks: np.ndarray, scores: np.ndarray, untouched: float, seed: int) -> Fit:
    """Least squares under the Shapley kernel, exact on the untouched clip, with a free intercept."""
    from scipy.special import gammaln

    kept = masks.sum(axis=1)
    # The kernel is infinite at both ends. One end is the constraint, and the paper drops the other.
    is_usable = (kept > 0) & (kept < masks.shape[1])

    def solve(rows: np.ndarray) -> tuple[np.ndarray, float]:
        rows = rows & is_usable
        # 1 / (C(M, k) k (M - k)) up to a constant, in logs: it spans hundreds of orders of magnitude.
        log_kernel = gammaln(kept[rows]) + gammaln(masks.shape[1] - kept[rows])
        root = np.exp((log_kernel - log_kernel.max(initial=0)) / 2)
        weights = np.linalg.lstsq(~masks[rows] * root[:, None], (untouched - scores[rows]) * root)[0]
        return weights, untouched - weights.sum()

    return _linear_fit(masks, solve)


def fit_forest(masks: np.ndarray, scores: np.ndarray, untouched: float, seed: int) -> Fit:
    """Importance is the decrease in impurity, which has no sign. TreeSHAP gives the signed values."""
    from sklearn.ensemble import RandomForestRegressor

    forest = RandomForestRegressor(_TREES, oob_score=True, n_jobs=-1, random_state=seed % 2**32)
    with warnings.catch_warnings(
        action="ignore", category=UserWarning
    ):  # a tiny run leaves rows never held out
        forest.fit(masks, scores)

    def signed() -> np.ndarray:
        import shap  # takes a second

        return shap.TreeExplainer(forest).shap_values(np.ones(masks.shape[1]), check_additivity=False)

    return Fit(forest.feature_importances_, signed, lambda: forest.oob_prediction_)


def _linear_fit(masks: np.ndarray, solve: Callable[[np.ndarray], tuple[np.ndarray, float]]) -> Fit:
    def held_out() -> np.ndarray:
        folds, predicted = np.arange(len(masks)) % _FOLDS, np.empty(len(masks))
        for fold in range(_FOLDS):
            fold_weights, intercept = solve(folds != fold)
            predicted[folds == fold] = masks[folds == fold] @ fold_weights + intercept
        return predicted

    weights, _ = solve(np.ones(len(masks), bool))
    return Fit(weights, lambda: weights, held_out)


SURROGATES = {"rf": fit_forest, "lr": fit_linear, "shap": fit_kernel}
