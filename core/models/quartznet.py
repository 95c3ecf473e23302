"""NVIDIA's QuartzNet 15x5, through NeMo."""

from collections.abc import Callable

import numpy as np

from ..errors import EarmarkError, import_extra
from .device import pick_device

QUARTZNET = "QuartzNet15x5Base-En"


def load_quartznet() -> Callable[[np.ndarray], str]:
    """A function from 16 kHz samples to text."""
    models = import_extra("nemo.collections.asr.models", extra="nemo", purpose="QuartzNet")
    try:
        model = models.EncDecCTCModel.from_pretrained(QUARTZNET, map_location=pick_device()).eval()
    except (OSError, ValueError) as error:
        raise EarmarkError(
            f"NeMo cannot get {QUARTZNET}. Check your network connection, and that NeMo is older than 3.0."
        ) from error

    def recognize(samples: np.ndarray) -> str:
        heard = model.transcribe([samples], batch_size=1, verbose=False)[0]
        return getattr(heard, "text", heard)  # a string in NeMo 2.1, a Hypothesis since

    return recognize
