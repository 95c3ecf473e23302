"""Training a probe on labelled files, or on clips made as they are needed."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import torch
from sklearn.model_selection import StratifiedGroupKFold

from ..audio.clip import Clip
from ..audio.codec import load_audio
from ..corpora.local import LabelledFile
from ..corpora.sounds import clip_notes
from ..errors import EarmarkError
from ..models.device import pick_device
from ..models.identity import fingerprint
from ..models.probe import BACKBONES, Probe, ProbeHead
from ..models.sources import locate
from ..models.trained import save_trained
from ..progress import Progress, no_progress
from .encodings import clip_encoder, read_encoding
from .heads import Encoded, fit_head

_FOLDS = 5


@dataclass(frozen=True)
class Examples:
    """`make(n)` gives the nth clip with its class's number, or with a flag for each class."""

    count: int
    make: Callable[[int], tuple[Clip, int | Sequence[bool]]]


def train_probe(
    files: Sequence[LabelledFile],
    out: Path,
    *,
    labels: Sequence[str],
    test_files: Sequence[LabelledFile] = (),
    seed: int = 0,
    notes: list[str] | None = None,
    **options: Any,
) -> dict[str, Any]:
    """Train a probe on files with `train_on`. A fifth of them, split by group, picks the epoch.

    What is noticed in reading them is added to `notes`.
    """
    notes, noticed = [] if notes is None else notes, dict[str, Sequence[str]]()
    _check_labels(files, test_files, labels)
    folds = StratifiedGroupKFold(_FOLDS, shuffle=True, random_state=seed)
    split = next(folds.split(files, [file.label for file in files], [file.group for file in files]))
    train, validation = ([files[row] for row in rows] for rows in split)

    def examples(part: Sequence[LabelledFile]) -> Examples:
        def make(at: int) -> tuple[Clip, int]:
            noticed[part[at].path.name] = (clip := load_audio(part[at].path)).notes or noticed.get(
                clip.name, ()
            )
            return clip, labels.index(part[at].label)

        return Examples(len(part), make)

    splits = {"train": examples(train), "validation": examples(validation), "test": examples(test_files)}
    card = train_on(splits, out, labels=labels, seed=seed, **options)
    notes += clip_notes(noticed)
    if copies := len(test_files) - card["clips"]["test"]:
        notes.append(f"Left out of the test, for being among the training clips too: {copies:,}.")
    return card


def train_on(
    splits: Mapping[str, Examples],
    out: Path,
    *,
    labels: Sequence[str],
    backbone: str = "whisper-tiny",
    pooling: str = "mean",
    epochs: int = 100,
    seed: int = 0,
    progress: Progress = no_progress,
) -> dict[str, Any]:
    """Save a model to `out` and return its card. `splits` has train, validation and test."""
    backbone = BACKBONES.get(backbone) or locate(backbone)
    probe = Probe(backbone, pooling)
    encode = clip_encoder(probe, backbone)
    read = cache(read_encoding) if pooling == "mean" else read_encoding  # sequences would fill the memory

    def encoded(name: str, examples: Examples) -> Iterable[tuple[Path, Any]]:
        for at in range(examples.count):
            progress(f"Encoding the {name} clips", at, examples.count)
            clip, target = examples.make(at)
            yield encode(clip), target

    parts, seen = {}, set[Path]()
    for name, examples in splits.items():
        # An encoding is named by its sound, and a sound that was trained on would flatter the test.
        rows = [row for row in encoded(name, examples) if name != "test" or row[0] not in seen]
        seen |= {path for path, _ in rows}
        parts[name] = Encoded([path for path, _ in rows], torch.tensor([target for _, target in rows]), read)
    torch.manual_seed(seed)
    head = ProbeHead(probe.shape, len(labels), pooling).to(pick_device())
    head = fit_head(head, parts["train"], parts["validation"], epochs=epochs, seed=seed, progress=progress)
    card = {
        "kind": "probe",
        "labels": list(labels),
        "activation": "softmax" if parts["train"].targets.ndim == 1 else "sigmoid",
        "backbone": backbone,
        "backbone_fingerprint": fingerprint(backbone),
        "pooling": pooling,
        "seed": seed,
        "clips": {name: len(part.paths) for name, part in parts.items()},
        "validation_accuracy": parts["validation"].evaluate(head)[1],
        "test_accuracy": parts["test"].evaluate(head)[1] if parts["test"].paths else None,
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
