"""From any way of naming a model to a Classifier."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch

from .classifier import Classifier
from .python_file import is_python_source, load_python_object
from .sources import fingerprint, is_onnx_source, local_path, locate
from .spec import DEFAULT_RATE, ModelSpec


def load_model(
    model: str | Path | Callable[..., Any],
    *,
    labels: Sequence[str] | None = None,
    sample_rate: int | None = None,
    activation: str | None = None,
    probabilities: bool | None = None,
    max_seconds: float | None = None,
) -> Classifier:
    """Load a model by name or path, or wrap a callable. The options override what the model says of itself.

    A callable takes float32 numpy (batch, samples) and returns logits (batch, classes).
    """
    source = getattr(model, "__name__", type(model).__name__) if callable(model) else str(model)
    names = None if labels is None else tuple(labels)
    spec = ModelSpec(source, names, sample_rate, activation, probabilities, max_seconds)
    return _from_callable(spec, model) if callable(model) else load_spec(spec)


def load_spec(spec: ModelSpec) -> Classifier:
    source = locate(spec.source)
    spec = replace(spec, source=source, fingerprint=fingerprint(source))
    if is_python_source(source):
        return _from_callable(spec, load_python_object(source))
    # Imported here: transformers and onnxruntime take seconds, and most models need neither.
    if is_onnx_source(source):
        from .onnx_file import load_onnx

        return load_onnx(spec)
    from .trained import is_trained_folder, load_trained

    if (folder := local_path(source)) and is_trained_folder(folder):
        return load_trained(spec, folder)
    from .hub_classifier import load_hub_classifier

    return load_hub_classifier(spec)


def _from_callable(spec: ModelSpec, function: Callable[..., Any]) -> Classifier:
    spec = spec.completed(
        labels=getattr(function, "labels", None),
        sample_rate=getattr(function, "sample_rate", DEFAULT_RATE),
        activation="sigmoid" if getattr(function, "multi_label", False) else "softmax",
        probabilities=bool(getattr(function, "probabilities", False)),
        max_seconds=getattr(function, "max_seconds", None),
    )
    # A copy, since the function may change its input in place.
    return Classifier(spec, lambda waveforms: function(waveforms.numpy().copy()), torch.device("cpu"))
