"""Where a network runs, and in which half precision it could."""

import os

import torch

from ..errors import EarmarkError


def pick_device() -> torch.device:
    """Choose the device that `EARMARK_DEVICE` names, or else CUDA, MPS or the CPU, in that order."""
    if named := os.environ.get("EARMARK_DEVICE"):
        try:
            return torch.empty(0, device=named).device
        except (RuntimeError, AssertionError) as error:
            raise EarmarkError(
                f"EARMARK_DEVICE={named!r} is not available here. Unset it, or use 'cpu'."
            ) from error
    if torch.cuda.is_available():
        return torch.device("cuda")
    return torch.device("mps" if torch.backends.mps.is_available() else "cpu")


def half_dtype(device: torch.device) -> torch.dtype | None:
    """The 16-bit type that this hardware computes natively. Emulated, it is slower than float32."""
    if device.type != "cpu":
        return torch.float16
    features = torch.cpu.get_capabilities()
    native = any(features.get(name) for name in ("avx512_bf16", "amx_bf16", "bf16"))
    return torch.bfloat16 if native else None


def has_bfloat16(device: torch.device) -> bool:
    """Whether the hardware computes bfloat16 natively. It is the 16-bit type that trains without scaling."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return half_dtype(device) == torch.bfloat16


def recognizer_dtype(device: torch.device) -> torch.dtype:
    """The fastest type with float32's range. In float16, some recognizers overflow and write nothing."""
    return torch.bfloat16 if has_bfloat16(device) else torch.float32
