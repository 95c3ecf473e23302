"""The Classifier: equal-length waveforms in, logits out, whatever kind of model is inside."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from ..audio.clip import Clip
from ..errors import EarmarkError
from .device import is_out_of_memory
from .sources import short_name
from .spec import ModelSpec

# float32 (batch, samples) on the classifier's device -> anything array-like of shape (batch, classes)
Forward = Callable[[torch.Tensor], Any]

_PROBABILITY_FLOOR = 1e-12
_ROUNDING = 1e-4


@dataclass(frozen=True)
class Classifier:
    """`half_forward` is the same model in 16 bits, where the hardware gains from that."""

    spec: ModelSpec
    forward: Forward
    device: torch.device
    half_forward: Forward | None = None

    @property
    def labels(self) -> tuple[str, ...] | None:
        return self.spec.labels

    @property
    def sample_rate(self) -> int:
        assert self.spec.sample_rate
        return self.spec.sample_rate

    @property
    def multi_label(self) -> bool:
        return self.spec.activation == "sigmoid"

    def heard(self, clip: Clip) -> Clip:
        """The clip at the model's rate, without any tail that the model would drop."""
        clip = clip.at_rate(self.sample_rate)
        limit = round((self.spec.max_seconds or clip.seconds) * clip.rate)
        if len(clip.samples) <= limit:
            return clip
        note = (
            f"The model hears only the first {self.spec.max_seconds:g} s of this {clip.seconds:.1f} s clip. "
            "The rest is not explained: cut it out as a clip of its own."
        )
        return Clip(clip.samples[:limit], clip.rate, clip.name, (*clip.notes, note))

    def logits(self, clip: Clip) -> np.ndarray:
        """Of shape (classes,), for one clip at any rate."""
        return self(torch.from_numpy(self.heard(clip).samples)[None])[0]

    def __call__(self, waveforms: torch.Tensor, *, half: bool = False) -> np.ndarray:
        """Finite float32 logits of shape (batch, classes)."""
        forward = (half and self.half_forward) or self.forward
        outputs = self._run(forward, waveforms.to(self.device))
        if not np.isfinite(outputs).all() and forward is not self.forward:
            return self(waveforms)  # 16 bits overflowed
        return self._as_logits(outputs).astype(np.float32)

    def _run(self, forward: Forward, waveforms: torch.Tensor) -> np.ndarray:
        batch, samples = waveforms.shape
        try:
            with torch.inference_mode():
                outputs = forward(waveforms)
                if isinstance(outputs, torch.Tensor):
                    outputs = outputs.cpu().double().numpy()
            outputs = np.asarray(outputs, dtype=np.float64)
        except Exception as error:
            if is_out_of_memory(error):
                raise MemoryError from None
            raise self._fault(
                f"failed on a batch of shape ({batch}, {samples}) with {type(error).__name__}: {error}"
            ) from error
        if outputs.shape == (batch,):
            return outputs[:, None]
        if outputs.ndim != 2 or len(outputs) != batch or not outputs.size:
            raise self._fault(
                f"returned shape {outputs.shape} for {batch} waveforms, not ({batch}, classes)."
            )
        return outputs

    def _as_logits(self, outputs: np.ndarray) -> np.ndarray:
        if np.isnan(outputs).any():
            raise self._fault(
                "returned NaN. If it takes the log of silence or divides by its level, "
                "add a small constant there, or use the noise fill."
            )
        is_binary = outputs.shape[1] == 1
        if self.spec.probabilities:
            logits = self._from_probabilities(outputs, independent=self.multi_label or is_binary)
        else:
            certain = -np.log(_PROBABILITY_FLOOR)
            logits = np.nan_to_num(outputs, posinf=certain, neginf=-certain)
        if is_binary and self.labels and len(self.labels) == 2 and not self.multi_label:
            logits = np.hstack([np.zeros_like(logits), logits])
        if self.labels and len(self.labels) != logits.shape[1]:
            raise self._fault(f"has {outputs.shape[1]} outputs but {len(self.labels)} labels. Give one each.")
        return logits

    def _from_probabilities(self, outputs: np.ndarray, *, independent: bool) -> np.ndarray:
        if outputs.min() < -_ROUNDING or outputs.max() > 1 + _ROUNDING:
            raise self._fault(
                f"should return probabilities, but gave values from {outputs.min():g} to {outputs.max():g}."
            )
        logits = np.log(np.maximum(outputs, _PROBABILITY_FLOOR))
        return logits - np.log(np.maximum(1 - outputs, _PROBABILITY_FLOOR)) if independent else logits

    def _fault(self, what: str) -> EarmarkError:
        return EarmarkError(f"The model {short_name(self.spec.source)} {what}")
