"""What a repair study says. A run is one corpus, recognizer, budget and split: methods are paired in it."""

from itertools import combinations

import numpy as np
import pandas as pd

from ...stats import mean_interval, rank_correlation, signed_rank_p
from .features import FEATURES
from .study_result import RepairStudy

_CASE = ["corpus", "recognizer", "budget"]


def gains(study: RepairStudy) -> pd.DataFrame:
    """(runs, methods)."""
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
    """Spearman's, between gain and each `feature`, as a mean over cases.

    `within_cases` is the paper's: a corpus, recognizer and budget. Its splits have different tests, which
    moves every method's gain together, so `within_splits` is the same without that.
    """
    results = study.results.dropna(subset="gain")

    def mean_within(columns: list[str], feature: str) -> float:
        each = [rank_correlation(rows[feature], rows["gain"]) for _, rows in results.groupby(columns)]
        return pd.Series(each, dtype=float).mean()

    rows = [(each, mean_within(_CASE, each), mean_within([*_CASE, "split"], each)) for each in FEATURES]
    return pd.DataFrame(rows, columns=["feature", "within_cases", "within_splits"])
