"""The sounds that an audit keeps inside itself, so that it can be heard wherever it is opened."""

import base64
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..audio.clip import MIN_SAMPLES, Clip
from ..audio.codec import decode_audio, encode_audio
from ..audio.regions import Region

SECONDS_KEPT = 10
_PEAK = 0.7


@dataclass(frozen=True)
class Sound:
    """A clip as FLAC in base 64. `marked` is the stretch that was changed, and `probability` the class's."""

    title: str
    flac: str
    marked: Region | None = None
    probability: float | None = None
    label: str = ""

    def clip(self) -> Clip:
        return decode_audio(base64.b64decode(self.flac), name=self.title)


def as_sounds(clips: Sequence[Clip], labels: Sequence[str] = ()) -> tuple[Sound, ...]:
    """The clips, brought up to a level that can be heard, all by the same gain."""
    gain = _PEAK / max([1e-6, *(float(np.abs(clip.samples).max()) for clip in clips)])
    encoded = (encode_audio(gain * clip.samples, clip.rate, container="FLAC") for clip in clips)
    return tuple(
        Sound(clip.name, base64.b64encode(data).decode(), label=label)
        for clip, data, label in zip(clips, encoded, labels or [""] * len(clips), strict=True)
    )


def excerpt(clip: Clip, where: Region | None = None) -> Clip:
    """A stretch that is short enough to keep, and long enough to be a clip."""
    samples = clip.between(where.start, where.end) if where else clip.between(0, SECONDS_KEPT)
    return replace(clip, samples=np.pad(samples, (0, max(0, MIN_SAMPLES - len(samples)))))
