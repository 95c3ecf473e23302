"""A long recording as overlapping windows, which the model hears one at a time."""

from dataclasses import dataclass

import numpy as np
import torch

from ..audio.clip import Clip
from ..models.classifier import Classifier
from ..models.scores import log_odds
from ..progress import Progress, no_progress
from .segments import Segments
from .settings import Settings

_LONGEST_HEARD_WHOLE = 60.0
# A model that takes longer input would drown a short sound in it.
_LONGEST_WINDOW, _USUAL_WINDOW = 15.0, 5.0
_BATCH_SECONDS = 40


@dataclass(frozen=True, eq=False)
class Windows:
    """`clip` is at the model's rate. Each window is `width` of its `segments`, from one of `starts`."""

    clip: Clip
    segments: Segments
    width: int
    starts: np.ndarray

    def __len__(self) -> int:
        return len(self.starts)

    def span(self, number: int) -> slice:
        return slice(int(self.starts[number]), int(self.starts[number]) + self.width)

    def excerpt(self, number: int) -> Clip:
        span, length = self.span(number), self.segments.length
        return Clip(self.clip.samples[span.start * length : span.stop * length], self.clip.rate)

    def logits(self, model: Classifier, progress: Progress = no_progress) -> np.ndarray:
        """(windows, classes). The last window may be a little short, so it goes by itself."""
        size = max(1, int(_BATCH_SECONDS / (self.width * self.segments.seconds)))
        batches = np.split(np.arange(len(self)), [*range(size, len(self) - 1, size), len(self) - 1])
        rows = []
        for batch in filter(len, batches):
            progress("Scanning the recording", int(batch[0]), len(self))
            waveforms = np.stack([self.excerpt(number).samples for number in batch])
            rows.append(model(torch.from_numpy(waveforms), half=True))
        return np.concatenate(rows)


def windows_of(
    clip: Clip, model: Classifier, segment_seconds: float = Settings.segment_seconds
) -> Windows | None:
    """None if the clip is short enough to be heard whole."""
    heard, limit = clip.at_rate(model.sample_rate), model.spec.max_seconds
    if len(heard.samples) <= round((limit or _LONGEST_HEARD_WHOLE) * heard.rate):
        return None
    seconds = limit if limit and limit <= _LONGEST_WINDOW else _USUAL_WINDOW
    segments = Segments.of(len(heard.samples), heard.rate, segment_seconds)
    width = int(np.clip(round(seconds * heard.rate) // segments.length, 1, len(segments)))
    last = len(segments) - width
    return Windows(heard, segments, width, np.r_[np.arange(0, last, max(1, width // 2)), last])


def best_logits(clip: Clip, model: Classifier, target: int) -> np.ndarray:
    """Of the whole clip, or of the window in which `target` scores highest."""
    if (windows := windows_of(clip, model)) is None:
        return model.logits(clip)
    logits = windows.logits(model)
    return logits[log_odds(logits, target, multi_label=model.multi_label).argmax()]
