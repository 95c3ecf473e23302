"""Each training clip through the frozen encoder, once: the results are kept in the workspace."""

import io
from collections.abc import Callable
from pathlib import Path
from zipfile import BadZipFile

import numpy as np
import torch

from ..audio.clip import Clip
from ..models.identity import fingerprint
from ..models.precision import network_classifier
from ..models.probe import Probe
from ..models.spec import ModelSpec
from ..storage.files import digest_of, write_atomic
from ..storage.workspace import workspace


def clip_encoder(probe: Probe, backbone: str) -> Callable[[Clip], Path]:
    """Make a function that encodes a clip into a file, which `read_encoding` reads."""
    spec = ModelSpec(backbone, sample_rate=probe.extractor.sampling_rate, max_seconds=probe.max_seconds)
    encoder = network_classifier(spec, probe)
    forward = encoder.half_forward or encoder.forward
    folder = workspace() / "encodings" / digest_of(["v1", fingerprint(backbone), probe.pooling])
    precision = np.float32 if probe.pooling == "mean" else np.float16

    def encode(clip: Clip) -> Path:
        heard = encoder.heard(clip)
        path = folder / f"{heard.digest}.npz"
        if not _is_undamaged(path):
            with torch.inference_mode():
                layers = forward(heard.samples[None])[0]
            buffer = io.BytesIO()
            np.savez(buffer, layers=layers.cpu().numpy().astype(precision))
            write_atomic(path, buffer.getvalue())
        return path

    return encode


def read_encoding(path: Path) -> torch.Tensor:
    with np.load(path) as stored:
        return torch.from_numpy(stored["layers"])


def _is_undamaged(path: Path) -> bool:
    """Whether an encoding is undamaged. An .npz file is a zip, whose checksum is tested as it is read."""
    try:
        read_encoding(path)
    except (OSError, ValueError, EOFError, KeyError, BadZipFile):
        return False
    return True
