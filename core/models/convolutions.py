"""The wav2vec2 family's strided convolutions, with time as the slow axis. The result is the same."""

from typing import Any

import torch
from torch import nn

_SAME_LAYOUT = ("Wav2Vec2FeatureEncoder", "HubertFeatureEncoder", "WavLMFeatureEncoder")


def use_channels_last_convolutions(network: nn.Module) -> None:
    """Swap them in, in place. Other networks are left as they are."""
    for module in list(network.modules()):
        if type(encoder := getattr(module, "feature_extractor", None)).__name__ in _SAME_LAYOUT:
            module.feature_extractor = _ChannelsLastEncoder(encoder)


class _ChannelsLastEncoder(nn.Module):
    def __init__(self, encoder: Any) -> None:
        super().__init__()
        self.layers = nn.ModuleList(_MatrixLayer(layer) for layer in encoder.conv_layers)

    def forward(self, waveforms: torch.Tensor) -> torch.Tensor:
        # On a CPU, one clip at a time stays in cache. A GPU wants them all at once.
        parts = waveforms.split(1) if waveforms.device.type == "cpu" else [waveforms]
        return torch.cat([self._encode(part[..., None]) for part in parts]).transpose(1, 2)

    def _encode(self, frames: torch.Tensor) -> torch.Tensor:
        for layer in self.layers:
            frames = layer(frames)
        return frames


class _MatrixLayer(nn.Module):
    """On (batch, time, channels), a window of frames is one run of memory, so a convolution is a product."""

    def __init__(self, layer: Any) -> None:
        super().__init__()
        self.weight = nn.Parameter(layer.conv.weight.transpose(1, 2).flatten(1), requires_grad=False)
        self.bias = layer.conv.bias
        self.step = layer.conv.stride[0] * layer.conv.in_channels
        self.norm = getattr(layer, "layer_norm", nn.Identity())
        self.activation = layer.activation

    def forward(self, frames: torch.Tensor) -> torch.Tensor:
        windows = frames.flatten(1).unfold(1, self.weight.shape[1], self.step)
        if isinstance(self.norm, nn.GroupNorm):
            return self.activation(self._normalized_over_time(windows, self.norm))
        return self.activation(self.norm(nn.functional.linear(windows, self.weight, self.bias)))

    def _normalized_over_time(self, windows: torch.Tensor, norm: nn.GroupNorm) -> torch.Tensor:
        """Channels' variances follow from the windows' small covariance, so the norm joins the weights."""
        centred = windows.float() - windows.float().mean(dim=1, keepdim=True)
        covariance = centred.transpose(1, 2) @ centred / centred.shape[1]
        weight = self.weight.float().T
        variance = (covariance @ weight * weight).sum(dim=1, keepdim=True)
        scaled = weight * norm.weight * (variance + norm.eps).rsqrt()
        return torch.baddbmm(norm.bias, centred.to(windows.dtype), scaled.to(windows.dtype))
