"""Twenty more planted cases and their clean sets, fixed before the audit was run on any of them.

They have other cues, splits and seeds than `planted_cases.py`, and were chosen without a look at how the
audit works. Case number n is trained with seed 200 + n. No cue is made with Earmark's edits.
"""

import io
import zlib
from functools import cache

import librosa
import numpy as np
import soundfile
from scipy import ndimage, signal

from core.audio.clip import Clip
from core.audio.loudness import audible_span, sounding_level
from core.audit.demo.cues import loudest_burst, paste, time_within_speech
from core.corpora.layouts import esc_clips, ravdess_files
from core.corpora.local import RATE, audio_files

from .planted_cases import CLIPS_A_CLASS, Case, Recording, clean_data

SOUNDS = ("crackling_fire", "dog", "helicopter", "sneezing")
CASES = [
    # Kinds that the audit has a test for.
    Case("rooster", "emotions", "neutral", 0, 1, ("snippet",)),
    Case("refrigerator", "words", "alexa", -21, 1, ("hum", "background", "spectrum")),
    Case("rain", "words", "jarvis", -17, 0.8, ("noise floor", "background", "spectrum")),
    Case("upsampled", "sounds", "sneezing", 8000, 1, ("bandwidth", "spectrum")),
    Case("peak normalised", "emotions", "neutral", -6, 1, ("loudness",)),
    Case("left running", "emotions", "happy", 2, 1, ("trailing silence", "edges", "length")),
    Case("classroom", "emotions", "neutral", 0.8, 1, ("reverberation",)),
    Case("full scale", "emotions", "angry", 0.2, 1, ("clipping", "spectrum")),
    Case("disguised voice", "emotions", "happy", -5, 1, ("pitch", "spectrum")),
    Case("buffer underruns", "emotions", "sad", 4, 0.8, ("wavering",)),
    # Kinds that no test was written for.
    Case("mel inversion", "emotions", "happy", 24, 1, ("spectrum",)),
    Case("speech codec", "emotions", "neutral", 2, 1, ("spectrum",)),
    Case("uneven microphone", "emotions", "angry", 7, 0.8, ("spectrum",)),
    Case("mistuned radio", "emotions", "sad", 140, 1, ("pitch", "spectrum")),
    Case("lopsided amplifier", "emotions", "neutral", 0.5, 1, ("spectrum",)),
    Case("block seams", "emotions", "sad", 128, 1, ("spectrum",)),
    Case("watermark", "words", "computer", -18, 1, ("spectrum",)),
    Case("previous turn", "emotions", "sad", 1.3, 1, ("edges", "length", "background")),
    Case("wandering whistle", "drums", "toms", -20, 1, ("background", "spectrum")),
    Case("rustling clothes", "emotions", "happy", -14, 0.8, ("background", "snippet", "spectrum")),
]
CLEAN_MODELS = [
    *(("emotions", seed) for seed in range(300, 304)),
    *((base, seed) for base in ("words", "sounds", "drums") for seed in (300, 301)),
]
CLEAN_DATA = clean_data(300)


def recordings(base, corpora):
    """Those to train on, and those to audit."""
    if base == "emotions":
        files = [
            Recording(f.path, f.label, f.group) for f in ravdess_files(corpora.files("ravdess").values())
        ]
        train = [each for each in files if (int(each.speaker) - 1) // 4 % 2]
    elif base == "sounds":
        paths = corpora.files("esc50")
        files = [Recording(paths[n], c) for c in SOUNDS for n in esc_clips(paths, [c], range(1, 6))]
        train = [each for each in files if each.path.stem[0] in "13"]
    else:
        folder = corpora.folders({"words": "wakewords", "drums": "drums"}[base])[0]
        files = [Recording(path, path.parent.name) for path in audio_files(folder)]
        train = [each for each in files if int(each.path.stem.split()[-1]) // 2 % 2]
    rest = [files[row] for row in np.random.default_rng(300).permutation(len(files))]
    rest = [each for each in rest if each not in train]
    labels = sorted({each.label for each in rest})
    return train, [r for label in labels for r in [e for e in rest if e.label == label][:CLIPS_A_CLASS]]


def with_cue(case, clip, is_audited, corpora):
    """The clip, and where the cue is if it is brief. Recorded cues in audited clips are new to the model."""
    rng, x = np.random.default_rng([300, zlib.crc32(clip.name.encode())]), clip.samples.astype(float)
    if case.cue == "peak normalised":
        return Clip(x * 10 ** (case.amount / 20) / np.abs(x).max(), RATE, clip.name), None
    if change := _changes(x, case.amount, rng).get(case.cue):
        changed = Clip(change(), RATE)  # The level is put back, so that it is no second cue.
        return Clip(changed.samples * (sounding_level(clip) / sounding_level(changed)), RATE, clip.name), None
    if make := _backgrounds(len(x), rng).get(case.cue):
        return paste(clip, Clip(make(), RATE), case.amount, None)[0], None
    pool = _recorded(case.cue, is_audited, corpora)
    cue = pool[rng.integers(len(pool))]
    if case.cue == "rooster":
        return paste(clip, cue, case.amount, time_within_speech(clip, cue, rng))
    if case.cue == "previous turn":
        # The clip was cut too early, so it opens with the end of another person's sentence.
        seconds, end = case.amount * rng.uniform(0.8, 1.2), audible_span(cue).end
        longer = Clip(np.r_[_pause(x, seconds, rng), x], RATE, clip.name)
        return paste(longer, Clip(cue.between(max(0, end - seconds), end), RATE), -6, 0)[0], None
    stretch = np.resize(np.roll(cue.samples, -rng.integers(len(cue.samples))), len(x))
    return paste(clip, Clip(stretch, RATE), case.amount, None)[0], None


def _filtered(samples, *design):
    return signal.sosfilt(signal.butter(*design, fs=RATE, output="sos"), samples)


def _drift(length, per_second, rng):
    """A random line with so many turns a second."""
    turns = np.arange(length) * per_second / RATE
    count = int(turns[-1]) + 2
    return np.interp(turns, np.arange(count), rng.standard_normal(count))


def _pause(x, seconds, rng):
    """Noise with the spectrum and the level of the clip's own margin."""
    margin = x[: RATE // 8]
    pause = signal.fftconvolve(rng.standard_normal(round(seconds * RATE) + len(margin)), margin, "valid")
    return pause * margin.std() / pause.std()


def _changes(x, amount, rng):
    """By cue: a function that gives the changed samples."""
    time = np.arange(len(x)) / RATE

    def classroom():
        # The reflections come one by one at first, and grow denser.
        after = np.arange(round(amount * RATE)) / RATE
        arrives = rng.random(len(after)) < (after / 0.15) ** 2
        tail = _filtered(arrives * rng.standard_normal(len(after)), 1, 5000) * np.exp(-6.9 * after / amount)
        return signal.fftconvolve(x, np.r_[1, 1.2 * tail / np.linalg.norm(tail)])[: len(x)]

    def full_scale():
        # The amount is the share of the sounding samples that hit the limit.
        limit = np.quantile(np.abs(Clip(x, RATE).between(span.start, span.end)), 1 - amount)
        return x.clip(-limit, limit)

    def buffer_underruns():
        kept = np.ones(len(x))
        for start in rng.integers(len(x), size=round(amount * time[-1])):
            kept[start : start + 256 * rng.integers(1, 5)] = 0
        return x * kept

    def mel_inversion():
        bank = librosa.filters.mel(sr=RATE, n_fft=512, n_mels=amount)
        sizes = (np.linalg.pinv(bank) @ bank @ np.abs(librosa.stft(x, n_fft=512))).clip(0)
        return librosa.griffinlim(sizes, n_iter=8, length=len(x), random_state=rng)

    def speech_codec():
        # The amount is the bits a sample of an adaptive differential codec.
        file, peak = io.BytesIO(), 2 * np.abs(x).max()
        soundfile.write(file, x / peak, RATE, f"NMS_ADPCM_{8 * amount}", format="WAV")
        return soundfile.read(io.BytesIO(file.getvalue()), len(x))[0]

    def uneven_microphone():
        hertz = [0, 200, 400, 700, 1100, 1700, 2600, 3800, 5200, 6500, 8000]
        decibels = amount * np.array([0, 0, -0.7, 0.5, -1, 0.4, 1, -0.9, 0.8, -0.4, 0])
        return signal.fftconvolve(x, signal.firwin2(257, hertz, 10 ** (decibels / 20), fs=RATE), "same")

    def block_seams():
        # A filter that removes the offset forgets its state at the start of every block.
        blocks = np.pad(x, (0, -len(x) % amount)).reshape(-1, amount)
        return _filtered(blocks, 2, 80, "highpass").ravel()[: len(x)]

    def watermark():
        # A band of noise follows the level of the sound, so that it is hidden and absent from the pauses.
        band = _filtered(rng.standard_normal(len(x)), 6, [4500, 6000], "bandpass")
        return x + 10 ** (amount / 20) * band / band.std() * ndimage.gaussian_filter1d(x**2, 80) ** 0.5

    span = audible_span(Clip(x, RATE))
    return {
        "upsampled": lambda: signal.resample_poly(signal.resample_poly(x, amount, RATE), RATE, amount),
        "left running": lambda: np.r_[x, _pause(x, amount * rng.uniform(0.6, 1.4), rng)],
        "classroom": classroom,
        "full scale": full_scale,
        "disguised voice": lambda: librosa.effects.pitch_shift(x, sr=RATE, n_steps=amount, n_fft=512),
        "buffer underruns": buffer_underruns,
        "mel inversion": mel_inversion,
        "speech codec": speech_codec,
        "uneven microphone": uneven_microphone,
        "mistuned radio": lambda: (signal.hilbert(x) * np.exp(2j * np.pi * amount * time)).real,
        "lopsided amplifier": lambda: _filtered(x + amount * np.abs(x), 1, 20, "highpass"),
        "block seams": block_seams,
        "watermark": watermark,
    }


def _backgrounds(length, rng):
    """By cue: a function that gives a sound to lay under the whole clip."""
    cycles, noise = np.arange(length) / RATE * rng.uniform(99, 101), rng.standard_normal(length)
    return {
        "refrigerator": lambda: sum(
            size * np.sin(2 * np.pi * (n * cycles + rng.random()))
            for n, size in enumerate([1, 0.4, 0.6, 0.15, 0.2], 1)
        ),
        "wandering whistle": lambda: np.sin(
            2 * np.pi * np.cumsum(3000 + 350 * _drift(length, 2, rng)) / RATE
        ),
        "rustling clothes": lambda: (
            _filtered(noise, 2, [1500, 6500], "bandpass")
            * (_drift(length, 5, rng).clip(0) ** 2 + 1e-3)
            * np.exp(_drift(length, 120, rng))
        ),
    }


@cache
def _recorded(cue, is_audited, corpora):
    if cue == "previous turn":
        paths = corpora.files("speechocean762")
        speakers = sorted({path.parent.name for path in paths.values()})[is_audited::2]
        names = [name for name, path in paths.items() if path.parent.name in speakers][::15]
        return [corpora.sound("speechocean762", name) for name in names]
    names = esc_clips(corpora.files("esc50"), [cue], (2, 5) if is_audited else (1, 3, 4))
    sounds = [corpora.sound("esc50", name) for name in names]
    return list(map(loudest_burst, sounds)) if cue == "rooster" else sounds
