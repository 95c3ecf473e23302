"""Whether a snippet is foreign to its clips. A short sound has no pauses to be judged by, as a factor has."""

from collections.abc import Sequence

import numpy as np

from ...audio.clip import Clip
from ...audio.regions import Region
from ..data.result import TELLS
from .naming import Snippet, as_tone
from .parts import separation
from .spectra import Likeness

_STANDS_OUT, _USUAL = 1.05, 1.35  # ratios of novelty
_BEYOND_THE_REST = 0.08  # in AUC
_REST_WINDOWS, _MARGIN_SECONDS = 8, 0.1


def foreignness(
    snippets: Sequence[Snippet],
    likeness: Likeness,
    vector: np.ndarray,
    seconds: float,
    fresh: Sequence[Sequence[Clip]],
) -> str:
    """If the snippets, which `vector` describes, stand out from clips that otherwise sound like any class.

    Their best match must tell the two sides of `fresh` clips apart, and the rest of those clips must do
    so less well: an angry voice is angry throughout.
    """
    auc = separation(*([likeness.best_match(clip, vector, seconds)[0] for clip in side] for side in fresh))
    elsewhere = separation(
        *([likeness.match_elsewhere(clip, vector, seconds) for clip in side] for side in fresh)
    )
    if auc < max(TELLS, elsewhere + _BEYOND_THE_REST):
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
    usual = np.median([np.median(likeness.novelty(each)[1]) for each in fresh[1]])
    # A tone takes up too few bands to move the novelty, but it stands out all the same.
    if np.median(rests) > _USUAL * usual or not (np.median(peaks) >= _STANDS_OUT or as_tone(snippets)):
        return ""
    return "It recurs in the class's clips, and is foreign to the rest of them, which sounds like any class."


def _beyond(where: Region, times: np.ndarray) -> np.ndarray:
    return np.maximum(where.start - times, times - where.end)
