"""A detector to slide over a clip, and a recognizer of a language in which each word is a tone."""

from itertools import groupby

import numpy as np

WORDS = {"red": 500, "green": 1100, "blue": 2000, "white": 3100, "black": 4500}


def spot(waveforms):
    frames = waveforms[:, : waveforms.shape[1] // 400 * 400].reshape(len(waveforms), -1, 400).astype(float)
    tones = np.exp(2j * np.pi * np.outer(np.arange(400), [3000, 1000]) / 8000)
    levels = np.abs(frames @ tones).sum(axis=1) / 400
    # Rounded, so that a forest splits alike on every processor.
    return np.round(64 * (30 * levels - 4)) / 64


spot.labels, spot.sample_rate, spot.multi_label = ["beep", "hum"], 8000, True


def spell(samples):
    frames = samples[: len(samples) // 800 * 800].reshape(-1, 800).astype(float)
    levels = np.abs(frames @ np.exp(2j * np.pi * np.outer(np.arange(800), [*WORDS.values()]) / 16_000)) / 400
    is_clear = levels.max(axis=1) > 0.02 + 1.3 * frames.std(axis=1)
    heard = np.where(is_clear, np.array([*WORDS])[levels.argmax(axis=1)], "")
    return " ".join(word for word, run in groupby(heard) if word and len(list(run)) > 1)
