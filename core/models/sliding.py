"""Setting a model up to slide a window over clips of any length. Lengths here are in samples."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ..errors import EarmarkError
from .classifier import Classifier, Forward, Sliding
from .sources import short_name
from .spec import ModelSpec
from .target import is_background

# float32 windows (count, samples) -> (count, frames, classes), with one frame if the model has none
Score = Callable[[np.ndarray], np.ndarray]


def with_windows(spec: ModelSpec, score: Score, has_frames: bool) -> Classifier:
    """The model that `score` is, with all that its spec says of time filled in."""
    rate, pooling = spec.sample_rate, _usual_pooling(spec)
    assert rate
    if spec.window_seconds is None:
        spec = spec.assuming(pooling=pooling) if has_frames else without_pooling(spec)
        if spec.hop_seconds or spec.padding:
            raise _no_window(spec)
        scores = slice(None) if has_frames else 0
        return Classifier(spec, lambda waveforms: score(waveforms)[:, scores])
    window = round(spec.window_seconds * rate)
    is_heard_at_once = spec.max_seconds and round(spec.max_seconds * rate) <= window
    if is_heard_at_once and not (has_frames or spec.pooling or spec.hop_seconds):
        single, whole = Sliding(window, window, spec.padding or "zeros"), replace(spec, window_seconds=None)
        return Classifier(whole, lambda waveforms: score(single.filled(waveforms))[:, 0], is_padded=True)
    # Half a window, so that no short sound is only ever heard cut in two.
    hop_seconds = spec.window_seconds if has_frames else spec.window_seconds / 2
    spec = spec.assuming(hop_seconds=hop_seconds, padding="zeros", pooling=pooling)
    assert spec.hop_seconds and spec.padding
    if (hop := round(spec.hop_seconds * rate)) > window:
        raise EarmarkError(
            f"A hop of {spec.hop_seconds:g} s would leave sound unheard between windows of "
            f"{window / rate:g} s. Make it no longer than they are."
        )
    return Classifier(spec, score, sliding=Sliding(window, hop, spec.padding))


def stepping(begin: Callable[[], Score], step: int, context: int) -> Forward:
    """A network that carries state along a clip, so that none of its windows can be scored alone.

    `begin()` gives a `Score` with fresh state. Each `step` of samples is preceded by the last `context`.
    """

    def forward(waveforms: np.ndarray) -> np.ndarray:
        score, samples = begin(), waveforms.shape[1]
        padded = np.pad(waveforms, ((0, 0), (context, -samples % step)))
        return np.hstack([score(padded[:, at : at + context + step]) for at in range(0, samples, step)])

    return forward


def _usual_pooling(spec: ModelSpec) -> str:
    """A detector's highest window decides. So does that of a model with a class for "none of these"."""
    is_detector = (
        spec.activation == "sigmoid" or spec.columns == 1 or any(map(is_background, spec.labels or ()))
    )
    return "max" if is_detector and spec.activation != "none" else "mean"


def without_pooling(spec: ModelSpec) -> ModelSpec:
    """Refuse the options for windows and frames, for a model that has neither."""
    if spec.pooling or spec.hop_seconds or spec.padding:
        raise _no_window(spec)
    return spec


def _no_window(spec: ModelSpec) -> EarmarkError:
    return EarmarkError(
        f"The model {short_name(spec.source)} hears a clip whole, with no windows to move, fill or pool. "
        "To slide it over the clip, give a window's length too (--window-seconds)."
    )
