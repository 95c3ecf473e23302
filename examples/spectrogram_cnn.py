"""Wrapping a PyTorch network that reads spectrograms.

    earmark explain beep.wav --model examples/spectrogram_cnn.py:model

The wrapper computes the features, so Earmark masks the sound itself and the model hears what you hear.
"""

import librosa
import numpy as np
import torch
from beeps import LABELS, RATE, training_set
from torch import nn


def log_mel(waveforms: np.ndarray) -> torch.Tensor:
    """Use exactly the features that you trained on. The small constant keeps silence finite."""
    power = librosa.feature.melspectrogram(y=waveforms, sr=RATE, n_fft=512, hop_length=512, n_mels=24)
    return torch.from_numpy(np.log(power + 1e-2))[:, None]


def trained_network() -> nn.Module:
    """Replace this with your own network and `load_state_dict`."""
    torch.manual_seed(0)
    network = nn.Sequential(
        nn.Conv2d(1, 8, 3),
        nn.ReLU(),
        nn.Conv2d(8, 8, 3),
        nn.AdaptiveMaxPool2d(1),
        nn.Flatten(),
        nn.Linear(8, 2),
    )
    waveforms, classes = training_set()
    features, optimizer = log_mel(waveforms), torch.optim.Adam(network.parameters(), 0.01)
    for _ in range(30):
        optimizer.zero_grad()
        nn.functional.cross_entropy(network(features), torch.from_numpy(classes)).backward()
        optimizer.step()
    return network.eval()


class Model:
    labels = LABELS
    sample_rate = RATE

    def __init__(self) -> None:
        self.network = trained_network()

    def __call__(self, waveforms: np.ndarray) -> np.ndarray:
        """float32 (batch, samples) in, logits (batch, classes) out."""
        with torch.no_grad():
            return self.network(log_mel(waveforms)).numpy()


model = Model()
