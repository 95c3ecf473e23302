"""Telling a curve that means something from stretched noise."""

import numpy as np

from ..audio.clip import Clip
from ..models.spec import ModelSpec

_ROUNDING = 1e-5
_NOTABLE_JITTER = 0.1  # of the scores' spread
_NO_FIT, _POOR_FIT = 0.1, 0.3


def is_constant(scores: np.ndarray) -> bool:
    return bool(np.ptp(scores) <= _ROUNDING * max(1.0, np.abs(scores).max()))


def r_squared(scores: np.ndarray, predicted: np.ndarray) -> float:
    return float(1 - np.mean((scores - predicted) ** 2) / scores.var())


def judge_fit(repeats: np.ndarray, scores: np.ndarray, fidelity: float) -> tuple[bool, list[str]]:
    """Whether the curve is worth showing, and why to doubt it. `repeats` all score the untouched clip."""
    jitter = np.ptp(repeats)
    if fidelity < _NO_FIT and not is_constant(repeats) and jitter > _NOTABLE_JITTER**2 * scores.std():
        return False, [
            f"{not_repeatable(jitter)} No segment stands out from that noise, so the curve is flat."
        ]
    warnings = [not_repeatable(jitter)] if jitter > _NOTABLE_JITTER * scores.std() else []
    if fidelity < _POOR_FIT:
        warnings.append(
            f"This curve barely predicts the scores of unseen masks (R² {max(fidelity, -1):.2f}). "
            "Do not rely on it: try more queries, longer segments or another method."
        )
    return True, warnings


def judge_outputs(logits: np.ndarray, model: ModelSpec) -> list[str]:
    is_within_unit = logits.min() >= 0 and logits.max() <= 1
    sums_to_one = logits.shape[1] > 1 and np.allclose(logits.sum(axis=1), 1, atol=1e-3)
    if not model.probabilities and is_within_unit and (sums_to_one or model.activation == "sigmoid"):
        return [
            "The model's outputs look like probabilities but are read as logits. "
            "If they are probabilities, say so in the model's settings (--probabilities)."
        ]
    return []


def not_repeatable(jitter: float) -> str:
    return (
        f"The model is not repeatable: the untouched clip's log-odds vary by {jitter:.2g} between calls. "
        "Switch off its dropout or augmentation."
    )


def why_constant(heard: Clip, model: ModelSpec, *, even_untouched: bool) -> str:
    if not heard.samples.any():
        return "No segment matters: the clip is silent, so masking changes nothing."
    if not even_untouched:
        return "No segment matters more than another: every mask changed the score by the same amount."
    advice = (
        " Its probabilities may be stuck at 0 or 1: return logits instead." if model.probabilities else ""
    )
    return f"No segment matters: the model gave the same score under every mask.{advice}"
