"""What a task hands to a run: a model, and clips with their truth."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from ..audio.clip import Clip
from ..audio.regions import Region
from .parts import Part

if TYPE_CHECKING:
    from ..models.classifier import Classifier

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

    model: "Classifier"
    cases: Sequence[Case]
    about: str
    skipped: Sequence[Skipped] = ()
    notes: Sequence[str] = ()
    top_half_only: bool = False


def why_skipped(skipped: Sequence[Skipped]) -> list[str]:
    """A sentence for each reason, with its count and an example."""
    examples = {each.reason: each for each in reversed(skipped)}
    return [
        f"Skipped {count:,}: {reason} ({'such as ' * (count > 1)}{examples[reason].name}). "
        f"{examples[reason].detail}".strip()
        for reason, count in Counter(each.reason for each in skipped).most_common()
    ]
