"""A finished repair study, and what it says.

A run is one corpus, recognizer, budget and split: methods are paired in it. The paper's three features of a
selection might predict how much it repairs.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import combinations

import numpy as np
import pandas as pd

from ..prioritize.baselines import phoneme_ids, phoneme_totals, triphone_counts
from ..prioritize.study.design import StudySettings
from ..stats import mean_interval, rank_correlation, signed_rank_p
from ..storage.documents import ResultKind, to_plain
from ..storage.files import digest_of
from ..storage.workspace import ASSETS
from ..tables.sheet import first_few
from ..text.align import Alignment, pool
from ..text.language_codes import ENGLISH
from ..text.normalize import language_of
from ..training.schedule import Schedule

RECORDED = ASSETS / "ranking" / "repair-study.json"
_CASE = ["corpus", "recognizer", "budget"]
FEATURES = {
    "selection_wer": "WER",
    "triphone_distance": "Distance from uniform triphones",
    "diversity": "Diversity",
}


class Features:
    """Measures selections from these rows. "Uniform" means over the triphones that the rows hold.

    The phonemes are English, so another language has no figures of them.
    """

    def __init__(self, texts: Sequence[str], rows: Sequence[Alignment], normalizer: str) -> None:
        self._is_english = language_of(normalizer) == ENGLISH
        sentences = phoneme_ids(texts, normalizer)
        self._rows, self._phonemes, self._triphones = (
            rows,
            phoneme_totals(sentences),
            triphone_counts(sentences),
        )

    def of(self, selection: np.ndarray) -> dict[str, float]:
        triphones = self._triphones[selection].sum(axis=0)
        shares = triphones / max(triphones.sum(), 1)
        of_phonemes = {
            "triphone_distance": float(np.linalg.norm(shares - 1 / max(len(shares), 1))),
            "diversity": float(np.log1p(self._phonemes[selection].sum(axis=0)).sum()),
        }
        wer = pool(self._rows[row] for row in selection).wer or 0.0
        known = of_phonemes if self._is_english else dict.fromkeys(of_phonemes, np.nan)
        return {"selection_wer": wer} | known


@dataclass(frozen=True, eq=False)
class RepairStudy:
    """A study whose `results` have a row for each `corpus`, `recognizer`, `budget`, `split` and `method`.

    Of the selection: `sentences`, `minutes` and FEATURES. Of the tuning: the `epoch` picked.
    Of the test: its `words`, `wer_before`, `wer`, `cer_before`, `cer`, and `gain`, the relative fall in WER.
    """

    settings: StudySettings
    schedule: Schedule
    results: pd.DataFrame = field(repr=False)
    notes: tuple[str, ...] = field(default=(), repr=False)

    def __post_init__(self) -> None:
        # A column that is undefined throughout comes back from a file as None.
        object.__setattr__(self, "results", self.results.astype({"gain": float}))

    @property
    def key(self) -> str:
        return digest_of(to_plain(self.results))

    @property
    def title(self) -> str:
        corpora, recognizers = (
            first_few(self.results[each].unique().tolist()) for each in ("corpus", "recognizer")
        )
        methods = self.results["method"].nunique()
        return f"{methods} methods compared on {corpora} · {recognizers} · {self.settings} · {self.schedule}"


REPAIR_STUDIES = ResultKind("repair-study", 1, RepairStudy, "Repair", "repair-studies")


def gains(study: RepairStudy) -> pd.DataFrame:
    """Each method's gain in each run, as a table of (runs, methods)."""
    table = study.results.pivot(index=[*_CASE, "split"], columns="method", values="gain")
    return table[table.mean().sort_values(ascending=False, kind="stable").index]


def standings(study: RepairStudy) -> pd.DataFrame:
    """Each `method`, best first: its means, and its paired gain `over_random`, from `low` to `high`."""
    means = study.results.groupby("method")[
        ["sentences", "selection_wer", "wer_before", "wer", "cer", "gain"]
    ].mean()
    table, rows = gains(study), []
    for method in table.columns:
        over = (table[method] - table.get("random", np.nan)).dropna()
        low, high = (method != "random" and mean_interval(over)) or (np.nan, np.nan)
        rows.append(
            {"method": method, **means.loc[method], "over_random": over.mean(), "low": low, "high": high}
        )
    return pd.DataFrame(rows)


def duels(study: RepairStudy) -> pd.DataFrame:
    """Each pair, the better `method` first: its mean `margin`, runs won and lost, and Wilcoxon's `p`."""
    table, rows = gains(study), []
    for method, other in combinations(table.columns, 2):
        margins = (table[method] - table[other]).dropna()
        counts = (len(margins), int((margins > 0).sum()), int((margins < 0).sum()))
        rows.append((method, other, margins.mean(), *counts, signed_rank_p(margins)))
    return pd.DataFrame(rows, columns=["method", "other", "margin", "runs", "wins", "losses", "p"])


def correlations(study: RepairStudy) -> pd.DataFrame:
    """Spearman's correlation between the gain and each `feature`, as a mean over cases.

    `within_cases` is the paper's: a corpus, recognizer and budget. Its splits have different tests, which
    moves every method's gain together, so `within_splits` is the same without that.
    """
    results = study.results.dropna(subset="gain")

    def mean_within(columns: list[str], feature: str) -> float:
        each = [rank_correlation(rows[feature], rows["gain"]) for _, rows in results.groupby(columns)]
        return pd.Series(each, dtype=float).mean()

    rows = [(each, mean_within(_CASE, each), mean_within([*_CASE, "split"], each)) for each in FEATURES]
    return pd.DataFrame(rows, columns=["feature", "within_cases", "within_splits"])
