"""A torch network as a Classifier: as it is in float32, and as a tuned 16-bit copy."""

import copy
from functools import cache

import torch

from .attention import use_attention_by_clip
from .classifier import Classifier
from .convolutions import use_channels_last_convolutions
from .device import half_dtype, pick_device
from .spec import ModelSpec


def network_classifier(spec: ModelSpec, network: torch.nn.Module) -> Classifier:
    """Only a network's `pretrained` part, if it has one, is worth 16 bits. Features stay in float32."""
    device = pick_device()
    network = network.to(device).eval().requires_grad_(False)
    dtype = half_dtype(device)
    if dtype is None or not hasattr(network, "pretrained"):
        return Classifier(spec, network, device)
    tuned = cache(lambda: tuned_copy(network, dtype))
    return Classifier(spec, network, device, lambda waveforms: tuned()(waveforms))


def tuned_copy(network: torch.nn.Module, dtype: torch.dtype) -> torch.nn.Module:
    tuned = copy.deepcopy(network)
    use_channels_last_convolutions(tuned)
    pretrained = tuned.get_submodule("pretrained").to(dtype)
    if next(pretrained.parameters()).is_cpu:
        use_attention_by_clip(pretrained)
    return tuned
