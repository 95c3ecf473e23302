"""Models from a transformers folder or the Hugging Face hub, with failures explained."""

import os
import pickle
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import torch

from ..errors import EarmarkError
from .classifier import Classifier
from .companions import AUDIOSET_SIZES, PROBLEMS
from .features import features_for, longest_seconds
from .precision import network_classifier
from .spec import ModelSpec

TOKENIZER = "tokenizer_config.json"
_ONLY_FOR_TRAINING = "masked_spec_embed"


def from_pretrained(loader: Any, source: str, *, needs: str = "config.json", **options: Any) -> Any:
    """`loader.from_pretrained(source)`, from the local cache if it is there. No remote code runs.

    `needs` names a file that the cache may lack, as when a probe fetched only an encoder: transformers would
    quietly load without it.
    """
    from transformers.utils import logging

    # Otherwise transformers asks the hub to convert a repository that has only pytorch_model.bin.
    os.environ.setdefault("DISABLE_SAFETENSORS_CONVERSION", "1")
    # On a GPU, transformers would otherwise fetch compiled kernels from the hub and run them.
    os.environ.setdefault("USE_HUB_KERNELS", "0")
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    load = partial(loader.from_pretrained, source, trust_remote_code=False, **options)
    with suppress(Exception):
        if _has(source, needs):
            return load(local_files_only=True)
    try:
        loaded = load()
        if not _has(source, needs):
            raise OSError(f"{needs} could not be downloaded")
    except Exception as error:
        raise EarmarkError(_advice(source, error)) from error
    return loaded


def load_network(
    loader: Any,
    source: str,
    *,
    dtype: torch.dtype = torch.float32,
    unused: tuple[str, ...] = (),
    **options: Any,
) -> Any:
    """Load a network, and refuse it if any weight is missing, except those that start as in `unused`."""
    network, report = from_pretrained(
        loader, source, dtype=dtype, weights_only=True, output_loading_info=True, **options
    )
    missing = sorted(
        key for key in report["missing_keys"] if not key.startswith(unused) and _ONLY_FOR_TRAINING not in key
    )
    if any("classifier" in key for key in missing):
        raise EarmarkError(
            f"{source} has no trained classification head, so its answers would be random. "
            "Name an audio classifier, or fit one on top of this model with `earmark train --backbone`."
        )
    if missing:
        raise EarmarkError(
            f"{source} lacks {len(missing)} of the weights of its network, such as {missing[0]}, "
            "so its answers would be partly random. If its makers load it with a class of their own, "
            "wrap that in a Python file."
        )
    return network


def load_hub_classifier(spec: ModelSpec) -> Classifier:
    """Any transformers audio classifier, with its own feature extractor."""
    from transformers import AutoFeatureExtractor, AutoModelForAudioClassification

    network = load_network(AutoModelForAudioClassification, spec.source)
    extractor = from_pretrained(AutoFeatureExtractor, spec.source)
    config = network.config
    spec = replace(spec, columns=config.num_labels).completed(
        labels=config.id2label,
        sample_rate=extractor.sampling_rate,
        activation=PROBLEMS.get(config.problem_type),
        probabilities=False,
        max_seconds=longest_seconds(extractor),
    )
    if config.num_labels == 1 and spec.activation is None:
        # As transformers trains it, when nothing else is said.
        spec = spec.assuming(activation="none").warning(
            "The model has one output and does not say what kind, so it is read as a plain number. "
            "If it is a detector's logit, use --activation sigmoid."
        )
    # AudioSet's classes are independent, though configs seldom say so.
    spec = spec.assuming(activation="sigmoid" if config.num_labels in AUDIOSET_SIZES else "softmax")
    return network_classifier(spec, _WithFeatures(network, extractor))


class _WithFeatures(torch.nn.Module):
    def __init__(self, network: Any, extractor: Any) -> None:
        super().__init__()
        self.pretrained = network
        self.features = features_for(extractor)

    def forward(self, waveforms: torch.Tensor) -> torch.Tensor:
        inputs = {
            name: value.to(self.pretrained.dtype) if value.is_floating_point() else value
            for name, value in self.features(waveforms).items()
        }
        return self.pretrained(**inputs).logits


def _has(source: str, file: str) -> bool:
    """Whether the local cache has a model's file, or knows that the hub has no such file."""
    from huggingface_hub import try_to_load_from_cache

    return Path(source).is_dir() or try_to_load_from_cache(source, file) is not None


def _advice(source: str, error: Exception) -> str:
    cause = (str(error).strip().splitlines() or [type(error).__name__])[0]
    if isinstance(error, pickle.UnpicklingError):
        return (
            f"The weights of {source} hold more than tensors, and could run code. Earmark does not open them."
        )
    if Path(source).is_dir():
        return f"The folder {source} is not a usable transformers model: {cause}"
    return (
        f"Cannot get the model {source!r} from huggingface.co. Check its name and your network connection, "
        f"or download it elsewhere and name its folder. ({cause})"
    )
