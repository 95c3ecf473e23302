"""A toy task that stands in for your data: is there a beep in the noise?

`python examples/beeps.py` writes beep.wav, with a beep from 1.2 to 1.5 s.
"""

import numpy as np
import soundfile

RATE = 16_000
LABELS = ["noise", "beep"]


def clip(rng: np.random.Generator, *, beep_at: float | None, seconds: float = 2.0) -> np.ndarray:
    time = np.arange(round(seconds * RATE)) / RATE
    samples = rng.uniform(0.005, 0.03) * rng.standard_normal(len(time))
    if beep_at is not None:
        is_on = (time >= beep_at) & (time < beep_at + 0.3)
        samples += is_on * rng.uniform(0.1, 0.4) * np.sin(2 * np.pi * rng.uniform(900, 1100) * time)
    return samples.astype(np.float32)


def training_set(size: int = 96) -> tuple[np.ndarray, np.ndarray]:
    """Waveforms (size, samples), and each one's class."""
    rng, classes = np.random.default_rng(0), np.arange(size) % 2
    waveforms = np.stack(
        [clip(rng, beep_at=rng.uniform(0, 1.7) if has_beep else None) for has_beep in classes]
    )
    return waveforms, classes


if __name__ == "__main__":
    soundfile.write("beep.wav", clip(np.random.default_rng(1), beep_at=1.2), RATE)
