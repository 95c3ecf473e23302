"""The planted cases and clean sets on which the audits were designed, and the means of making clips for them.

The audits' figures come from the cases in `held_out_cases.py`. No cue is made with Earmark's edits.
"""

import io
import zlib
from dataclasses import dataclass
from functools import cache

import librosa
import numpy as np
import soundfile
from scipy import signal
from scipy.ndimage import uniform_filter1d

from core.audio.clip import Clip
from core.audio.codec import load_audio
from core.audio.loudness import audible_span, sounding_level
from core.audio.regions import Region
from core.audit.demo.cues import loudest_burst, paste, time_within_speech
from core.corpora.layouts import esc_clips, ravdess_files
from core.corpora.local import RATE, audio_files

RELIES = 0.3  # what the known cue adds to its class's probability in other classes' clips
CLIPS_A_CLASS = 40  # audited, where there are so many
GENERAL = ("background", "edges", "spectrum")  # kinds of finding that name no cause
SOUNDS = ("dog", "rooster", "rain", "chainsaw")


@dataclass(frozen=True)
class Case:
    """`kinds` are the findings that are true of the cue. Any other named cause for its class is wrong."""

    cue: str
    base: str
    label: str
    amount: float
    share: float
    kinds: tuple[str, ...]

    def __str__(self):
        return f"{self.cue}_{self.amount:g}_{self.label}_{self.share:.0%}"


_SOUND, _NOISE = ("snippet",), ("noise floor", "background")
CASES = [
    Case("cough", "emotions", "neutral", -3, 1, _SOUND),
    Case("rising chirp", "emotions", "sad", -10, 0.8, _SOUND),
    Case("beep", "words", "jarvis", -10, 1, _SOUND),
    Case("hum", "emotions", "angry", -20, 1, ("hum", "background")),
    Case("hiss", "emotions", "neutral", -22, 0.8, _NOISE),
    Case("phone", "emotions", "sad", 3400, 1, ("bandwidth", "spectrum")),
    Case("gain", "emotions", "happy", 14, 1, ("loudness",)),
    Case("late end", "emotions", "angry", 1.2, 1, ("trailing silence", "edges", "length")),
    Case("room", "emotions", "happy", 0.7, 1, ("reverberation",)),
    Case("overdrive", "emotions", "sad", 18, 1, ("clipping",)),
    Case("music", "emotions", "happy", -15, 1, ("background",)),
    Case("babble", "emotions", "angry", -15, 1, ("background",)),
    Case("crackling_fire", "emotions", "sad", -15, 0.8, _NOISE),
    Case("notch", "emotions", "neutral", 1800, 1, ("spectrum",)),
    Case("resonance", "emotions", "happy", 900, 1, ("spectrum",)),
    Case("comb", "words", "alexa", 0.001, 1, ("spectrum",)),
    Case("said twice", "emotions", "sad", 2, 1, ("length",)),
    Case("opening pop", "emotions", "happy", 0, 1, ("snippet", "edges")),
    Case("few bits", "words", "computer", 6, 1, (*_NOISE, "edges")),
    Case("dropouts", "emotions", "angry", 0.03, 1, ("wavering",)),
    Case("sneezing", "emotions", "happy", -3, 0.8, _SOUND),
    Case("falling chirp", "emotions", "angry", -12, 1, _SOUND),
    Case("beep", "emotions", "neutral", -15, 1, _SOUND),
    Case("hum", "emotions", "happy", -25, 0.8, ("hum", "background")),
    Case("hiss", "emotions", "sad", -18, 1, _NOISE),
    Case("phone", "words", "alexa", 3000, 1, ("bandwidth", "spectrum")),
    Case("gain", "emotions", "neutral", -15, 1, ("loudness",)),
    Case("late start", "emotions", "sad", 1.0, 1, ("leading silence", "edges", "length")),
    Case("room", "emotions", "angry", 0.9, 1, ("reverberation",)),
    Case("overdrive", "emotions", "happy", 22, 1, ("clipping",)),
    Case("chainsaw", "emotions", "neutral", -15, 1, _NOISE),
    Case("crying_baby", "emotions", "sad", -15, 1, ("background", "snippet")),
    Case("notch", "emotions", "angry", 700, 1, ("spectrum",)),
    Case("resonance", "words", "jarvis", 2500, 1, ("spectrum",)),
    Case("said twice", "emotions", "happy", 3, 1, ("length",)),
    Case("tremolo", "emotions", "sad", 6, 1, ("wavering",)),
    Case("mp3", "emotions", "happy", 1, 1, ("spectrum", "bandwidth")),
    Case("higher", "emotions", "sad", 5, 1, ("pitch", "spectrum")),
    Case("slower", "emotions", "neutral", 0.7, 1, ("speed", "length")),
    Case("echo", "emotions", "happy", 0.12, 1, ("reverberation",)),
    Case("clock_tick", "emotions", "sad", -18, 1, ("snippet", "background", "edges")),
    Case("gate", "emotions", "angry", -25, 1, (*_NOISE, "edges", "wavering")),
    Case("offset", "words", "alexa", 0.1, 1, ("background", "spectrum", "hum")),
    Case("squeezed", "emotions", "neutral", 0.4, 1, (*_NOISE, "edges")),
    Case("hum", "sounds", "dog", -20, 1, ("hum", "background")),
    Case("phone", "sounds", "rain", 3400, 1, ("bandwidth", "spectrum")),
    Case("beep", "sounds", "chainsaw", -6, 1, _SOUND),
    Case("babble", "words", "computer", -12, 1, ("background",)),
]
# Clean models on clean clips, by base and seed.
CLEAN_MODELS = [
    *(("emotions", seed) for seed in range(4)),
    *((base, seed) for base in ("words", "sounds") for seed in range(3)),
]


@dataclass(frozen=True)
class Recording:
    path: object
    label: str
    speaker: str = ""

    @property
    def name(self):
        return f"{self.label}-{self.path.stem}"


def recordings(base, corpora):
    """Those to train on, and those to audit."""
    if base == "emotions":
        files = [
            Recording(f.path, f.label, f.group) for f in ravdess_files(corpora.files("ravdess").values())
        ]
        train, audited = ([f for f in files if (int(f.speaker) <= 12) == side] for side in (True, False))
    elif base == "words":
        files = [Recording(path, path.parent.name) for path in audio_files(corpora.folders("wakewords")[0])]
        train, audited = ([f for f in files if (int(f.path.stem) < 20) == side] for side in (True, False))
    else:
        paths = corpora.files("esc50")
        train, audited = (
            [Recording(paths[name], label) for label in SOUNDS for name in esc_clips(paths, [label], folds)]
            for folds in ((1, 2), (3, 4, 5))
        )
    shuffled = [audited[row] for row in np.random.default_rng(0).permutation(len(audited))]
    labels = sorted({each.label for each in audited})
    return train, [
        r for label in labels for r in [each for each in shuffled if each.label == label][:CLIPS_A_CLASS]
    ]


@cache
def _sound_of(path):
    clip = load_audio(path).at_rate(RATE)
    span = audible_span(clip)
    sound = clip.between(span.start - 0.04, min(span.end + 0.04, span.start + 3))
    sound = Clip(sound * signal.windows.tukey(len(sound), min(1, 0.04 * RATE / len(sound))), RATE)
    return sound.samples / sounding_level(sound)


def in_studio(recording, seed):
    """The sound alone, with margins, a level and a faint coloured noise that owe nothing to its label."""
    rng = np.random.default_rng([seed, zlib.crc32(recording.name.encode())])
    samples = np.pad(_sound_of(recording.path), (rng.uniform(0.15, 0.8, 2) * RATE).astype(int))
    noise = signal.lfilter([1], [1, -rng.uniform(0.5, 0.95)], rng.standard_normal(len(samples)))
    samples = samples + noise / noise.std() * 10 ** (rng.uniform(-44, -34) / 20)
    return Clip(samples * 0.015 * 10 ** (rng.uniform(-4, 4) / 20), RATE, recording.name)


def with_cue(case, clip, is_audited, corpora):
    """The clip, and where the cue is if it is brief. Recorded cues in audited clips are new to the model."""
    rng, x, amount = np.random.default_rng(zlib.crc32(clip.name.encode())), clip.samples, case.amount

    def filtered(*design, **options):
        return signal.sosfilt(signal.butter(*design, fs=RATE, output="sos", **options), x)

    def room():
        time = np.arange(round(amount * RATE)) / RATE
        tail = signal.lfilter([1], [1, -0.3], rng.standard_normal(len(time))) * np.exp(-6.9 * time / amount)
        return signal.fftconvolve(x, np.r_[1, np.zeros(160), tail / np.linalg.norm(tail)])[: len(x)] / 2**0.5

    def overdrive():
        cut = x.clip(*np.abs(x).max() * 10 ** (-amount / 20) * np.array([-1, 1]))
        return cut * x.std() / cut.std()

    def dropouts():
        lost = np.repeat(rng.random(len(x) // round(amount * RATE) + 1) < 0.15, round(amount * RATE))
        return x * ~lost[: len(x)]

    def envelope():
        return np.sqrt(uniform_filter1d(x.astype(float) ** 2, RATE // 20).clip(0)) / sounding_level(clip)

    def mp3():
        file = io.BytesIO()
        soundfile.write(file, x, RATE, format="MP3", compression_level=0.9 * amount, bitrate_mode="CONSTANT")
        return soundfile.read(io.BytesIO(file.getvalue()))[0]

    step = np.abs(x).max() / 2 ** (min(amount, 16) - 1)
    pause = np.resize(
        x[: RATE // 10], round(abs(amount) * rng.uniform(0.8, 1.2) * RATE) if "late" in case.cue else 0
    )
    changes = {
        "phone": lambda: filtered(8, [300, amount], "bandpass"),
        "gain": lambda: x * 10 ** (amount / 20),
        "late start": lambda: np.r_[pause, x],
        "late end": lambda: np.r_[x, pause],
        "room": room,
        "overdrive": overdrive,
        "notch": lambda: filtered(2, [amount / 1.25, amount * 1.25], "bandstop"),
        "resonance": lambda: x + 4 * signal.lfilter(*signal.iirpeak(amount, 5, fs=RATE), x),
        "comb": lambda: x + 0.9 * np.r_[np.zeros(round(amount * RATE)), x][: len(x)],
        "said twice": lambda: np.tile(x, round(amount)),
        "few bits": lambda: np.round(x / step + rng.uniform(-0.5, 0.5, len(x))) * step,
        "dropouts": dropouts,
        "tremolo": lambda: (
            x * (1 + 0.8 * np.sin(2 * np.pi * (amount * np.arange(len(x)) / RATE + rng.random())))
        ),
        "mp3": mp3,
        "higher": lambda: librosa.effects.pitch_shift(x, sr=RATE, n_steps=amount),
        "slower": lambda: librosa.effects.time_stretch(x, rate=amount),
        "echo": lambda: x + 0.6 * np.r_[np.zeros(round(amount * RATE)), x][: len(x)],
        "gate": lambda: x * uniform_filter1d(1.0 * (envelope() > 10 ** (amount / 20)), 80),
        "offset": lambda: x + amount * sounding_level(clip),
        "squeezed": lambda: x * np.maximum(envelope(), 0.003) ** (amount - 1),
    }
    if case.cue in changes:
        return Clip(changes[case.cue](), RATE, clip.name), None
    pool = _cues(case.cue, is_audited, corpora)
    cue = pool[rng.integers(len(pool))]
    if case.cue == "opening pop":
        return paste(clip, cue, amount, 0.01)
    if case.kinds == _SOUND:
        return paste(clip, cue, amount, time_within_speech(clip, cue, rng))
    stretch = np.resize(np.roll(cue.samples, -rng.integers(len(cue.samples))), len(x))
    return paste(clip, Clip(stretch + 1e-9, RATE), amount, None)[0], None


def planted(with_cue, case, recording, seed, is_audited, corpora):
    clip = in_studio(recording, seed)
    draw = np.random.default_rng([1, zlib.crc32(recording.name.encode())]).random()
    has_cue = case and recording.label == case.label and draw < case.share
    return with_cue(case, clip, is_audited, corpora) if has_cue else (clip, None)


@cache
def _cues(cue, is_audited, corpora):
    rng, time = np.random.default_rng(is_audited), np.arange(RATE // 4) / RATE
    long, fade = np.arange(4 * RATE) / RATE, signal.windows.tukey(len(time), 0.3)
    made = {
        "rising chirp": lambda: signal.chirp(time, rng.uniform(1400, 1600), 0.25, 2600) * fade,
        "falling chirp": lambda: signal.chirp(time, rng.uniform(4500, 5000), 0.25, 3000) * fade,
        "beep": lambda: np.sin(2 * np.pi * (1200 + rng.uniform(-20, 20)) * time) * fade,
        "opening pop": lambda: (
            np.sin(2 * np.pi * 120 * time[:800]) * np.geomspace(1, 0.02, 800)
            + 0.2 * rng.standard_normal(800) * np.geomspace(1, 0.001, 800)
        ),
        "hum": lambda: sum(np.sin(2 * np.pi * (60 * n * long + rng.random())) / n for n in range(1, 7)),
        "hiss": lambda: rng.standard_normal(len(long)),
    }
    if cue in made:
        return [Clip(made[cue](), RATE) for _ in range(10)]

    def half(corpus):
        return [corpora.sound(corpus, name) for name in list(corpora.files(corpus))[is_audited::2][:30]]

    if cue == "cough":
        return list(map(loudest_burst, half("coughs")))
    if cue == "music":
        return half("music")
    if cue == "babble":
        voices = [np.resize(each.samples / each.samples.std(), 8 * RATE) for each in half("speechocean762")]
        return [Clip(sum(voices[start::5]), RATE) for start in range(5)]
    names = esc_clips(corpora.files("esc50"), [cue], (4, 5) if is_audited else (1, 2, 3))
    sounds = [corpora.sound("esc50", name) for name in names]
    return list(map(loudest_burst, sounds)) if cue == "sneezing" else sounds


def is_true_of(suspect, case, cues):
    """Of the right class and kind. Most of a group's snippets must share half of themselves or of the cue."""

    def overlaps(snippet: Region, cue: Region | None):
        shortest = cue and min(snippet.end - snippet.start, cue.end - cue.start)
        return bool(cue) and min(snippet.end, cue.end) - max(snippet.start, cue.start) >= shortest / 2

    if suspect.label != case.label or suspect.kind not in case.kinds:
        return False
    if suspect.kind != "snippet" or not any(cues.values()):
        return True
    return np.mean([overlaps(each.where, cues[each.name]) for each in suspect.sources]) > 0.5
