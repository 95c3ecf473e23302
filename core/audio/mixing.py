"""How a file's channels become mono samples within ±1."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

_CANCELLED_BELOW = 0.2  # of the energy that the loudest channel alone would leave in the mix
_HIGHEST_OVERLOAD = 64  # 36 dB over full scale. Recorders that write floats do go some way past 1
_CLICK_SAMPLES = 16  # so few wild samples say nothing about the scale


@dataclass(frozen=True)
class Mix:
    """The mean of the channels, or one `channel` counted from 0, of floats on the scale of `bits`."""

    channel: int | None = None
    bits: int | None = None

    def apply(self, samples: np.ndarray) -> np.ndarray:
        """Turn a block of shape (samples, channels) into one of shape (samples,)."""
        if self.channel is not None or samples.shape[1] == 1:
            mono = samples[:, min(self.channel or 0, samples.shape[1] - 1)]
        else:  # for stereo, adding is many times quicker than numpy's mean over so short an axis
            mono = (samples[:, 0] + samples[:, 1]) / 2 if samples.shape[1] == 2 else samples.mean(axis=1)
        # Adding 0 turns -0 into 0, as a mean does, so that stored digests of the sound hold.
        return (mono / 2 ** (self.bits - 1) if self.bits else mono) + 0.0

    def notes(self, name: str) -> Iterator[str]:
        if self.channel is not None:
            yield f"The channels of {name} cancel when mixed, so only channel {self.channel + 1} was read."
        if self.bits:
            yield (
                f"{name} holds floats on the scale of {self.bits}-bit integers, and not within ±1, "
                f"so they were divided by {2 ** (self.bits - 1):,}."
            )


def mix_for(blocks: Iterable[np.ndarray], *, may_scale: bool) -> Mix:
    """Choose the mix for a file from blocks of it, each of shape (samples, channels)."""
    mixed, energies, peak, overloads, are_whole = 0.0, np.zeros(0), 0.0, 0, True
    for samples in filter(lambda block: np.isfinite(block).all(), blocks):
        channels = samples.T.astype(float, order="C")
        own = np.square(channels).sum(axis=1)
        energies = np.pad(energies, (0, max(0, len(own) - len(energies))))
        energies[: len(own)] += own
        mixed += float(np.square(channels.sum(axis=0)).sum())
        if may_scale:
            sizes = np.abs(samples)
            peak, overloads = (
                max(peak, float(sizes.max())),
                overloads + int((sizes > _HIGHEST_OVERLOAD).sum()),
            )
            are_whole = are_whole and np.array_equal(sizes, np.rint(sizes))
    channel = int(energies.argmax()) if mixed < _CANCELLED_BELOW * energies.max(initial=0) else None
    is_scaled = overloads > _CLICK_SAMPLES or (are_whole and peak > 2)
    return Mix(channel, (16 if peak <= 2**16 else 24 if peak <= 2**24 else 32) if is_scaled else None)
