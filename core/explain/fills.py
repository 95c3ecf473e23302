"""Masked waveforms, built on the model's device a batch at a time."""

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np
import torch

from ..audio.clip import Clip
from .masks import Query
from .segments import Segments

SILENCE = 0  # the noise seed that gives it, under the fill `auto`
_NOISE_LEVELS, _STEADY_LEVEL = (0.1, 1.0), 0.5
_NOISE_OFFSETS = 2**20


class Masker:
    """The same query gives the same waveform on every device, so what is played is what was scored."""

    def __init__(
        self,
        clip: Clip,
        segments: Segments,
        fill: str,
        noise_std: float | None = None,
        device: torch.device | str = "cpu",
    ) -> None:
        self.segments = segments
        self._fill = _FILLS[fill]
        self._mean = float(clip.samples.mean())
        self._noise_std = noise_std or float(clip.samples.std())
        padded = np.pad(clip.samples, (0, len(segments) * segments.length - segments.samples))
        self._audio = torch.from_numpy(padded).to(device).view(len(segments), segments.length)

    def __call__(self, queries: Sequence[Query]) -> torch.Tensor:
        """float32 (queries, samples)."""
        kept = torch.from_numpy(np.stack([query.kept for query in queries])).to(self._audio.device)
        waveforms = torch.where(kept[..., None], self._audio, self._fill(self, queries))
        return waveforms.flatten(1)[:, : self.segments.samples].contiguous()

    def _zeros(self, queries: Sequence[Query]) -> torch.Tensor:
        return self._audio.new_zeros(())

    def _noise(self, queries: Sequence[Query]) -> torch.Tensor:
        """Gaussian, with the clip's mean, and a deviation drawn for each segment."""
        rngs = [np.random.default_rng(query.noise_seed) for query in queries]
        offsets = [int(rng.integers(_NOISE_OFFSETS)) for rng in rngs]
        levels = np.stack([rng.uniform(*_NOISE_LEVELS, len(self.segments)) for rng in rngs]) * self._noise_std
        noise = torch.stack([self._white_noise[offset : offset + self._audio.numel()] for offset in offsets])
        deviations = torch.from_numpy(levels).float().to(noise.device)[..., None]
        return noise.view(-1, *self._audio.shape).mul_(deviations).add_(self._mean)

    def _steady_noise_or_silence(self, queries: Sequence[Query]) -> torch.Tensor:
        """Queries that share a seed share their noise, so they differ only by their masks."""

        def fill(seed: int) -> torch.Tensor:
            noise = self._white_noise[seed % _NOISE_OFFSETS :][: self._audio.numel()]
            return (
                torch.zeros_like(noise)
                if seed == SILENCE
                else noise * _STEADY_LEVEL * self._noise_std + self._mean
            )

        seeds = [query.noise_seed for query in queries]
        fills = [fill(seed) for seed in (seeds if len(set(seeds)) > 1 else seeds[:1])]
        return torch.stack(fills).view(-1, *self._audio.shape)

    @cached_property
    def _white_noise(self) -> torch.Tensor:
        """Each query reads this at its own offset: devices' own generators would each draw other noise."""
        noise = np.random.default_rng(0).standard_normal(self._audio.numel() + _NOISE_OFFSETS, np.float32)
        return torch.from_numpy(noise).to(self._audio.device)


_FILLS: dict[str, Callable[[Masker, Sequence[Query]], torch.Tensor]] = {
    "zeros": Masker._zeros,
    "noise": Masker._noise,
    "auto": Masker._steady_noise_or_silence,
}
