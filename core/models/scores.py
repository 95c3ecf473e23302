"""From logits to the score of one class. Logits have shape (..., classes)."""

import difflib
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit, logsumexp, softmax

from ..errors import EarmarkError

_LABELS_LISTED = 12


def log_odds(logits: np.ndarray, target: int, *, multi_label: bool) -> np.ndarray:
    """log(P / (1 - P)), from logits so that it never saturates. A lone column is its own log-odds."""
    logits = np.asarray(logits, dtype=np.float64)
    if multi_label or logits.shape[-1] == 1:
        return logits[..., target]
    return logits[..., target] - logsumexp(np.delete(logits, target, axis=-1), axis=-1)


def probabilities(logits: ArrayLike, *, multi_label: bool) -> np.ndarray:
    logits = np.asarray(logits, dtype=np.float64)
    return expit(logits) if multi_label or logits.shape[-1] == 1 else softmax(logits, axis=-1)


def find_class(labels: Sequence[str], wanted: str | int) -> int:
    """By its exact name, its name in any case, or its number."""
    if isinstance(wanted, str):
        folded = [label.casefold() for label in labels]
        if wanted in labels:
            return labels.index(wanted)
        if wanted.strip().casefold() in folded:
            return folded.index(wanted.strip().casefold())
    if str(wanted).isdecimal() and int(wanted) < len(labels):
        return int(wanted)
    if len(labels) <= _LABELS_LISTED:
        hint = f"Its labels are {', '.join(map(repr, labels))}."
    else:
        closest = difflib.get_close_matches(str(wanted), labels, n=5, cutoff=0)
        hint = f"The closest of its {len(labels)} labels are {', '.join(map(repr, closest))}."
    raise EarmarkError(f"The model has no label {wanted!r}. {hint}")
