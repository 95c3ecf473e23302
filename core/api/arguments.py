"""Arguments that may be one thing or several."""

from collections.abc import Iterable
from typing import Any

import numpy as np


def several(given: Any) -> tuple[Any, ...]:
    """The items of a collection, or else the one thing. Text, a function and a waveform are each one."""
    is_waveform = isinstance(given, np.ndarray) and given.ndim == 1 and given.dtype.kind in "fi"
    is_one = isinstance(given, str) or callable(given) or is_waveform or not isinstance(given, Iterable)
    return (given,) if is_one else tuple(given)
