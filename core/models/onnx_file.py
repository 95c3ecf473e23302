"""An ONNX graph that takes waveforms and whose first output is the logits."""

from pathlib import Path
from typing import Any

import numpy as np
import torch

from ..errors import EarmarkError, import_extra
from .classifier import Classifier
from .spec import DEFAULT_RATE, ModelSpec

_PROVIDERS = ("CUDAExecutionProvider", "CPUExecutionProvider")
_INPUT_TYPES = {"tensor(float)": np.float32, "tensor(double)": np.float64, "tensor(float16)": np.float16}


def load_onnx(spec: ModelSpec) -> Classifier:
    session = _open(spec.source)
    graph_input = _waveform_input(session, Path(spec.source).name)
    sizes = [size if isinstance(size, int) and size > 0 else None for size in graph_input.shape]
    fixed_batch, fixed_length = (sizes[0] if len(sizes) > 1 else 1), sizes[-1]
    rate = spec.sample_rate or DEFAULT_RATE
    spec = spec.completed(
        sample_rate=rate,
        activation="softmax",
        probabilities=False,
        max_seconds=fixed_length / rate if fixed_length else None,
    )

    def run(batch: np.ndarray) -> np.ndarray:
        rows, length = fixed_batch or len(batch), fixed_length or batch.shape[1]
        padded = np.zeros((rows, length), _INPUT_TYPES[graph_input.type])
        padded[: len(batch), : batch.shape[1]] = batch
        shape = {1: (length,), 2: (rows, length), 3: (rows, 1, length)}[len(sizes)]
        output = session.run(None, {graph_input.name: padded.reshape(shape)})[0]
        return (output[None] if output.ndim == len(sizes) == 1 else output)[: len(batch)]

    def forward(waveforms: torch.Tensor) -> np.ndarray:
        return np.concatenate([run(part.numpy()) for part in waveforms.split(fixed_batch or len(waveforms))])

    return Classifier(spec, forward, torch.device("cpu"))


def _open(path: str) -> Any:
    runtime = import_extra("onnxruntime", extra="onnx", purpose="An ONNX model")
    providers = [name for name in _PROVIDERS if name in runtime.get_available_providers()]
    try:
        return runtime.InferenceSession(path, providers=providers)
    except Exception as error:
        raise EarmarkError(
            f"{Path(path).name} is not a usable ONNX model. Export it again. ({error})"
        ) from error


def _waveform_input(session: Any, name: str) -> Any:
    first, *others = session.get_inputs()
    is_waveform = len(first.shape) in (1, 2) or (len(first.shape) == 3 and first.shape[1] == 1)
    if others or not is_waveform or first.type not in _INPUT_TYPES:
        found = ", ".join(f"{each.name} {each.type} {each.shape}" for each in session.get_inputs())
        raise EarmarkError(
            f"{name} must take one float waveform input of shape (batch, samples), but takes {found}. "
            "If it needs features, compute them in a Python file, as in examples/spectrogram_cnn.py."
        )
    return first
