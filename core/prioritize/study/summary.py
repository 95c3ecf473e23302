"""What a study says: mean lifts with intervals, wins, paired tests, and how WER and CER agree.

Budgets and splits of one table share sentences, so they are not independent. Given enough tables, intervals
and tests therefore count each table once. With fewer they must count splits or runs, and are optimistic.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import permutations
from typing import Any

import numpy as np
import pandas as pd

from ...stats import mean_interval, rank_correlation, signed_rank_p
from .result import LIFTS, Study
from .scoring import CONTROLS, ORACLE

ENOUGH_TABLES = 6  # the fewest with which a signed-rank test can reach p < 0.05
_RUN = ["table", "budget", "split"]


@dataclass(frozen=True)
class Duel:
    """`margin` is the mean over tables of the first method's rate over the second's, less 1.

    A case is a table and a budget, averaged over splits.
    """

    method: str
    other: str
    margin: float | None
    cases: int
    wins: int
    losses: int
    p: float


def counts_tables(study: Study) -> bool:
    return len(study.tables) >= ENOUGH_TABLES


def standings(study: Study, rate: str = "wer") -> pd.DataFrame:
    """Each `method`, best first: its mean `rate`; its `lift`, with `low`, `high` and the `median` table's;
    and in how many cases it was `best`, controls and the oracle aside.
    """
    best = _cases(study, rate).drop(columns=[ORACLE, *CONTROLS], errors="ignore").dropna(how="all")
    wins = best.eq(best.max(axis=1), axis=0).sum()
    rows = []
    for method, runs in study.results.groupby("method", sort=False):
        by_table = runs.groupby("table")[[rate, LIFTS[rate]]].mean()
        units = runs.groupby(["table"] if counts_tables(study) else ["table", "split"])[LIFTS[rate]].mean()
        low, high = mean_interval(units.dropna()) or (np.nan, np.nan)
        lifts = by_table[LIFTS[rate]].dropna()
        row = {
            "method": method,
            "rate": by_table[rate].mean(),
            "lift": lifts.mean(),
            "low": low,
            "high": high,
        }
        rows.append(row | {"median": lifts.median(), "best": wins.get(method, np.nan)})
    return pd.DataFrame(rows).sort_values("lift", ascending=False, kind="stable", ignore_index=True)


def by_table(study: Study, column: str) -> pd.DataFrame:
    """(tables, methods): a column of the results, averaged over budgets and splits."""
    means = study.results.groupby(["table", "method"], sort=False)[column].mean().unstack()
    return means.reindex(index=study.tables["table"], columns=study.results["method"].unique())


def duels(study: Study, rate: str = "wer") -> Iterator[Duel]:
    """Every ordered pair of methods, on the runs that both have."""
    runs = _runs(study, rate).drop(columns=ORACLE, errors="ignore")
    for method, other in permutations(runs.columns, 2):
        yield _duel(runs[[method, other]].dropna(), counts_tables(study))


def duel(study: Study, method: str, other: str, rate: str = "wer") -> Duel:
    return _duel(_runs(study, rate).reindex(columns=[method, other]).dropna(), counts_tables(study))


def wer_cer_correlation(study: Study) -> dict[str, Any]:
    """Spearman's, over all selections, and as a mean of each table's own: tables differ widely in both."""
    runs = study.results[study.results["method"] != ORACLE].dropna(subset=["wer", "cer"])
    each = [rank_correlation(rows["wer"], rows["cer"]) for _, rows in runs.groupby("table")]
    defined = [value for value in each if value is not None]
    return {
        "overall": rank_correlation(runs["wer"], runs["cer"]),
        "within_tables": float(np.mean(defined)) if defined else None,
    }


def _runs(study: Study, rate: str) -> pd.DataFrame:
    return study.results.pivot(index=_RUN, columns="method", values=rate)


def _cases(study: Study, rate: str) -> pd.DataFrame:
    return _runs(study, rate).groupby(["table", "budget"]).mean()


def _duel(pair: pd.DataFrame, by_tables: bool) -> Duel:
    method, other = pair.columns
    tables, cases = pair.groupby("table").mean(), pair.groupby(["table", "budget"]).mean()
    ratios = (tables[method] / tables[other]).replace(np.inf, np.nan).dropna()
    units = tables if by_tables else pair
    return Duel(
        method,
        other,
        margin=float(ratios.mean() - 1) if len(ratios) else None,
        cases=len(cases),
        wins=int((cases[method] > cases[other]).sum()),
        losses=int((cases[method] < cases[other]).sum()),
        p=signed_rank_p(units[method] - units[other]),
    )
