"""Wholly synthetic scenes for the `soundscape` model: a voice, a tune and a dog in the rain."""

import numpy as np
from scipy import signal

from core.audio.clip import Clip
from core.audio.loudness import sounding
from core.audio.regions import Region
from core.synthesis.drums import RATE
from core.synthesis.speech import speak

SECONDS = 4
# Each scene holds its own event and one other, starting at these times.
STARTS = {
    "speech": {"music": 0.3, "speech": 2.2},
    "music": {"music": 0.6, "dog": 2.7},
    "dog": {"speech": 0.3, "dog": 2.3},
}
RAIN_LEVEL, EVENT_LEVEL = 0.012, 0.06


def voice(rng: np.random.Generator) -> np.ndarray:
    spoken = speak("Bring the washing in.", voice="john").at_rate(RATE)
    (heard,) = sounding(spoken, within_db=30, pause_seconds=1)
    return spoken.samples[round(heard.start * RATE) : round(heard.end * RATE)]


def tune(rng: np.random.Generator) -> np.ndarray:
    """A broken chord on something like a piano."""
    time, notes = np.arange(round(1.5 * RATE)) / RATE, np.zeros(round(1.5 * RATE))
    for beat, semitones in enumerate([-12, 0, 4, 7, 12, 7]):
        hz = 261.6 * 2 ** (semitones / 12)
        partials = sum(np.sin(2 * np.pi * k * hz * time) * np.exp(-time * (1.5 + k)) / k for k in range(1, 9))
        notes += np.roll(partials * np.minimum(time / 0.005, 1), round(0.2 * beat * RATE)) * (
            time >= 0.2 * beat
        )
    return notes * np.minimum((time[-1] - time) / 0.05, 1)


def barks(rng: np.random.Generator) -> np.ndarray:
    """A rough voice whose pitch jumps and falls, through an open mouth's resonances."""
    sounds = []
    for pitch in (430, 400, 450):
        time = np.arange(round(0.26 * RATE)) / RATE
        arc = np.sin(np.pi * (time / time[-1]) ** 0.55)
        wobble = signal.lfilter([0.02], [1, -0.98], rng.standard_normal(len(time)))
        hz = pitch * (0.6 + 0.6 * arc + 0.5 * wobble)
        source = signal.sawtooth(2 * np.pi * np.cumsum(hz) / RATE) + 0.7 * rng.standard_normal(len(time))
        mouth = ((600, 4, 1), (1100, 5, 0.8), (1900, 7, 0.2))
        shaped = sum(gain * signal.lfilter(*signal.iirpeak(at, q, RATE), source) for at, q, gain in mouth)
        sounds += [
            signal.lfilter(*signal.butter(2, 2200, fs=RATE), shaped) * arc**2,
            np.zeros(round(0.2 * RATE)),
        ]
    return np.concatenate(sounds[:-1])


SOUNDS = {"speech": voice, "music": tune, "dog": barks}


def scene(name: str) -> tuple[Clip, list[Region]]:
    rng = np.random.default_rng(list(STARTS).index(name))
    drops = rng.standard_normal(SECONDS * RATE) * (1 + 8 * (rng.random(SECONDS * RATE) < 0.003))
    rain = signal.lfilter([1], [1, -0.6], drops)
    mix, truth = RAIN_LEVEL * rain / rain.std(), []
    for event, start in STARTS[name].items():
        sound = SOUNDS[event](rng)
        mix[round(start * RATE) :][: len(sound)] += EVENT_LEVEL * sound / sound.std()
        heard = sounding(Clip(sound, RATE), within_db=25, pause_seconds=0.15)
        truth += [Region(start + each.start, start + each.end, event) for each in heard]
    return Clip(mix, RATE), truth
