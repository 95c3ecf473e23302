"""A detector whose every answer is known, and recordings for it. It takes any loud sound for a beep."""

import numpy as np
import soundfile

RATE = 8000
SOURCE = f"{__file__}:model"


def model(waveforms):
    """The probability of a beep is the window's peak."""
    peaks = np.abs(waveforms).max(axis=1)
    is_high = np.abs(np.diff(waveforms)).max(axis=1) > 1.5 * peaks
    return np.c_[peaks, 0.4 * peaks * is_high].clip(0, 1)


model.sample_rate, model.labels = RATE, ("beep", "whistle")
model.multi_label = model.probabilities = True
OPTIONS = ("--model", SOURCE, "--window-seconds", 1, "--hop-seconds", 0.5)


def save_summer(folder):
    """A graph with state, whose logit is the sum of each step's peak so far, less 150."""
    from tests.models.stand_ins import save_onnx

    ends = "(float[B, 700] audio, float[B, 1] h) => (float[] logits, float[] hn)"
    body = "now = ReduceMax(audio, one) hn = Add(now, h) logits = Sub(hn, bar)"
    return save_onnx(folder / "net.onnx", f"{ends} {{ {body} }}", one=[1], bar=np.array([150.0]))


def record(path, seconds, sounds, labels=None):
    """`sounds` are (start, peak) or (start, peak, hertz), each for 0.2 s. `labels` are starts too."""
    samples = 0.001 * np.random.default_rng(0).standard_normal(round(seconds * RATE))
    for start, peak, *hertz in sounds:
        tone = np.cos(2 * np.pi * (hertz or [1000])[0] * np.arange(RATE // 5) / RATE)
        samples[round(start * RATE) :][: len(tone)] = peak * tone
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, samples, RATE, "FLOAT")
    if labels is not None:
        path.with_suffix(".txt").write_text("".join(f"{at}\t{at + 0.2}\tbeep\n" for at in labels))
    return path
