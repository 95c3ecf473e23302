"""A small network for any classes, which trains in seconds: convolutions over a spectrogram, pooled."""

import torch
from torch import nn

from .features import power_spectrum

RATE = 16_000
FFT_SIZE, BANDS = 1024, 64
_HOP, _WIDTH = 320, 32


class Listener(nn.Module):
    """`mel_filters` is filled in by training and saved with the weights."""

    mel_filters: torch.Tensor

    def __init__(self, classes: int) -> None:
        super().__init__()
        self.register_buffer("mel_filters", torch.zeros(FFT_SIZE // 2 + 1, BANDS))
        self.detector = nn.Sequential(
            nn.Conv1d(BANDS, _WIDTH, 3, padding=1),
            nn.ReLU(),
            nn.Conv1d(_WIDTH, _WIDTH, 3, padding=2, dilation=2),
            nn.ReLU(),
        )
        self.head = nn.Linear(2 * _WIDTH, classes)

    def spectrogram(self, waveforms: torch.Tensor) -> torch.Tensor:
        """(batch, bands, frames). Silence is 0, like a batch's padding."""
        padded = nn.functional.pad(waveforms, (FFT_SIZE // 2, FFT_SIZE // 2))
        return ((power_spectrum(padded, FFT_SIZE, _HOP) @ self.mel_filters) * 1e3).log1p().transpose(1, 2) / 5

    def classify(self, spectrogram: torch.Tensor) -> torch.Tensor:
        """Frames count by how much sounds in them, so padding changes nothing."""
        weights = spectrogram.amax(dim=1, keepdim=True).clamp(max=1)
        heard = self.detector(spectrogram) * weights
        return self.head(torch.cat([heard.sum(dim=2) / (weights.sum(dim=2) + 1), heard.amax(dim=2)], dim=1))

    def forward(self, waveforms: torch.Tensor) -> torch.Tensor:
        return self.classify(self.spectrogram(waveforms))
