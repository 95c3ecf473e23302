"""What a task hands to a run: a model, and clips with their truth."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from ..audio.clip import Clip
from ..audio.regions import Region
from ..models.classifier import Classifier
from .parts import Part

# For each class that would be a right answer, its regions. None stands for whatever the model predicts.
Truths = Mapping[str | None, Sequence[Region]]


@dataclass(frozen=True)
class Case:
    """`truths` is a function where finding them is slow, as by forced alignment."""

    name: str
    parts: Sequence[Part]
    truths: Truths | Callable[[Clip], Truths]


@dataclass(frozen=True)
class Skipped:
    """`reason` is one of a few phrases, so that it can be counted."""

    name: str
    reason: str
    detail: str = ""


@dataclass(frozen=True)
class Material:
    """`cases` are in the order in which to try them. `about` says in a sentence what they are made of."""

    model: Classifier
    cases: Sequence[Case]
    about: str
    skipped: Sequence[Skipped] = ()
    notes: Sequence[str] = ()
    top_half_only: bool = False
