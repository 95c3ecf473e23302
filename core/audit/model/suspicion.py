"""Whether a snippet is foreign to its class's own sound. Unlike a factor, it has no pauses to go by."""

from collections.abc import Sequence

import numpy as np

from ...audio.clip import Clip
from .naming import Snippet, as_tone
from .spectra import Likeness

_STANDS_OUT, _USUAL = 1.05, 1.35  # ratios of novelty
_REST_WINDOWS, _MARGIN_SECONDS = 8, 0.1


def are_foreign(snippets: Sequence[Snippet], likeness: Likeness, others: Sequence[Clip]) -> bool:
    """Whether they stand out from clips that otherwise sound like the `others`.

    A class's own sound does not: an angry voice is angry throughout, and a lone word has no rest.
    """
    peaks, rests = [], []
    for clip, where in snippets:
        times, novelty = likeness.novelty(clip)
        inside = novelty[(where.start <= times) & (times <= where.end)]
        beyond = [np.maximum(each.start - times, times - each.end) for its, each in snippets if its is clip]
        rest = novelty[np.min(beyond, axis=0) > _MARGIN_SECONDS]
        has_both = len(inside) and len(rest) >= max(_REST_WINDOWS, len(inside))
        peaks.append(inside.max() / np.quantile(rest, 0.9) if has_both else 0)
        rests.append(np.median(rest) if has_both else np.inf)
    usual = np.median([np.median(likeness.novelty(each)[1]) for each in others])
    # A tone takes up too few bands to move the novelty, but it stands out all the same.
    return bool(np.median(rests) <= _USUAL * usual and (np.median(peaks) >= _STANDS_OUT or as_tone(snippets)))
