"""The paper's three features of a selection, which might predict how much it repairs."""

from collections.abc import Sequence

import numpy as np

from ...text.align import Alignment, pool
from ..greedy import phoneme_ids, phoneme_totals, triphone_counts

FEATURES = {
    "selection_wer": "WER",
    "triphone_distance": "Distance from uniform triphones",
    "diversity": "Diversity",
}


class Features:
    """Of selections from these rows. Uniform means over the triphones that the rows hold."""

    def __init__(self, texts: Sequence[str], rows: Sequence[Alignment], normalizer: str) -> None:
        sentences = phoneme_ids(texts, normalizer)
        self._rows, self._phonemes, self._triphones = (
            rows,
            phoneme_totals(sentences),
            triphone_counts(sentences),
        )

    def of(self, selection: np.ndarray) -> dict[str, float]:
        triphones = self._triphones[selection].sum(axis=0)
        shares = triphones / max(triphones.sum(), 1)
        return {
            "selection_wer": pool(self._rows[row] for row in selection).wer or 0.0,
            "triphone_distance": float(np.linalg.norm(shares - 1 / max(len(shares), 1))),
            "diversity": float(np.log1p(self._phonemes[selection].sum(axis=0)).sum()),
        }
