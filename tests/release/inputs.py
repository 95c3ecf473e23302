"""A user's files. The stored results name them and know their digests, so they must never change."""

import shutil
from pathlib import Path

import numpy as np
import soundfile

from tests.release.tone_models import WORDS

HERE = Path(__file__).parent
RATE = 8000


def sound(seed, beep_at=None, seconds=2.0):
    """Noise that swells and fades, and perhaps a 3 kHz beep of 0.3 s."""
    rng, time = np.random.default_rng(seed), np.arange(round(seconds * RATE)) / RATE
    swell = 0.01 + np.cos(2 * np.pi * rng.uniform(2.5, 4) * time).clip(0)
    noise = 0.05 * swell * np.convolve(rng.uniform(-1, 1, len(time)), np.ones(4) / 2, "same")
    if beep_at is None:
        return noise
    return noise + 0.1 * np.sin(2 * np.pi * 3000 * time) * (np.abs(time - beep_at - 0.15) < 0.15)


def speech(words, level):
    """A tone of 0.3 s for each word, between pauses, at 16 kHz."""
    time = np.arange(6400) / 16_000
    tones = [level * np.sin(2 * np.pi * WORDS[word] * time) * (time >= 0.1) for word in words]
    return np.concatenate([*tones, np.zeros(1600)])


def write(path, samples, rate=RATE):
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, np.round(samples * 2**15).astype(np.int16), rate)


def write_inputs(folder):
    write(folder / "beep.wav", sound(0, 1.2))
    write(folder / "long.wav", sound(0, 41.2, seconds=70))
    for name in ("user_models.py", "tone_models.py", "sentences.csv", "results.csv"):
        shutil.copy(HERE / name, folder)
    _write_classes(folder)
    for number in range(6):
        label, start = ("beep", 0.2 + number / 10) if number < 4 else ("noise", None)
        write(folder / "few" / label / f"f{number}.wav", (1 + number / 3) * sound(50 + number, start, 1.5))
    rows = ["id,speaker,audio,text"]
    for number in range(6):
        words = [[*WORDS][(number + step * (1 + number % 2)) % 5] for step in range(3)]
        write(folder / "spoken" / f"s{number}.wav", speech(words, 0.6 + number / 20), 16_000)
        rows.append(f"s{number},p{number % 2},s{number}.wav,{' '.join(words)}")
    (folder / "spoken" / "corpus.csv").write_text("\n".join(rows))


def _write_classes(folder):
    """Two classes, with a table and time labels."""
    rows, spans = ["file,label,speaker"], ["filename\tonset\toffset\tevent_label"]
    for number in range(32):
        label, start = ("beep", 0.2 + number % 7 / 10) if number % 2 else ("noise", None)
        write(folder / "clips" / label / f"c{number}.wav", sound(number, start, 1.5))
        rows.append(f"{label}/c{number}.wav,{label},s{number // 2 % 2}")
        spans += [f"c{number}.wav\t{start:.1f}\t{start + 0.3:.1f}\tbeep"] if start else []
    # One mistake and one unreadable file, so that those lists have rows.
    write(folder / "clips" / "beep" / "quiet.wav", sound(99, None, 1.5))
    (folder / "clips" / "beep" / "broken.wav").write_bytes(b"RIFF")
    rows += ["beep/quiet.wav,beep,s0", "beep/broken.wav,beep,s1"]
    (folder / "clips" / "metadata.csv").write_text("\n".join(rows))
    (folder / "truth.tsv").write_text("\n".join([*spans, "broken.wav\t0.1\t0.4\tbeep"]))
