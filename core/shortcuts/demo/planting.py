"""Mixing a cue into speech. Levels are in decibels above the speech's own, with its pauses left out."""

from dataclasses import replace

import numpy as np

from ...audio.clip import Clip
from ...audio.loudness import audible_span, sounding_level
from ...audio.regions import Region


def paste(clip: Clip, cue: Clip, level_db: float, at: float | None) -> tuple[Clip, Region]:
    """With no time `at`, the cue loops through the whole clip. Otherwise it stops at the clip's end."""
    sound = cue.at_rate(clip.rate).samples
    gain = 10 ** (level_db / 20) * sounding_level(clip) / np.sqrt(np.mean(np.square(sound)))
    start = min(round((at or 0) * clip.rate), len(clip.samples))
    sound = np.resize(sound, len(clip.samples)) if at is None else sound[: len(clip.samples) - start]
    samples = clip.samples.copy()
    samples[start : start + len(sound)] += gain * sound
    return replace(clip, samples=samples), Region(start / clip.rate, (start + len(sound)) / clip.rate)


def time_within_speech(clip: Clip, cue: Clip, rng: np.random.Generator) -> float:
    """In a pause, loudness alone would find the cue."""
    speech = audible_span(clip)
    return float(rng.uniform(speech.start, max(speech.start, speech.end - cue.seconds)))
