"""The cues of a design, and mixing one into speech.

Those in the test clips were never heard in training, unless there is only one. Levels are in decibels above
the speech's own, with its pauses left out.
"""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from scipy.signal.windows import tukey

from ...audio.clip import MIN_SAMPLES, Clip
from ...audio.codec import load_audio
from ...audio.loudness import audible_span, sounding, sounding_level
from ...audio.regions import Region
from ...corpora.layouts import esc_clips
from ...corpora.local import Corpora
from ...errors import EarmarkError
from ...synthesis.cues import CUES, RATE
from .design import RAVDESS, REAL_COUGHS, Design

LONGEST_SECONDS = 0.8  # so that a short sentence has room for speech without it
_VARIANTS = 20


@dataclass(frozen=True)
class Cues:
    train: list[Clip]
    test: list[Clip]


def cues_for(design: Design, corpora: Corpora) -> Cues:
    if design.cue == REAL_COUGHS:
        return _real_coughs(corpora)
    if design.cue not in CUES:
        own = [loudest_burst(load_audio(Path(design.cue)).at_rate(RATE))]
        return Cues(own, own)
    rng = np.random.default_rng(design.seed)
    made = [Clip(CUES[design.cue](rng), RATE) for _ in range(2 * _VARIANTS)]
    return Cues(made[:_VARIANTS], made[_VARIANTS:])


def missing_corpora(design: Design) -> list[str]:
    """The downloads that a design needs first."""
    corpora = Corpora(design.data)
    lacks = {
        RAVDESS: design.speech == RAVDESS and not corpora.folders(RAVDESS),
        "esc50": design.cue == REAL_COUGHS and not (corpora.folders("coughs") or corpora.folders("esc50")),
    }
    return [name for name, is_missing in lacks.items() if is_missing]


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


def _real_coughs(corpora: Corpora) -> Cues:
    """Coughs from a folder of that name, else from ESC-50. A name begins with its source or its fold."""
    corpus = "coughs" if corpora.files("coughs") else "esc50"
    names = list(corpora.files("coughs")) or esc_clips(corpora.files(corpus), ["coughing"], range(1, 6))
    if len(names) < 3:
        raise EarmarkError(
            "Real coughs are not on this machine. Run `earmark fetch esc50`, "
            "or give --data a folder that holds coughs/."
        )
    sources = {name.split("-")[0] for name in names[: len(names) // 3]}
    tested = sum(name.split("-")[0] in sources for name in names) % len(names) or len(names) // 3
    coughs = [loudest_burst(corpora.sound(corpus, name)) for name in names]
    return Cues(coughs[tested:], coughs[:tested])


def paste(clip: Clip, cue: Clip, level_db: float, at: float | None) -> tuple[Clip, Region]:
    """The clip with the cue added, and where. With no time `at`, the cue loops through the whole clip."""
    sound = cue.at_rate(clip.rate).samples
    gain = 10 ** (level_db / 20) * sounding_level(clip) / np.sqrt(np.mean(np.square(sound)))
    start = min(round((at or 0) * clip.rate), len(clip.samples))
    sound = np.resize(sound, len(clip.samples)) if at is None else sound[: len(clip.samples) - start]
    samples = clip.samples.copy()
    samples[start : start + len(sound)] += gain * sound
    return replace(clip, samples=samples), Region(start / clip.rate, (start + len(sound)) / clip.rate)


def time_within_speech(clip: Clip, cue: Clip, rng: np.random.Generator) -> float:
    """A random time for the cue within the speech. In a pause, loudness alone would find it."""
    speech = audible_span(clip)
    return float(rng.uniform(speech.start, max(speech.start, speech.end - cue.seconds)))
