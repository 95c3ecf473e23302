"""Setting a model up to slide a window over clips of any length. Lengths here are in samples."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from ..errors import EarmarkError
from .classifier import Classifier, Memory, Sliding
from .sources import short_name
from .spec import ModelSpec
from .target import is_background

# float32 windows (count, samples) -> (count, frames, classes), with one frame if the model has none
Score = Callable[[np.ndarray], np.ndarray]

_BLOCK_SECONDS = 10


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
    if has_frames and spec.padding in ("left", "centre"):
        raise EarmarkError("Silence before a clip would shift this model's frames. Leave out --padding.")
    if spec.padding == "left" and not (spec.pooling or spec.hop_seconds):
        last = Sliding(window, window, "left")
        return Classifier(
            spec, lambda waveforms: score(last.filled(waveforms[:, -window:]))[:, 0], takes_crops=False
        )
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


@dataclass(frozen=True)
class Steps:
    """How a model with state moves along a sound.

    It moves on by `samples`, and hears `overlap` more than that. `lead` zeros come before the sound. If it
    takes features, each step has so many `frames`.
    """

    samples: int
    overlap: int
    lead: int = 0
    frames: int = 0

    def cut(self, values: np.ndarray) -> Iterator[np.ndarray]:
        """Each step's part of the samples or features of whole steps."""
        stride, more = (self.frames, 0) if self.frames else (self.samples, self.overlap)
        return (values[:, at : at + stride + more] for at in range(0, values.shape[1] - more, stride))


def with_state(
    spec: ModelSpec, score: Callable[[np.ndarray, Memory], np.ndarray], steps: Steps, frames: int
) -> Classifier:
    """A network that carries state along a clip, so that none of its windows can be scored alone.

    `score` is a `Score` of whole steps that goes on from a memory. Each step gives so many `frames`.
    """
    assert spec.sample_rate and spec.columns
    seconds, averaged, columns = steps.samples / spec.sample_rate, spec.smoothing or 1, spec.columns
    if not np.isclose(spec.hop_seconds or seconds, seconds) or spec.padding not in (None, "zeros"):
        raise EarmarkError(
            f"{short_name(spec.source)} carries its state from one window to the next, so its windows must "
            "follow each other. Leave out --hop-seconds and --padding."
        )
    block = steps.samples * math.ceil(_BLOCK_SECONDS / seconds)

    def stream(waveforms: np.ndarray, memory: Memory, is_last: bool) -> np.ndarray:
        held = np.hstack([memory.get("held", np.zeros((len(waveforms), steps.lead), np.float32)), waveforms])
        # Silence completes a waveform's last step. A front end waits for a whole frame, as on a device.
        whole = math.ceil if is_last and not steps.frames else math.floor
        used = steps.samples * max(1, whole((held.shape[1] - steps.overlap) / steps.samples))
        scores = [recent := memory.get("recent", np.zeros((len(held), 0, columns)))]
        for at in range(0, used, block):
            part = held[:, at : (stop := min(at + block, used) + steps.overlap)]
            scores.append(score(np.pad(part, ((0, 0), (0, stop - at - part.shape[1]))), memory))
        joined = np.hstack(scores)
        memory |= {"held": held[:, used:], "recent": joined[:, -averaged:]}
        return _running_mean(joined, averaged)[:, recent.shape[1] :]

    def forward(waveforms: np.ndarray) -> np.ndarray:
        return stream(waveforms, {}, is_last=True)

    spec = replace(spec, window_seconds=seconds).completed(hop_seconds=seconds, padding="zeros")
    spec = spec.assuming(pooling=_usual_pooling(spec))
    return Classifier(spec, forward, stream=stream, frame_samples=steps.samples // frames)


def _running_mean(scores: np.ndarray, count: int) -> np.ndarray:
    """The mean of each frame with those before it, which is 0 until there are `count` of them."""
    means = np.zeros_like(scores)
    if scores.shape[1] >= count:
        means[:, count - 1 :] = np.lib.stride_tricks.sliding_window_view(scores, count, axis=1).mean(axis=3)
    return means


def _usual_pooling(spec: ModelSpec) -> str:
    """The default pooling: the highest window for a detector, or a model with a "none of these" class."""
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
