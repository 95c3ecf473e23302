"""Two clips that differ only in a suspect, and the means of making them."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from ...audio.clip import MIN_SAMPLES, Clip
from ...audio.regions import Region

MOST_PAIRS = 20


@dataclass(frozen=True)
class Pair:
    """`marked` is where the suspect is, or was."""

    with_it: Clip
    without: Clip
    marked: Region | None = None


def are_of_one_length(clips: Iterable[Clip]) -> bool:
    """Then the model may take no other."""
    return len({len(clip.samples) for clip in clips}) == 1


def refitted(
    host: Clip, samples: np.ndarray, *, keeps_length: bool, fill: Literal["symmetric", "wrap"] = "symmetric"
) -> Clip:
    length = len(host.samples) if keeps_length else max(len(samples), MIN_SAMPLES)
    return replace(host, samples=np.pad(samples[:length], (0, max(0, length - len(samples))), fill))
