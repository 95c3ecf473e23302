"""Matching a folder's classes to a model's, and the model as an audit then asks it."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from ...ask.answer import UNTOUCHED
from ...ask.asker import Asker, Outcome
from ...audio.clip import Clip
from ...audio.codec import load_audio
from ...audio.regions import Region
from ...corpora.clip_set import Listed
from ...errors import EarmarkError
from ...models.spec import ModelSpec
from ...models.target import Target, TargetChoice, find_class, is_background, kind_of
from ...tables.sheet import first_few, plain_name
from ...units import Failed, Pool
from .result import NONE, Answer

if TYPE_CHECKING:
    from ...models.classifier import Classifier

LONGEST_SECONDS = 30  # of a clip are measured and edited. The model answers for all of it
LEFT_OUT = ""
_ABSENT = re.compile(r"-[^\W\d]")  # BirdNET trains on -Owl as clips that hold no owl


@dataclass(frozen=True)
class Matching:
    """How a folder's classes map to a model's: `classes` gives each a name, or NONE, or LEFT_OUT.

    `model` has labels, and `notes` say what was assumed. `unmatched` are left out for want of a match.
    `on_negatives` has the notes that hold only where negatives are scored.
    """

    model: ModelSpec
    classes: dict[str, str]
    unmatched: list[str] = field(default_factory=list)
    on_classes: list[str] = field(default_factory=list)
    on_negatives: list[str] = field(default_factory=list)

    @property
    def notes(self) -> list[str]:
        return [*self.on_classes, *self.on_negatives]

    @property
    def audited(self) -> list[str]:
        return sorted(set(self.classes.values()) - {NONE, LEFT_OUT})

    def targets(self, threshold: float | None) -> dict[str, Target]:
        """The target of each audited class. It refuses a matching that leaves nothing to audit."""
        names = self.model.labels or ()
        if not self.audited:
            raise EarmarkError(
                f"The folder's classes are {first_few(list(self.classes))}, and the model's are "
                f"{first_few(names)}. An audit needs one in common. Match them "
                "(--map FOLDER_CLASS=MODEL_CLASS), or name the model's in order (--labels)."
            )
        return {
            label: TargetChoice(label, threshold=threshold).resolve(self.model, np.zeros(len(names)))
            for label in self.audited
        }


def match_classes(
    model: ModelSpec, outputs: int, labels: Sequence[str], mapping: Mapping[str, str], *, as_detector: bool
) -> Matching:
    """Match by the user's `mapping`, else by name or number, else by words that only one model class has.

    A model with one output tells two classes apart, unless it is wanted `as_detector` or there are negatives.
    """
    if kind_of(model, outputs) == "number":
        raise EarmarkError(
            "This model's outputs are plain numbers, and an audit needs classes that a clip can get right or "
            "wrong. If they are scores for classes, set its activation to softmax or sigmoid."
        )
    spelled = {_key(label): label for label in reversed(labels)}
    if unknown := [name for name in mapping if _key(name) not in spelled]:
        raise EarmarkError(f"The clips have no class {unknown[0]!r}. Their classes are {first_few(labels)}.")
    given = {NONE: NONE} | {_key(name): value for name, value in mapping.items()}
    free = sorted((label for key, label in spelled.items() if key not in given), key=str.casefold)
    is_pair = len(free) == len(spelled) == 2 and not as_detector
    is_named = not {*given.values()} <= {NONE, LEFT_OUT}
    model, notes = (model, []) if is_named else _with_labels(model, outputs, free, is_pair=is_pair)
    names = model.class_names(outputs)
    found = {
        key: value if value in (NONE, LEFT_OUT) else names[find_class(names, value)]
        for key, value in given.items()
    }
    known = {str(number): name for number, name in enumerate(names)} | {_key(n): n for n in reversed(names)}
    found |= {_key(label): known[_key(label)] for label in free if _key(label) in known}
    by_part = {
        label: holding[0]
        for label in free
        if _key(label) not in found and not _is_negative(label)
        if len(holding := [name for name in names if _is_part(label, name)]) == 1
        if holding[0] not in found.values()
    }
    if by_part:
        found |= {_key(label): name for label, name in by_part.items()}
        pairs = [f"{label!r} as {name!r}" for label, name in by_part.items()]
        notes.append(f"By a part of their names, Earmark reads {first_few(pairs)}.")
    rest, is_spare = [label for label in free if _key(label) not in found], bool({*names} - {*found.values()})
    on_negatives = []
    # Once all of a detector's classes are matched, any other clip can only be one that it should pass over.
    is_detector = kind_of(model, len(names)) == "detector"
    if negatives := [label for label in rest if (_is_negative(label) if is_spare else is_detector)]:
        found |= {_key(label): NONE for label in negatives}
        on_negatives.append(
            f"The clips of {first_few(negatives)} are taken as negatives: they hold none of the classes."
        )
    classes = {
        label: label if label in names and _key(label) not in given else found.get(_key(label), LEFT_OUT)
        for label in labels
    }
    if NONE in classes.values() and not (is_detector or is_spare):
        on_negatives.append(
            "This model always names one of the audited classes, so it is wrong on every negative."
        )
    return Matching(
        replace(model, labels=names),
        classes,
        [each for each in rest if each not in negatives],
        notes,
        on_negatives,
    )


def _with_labels(
    model: ModelSpec, outputs: int, labels: Sequence[str], *, is_pair: bool
) -> tuple[ModelSpec, list[str]]:
    """The model, with the folder's `labels` for any outputs that it leaves unnamed, and notes on that."""
    if outputs == 1 and labels:
        own = model.labels[0] if model.labels else ""
        ranked = sorted(
            labels, key=lambda each: (_key(each) == _key(own), _is_part(each, own), not _is_negative(each))
        )
        is_sure = _key(ranked[-1]) == _key(own)
        notes = [] if is_sure else [f"The model's one output is taken to mean {ranked[-1]!r}."]
        if is_pair:
            return replace(model, labels=tuple(ranked), activation="softmax"), notes
        candidates = [each for each in labels if not _is_negative(each)]
        if not (is_sure or _is_part(ranked[-1], own)) and 0 < len(candidates) <= (1 if own else 2):
            return replace(model, labels=(ranked[-1],)), notes
    elif not model.labels and not all(map(str.isdecimal, labels)):
        for named in (labels, [each for each in labels if not _is_negative(each)]):
            if len(named) == outputs:
                note = "The model names no classes, so they are taken in alphabetical order"
                return replace(model, labels=tuple(named)), [f"{note}: {first_few(named)}."]
    return model, []


def _key(label: str) -> str:
    return label if label == NONE else "-" * bool(_ABSENT.match(label)) + plain_name(label) or label


def _words(label: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", label.casefold()))


def _is_part(label: str, name: str) -> bool:
    """Whether the label is some whole words of the name. A cat is not cattle."""
    return not label.isdecimal() and f" {_words(label)} " in f" {_words(name)} " and not _is_negative(name)


def _is_negative(label: str) -> bool:
    return bool(_ABSENT.match(label) or is_background(label))


@dataclass(frozen=True)
class AuditedModel:
    """The run's asker, with a target for each audited class. `clip` gives a clip's start by its name."""

    model: "Classifier"
    asker: Asker
    pool: Pool
    targets: Mapping[str, Target]
    clip: Callable[[str], Clip]

    @property
    def threshold(self) -> float | None:
        target = next(iter(self.targets.values()))
        return target.threshold if target.kind == "detector" else None

    def ask(self, clips: Iterable[Clip]) -> Iterator[Outcome]:
        return (found for (found,) in self.asker.sweep(((clip, [UNTOUCHED]) for clip in clips), self.pool))

    def rows(self, clips: Iterable[Clip]) -> list[np.ndarray]:
        """Each clip's logits (windows, classes). Raises if the model fails on any."""
        rows = []
        for each in self.ask(clips):
            if isinstance(each, Failed):
                raise each.error
            rows.append(each.rows)
        return rows

    def answer(self, clip: Listed, rows: np.ndarray) -> Answer:
        """The answer for a clip that is labelled with the model's classes, each read from its best window."""
        chances = {label: target.value(target.best(rows)) for label, target in self.targets.items()}
        heard = tuple(label for label, target in self.targets.items() if target.says(rows).any())
        if heard:
            predicted = clip.label if clip.label in heard else max(heard, key=chances.__getitem__)
            confidence = chances[predicted]
        elif self.threshold is not None or clip.label == NONE:
            predicted, confidence = NONE, 1 - max(chances.values())
        else:
            top = TargetChoice().resolve(self.model.spec, rows)
            predicted, confidence = top.label, top.value(top.best(rows))
        own = chances.get(clip.label)
        return Answer(clip.name, clip.label, predicted, confidence, clip.metadata, heard, clip.also, own)


def heard_clip(model: "Classifier", folder: Path, name: str) -> Clip:
    return model.heard(replace(load_audio(folder / name, Region(0, LONGEST_SECONDS)), name=name))
