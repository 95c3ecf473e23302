"""Suspects that masks cannot find: traits in which a class's clips differ from the others'."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from .halves import Member, own_and_others
from .result import Source, Suspect
from .subject import Subject
from .traits import TRAITS

_MEASURED = 40  # clips of the class, and of the others
_UNUSUAL, _ENOUGH = 0.85, 0.35  # so many of the class lie beyond so many of the others
_FEWEST_DONORS, _MOST_DONORS = 3, 8


def trait_suspects(
    subject: Subject, half: Sequence[Member], label: str, measure: Callable[[str, str], float]
) -> Iterator[Suspect]:
    """`measure` takes the names of a trait and a clip."""
    own, others = own_and_others(half, label, _MEASURED)
    for key, trait in TRAITS.items():
        for sign in (1, -1):
            ours, theirs = (
                sign * np.array([measure(key, name) for name in names]) for names in (own, others)
            )
            unusual = np.sum(ours > max(np.quantile(theirs, _UNUSUAL), np.median(theirs) + trait.least))
            if unusual >= max(_FEWEST_DONORS, _ENOUGH * len(own)):
                # Spread over the unusual clips, so that the effect is not that of the most extreme alone.
                rows = np.argsort(-ours, kind="stable")[
                    np.unique(np.linspace(0, unusual - 1, _MOST_DONORS).astype(int))
                ]
                gap = sign * float(np.median(ours[rows]) - np.median(theirs))
                about = trait.describe([subject.clip(own[row]) for row in rows], gap)
                yield Suspect(label, trait.kind, about, tuple(Source(own[row]) for row in rows), key, sign)
