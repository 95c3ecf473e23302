"""Attention as plain products, a clip at a time: in 16 bits on a CPU, quicker than the fused kernel."""

from typing import Any

import torch

_NAME = "earmark_by_clip"
_UNMASKED = ("whisper", "wav2vec2", "hubert", "audio-spectrogram-transformer")
_MOST_FRAMES = 1500  # beyond this, a clip's whole matrix of weights is too big to be worth holding


def use_attention_by_clip(network: Any) -> None:
    """In place, for transformers networks that attend to their whole input. Others stay as they are."""
    from transformers import AttentionInterface

    if network.config.model_type in _UNMASKED:
        AttentionInterface.register(_NAME, _attend)
        network.config._attn_implementation = _NAME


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
    """From (batch, heads, frames, width) to (batch, frames, heads, width)."""
    if query.shape[2] > _MOST_FRAMES:
        mixed = torch.nn.functional.scaled_dot_product_attention(query, key, value, scale=scaling)
        return mixed.transpose(1, 2).contiguous(), None
    clips = zip(query * scaling, key.mT, value, strict=True)
    return torch.stack([((q @ k).softmax(dim=-1) @ v).transpose(0, 1) for q, k, v in clips]), None
