"""Negatives that are recordings and not clips. They go through a scan's one pass, so any length will do."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from ...ask.streaming import Stream, hear_streams
from ...ask.windows import LONGEST_HEARD_WHOLE, Timeline
from ...audio.clip import digest_of_sound
from ...audio.codec import AudioStream, stated_seconds
from ...corpora.clip_set import Listed
from ...errors import EarmarkError
from ...explain.detections import detections, joined
from ...explain.explanation import Detection
from ...models.target import Target
from ...progress import Progress
from .classes import AuditedModel
from .result import NONE, Answer, Scanned


@dataclass(frozen=True)
class _Part:
    """What is kept of a part of a timeline: its end, and each class's highest score and detections."""

    end: float
    overlaps: bool
    scores: dict[str, float]
    alarms: dict[str, tuple[Detection, ...]]


def long_negatives(folder: Path, listed: Sequence[Listed]) -> dict[str, float]:
    """The seconds of each negative that lasts over a minute, and twice as long as any clip of a class."""
    seconds = {each.name: stated_seconds(folder / each.name) for each in listed if each.label == NONE}
    if max(seconds.values(), default=0) <= LONGEST_HEARD_WHOLE:
        return {}
    others = (2 * stated_seconds(folder / each.name) for each in listed if each.label != NONE)
    longest_clip = max([LONGEST_HEARD_WHOLE, *others])
    return {name: length for name, length in seconds.items() if length > longest_clip}


def scan_negative(
    audited: AuditedModel, folder: Path, clip: Listed, progress: Progress
) -> tuple[Answer, dict[str, float], tuple[str, ...]]:
    """The model's answer for a long negative, each class's highest score in it, and the file's notes."""
    audio, targets = AudioStream(folder / clip.name), audited.targets

    def blocks(rate: int) -> Iterator[np.ndarray]:
        for block in audio.blocks(rate):
            progress("Scanning", 0, 1)  # so that it can be cancelled
            yield block

    digest = digest_of_sound(audio.rate, blocks(audio.rate))
    stream = Stream[_Part](blocks(audited.model.sample_rate), ["negative", digest, targets])
    hear_streams(audited.asker, [stream], partial(_kept, targets), _Part, audited.pool)
    if stream.error or not (parts := stream.parts):
        raise stream.error or EarmarkError("It holds too little sound to score.")
    scores = {label: max(part.scores[label] for part in parts) for label in targets}
    alarms = {label: [each for part in parts for each in part.alarms[label]] for label in targets}
    count, firing, surest = 0, 0.0, None
    for own in filter(None, alarms.values()):
        starts, ends = np.array([(each.start, each.end) for each in own]).T
        first, last = joined(starts, ends, overlaps=parts[0].overlaps)  # some reach across two parts
        count, firing = count + len(first), max(firing, float((ends[last] - starts[first]).sum()))
    heard = tuple(label for label in targets if alarms[label])
    predicted = max(heard or targets, key=scores.__getitem__)
    confidence = targets[predicted].value_at(scores[predicted])
    if heard:
        surest = max(alarms[predicted], key=lambda each: each.value).best
    else:
        predicted, confidence = NONE, 1 - confidence
    scanned = Scanned(parts[-1].end, count, firing, surest)
    answer = Answer(
        clip.name, NONE, predicted, confidence, clip.metadata, heard, digest=digest, scanned=scanned
    )
    return answer, scores, audio.notes


def _kept(targets: Mapping[str, Target], timeline: Timeline) -> _Part:
    scores = {label: float(target.score(timeline.logits).max()) for label, target in targets.items()}
    alarms = {label: detections(timeline, target) for label, target in targets.items()}
    return _Part(float(timeline.ends[-1]), timeline.overlaps, scores, alarms)
