"""The model under audit, with the folder's clips as it hears them."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

import numpy as np

from ...audio.clip import Clip
from ...audio.codec import load_audio
from ...corpora.columns import plain_name
from ...corpora.sheet import first_few
from ...errors import EarmarkError
from ...models.classifier import Classifier

LONGEST_SECONDS = 30
_CLIPS_KEPT = 256


class Subject:
    """`model` has labels. `classes` gives the model's label for each of the folder's that it knows."""

    def __init__(self, model: Classifier, clip: Callable[[str], Clip], classes: Mapping[str, str]) -> None:
        self.model, self.clip, self.classes = model, clip, classes
        self.labels = model.labels or ()

    @classmethod
    def in_folder(cls, model: Classifier, folder: Path, classes: Mapping[str, str]) -> "Subject":
        return cls(model, lru_cache(_CLIPS_KEPT)(lambda name: heard_clip(model, folder, name)), classes)

    def holding(self, names: Iterable[str]) -> "Subject":
        """With these clips inside and no others, so that it can travel to a worker."""
        return Subject(self.model, {name: self.clip(name) for name in names}.__getitem__, self.classes)

    def probability(self, clip: Clip, label: str) -> float:
        return self.model.spec.probability(self.model.logits(clip), self.labels.index(label))

    def predicted(self, scores: np.ndarray) -> int:
        """Where several classes can be right at once, only the folder's own compete."""
        if not self.model.multi_label:
            return int(scores.argmax())
        return max(sorted(map(self.labels.index, self.classes.values())), key=scores.__getitem__)


def heard_clip(model: Classifier, folder: Path, name: str) -> Clip:
    clip = load_audio(folder / name)
    return model.heard(replace(clip, samples=clip.between(0, LONGEST_SECONDS), name=name))


@dataclass(frozen=True)
class Matched:
    model: Classifier
    classes: dict[str, str]
    notes: list[str]


def match_classes(model: Classifier, labels: Sequence[str], outputs: int) -> Matched:
    """By name, whatever its case and punctuation, or by number. `outputs` counts the model's logits."""
    distinct, notes = list({_key(label): label for label in sorted(labels, key=str.casefold)}.values()), []
    if outputs == 1 and len(distinct) == 2:
        own = _key(model.labels[0]) if model.labels else None
        distinct.sort(key=lambda label: _key(label) == own)
        model = replace(model, spec=replace(model.spec, labels=tuple(distinct), activation="softmax"))
        notes += (
            [] if _key(distinct[1]) == own else [f"The model's one output is taken to mean {distinct[1]!r}."]
        )
    elif not model.labels and outputs == len(distinct) and not all(map(str.isdecimal, distinct)):
        model = replace(model, spec=replace(model.spec, labels=tuple(distinct)))
        notes.append(
            f"The model names no classes, so they are taken in alphabetical order: {first_few(distinct)}."
        )
    names = model.labels or model.spec.class_names(outputs)
    known = {str(number): name for number, name in enumerate(names)} | {
        _key(name): name for name in reversed(names)
    }
    classes = {
        label: label if label in names else known[_key(label)] for label in labels if _key(label) in known
    }
    if len(set(classes.values())) < min(2, len(distinct)):
        raise EarmarkError(
            f"The folder's classes are {first_few(distinct)}, and the model's are {first_few(names)}. "
            "An audit needs two in common. Rename the folder's, or name the model's in order (--labels)."
        )
    return Matched(replace(model, spec=replace(model.spec, labels=tuple(names))), classes, notes)


def _key(label: str) -> str:
    return plain_name(label) or label
