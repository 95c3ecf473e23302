"""Why a finding is suspicious, and which other differences of its class it accounts for. No model is asked.

Every class has a sound of its own, and a good model relies on it. What is foreign to the rest of the class's
clips, the same in each, or tied to a device is more likely a shortcut.
"""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from itertools import islice

import numpy as np

from ...audio.regions import Region
from .contrast import Contrast
from .general import GENERAL
from .halves import FEWEST
from .naming import Snippet, as_tone
from .pairs import Pair
from .parts import Parts, known_median, separation
from .result import BACKGROUND, SPECTRUM, TRANSPLANT
from .spectra import Likeness
from .traits import TRAITS

Measure = Callable[[Parts], float]

_PLACE = re.compile(
    r"device|microphone|\bmic\b|recorder|phone\b|sensor|site|location|room|hospital|clinic|studio"
)
_TIED, _ONLY = 0.9, 0.9  # an AUC, and a share of clips
_MOVED, _PAIRS_MEASURED = 0.4, 6
_RECURS, _STANDS_OUT, _USUAL = 0.78, 1.05, 1.35  # an AUC, and two ratios of novelty
_BEYOND_THE_REST = 0.08  # in AUC
_REST_WINDOWS, _MARGIN_SECONDS = 8, 0.1


def places_in(metadata: Mapping[str, str]) -> dict[str, str]:
    """The columns that say where or with what a clip was recorded."""
    return {name: cell for name, cell in metadata.items() if _PLACE.search(name.casefold().replace("_", " "))}


def measures_of(contrast: Contrast) -> dict[str, tuple[Measure, float]]:
    """For each trait and general test: how much a clip has, and the least gap between classes that counts."""
    named = {key: (trait.measure, trait.least) for key, trait in TRAITS.items()}
    return named | {key: (partial(each.amount, contrast), each.least) for key, each in GENERAL.items()}


def accounted_for(contrast: Contrast, pairs: Sequence[Pair]) -> Iterator[str]:
    """The respects in which the class differs, and in which these pairs show much of that difference."""
    sides = [(Parts(each.with_it), Parts(each.without)) for each in pairs[:_PAIRS_MEASURED]]
    for key, (measure, least) in measures_of(contrast).items():
        if abs(gap := contrast.gap(measure)) >= least / 2 and _moved(measure, sides) / gap >= _MOVED:
            yield key


def comes_with_the_recording(contrast: Contrast, measure: Measure) -> bool:
    """Whether the class's background or spectrum brings it along, as music would one of its notes."""
    for kind in (BACKGROUND, SPECTRUM):
        pairs = islice(GENERAL[kind].tests(contrast)[TRANSPLANT], _PAIRS_MEASURED)
        sides = [(Parts(each.with_it), Parts(each.without)) for each in pairs]
        if sides and _moved(measure, sides) >= _MOVED * contrast.gap(measure) > 0:
            return True
    return False


def _moved(measure: Measure, sides: Sequence[tuple[Parts, Parts]]) -> float:
    return known_median([measure(with_it) - measure(without) for with_it, without in sides])


def tie_within(amounts: Sequence[float], places: Sequence[Mapping[str, str]]) -> str:
    """If among the class's own clips, those of one device or site have it and the rest do not."""
    for name, value in dict.fromkeys(item for each in places for item in each.items()):
        there, elsewhere = (
            [
                amount
                for amount, each in zip(amounts, places, strict=True)
                if (each.get(name) == value) == is_there and np.isfinite(amount)
            ]
            for is_there in (True, False)
        )
        if min(len(there), len(elsewhere)) >= FEWEST and separation(there, elsewhere) >= _TIED:
            return f"Within the class, it goes with the {name} “{value}”."
    return ""


def tie_between(own: Sequence[Mapping[str, str]], others: Sequence[Mapping[str, str]]) -> str:
    """If the class has a device or site to itself, whatever runs through its clips may come from that."""
    for name, value in dict.fromkeys(item for each in own for item in each.items()):
        ours, theirs = (np.mean([each.get(name) == value for each in side]) for side in (own, others))
        if value and ours >= _ONLY and theirs <= 1 - _ONLY:
            return f"The class was recorded with a {name} of its own, “{value}”."
    return ""


def foreignness(
    snippets: Sequence[Snippet], likeness: Likeness, vector: np.ndarray, seconds: float, fresh: Contrast
) -> str:
    """If the snippets, which `vector` describes, stand out from clips that otherwise sound like any class.

    Their best match must tell the class among `fresh` clips, and the rest of those clips must tell it less
    well: an angry voice is angry throughout.
    """
    auc = fresh.separation(lambda each: likeness.best_match(each.clip, vector, seconds)[0])
    elsewhere = fresh.separation(lambda each: likeness.match_elsewhere(each.clip, vector, seconds))
    if auc < max(_RECURS, elsewhere + _BEYOND_THE_REST):
        return ""
    peaks, rests = [], []
    for clip, where in snippets:
        times, novelty = likeness.novelty(clip)
        is_inside = _beyond(where, times) <= 0
        is_rest = (
            np.min([_beyond(each, times) for its, each in snippets if its is clip], axis=0) > _MARGIN_SECONDS
        )
        has_both = is_inside.any() and is_rest.sum() >= max(_REST_WINDOWS, is_inside.sum())
        peaks.append(novelty[is_inside].max() / np.quantile(novelty[is_rest], 0.9) if has_both else 0)
        rests.append(np.median(novelty[is_rest]) if has_both else np.inf)
    usual = np.median([np.median(likeness.novelty(each.clip)[1]) for each in fresh.others])
    # A tone takes up too few bands to move the novelty, but it stands out all the same.
    if np.median(rests) > _USUAL * usual or not (np.median(peaks) >= _STANDS_OUT or as_tone(snippets)):
        return ""
    return "It recurs in the class's clips, and is foreign to the rest of them, which sounds like any class."


def _beyond(where: Region, times: np.ndarray) -> np.ndarray:
    return np.maximum(where.start - times, times - where.end)
