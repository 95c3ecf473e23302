"""Any transformers audio classifier, with its own feature extractor."""

from dataclasses import replace
from typing import Any

import torch
from transformers import AutoFeatureExtractor, AutoModelForAudioClassification

from ..errors import EarmarkError
from .classifier import Classifier
from .features import features_for, longest_seconds
from .hub import from_pretrained
from .precision import network_classifier
from .spec import ModelSpec

_AUDIOSET_CLASSES = 527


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


def load_hub_classifier(spec: ModelSpec) -> Classifier:
    network, report = from_pretrained(
        AutoModelForAudioClassification,
        spec.source,
        use_safetensors=True,
        dtype=torch.float32,
        output_loading_info=True,
    )
    if any("classifier" in key for key in report["missing_keys"]):
        raise EarmarkError(
            f"{spec.source} has no trained classification head, so its answers would be random. "
            "Name an audio classifier, or fit one on top of this model with `earmark train --backbone`."
        )
    extractor = from_pretrained(AutoFeatureExtractor, spec.source)
    config = network.config
    if revision := getattr(config, "_commit_hash", None):
        spec = replace(spec, fingerprint=revision)
    spec = spec.completed(
        labels=config.id2label,
        sample_rate=extractor.sampling_rate,
        activation="sigmoid" if _is_multi_label(config) else "softmax",
        probabilities=False,
        max_seconds=longest_seconds(extractor),
    )
    return network_classifier(spec, _WithFeatures(network, extractor))


def _is_multi_label(config: Any) -> bool:
    """AudioSet models are, though their configs seldom say so."""
    if config.problem_type:
        return config.problem_type == "multi_label_classification"
    return config.num_labels == _AUDIOSET_CLASSES
