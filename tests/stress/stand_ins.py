"""Models whose weaknesses are known exactly, and clips for them."""

import numpy as np
import soundfile

RATE = 16_000
PITCHES = {"low": 400, "high": 2000}
WORDS = {"red": 500, "green": 1000, "blue": 1500, "gold": 2000}
_WORD = 1600  # samples


def _peaks(waveforms):
    spectra = np.abs(np.fft.rfft(waveforms, axis=1))
    return spectra.argmax(axis=1) * RATE / waveforms.shape[1], np.abs(waveforms).max(axis=1)


def sturdy(waveforms):
    is_high = _peaks(waveforms)[0] > 1000
    return 3.0 * np.c_[~is_high, is_high]


def frail(waveforms):
    """Calls a high tone low when its peak is under 0.04."""
    hertz, peak = _peaks(waveforms)
    return np.c_[np.zeros(len(peak)), np.where(hertz > 1000, 20 * np.log10(peak / 0.04 + 1e-9), -3)]


def detector(waveforms):
    """Fires for a high tone whose peak is over 0.15, and for a low tone never."""
    return frail(waveforms * 0.04 / 0.15)[:, 1:]


def meter(waveforms):
    """Two plain numbers: the peak in decibels, and the length in samples."""
    return np.c_[20 * np.log10(_peaks(waveforms)[1] + 1e-9), [waveforms.shape[1]] * len(waveforms)]


meter.labels, meter.activation = ("level", "length"), "none"
sturdy.labels = frail.labels = tuple(PITCHES)
detector.labels = ("high",)


def tone(hertz, size, samples=4000):
    return size * np.sin(2 * np.pi * hertz * np.arange(samples) / RATE)


def write_clips(folder, count=6, size=0.1):
    for label, hertz in PITCHES.items():
        (folder / label).mkdir(parents=True)
        for number in range(count):
            soundfile.write(folder / label / f"{label}{number}.wav", tone(hertz + 8 * number, size), RATE)
    return folder


def _heard(samples, faintest):
    pieces = samples[: len(samples) // _WORD * _WORD].reshape(-1, _WORD)
    names = {hertz: word for word, hertz in WORDS.items()}
    found = zip(*_peaks(pieces), strict=True)
    return " ".join(names.get(500 * round(hertz / 500), "what") for hertz, peak in found if peak > faintest)


def keen(samples):
    return _heard(samples, 0.001)


def deaf(samples):
    """Drops each word whose peak is under 0.02."""
    return _heard(samples, 0.02)


def write_recordings(folder, count=6):
    """Each says all four words. “gold” peaks at 0.03, so 6 dB loses it, and 24 dB loses every word."""
    folder.mkdir(parents=True)
    rows = ["id,speaker,audio,text"]
    for number in range(count):
        words = np.roll(list(WORDS), number)
        sizes = [0.03 if word == "gold" else 0.1 + number / 100 for word in words]
        sound = np.concatenate([tone(WORDS[w], size, _WORD) for w, size in zip(words, sizes, strict=True)])
        soundfile.write(folder / f"r{number}.wav", sound, RATE)
        rows.append(f"r{number},{'ab'[number % 2]},r{number}.wav,{' '.join(words)}")
    (folder / "list.csv").write_text("\n".join(rows))
    return folder / "list.csv"
