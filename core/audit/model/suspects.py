"""The factors in which a class differs from the others. The clips suggest them, and the model has no say."""

from collections.abc import Iterator, Sequence

import numpy as np

from ..contrast import value_of
from ..factors import FACTORS, side_of
from .halves import MOST_PAIRS
from .parts import Parts
from .result import Source, Suspect

MEASURED = 40  # clips of the class, and of the others
_MOST_SUSPECTED = 5  # for a class, besides its background and its spectrum
_UNUSUAL, _ENOUGH = 0.85, 0.35  # so many of the class lie beyond so many of the others
_FEWEST_DONORS, _MOST_DONORS = 3, 8


def factor_suspects(label: str, own: Sequence[Parts], others: Sequence[Parts]) -> list[Suspect]:
    """The factors to test: those that differ most, with parts of the sound last, and every spectrum."""
    found = sorted(_differences(label, own, others), key=lambda e: (not FACTORS[e[1].trait].outside, -e[0]))
    suspects = [suspect for _, suspect in found[:_MOST_SUSPECTED]]
    for key, factor in FACTORS.items():
        if not factor.unit:
            sign, sources = side_of(key, own, others), tuple(Source(e.clip.name) for e in own[:MOST_PAIRS])
            suspects.append(Suspect(label, factor.kind, factor.describe(own, sign), sources, key, sign))
    return suspects


def _differences(
    label: str, own: Sequence[Parts], others: Sequence[Parts]
) -> Iterator[tuple[float, Suspect]]:
    for key, factor in FACTORS.items():
        for sign in (1, -1) if factor.unit else ():
            ours, theirs = (
                sign * np.ravel([value_of(factor.measure, e) for e in side]) for side in (own, others)
            )
            if len(theirs := theirs[np.isfinite(theirs)]) < _FEWEST_DONORS:
                continue
            unusual = np.sum(ours > max(np.quantile(theirs, _UNUSUAL), np.median(theirs) + factor.least))
            if unusual < max(_FEWEST_DONORS, _ENOUGH * len(own)):
                continue
            # Spread over the unusual clips, so that the effect is not that of the most extreme alone.
            rows = np.argsort(-ours, kind="stable")[
                np.unique(np.linspace(0, unusual - 1, _MOST_DONORS).astype(int))
            ]
            donors, gap = [own[row] for row in rows], float(np.median(ours[rows]) - np.median(theirs))
            about, sources = factor.describe(donors, sign * gap), tuple(Source(e.clip.name) for e in donors)
            yield unusual * gap / factor.least, Suspect(label, factor.kind, about, sources, key, sign)
