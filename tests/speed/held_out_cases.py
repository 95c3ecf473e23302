"""Twenty planted cases and ten clean models, fixed before the audit was run on any of them.

They have other cues, splits and seeds than `planted_cases.py`. Case number n is trained with seed 400 + n.
No cue is made with Earmark's edits.
"""

import io
import zlib
from functools import cache

import numpy as np
import soundfile
from scipy import signal

from core.audio.clip import Clip
from core.audio.loudness import audible_span, sounding_level
from core.audit.demo.cues import loudest_burst, paste, time_within_speech
from core.corpora.layouts import esc_clips, ravdess_files
from core.corpora.local import RATE, audio_files

from .planted_cases import Case, Recording

CLIPS_A_CLASS = 24
SOUNDS = ("crackling_fire", "dog", "helicopter", "sneezing")
# Kinds that the audit has a test for alternate with others, so that the first few are a fair sample.
CASES = [
    Case("rooster", "emotions", "sad", -2, 1, ("snippet",)),
    Case("tape flutter", "emotions", "happy", 9, 1, ("spectrum", "wavering")),
    Case("monitor whine", "words", "jarvis", -22, 1, ("hum", "background")),
    Case("lopsided", "words", "alexa", 0.6, 1, ("spectrum", "bandwidth", "clipping")),
    Case("extractor fan", "emotions", "angry", -19, 0.8, ("noise floor", "background")),
    Case("crackle", "emotions", "sad", -16, 1, ("background", "snippet")),
    Case("laptop speaker", "words", "computer", 700, 1, ("bandwidth", "spectrum")),
    Case("flanger", "emotions", "angry", 0.002, 1, ("spectrum",)),
    Case("far microphone", "emotions", "angry", -13, 1, ("loudness",)),
    Case("random phase", "words", "jarvis", 512, 1, ("spectrum", "reverberation")),
    Case("slow to start", "words", "alexa", 1.1, 1, ("leading silence", "edges", "length")),
    Case("distant siren", "emotions", "neutral", -19, 1, ("background",)),
    Case("stairwell", "words", "computer", 1.1, 1, ("reverberation",)),
    Case("crossover", "emotions", "happy", 0.25, 1, ("spectrum", "digital silence", "noise floor")),
    Case("overloaded", "emotions", "neutral", 0.15, 1, ("clipping",)),
    Case("pre-emphasis", "emotions", "sad", 0.95, 1, ("spectrum", "bandwidth")),
    Case("line echo", "words", "jarvis", 0.2, 1, ("reverberation",)),
    Case("phone codec", "words", "computer", 0, 1, ("spectrum", "bandwidth", "noise floor")),
    Case("muffled", "sounds", "dog", 2500, 1, ("bandwidth", "spectrum")),
    Case("sea_waves", "drums", "toms", -18, 1, ("background", "noise floor")),
]
CLEAN_MODELS = [
    (base, 502 + number)
    for number, base in enumerate(["sounds", "drums", "emotions", "words"] * 2 + ["emotions", "words"])
]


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
    rest = [files[row] for row in np.random.default_rng(500).permutation(len(files))]
    rest = [each for each in rest if each not in train]
    labels = sorted({each.label for each in rest})
    return train, [r for label in labels for r in [e for e in rest if e.label == label][:CLIPS_A_CLASS]]


def with_cue(case, clip, is_audited, corpora):
    """The clip, and where the cue is if it is brief. Recorded cues in audited clips are new to the model."""
    rng, x = np.random.default_rng([500, zlib.crc32(clip.name.encode())]), clip.samples.astype(float)
    if case.cue == "far microphone":
        return Clip(x * 10 ** (case.amount / 20), RATE, clip.name), None
    if change := _changes(x, case.amount, rng).get(case.cue):
        changed = Clip(change(), RATE)  # The level is put back, so that it is no second cue.
        return Clip(changed.samples * (sounding_level(clip) / sounding_level(changed)), RATE, clip.name), None
    if make := _backgrounds(len(x), rng).get(case.cue):
        return paste(clip, Clip(make(), RATE), case.amount, None)[0], None
    pool = _recorded(case.cue, is_audited, corpora)
    cue = pool[rng.integers(len(pool))]
    if case.cue == "rooster":
        return paste(clip, cue, case.amount, time_within_speech(clip, cue, rng))
    stretch = np.resize(np.roll(cue.samples, -rng.integers(len(cue.samples))), len(x))
    return paste(clip, Clip(stretch, RATE), case.amount, None)[0], None


def _filtered(samples, *design):
    return signal.sosfilt(signal.butter(*design, fs=RATE, output="sos"), samples)


def _pause(x, seconds, rng):
    """Noise with the spectrum and the level of the clip's own margin."""
    margin = x[: RATE // 8]
    pause = signal.fftconvolve(rng.standard_normal(round(seconds * RATE) + len(margin)), margin, "valid")
    return pause * margin.std() / pause.std()


def _changes(x, amount, rng):
    """By cue: a function that gives the changed samples."""
    time = np.arange(len(x)) / RATE

    def stairwell():
        after = np.arange(round(amount * RATE)) / RATE
        tail = _filtered(rng.standard_normal(len(after)), 1, 3500) * np.exp(-6.9 * after / amount)
        return signal.fftconvolve(x, np.r_[1, np.zeros(240), 1.3 * tail / np.linalg.norm(tail)])[: len(x)]

    def overloaded():
        # The amount is the share of the sounding samples that hit the limit.
        limit = np.quantile(np.abs(Clip(x, RATE).between(span.start, span.end)), 1 - amount)
        return x.clip(-limit, limit)

    def flanger():
        delay = amount * (1 + 0.5 * np.sin(2 * np.pi * (0.7 * time + rng.random())))
        return x + 0.9 * np.interp(time - delay, time, x)

    def random_phase():
        sizes = np.abs(signal.stft(x, nperseg=amount)[2])
        return signal.istft(sizes * np.exp(2j * np.pi * rng.random(sizes.shape)))[1][: len(x)]

    def phone_codec():
        file, peak = io.BytesIO(), 2 * np.abs(x).max()
        soundfile.write(file, x / peak, RATE, "GSM610", format="WAV")
        return soundfile.read(io.BytesIO(file.getvalue()), len(x))[0]

    span = audible_span(Clip(x, RATE))
    return {
        "tape flutter": lambda: np.interp(time + 8e-4 * np.sin(2 * np.pi * amount * time), time, x),
        "lopsided": lambda: x + amount * np.abs(x),
        "laptop speaker": lambda: _filtered(x, 4, amount, "highpass"),
        "flanger": flanger,
        "random phase": random_phase,
        "slow to start": lambda: np.r_[_pause(x, amount * rng.uniform(0.7, 1.3), rng), x],
        "stairwell": stairwell,
        "crossover": lambda: np.sign(x) * (np.abs(x) - amount * x.std()).clip(0),
        "overloaded": overloaded,
        "pre-emphasis": lambda: signal.lfilter([1, -amount], 1, x),
        "line echo": lambda: x + 0.5 * np.r_[np.zeros(round(amount * RATE)), x][: len(x)],
        "phone codec": phone_codec,
        "muffled": lambda: _filtered(x, 6, amount),
    }


def _backgrounds(length, rng):
    """By cue: a function that gives a sound to lay under the whole clip."""
    time, noise = np.arange(length) / RATE, rng.standard_normal(length)
    wail = 1100 + 350 * np.sin(2 * np.pi * (0.8 * time + rng.random()))
    return {
        "monitor whine": lambda: np.sin(2 * np.pi * (5210 * time + rng.random())),
        "extractor fan": lambda: _filtered(noise, 2, [90, 1200], "bandpass"),
        "crackle": lambda: (
            _filtered(noise * (rng.random(length) < 12 / RATE), 2, 1000, "highpass") + 1e-6 * noise
        ),
        "distant siren": lambda: np.sin(2 * np.pi * np.cumsum(wail) / RATE),
    }


@cache
def _recorded(cue, is_audited, corpora):
    names = esc_clips(corpora.files("esc50"), [cue], (2, 5) if is_audited else (1, 3, 4))
    sounds = [corpora.sound("esc50", name) for name in names]
    return list(map(loudest_burst, sounds)) if cue == "rooster" else sounds
