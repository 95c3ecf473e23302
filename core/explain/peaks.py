"""The stretches of a curve that stand out."""

import numpy as np
from scipy.ndimage import find_objects, label

_PEAK_SHARE = 0.4
_EVEN = 0.8  # the curve's lower quartile, as a share of its peak


def peak_runs(curve: np.ndarray, most: int = 5) -> list[slice]:
    """The few heaviest runs of high values, in order of time."""
    if is_even(curve):
        return []
    runs = [run for (run,) in find_objects(label(curve > _PEAK_SHARE * np.abs(curve).max())[0])]
    return [runs[index] for index in sorted(np.argsort([curve[run].sum() for run in runs])[-most:])]


def is_even(curve: np.ndarray) -> bool:
    """Nearly every segment counts about as much as the best."""
    return bool(np.quantile(curve, 0.25) >= _EVEN * curve.max() > 0)
