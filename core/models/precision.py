"""A torch network as a Classifier: as it is in float32, and as a 16-bit copy that is tuned for speed.

The copy computes the same in two other ways. The wav2vec2 family's strided convolutions have time as their
slow axis. On a CPU, attention is plain products a clip at a time, which in 16 bits beats the fused kernel.
"""

import copy
from functools import cache
from typing import Any

import torch
from torch import nn

from .classifier import Classifier
from .device import half_dtype, pick_device
from .spec import ModelSpec

_SAME_LAYOUT = ("Wav2Vec2FeatureEncoder", "HubertFeatureEncoder", "WavLMFeatureEncoder")
_ATTENTION = "earmark_by_clip"
_UNMASKED = ("whisper", "wav2vec2", "hubert", "audio-spectrogram-transformer")
_MOST_FRAMES = 1500  # beyond this, a clip's whole matrix of weights is too big to be worth holding


def network_classifier(spec: ModelSpec, network: torch.nn.Module) -> Classifier:
    """Wrap a network. Only its `pretrained` part gets a 16-bit copy, and features stay in float32."""
    device = pick_device()
    network = network.to(device).eval().requires_grad_(False)
    dtype = half_dtype(device)
    tuned = cache(lambda: tuned_copy(network, dtype)) if dtype and hasattr(network, "pretrained") else None
    return Classifier(
        spec,
        lambda waveforms: network(torch.from_numpy(waveforms).to(device)),
        device.type,
        tuned and (lambda waveforms: tuned()(torch.from_numpy(waveforms).to(device))),
    )


def tuned_copy(network: torch.nn.Module, dtype: torch.dtype) -> torch.nn.Module:
    tuned = copy.deepcopy(network)
    use_channels_last_convolutions(tuned)
    pretrained = tuned.get_submodule("pretrained").to(dtype)
    if next(pretrained.parameters()).is_cpu:
        use_attention_by_clip(pretrained)
    return tuned


def use_channels_last_convolutions(network: nn.Module) -> None:
    """Swap the wav2vec2 family's convolutions for matrix products, in place. Other networks stay as is."""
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
    """A convolution as a matrix product, since a window of (batch, time, channels) is one run of memory."""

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
        """Fold the group norm into the weights.

        Each channel's variance follows from the windows' covariance.
        """
        centred = windows.float() - windows.float().mean(dim=1, keepdim=True)
        covariance = centred.transpose(1, 2) @ centred / centred.shape[1]
        weight = self.weight.float().T
        variance = (covariance @ weight * weight).sum(dim=1, keepdim=True)
        scaled = weight * norm.weight * (variance + norm.eps).rsqrt()
        return torch.baddbmm(norm.bias, centred.to(windows.dtype), scaled.to(windows.dtype))


def use_attention_by_clip(network: Any) -> None:
    """Compute attention one clip at a time, in transformers networks that attend to their whole input."""
    from transformers import AttentionInterface

    if network.config.model_type in _UNMASKED:
        AttentionInterface.register(_ATTENTION, _attend)
        network.config._attn_implementation = _ATTENTION


def _attend(
    module: Any,
    query: torch.Tensor,
    key: torch.Tensor,
    value: torch.Tensor,
    mask: None,
    *,
    scaling: float,
    **_: Any,
) -> tuple[torch.Tensor, None]:
    """Attention from (batch, heads, frames, width) to (batch, frames, heads, width)."""
    if query.shape[2] > _MOST_FRAMES:
        mixed = torch.nn.functional.scaled_dot_product_attention(query, key, value, scale=scaling)
        return mixed.transpose(1, 2).contiguous(), None
    clips = zip(query * scaling, key.mT, value, strict=True)
    return torch.stack([((q @ k).softmax(dim=-1) @ v).transpose(0, 1) for q, k, v in clips]), None
