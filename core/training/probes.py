"""Fitting a probe's head to labelled clips."""

import copy
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import torch
from sklearn.model_selection import StratifiedGroupKFold

from ..corpora.labelled import LabelledFile
from ..errors import EarmarkError
from ..models.device import pick_device
from ..models.probe import BACKBONES, Probe, ProbeHead
from ..models.sources import locate
from ..models.trained import save_trained
from ..progress import Progress, no_progress
from .encodings import encode_files

_FOLDS, _BATCH = 5, 32


@dataclass(frozen=True)
class _Examples:
    encodings: Sequence[Path]
    classes: torch.Tensor
    read: Callable[[Path], torch.Tensor]

    def logits(self, head: ProbeHead, rows: np.ndarray) -> torch.Tensor:
        clips = [self.read(self.encodings[row]) for row in rows]
        padded = torch.nn.utils.rnn.pad_sequence(clips, batch_first=True).to(head.centre.device).float()
        return head(padded, torch.tensor([len(clip) for clip in clips])).cpu()

    def evaluate(self, head: ProbeHead, rows: np.ndarray) -> tuple[float, float]:
        """Loss and accuracy."""
        with torch.no_grad():
            logits = torch.cat([self.logits(head.eval(), batch) for batch in _batches(rows)])
        loss = torch.nn.functional.cross_entropy(logits, self.classes[rows])
        return float(loss), float((logits.argmax(dim=1) == self.classes[rows]).double().mean())


def train_probe(
    files: Sequence[LabelledFile],
    out: Path,
    *,
    labels: Sequence[str],
    test_files: Sequence[LabelledFile] = (),
    backbone: str = "whisper-tiny",
    pooling: str = "mean",
    epochs: int = 100,
    seed: int = 0,
    progress: Progress = no_progress,
) -> dict[str, Any]:
    """Save a model to `out` and return its card. A fifth of `files`, split by group, picks the epoch."""
    _check_labels(files, test_files, labels)
    backbone = BACKBONES.get(backbone) or locate(backbone)
    probe = Probe(backbone, pooling)
    every = [*files, *test_files]
    examples = _Examples(
        encode_files(probe, backbone, [file.path for file in every], progress),
        torch.tensor([labels.index(file.label) for file in every]),
        cache(_read) if pooling == "mean" else _read,  # whole sequences would not fit in memory
    )
    folds = StratifiedGroupKFold(_FOLDS, shuffle=True, random_state=seed)
    train, validation = next(
        folds.split(files, [file.label for file in files], [file.group for file in files])
    )
    torch.manual_seed(seed)
    head = ProbeHead(probe.shape, len(labels), pooling).to(pick_device())
    _standardize(head, examples, train)
    head = _fit(head, examples, train, validation, epochs, np.random.default_rng(seed), progress)
    card = {
        "kind": "probe",
        "labels": list(labels),
        "backbone": backbone,
        "pooling": pooling,
        "seed": seed,
        "clips": {"train": len(train), "validation": len(validation), "test": len(test_files)},
        "validation_accuracy": examples.evaluate(head, validation)[1],
        "test_accuracy": examples.evaluate(head, np.arange(len(files), len(every)))[1]
        if test_files
        else None,
    }
    save_trained(out, head, card)
    return card


def _check_labels(
    files: Sequence[LabelledFile], test_files: Sequence[LabelledFile], labels: Sequence[str]
) -> None:
    if len(labels) < 2:
        raise EarmarkError(f"Training needs at least two classes, and there is only {labels[0]!r}.")
    for label in labels:
        if (groups := len({file.group for file in files if file.label == label})) < _FOLDS:
            raise EarmarkError(
                f"The class {label!r} has {groups} clips (or speakers); it needs at least {_FOLDS}."
            )
    if unknown := {file.label for file in test_files} - set(labels):
        raise EarmarkError(f"The test clips have classes that training lacks: {', '.join(sorted(unknown))}.")


def _read(path: Path) -> torch.Tensor:
    return torch.from_numpy(np.load(path))


def _batches(rows: np.ndarray) -> list[np.ndarray]:
    return np.array_split(rows, -(-len(rows) // _BATCH))


def _standardize(head: ProbeHead, examples: _Examples, rows: np.ndarray) -> None:
    clips = (examples.read(examples.encodings[row]).double() for row in rows)
    total = sum(torch.stack([clip.mean(dim=0), clip.square().mean(dim=0)]) for clip in clips)
    mean, mean_square = torch.as_tensor(total) / len(rows)
    head.centre.copy_(mean)
    head.scale.copy_((mean_square - mean.square()).clamp(min=1e-8).sqrt())


def _fit(
    head: ProbeHead,
    examples: _Examples,
    train: np.ndarray,
    validation: np.ndarray,
    epochs: int,
    rng: np.random.Generator,
    progress: Progress,
) -> ProbeHead:
    rest = [value for value in head.parameters() if value is not head.layer_weights]
    # The layer weights have far to move, and only a few thousand steps to do it in.
    groups: list[dict[str, Any]] = [
        {"params": rest},
        {"params": [head.layer_weights], "lr": 0.05, "weight_decay": 0},
    ]
    optimizer = torch.optim.AdamW(groups, lr=1e-3, weight_decay=0.1)
    best, best_loss = head, float("inf")
    for epoch in range(epochs):
        progress("Training", epoch, epochs)
        for batch in _batches(rng.permutation(train)):
            loss = torch.nn.functional.cross_entropy(
                examples.logits(head.train(), batch), examples.classes[batch]
            )
            optimizer.zero_grad()
            loss.backward()
            torch.nn.utils.clip_grad_norm_(head.parameters(), 1.0)
            optimizer.step()
        if (held_out_loss := examples.evaluate(head, validation)[0]) < best_loss:
            best, best_loss = copy.deepcopy(head), held_out_loss
    return best
