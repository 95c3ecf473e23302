"""Each training clip through the frozen encoder, once: the results are kept in the workspace."""

import io
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch

from ..audio.codec import load_audio
from ..models.device import pick_device
from ..models.precision import network_classifier
from ..models.probe import Probe
from ..models.sources import fingerprint
from ..models.spec import ModelSpec
from ..progress import Progress
from ..storage.files import digest_of, write_atomic
from ..storage.workspace import workspace


def encode_files(probe: Probe, backbone: str, paths: Sequence[Path], progress: Progress) -> list[Path]:
    """A .npy file of shape (frames, layers, width) for each audio file."""
    spec = ModelSpec(backbone, sample_rate=probe.extractor.sampling_rate, max_seconds=probe.max_seconds)
    encoder = network_classifier(spec, probe)
    encode = encoder.half_forward or encoder.forward
    folder = workspace() / "encodings" / digest_of(["v1", fingerprint(backbone), probe.pooling])
    saved = []
    for done, path in enumerate(paths):
        progress("Encoding clips", done, len(paths))
        clip = encoder.heard(load_audio(path))
        saved.append(folder / f"{clip.digest}.npy")
        if not saved[-1].exists():
            with torch.inference_mode():
                layers = encode(torch.from_numpy(clip.samples)[None].to(pick_device()))[0]
            buffer = io.BytesIO()
            np.save(
                buffer, layers.cpu().numpy().astype(np.float32 if probe.pooling == "mean" else np.float16)
            )
            write_atomic(saved[-1], buffer.getvalue())
    return saved
