"""From any way of naming a model to a Classifier."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import EarmarkError
from .classifier import Classifier, as_array
from .companions import companions
from .graphs import load_graph
from .identity import LoadedModels, fingerprint
from .labels import check_labels, label_files
from .outputs import (
    Layout,
    Trial,
    adds_up_to_one,
    find_scores,
    looks_like_probabilities,
    named_outputs,
    read_scores,
    tried_classifier,
    try_model,
    warn_of_assumptions,
)
from .python_file import load_python_model
from .sliding import with_windows, without_pooling
from .sources import is_graph_source, is_python_source, is_trained_folder, local_path, locate
from .spec import ACTIVATIONS, DEFAULT_RATE, POOLINGS, ModelSpec
from .yamnet import YAMNET, download_yamnet

_LOADED = LoadedModels[Classifier]()


def load_model(
    model: str | Path | Callable[..., Any],
    *,
    labels: Sequence[str] | None = None,
    sample_rate: int | None = None,
    activation: str | None = None,
    probabilities: bool | None = None,
    max_seconds: float | None = None,
    output: str | int | None = None,
    window_seconds: float | None = None,
    hop_seconds: float | None = None,
    padding: str | None = None,
    pooling: str | None = None,
    features: str | None = None,
) -> Classifier:
    """Load a classifier, or wrap a function as one. The options override what the model says of itself.

    Parameters
    ----------
    model
        A built-in name, a Hugging Face name, a folder, an .onnx or .tflite file, or ``"mine.py:model"``. Or a
        function from float32 waveforms of shape (batch, samples) to logits of shape (batch, classes).
    labels
        The classes' names, in the order of the model's outputs.
    sample_rate
        The rate that the model takes, in Hz.
    activation
        "softmax" if one class is right, "sigmoid" if several can be, or "none" for plain numbers.
    probabilities
        Whether the model returns probabilities, and not logits.
    max_seconds
        The longest input that the model hears.
    output
        The name or number of the output that holds the scores, if there are several.
    window_seconds, hop_seconds
        The length of a window to slide over each clip, and how far it moves.
    padding
        "zeros", "repeat", "left" or "centre": how a clip that is shorter than the window fills it.
    pooling
        "max" or "mean": how the scores of windows or frames become the clip's. A detector's is "max".
    features
        The front end of an .onnx or .tflite file, with its settings, as in ``"log-mel:hop_length=160"``.

    Returns
    -------
    Classifier
        Its ``spec.reading`` says in one line how it is read, and ``spec.warnings`` where there is doubt.
    """
    source = getattr(model, "__name__", type(model).__name__) if callable(model) else str(model)
    spec = ModelSpec(
        source,
        None if labels is None else tuple(labels),
        sample_rate,
        activation,
        probabilities,
        max_seconds,
        output=None if output is None else str(output),
        window_seconds=window_seconds,
        hop_seconds=hop_seconds,
        padding=padding,
        pooling=pooling,
        features=features,
    )
    return _checked(_from_callable(spec, model)) if callable(model) else load_spec(spec)


def cached_model(spec: ModelSpec) -> Classifier:
    """Load a model as `load_spec` does, but reuse it for as long as its files stay the same."""
    spec = replace(spec, source=locate(spec.source), fingerprint=None)
    path = local_path(spec.source)
    lists = [*label_files(path), *companions(path)] if path and is_graph_source(str(path)) else []
    key = (spec, spec.assumptions, *((file, file.stat().st_mtime_ns) for file in lists))
    return _LOADED.get(key, spec.source, lambda: (model := load_spec(spec), model.spec.fingerprint))


def load_spec(spec: ModelSpec) -> Classifier:
    spec = replace(spec, source=locate(spec.source))
    if is_python_source(spec.source):
        model, identity = load_python_model(spec.source, partial(_from_callable, spec))
    else:
        # The fingerprint is taken before loading, so that files replaced meanwhile count as changed.
        # A model that loading may download gets its fingerprint afterwards.
        path, identity = local_path(spec.source), fingerprint(spec.source)
        model = _from_files(spec, path)
        identity = fingerprint(spec.source) if path is None or is_trained_folder(path) else identity
    return _checked(replace(model, spec=replace(model.spec, fingerprint=identity)))


def _checked(model: Classifier) -> Classifier:
    check_labels(spec := model.spec)
    if spec.features and not (spec.source == YAMNET or is_graph_source(spec.source)):
        raise EarmarkError("Only an .onnx or .tflite file is given a front end. Leave out --features.")
    return model


def _from_files(spec: ModelSpec, path: Path | None) -> Classifier:
    if spec.source == YAMNET:
        return load_graph(spec, download_yamnet())
    if path and is_graph_source(str(path)) and not path.is_dir():
        return load_graph(spec, path)
    if path and is_trained_folder(path):
        from .trained import load_trained

        model = load_trained(spec, path)
    else:
        from .hub import load_hub_classifier

        # Extractors with a longest input, such as Whisper's and AST's, pad a shorter one to it.
        model = replace(load_hub_classifier(spec), is_padded=spec.max_seconds is None)
    if model.spec.window_seconds is None:
        return replace(model, spec=without_pooling(model.spec))

    def score(windows: np.ndarray) -> np.ndarray:
        return as_array(model.forward(windows))[:, None]

    # The network's own limit is now on a window, and no longer on the clip.
    if (limit := model.spec.max_seconds) and model.spec.window_seconds > limit and not spec.max_seconds:
        raise EarmarkError(f"The model hears only {limit:g} s at once. Make its windows no longer than that.")
    slid = with_windows(replace(model.spec, max_seconds=spec.max_seconds), score, has_frames=False)
    return replace(slid, device=model.device)


def _from_callable(spec: ModelSpec, function: Callable[..., Any]) -> Classifier:
    return replace(_read_callable(spec, function), takes_crops=getattr(function, "crops", True) is not False)


def _read_callable(spec: ModelSpec, function: Callable[..., Any]) -> Classifier:
    spec = spec.completed(**_declared(function)).assuming(sample_rate=DEFAULT_RATE)
    assert spec.sample_rate

    def run(waveforms: np.ndarray) -> dict[str, np.ndarray]:
        # A copy, since the function may change its input in place.
        return named_outputs(function(waveforms.copy()), len(waveforms))

    window = round(spec.window_seconds * spec.sample_rate) if spec.window_seconds else None
    trial = try_model(run, spec.sample_rate, window, spec.max_seconds)
    if not isinstance(trial, Trial):
        return _as_declared(spec, run)
    if (
        list(trial.outputs) == ["0"]
        and (plain := trial.outputs["0"]).ndim <= 2
        and not (window or spec.pooling or spec.output)
    ):
        layout = Layout("0", 1 if plain.ndim == 2 else None, has_frames=False)
        return _as_declared(_read_plain(spec, trial, layout), run)
    spec = spec.completed(output=_attribute(function, "output", trial.outputs))
    spec, layout = find_scores(spec, trial, {len(spec.labels or ())}, takes_any_length=not window)
    if layout.has_frames:
        spec = spec.completed(pooling=_attribute(function, "pooling", POOLINGS))
    spec = read_scores(spec, trial, layout)
    model = with_windows(spec, lambda waveforms: layout.scores(run(waveforms)), layout.has_frames)
    return tried_classifier(model, trial, layout, but=["sample_rate"])


def _declared(function: Callable[..., Any]) -> dict[str, Any]:
    """The settings that a Python model declares as attributes."""
    said = {name: getattr(function, name, None) for name in ("labels", "sample_rate", "max_seconds")}
    if hasattr(function, "probabilities"):
        said["probabilities"] = bool(function.probabilities)
    said["activation"] = _attribute(function, "activation", ACTIVATIONS)
    if said["activation"] is None and hasattr(function, "multi_label"):
        said["activation"] = "sigmoid" if function.multi_label else "softmax"
    return said


def _attribute(function: Callable[..., Any], name: str, choices: Collection[str]) -> str | None:
    """An attribute's value if it is one of `choices`. A network may have a layer of the same name."""
    value = getattr(function, name, None)
    return value if isinstance(value, str) and value in choices else None


def _read_plain(spec: ModelSpec, trial: Trial, layout: Layout) -> ModelSpec:
    """Read a single array as logits under softmax, unless the function or its values say otherwise."""
    scores = layout.scores(trial.outputs)
    spec = replace(spec, columns=scores.shape[2])
    if spec.activation == "none":
        return spec
    is_varied = len(np.unique(scores)) > 2 or adds_up_to_one(scores)
    if spec.probabilities or (
        spec.probabilities is None and is_varied and looks_like_probabilities(trial, layout)
    ):
        return warn_of_assumptions(read_scores(spec, trial, layout), but=["sample_rate"])
    return spec


def _as_declared(spec: ModelSpec, run: Callable[[np.ndarray], dict[str, np.ndarray]]) -> Classifier:
    """Wrap a function as its attributes describe it, which also works if it refused the trial sounds."""
    spec = spec.assuming(activation="softmax", probabilities=False)

    def scores(waveforms: np.ndarray) -> np.ndarray:
        outputs = run(waveforms)
        if spec.output is None and len(outputs) != 1 and "logits" not in outputs:
            raise ValueError(f"it has the outputs {list(outputs)}. Name the one with its scores (--output).")
        return outputs[spec.output or ("logits" if "logits" in outputs else next(iter(outputs)))]

    def frames(waveforms: np.ndarray) -> np.ndarray:
        found = scores(waveforms)
        return found if found.ndim == 3 else found.reshape(len(waveforms), 1, -1)

    if spec.window_seconds or spec.pooling:
        return with_windows(spec, frames, has_frames=not spec.window_seconds)
    return Classifier(without_pooling(spec), scores)
