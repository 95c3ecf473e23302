"""The Classifier: a network that scores equal-length waveforms, and how its outputs are read."""

import sys
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..audio.clip import Clip
from ..errors import Cancelled, EarmarkError
from .sources import short_name
from .spec import ModelSpec
from .target import kind_of, log_sum_exp

# float32 (batch, samples) -> anything array-like of shape (batch, classes), or (batch, frames, classes) if
# the spec has a pooling
Forward = Callable[[np.ndarray], Any]
# All that a model with state knows of the sound so far: arrays, numbers and more such dicts. It starts empty.
Memory = dict[str, Any]

_PROBABILITY_FLOOR = 1e-12
_ROUNDING = 1e-4
# MPS, the CPU allocator and ONNX say so only in words.
_OUT_OF_MEMORY = ("out of memory", "can't allocate memory", "failed to allocate memory", "bad_alloc")


@dataclass(frozen=True)
class Sliding:
    """Windows of `window` samples, one every `hop`.

    With `padding` "zeros", the last window runs past the clip into silence. With the others, a longer clip's
    last window ends where the clip does, and a short clip is repeated, or has silence before or around it.
    """

    window: int
    hop: int
    padding: str = "zeros"

    def starts(self, samples: int) -> list[int]:
        last = max(0, samples - self.window)
        starts = range(0, last + self.hop, self.hop)
        return [min(start, last) for start in starts] if self.padding != "zeros" else list(starts)

    def filled(self, samples: np.ndarray) -> np.ndarray:
        """Samples of shape (..., fewer than a window), made up to a window."""
        short = self.window - samples.shape[-1]
        before = {"left": short, "centre": short // 2}.get(self.padding, 0)
        missing = [(0, 0)] * (samples.ndim - 1) + [(before, short - before)]
        return np.pad(samples, missing, "wrap" if self.padding == "repeat" else "constant")


@dataclass(frozen=True, eq=False)
class Classifier:
    """A loaded model, which `load_model` gives. `spec` says how it is read. Only the asker calls it.

    Attributes
    ----------
    half_forward
        The same network in 16 bits, where the hardware gains from that.
    sliding
        The windows that the network takes, if it does not take a clip whole.
    frame_samples
        For a model that carries its state along a clip, the samples that each step takes.
    stream
        For such a model, `forward` for a part of a recording, given a `memory`, which it brings up to date,
        and whether the part `is_last`. The part must complete a step, and it gives the frames of those.
    features
        Its front end, if Earmark computes that: from waveforms to (batch, frames, bands).
    step
        The smallest difference between two of a quantized model's probabilities.
    is_padded
        Whether a short clip costs as much as the longest input.
    takes_crops
        Whether it may be asked about audio of another length than the clip's.
    is_repeatable
        Whether a sound gets the same answer every time, so that the answer can be remembered.
    """

    spec: ModelSpec
    forward: Forward
    device: str = "cpu"
    half_forward: Forward | None = None
    sliding: Sliding | None = None
    frame_samples: int = 0
    stream: Callable[..., np.ndarray] | None = None
    features: Forward | None = None
    step: float = 0.0
    is_padded: bool = False
    takes_crops: bool = True
    is_repeatable: bool = True

    def __repr__(self) -> str:
        return f"<Classifier {short_name(self.spec.source)}: {self.spec.reading}>"

    @property
    def labels(self) -> tuple[str, ...] | None:
        return self.spec.labels

    @property
    def sample_rate(self) -> int:
        assert self.spec.sample_rate
        return self.spec.sample_rate

    def heard(self, clip: Clip) -> Clip:
        """As much of the clip as the model takes at once, at its rate."""
        clip = clip.at_rate(self.sample_rate)
        limit = round((self.spec.max_seconds or clip.seconds) * clip.rate)
        if len(clip.samples) <= limit:
            return clip
        note = (
            f"The model hears only the first {self.spec.max_seconds:g} s of this {clip.seconds:.1f} s clip. "
            "The rest is not explained: cut it out as a clip of its own."
        )
        return Clip(clip.samples[:limit], clip.rate, clip.name, (*clip.notes, note))

    def work(self, samples: int) -> int:
        """How many samples go through the network for one input of that length."""
        return round((self.spec.max_seconds or 0) * self.sample_rate * self.is_padded) or samples

    def run(self, waveforms: np.ndarray, *, half: bool = False) -> np.ndarray:
        """Call the network. It gives its own outputs as (batch, frames, classes), with one frame or more."""
        forward, batch = (half and self.half_forward) or self.forward, len(waveforms)
        try:
            with without_gradients():
                outputs = np.asarray(as_array(forward(waveforms)), np.float64)
        except Cancelled:
            raise
        except SystemExit as error:
            raise self._fault(f"called sys.exit({error.code!r}) instead of answering.") from error
        except Exception as error:
            if is_out_of_memory(error):
                raise MemoryError from None
            raise self._fault(
                f"failed on a batch of shape {waveforms.shape} with {type(error).__name__}: {error}"
            ) from error
        most_axes = 3 if self.spec.pooling else 2
        if not 1 <= outputs.ndim <= most_axes or len(outputs) != batch or not outputs.size:
            raise self._fault(
                f"returned shape {outputs.shape} for {batch} waveforms, not ({batch}, classes)."
            )
        if not np.isfinite(outputs).all() and forward is not self.forward:
            return self.run(waveforms)  # 16 bits overflowed
        if np.isnan(outputs).any():
            raise self._fault(
                "returned NaN. If it takes the log of silence or divides by its level, "
                "add a small constant there, or use the noise fill."
            )
        return outputs if outputs.ndim == 3 else outputs.reshape(batch, 1, -1)

    def pooled(self, frames: np.ndarray, pooling: str | None) -> np.ndarray:
        """Turn the network's own outputs (frames, classes) into finite float32 logits (rows, classes).

        "mean" gives one row. So does "max", unless the classes compete: the highest value of each would be
        no window's answer, so every frame keeps its row, as it does without a pooling.
        """
        columns, spec = frames.shape[1], self.spec
        kind = kind_of(spec, columns)
        if pooling == "max" and kind != "class":
            frames = frames.max(axis=0, keepdims=True)
        is_mean = pooling == "mean" and len(frames) > 1
        if spec.probabilities and kind != "number":
            logits = self._from_probabilities(frames, is_mean, kind == "detector")
        else:
            certain = -np.log(_PROBABILITY_FLOOR)
            logits = np.nan_to_num(frames, posinf=certain, neginf=-certain)
            logits = _mean(logits, kind)[None] if is_mean else logits
        if columns == 1 and len(self.labels or ()) == 2 and spec.activation == "softmax":
            logits = np.hstack([np.zeros_like(logits), logits])
        if self.labels and len(self.labels) != logits.shape[1]:
            raise self._fault(f"has {columns} outputs but {len(self.labels)} labels. Give one each.")
        return logits.astype(np.float32)

    def _from_probabilities(self, frames: np.ndarray, is_mean: bool, is_independent: bool) -> np.ndarray:
        if frames.min() < -_ROUNDING or frames.max() > 1 + _ROUNDING:
            raise self._fault(
                f"should return probabilities, but gave values from {frames.min():g} to {frames.max():g}. "
                "If they are logits, say so (--logits)."
            )
        pooled = frames.mean(axis=0, keepdims=True) if is_mean else frames
        # A quantized 0 means "under half a step". Read as 1e-12, the last step down would dwarf all others.
        floor = max(_PROBABILITY_FLOOR, self.step / 4 / (len(frames) if is_mean else 1))
        logits = np.log(np.maximum(pooled, floor))
        return logits - np.log(np.maximum(1 - pooled, floor)) if is_independent else logits

    def _fault(self, what: str) -> EarmarkError:
        return EarmarkError(f"The model {short_name(self.spec.source)} {what}")


def _mean(logits: np.ndarray, kind: str) -> np.ndarray:
    """The mean of the frames' probabilities, worked out in logarithms so that it never saturates."""
    if kind == "number":
        return logits.mean(axis=0)
    if kind == "detector":
        return log_sum_exp(-np.logaddexp(0, -logits.T)) - log_sum_exp(-np.logaddexp(0, logits.T))
    return log_sum_exp(logits.T - log_sum_exp(logits)) - np.log(len(logits))


def without_gradients() -> AbstractContextManager[Any]:
    """Torch's inference mode, if a model has imported torch. Importing it here would cost seconds."""
    return torch.inference_mode() if (torch := sys.modules.get("torch")) else nullcontext()


def as_array(value: Any) -> np.ndarray:
    """A tensor of any device and precision, or anything else that is like an array."""
    return value.detach().cpu().double().numpy() if hasattr(value, "detach") else np.asarray(value)


def is_out_of_memory(error: BaseException) -> bool:
    is_named = isinstance(error, MemoryError) or type(error).__name__ == "OutOfMemoryError"
    return is_named or any(phrase in str(error).lower() for phrase in _OUT_OF_MEMORY)
