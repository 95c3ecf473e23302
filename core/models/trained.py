"""Models that Earmark trained: a folder with `earmark.json` and `weights.safetensors`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import safetensors.torch
import torch

from ..errors import EarmarkError
from ..storage.documents import Format
from ..storage.files import read_bytes, write_atomic
from .classifier import Classifier
from .identity import fingerprint
from .precision import network_classifier
from .small_networks import RATE, Counter, Listener
from .sources import TRAINED_CARD, TRAINED_WEIGHTS
from .spec import ModelSpec

_CARD = Format("model", 1, dict)
_SMALL_NETWORKS = {"counter": Counter, "listener": Listener}


def save_trained(folder: Path, trained: torch.nn.Module, card: Mapping[str, Any]) -> None:
    """Save a network. Its `card` needs `kind` and `labels`, and for a probe `backbone` and `pooling`."""
    weights = {name: value.cpu().clone() for name, value in trained.state_dict().items()}
    write_atomic(folder / TRAINED_WEIGHTS, safetensors.torch.save(weights))
    _CARD.save(dict(card), folder / TRAINED_CARD)


def read_card(folder: Path) -> dict[str, Any]:
    card = _CARD.load(folder / TRAINED_CARD)
    needed = {"kind", "labels"} | (set() if card.get("kind") in _SMALL_NETWORKS else {"backbone", "pooling"})
    if missing := sorted(needed - set(card)):
        raise EarmarkError(f"{folder / TRAINED_CARD} is damaged: it has no {missing[0]}. Train it again.")
    return card


def load_trained(spec: ModelSpec, folder: Path) -> Classifier:
    card = read_card(folder)
    activation = card.get("activation", "softmax")
    spec = spec.completed(labels=card["labels"], activation=activation, probabilities=False)
    if card["kind"] in _SMALL_NETWORKS:
        network = _with_weights(_SMALL_NETWORKS[card["kind"]](len(card["labels"])), folder)
        return network_classifier(spec.completed(sample_rate=RATE), network)
    from .probe import Probe, ProbeHead

    probe = Probe(card["backbone"], card["pooling"])
    probe.head = _with_weights(ProbeHead(probe.shape, len(card["labels"]), card["pooling"]), folder)
    spec = spec.completed(sample_rate=probe.extractor.sampling_rate, max_seconds=probe.max_seconds)
    if card.get("backbone_fingerprint") not in (None, fingerprint(card["backbone"])):
        spec = spec.warning(
            f"This probe's backbone, {card['backbone']}, has changed since it was trained. Train it again."
        )
    return network_classifier(spec, probe)


def _with_weights(network: torch.nn.Module, folder: Path) -> torch.nn.Module:
    try:
        network.load_state_dict(safetensors.torch.load(read_bytes(folder / TRAINED_WEIGHTS)))
    except (safetensors.SafetensorError, RuntimeError) as error:
        raise EarmarkError(
            f"{folder / TRAINED_WEIGHTS} is damaged or from another model. Train it again."
        ) from error
    return network
