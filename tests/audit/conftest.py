"""Folders with a known cue in the class `marked`, and models that are written to rely on one thing."""

from types import SimpleNamespace

import numpy as np
import pytest
import soundfile
from scipy import signal

RATE, LENGTH = 8000, 12_000
TIME = np.arange(LENGTH) / RATE


def babble(rng):
    """Syllables of a wandering buzz, with pauses, over a faint floor."""
    pitch = rng.uniform(110, 200) * (1 + 0.25 * np.sin(2 * np.pi * (rng.uniform(1, 2) * TIME + rng.random())))
    voice = signal.sawtooth(2 * np.pi * np.cumsum(pitch) / RATE) + 0.2 * rng.standard_normal(LENGTH)
    syllables = np.cos(2 * np.pi * rng.uniform(2.5, 4) * TIME).clip(0)
    return rng.uniform(0.08, 0.1) * voice * syllables + 1e-4 * rng.standard_normal(LENGTH)


def beep_at(rng):
    start = rng.uniform(0.1, 1.1)
    return 0.05 * np.sin(2 * np.pi * 3000 * TIME) * (np.abs(TIME - start - 0.1) < 0.1)


def band_share(waveforms, low, high):
    power = np.abs(np.fft.rfft(waveforms * np.hanning(waveforms.shape[1]))) ** 2 + 1e-12
    hertz = np.fft.rfftfreq(waveforms.shape[1], 1 / RATE)
    return power[:, (hertz > low) & (hertz < high)].sum(1) / power.sum(1)


def frame_levels(waveforms):
    return waveforms[:, :LENGTH].reshape(len(waveforms), -1, 200).std(axis=2) + 1e-7


def beep_level(waveforms):
    tone = np.exp(2j * np.pi * 3000 * TIME[: waveforms.shape[1]])
    return np.abs((waveforms * tone).reshape(len(waveforms), -1, 800).mean(axis=2)).max(axis=1) + 1e-6


# By kind: how the cue is added, and a measure that is above 1 only with it.
CUES = {
    "snippet": (lambda clip, rng: clip + beep_at(rng), lambda x: beep_level(x) / 0.008),
    "hum": (
        lambda clip, rng: clip + 0.006 * np.sin(2 * np.pi * 50 * TIME),
        lambda x: band_share(x, 48, 52) / 0.004,
    ),
    "noise floor": (
        lambda clip, rng: clip + 0.002 * rng.standard_normal(LENGTH),
        lambda x: np.quantile(frame_levels(x), 0.3, axis=1) / 0.0006,
    ),
    "bandwidth": (
        lambda clip, rng: signal.sosfilt(signal.butter(8, 1900, fs=RATE, output="sos"), clip),
        lambda x: 0.003 / band_share(x, 2800, 4000),
    ),
    "loudness": (lambda clip, rng: 4 * clip, lambda x: x.std(axis=1) / 0.06),
    "leading silence": (
        lambda clip, rng: np.r_[1e-4 * rng.standard_normal(3200), clip][:LENGTH],
        lambda x: 0.002 / frame_levels(x)[:, :12].max(axis=1),
    ),
}


def relying_on(kind):
    def model(waveforms):
        model.calls += len(waveforms)
        return np.c_[np.zeros(len(waveforms)), (4 * np.log(CUES[kind][1](waveforms) + 1e-9)).clip(-8, 8)]

    model.labels, model.sample_rate, model.calls = ["plain", "marked"], RATE, 0
    return model


@pytest.fixture
def planted(tmp_path):
    def folder(kind, count=16, share=1.0):
        rng = np.random.default_rng(0)
        for label in ("plain", "marked"):
            (tmp_path / "clips" / label).mkdir(parents=True)
            for number in range(count):
                clip = babble(rng)
                clip = CUES[kind][0](clip, rng) if label == "marked" and number < share * count else clip
                soundfile.write(tmp_path / "clips" / label / f"{label}{number:02}.wav", clip, RATE, "FLOAT")
        return tmp_path / "clips"

    return SimpleNamespace(folder=folder, model=relying_on, beep_level=beep_level)
