"""The stretches in which a long recording is explained."""

from dataclasses import dataclass

import numpy as np

from ...audio.clip import Clip
from ...audio.regions import Region
from ...edits.segments import Segments
from ...models.classifier import Classifier

_LONGEST_HEARD_WHOLE = 60.0
_SHORTEST_WINDOW, _LONGEST_WINDOW, _USUAL_WINDOW = 2.0, 15.0, 5.0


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

    def region(self, number: int) -> Region:
        span = self.span(number)
        return Region(*self.segments.edges[[span.start, span.stop]].tolist())


def windows_of(clip: Clip, model: Classifier, segment_seconds: float) -> Windows | None:
    """None if the clip is short enough to be explained whole."""
    heard, limit = clip.at_rate(model.sample_rate), model.spec.max_seconds
    if len(heard.samples) <= round((limit or _LONGEST_HEARD_WHOLE) * heard.rate):
        return None
    slid = model.spec.window_seconds or 0
    own = limit or (slid if slid >= _SHORTEST_WINDOW else None)
    seconds = own if own and own <= _LONGEST_WINDOW else _USUAL_WINDOW
    segments = Segments.of(len(heard.samples), heard.rate, segment_seconds)
    width = int(np.clip(round(seconds * heard.rate) // segments.length, 1, len(segments)))
    last = len(segments) - width
    return Windows(heard, segments, width, np.r_[np.arange(0, last, max(1, width // 2)), last])
