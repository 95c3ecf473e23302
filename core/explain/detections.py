"""Where in a recording a model gives an answer."""

from ..ask.windows import Timeline
from ..audio.regions import Region
from ..models.target import Target
from .events import runs_of
from .explanation import Detection

_LONGEST_FRAME = 0.5  # anything shorter is explained with this much of its surroundings


def detections(timeline: Timeline | None, target: Target) -> tuple[Detection, ...]:
    """Every run of windows in which the model gives the target, in order of time."""
    if timeline is None:
        return ()
    scores, found = target.score(timeline.logits), []
    for run in runs_of(target.says(timeline.logits)):
        best = run.start + int(scores[run].argmax())
        start, end = float(timeline.starts[run.start]), float(timeline.ends[run.stop - 1])
        value = target.value_at(scores[best])
        found.append(Detection(start, end, value, run.stop - run.start, stretch_at(timeline, best)))
    return tuple(found)


def stretch_at(timeline: Timeline, window: int) -> Region:
    """What to explain for one of a timeline's windows."""
    start, end = float(timeline.starts[window]), float(timeline.ends[window])
    margin = _LONGEST_FRAME if timeline.ends[0] - timeline.starts[0] < _LONGEST_FRAME else 0
    return Region(max(0.0, start - margin), min(end + margin, float(timeline.ends[-1])))
