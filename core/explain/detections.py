"""Where in a recording a model gives an answer."""

import numpy as np

from ..ask.windows import ROUNDING_SECONDS, Timeline
from ..audio.regions import Region
from ..models.target import Target
from .explanation import Detection

_LONGEST_FRAME = 0.5  # anything shorter is explained with this much of its surroundings


def detections(timeline: Timeline | None, target: Target) -> tuple[Detection, ...]:
    """Every stretch in which the model gives the target, in order of time."""
    if timeline is None:
        return ()
    scores, fired, found = target.score(timeline.logits), np.flatnonzero(target.says(timeline.logits)), []
    runs = joined(timeline.starts[fired], timeline.ends[fired], overlaps=timeline.overlaps)
    for first, last in zip(*runs, strict=True):
        run = fired[first : last + 1]
        best = int(run[scores[run].argmax()])
        start, end = float(timeline.starts[run[0]]), float(timeline.ends[run[-1]])
        found.append(
            Detection(start, end, target.value_at(scores[best]), len(run), stretch_at(timeline, best))
        )
    return tuple(found)


def joined(starts: np.ndarray, ends: np.ndarray, *, overlaps: bool) -> tuple[np.ndarray, np.ndarray]:
    """The first and last of each run of windows that overlap, given in order of time.

    If the model's windows never overlap, those that touch are joined. If they do, a quiet one lies between.
    """
    slack = -ROUNDING_SECONDS if overlaps else ROUNDING_SECONDS
    is_apart, edge = starts[1:] > ends[:-1] + slack, np.ones(min(1, len(starts)), bool)
    return np.flatnonzero(np.r_[edge, is_apart]), np.flatnonzero(np.r_[is_apart, edge])


def stretch_at(timeline: Timeline, window: int) -> Region:
    """What to explain for one of a timeline's windows."""
    start, end = float(timeline.starts[window]), float(timeline.ends[window])
    return stretch_around(start, end, float(timeline.ends[-1]))


def stretch_around(start: float, end: float, seconds: float) -> Region:
    """What to explain for a window or frame, in a recording of so many `seconds`."""
    margin = _LONGEST_FRAME if end - start < _LONGEST_FRAME else 0
    return Region(max(0.0, start - margin), min(end + margin, seconds))
