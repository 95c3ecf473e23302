"""A small network that counts events: a score for each 20 ms frame, summed."""

import torch
from torch import nn

from .features import power_spectrum

RATE = 16_000
FFT_SIZE, BANDS = 1024, 48
_HOP, _WIDTH = 320, 48
_COUNT_SPREAD = 0.3


class Counter(nn.Module):
    """Class k is "k events". `mel_filters` is filled in by training and saved with the weights."""

    mel_filters: torch.Tensor

    def __init__(self, classes: int) -> None:
        super().__init__()
        self.classes = classes
        self.register_buffer("mel_filters", torch.zeros(FFT_SIZE // 2 + 1, BANDS))
        self.detector = nn.Sequential(
            nn.Conv1d(BANDS, _WIDTH, 5, padding=2),
            nn.ReLU(),
            nn.Conv1d(_WIDTH, _WIDTH, 3, padding=2, dilation=2),
            nn.ReLU(),
            nn.Conv1d(_WIDTH, _WIDTH, 3, padding=3, dilation=3),
            nn.ReLU(),
            nn.Conv1d(_WIDTH, 1, 1),
        )

    def spectrogram(self, waveforms: torch.Tensor) -> torch.Tensor:
        """(batch, bands, frames). Silence is 0, like the convolutions' padding."""
        padded = nn.functional.pad(waveforms, (FFT_SIZE, FFT_SIZE))
        return ((power_spectrum(padded, FFT_SIZE, _HOP) @ self.mel_filters) * 1e3).log1p().transpose(1, 2) / 5

    def count(self, spectrogram: torch.Tensor) -> torch.Tensor:
        # The offset starts training near no events, not near one in every other frame.
        return (self.detector(spectrogram) - 4).sigmoid().sum(dim=(1, 2))

    def forward(self, waveforms: torch.Tensor) -> torch.Tensor:
        count = self.count(self.spectrogram(waveforms))
        distance = count[:, None] - torch.arange(self.classes, device=count.device)
        return -distance.square() / (2 * _COUNT_SPREAD**2)
