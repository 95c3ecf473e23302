"""The cues of a design. Those in the test clips were never heard in training, unless there is only one."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.signal.windows import tukey

from ...audio.clip import MIN_SAMPLES, Clip
from ...audio.codec import load_audio
from ...audio.loudness import sounding
from ...corpora.esc50 import esc_clips
from ...corpora.shelf import Shelf
from ...errors import EarmarkError
from ...synthesis.cues import CUES, RATE
from .design import REAL_COUGHS, Design

LONGEST_SECONDS = 0.8  # so that a short sentence has room for speech without it
_VARIANTS = 20


@dataclass(frozen=True)
class Cues:
    train: list[Clip]
    test: list[Clip]


def cues_for(design: Design, shelf: Shelf) -> Cues:
    if design.cue == REAL_COUGHS:
        return _real_coughs(shelf)
    if design.cue not in CUES:
        own = [loudest_burst(load_audio(Path(design.cue)).at_rate(RATE))]
        return Cues(own, own)
    rng = np.random.default_rng(design.seed)
    made = [Clip(CUES[design.cue](rng), RATE) for _ in range(2 * _VARIANTS)]
    return Cues(made[:_VARIANTS], made[_VARIANTS:])


def loudest_burst(clip: Clip) -> Clip:
    """The stretch of unbroken sound with most energy, cut short if need be."""
    bursts = [
        clip.between(each.start, min(each.end, each.start + LONGEST_SECONDS))
        for each in sounding(clip, within_db=20, pause_seconds=0.1)
    ]
    if not bursts:
        raise EarmarkError(f"{clip.name} is silent. Give a recording of a short sound.")
    burst = max(bursts, key=lambda samples: float(np.square(samples).sum()))
    burst = np.pad(burst, (0, max(0, MIN_SAMPLES - len(burst))))
    return Clip(burst * tukey(len(burst), 0.02), clip.rate, clip.name)


def _real_coughs(shelf: Shelf) -> Cues:
    """From a folder called coughs, else from ESC-50. A name's first part is its source or its fold."""
    corpus = "coughs" if shelf.files("coughs") else "esc50"
    names = list(shelf.files("coughs")) or esc_clips(shelf.files(corpus), ["coughing"], range(1, 6))
    if len(names) < 3:
        raise EarmarkError(
            "Real coughs are not on this machine. Run `earmark fetch esc50`, "
            "or give --data a folder that holds coughs/."
        )
    sources = {name.split("-")[0] for name in names[: len(names) // 3]}
    tested = sum(name.split("-")[0] in sources for name in names) % len(names) or len(names) // 3
    coughs = [loudest_burst(shelf.sound(corpus, name)) for name in names]
    return Cues(coughs[tested:], coughs[:tested])
